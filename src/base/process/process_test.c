#include "base/process/process.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/process/collect.h"
#include "base/process/words.h"
#include "base/testing.h"

static struct event_base *base;

static struct {
    struct process *process;
    struct buf output, errors;
    int status, drains;
    bool exited, free_on_output;
} seen;

static void on_output(void *context UNUSED, struct span bytes)
{
    buf_put_span(&seen.output, bytes);
    if (seen.free_on_output) {
        process_free(seen.process);
        seen.process = NULL;
    }
}

static void on_errors(void *context UNUSED, struct span bytes)
{
    buf_put_span(&seen.errors, bytes);
}

static void on_drained(void *context UNUSED)
{
    seen.drains++;
}

static void on_exited(void *context UNUSED, int status)
{
    seen.status = status;
    seen.exited = true;
}

static int reset(void **state UNUSED)
{
    process_free(seen.process);
    buf_free(&seen.output);
    buf_free(&seen.errors);
    memset(&seen, 0, sizeof seen);
    return waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD ? 0 : -1;
}

static void start(const char *script)
{
    static const struct process_events events = {
        .output = on_output, .errors = on_errors, .drained = on_drained, .exited = on_exited};
    struct spawn spec = {WORDS("sh", "-c", script), WORDS("PATH=/usr/bin:/bin", "ONLY=this"),
                         "/usr"};

    assert_int_equal(process_start(base, &spec, &events, NULL, &seen.process, NULL), ERR_OK);
}

/* The loop ends by itself once nothing is left to wait for. */
static const char *finish(void)
{
    event_base_dispatch(base);
    return buf_text(&seen.output);
}

TEST(output_errors_and_status_come_apart)
{
    start("echo $ONLY$HOME $PWD; echo oops >&2; exit 5");
    assert_string_equal(finish(), "this /usr\n");
    assert_string_equal(buf_text(&seen.errors), "oops\n");
    assert_int_equal(seen.status, 5);
}

TEST(a_child_inherits_no_descriptor_and_no_signal_handling)
{
    int leaky = dup(STDIN_FILENO);

    start("ls /proc/self/fd; kill -PIPE $$; echo survived");
    assert_string_equal(finish(), "0\n1\n2\n3\n");
    assert_int_equal(seen.status, 128 + SIGPIPE);
    close(leaky);
}

TEST(a_missing_program_fails_at_once)
{
    struct why why;

    assert_int_equal(process_start(base, &(struct spawn){WORDS("no-such-program")},
                                   &(struct process_events){0}, NULL, &seen.process, &why),
                     ERR_MISSING);
    assert_string_equal(why.text, "cannot run no-such-program: No such file or directory");
}

TEST(input_is_queued_within_its_limit)
{
    struct span all = span_of(calloc(1, PROCESS_INPUT_MAX), PROCESS_INPUT_MAX);

    start("wc -c");
    assert_int_equal(process_write(seen.process, all), ERR_OK);
    assert_int_equal(process_write(seen.process, all), ERR_LIMIT);
    process_close_input(seen.process);
    assert_int_equal(strtol(finish(), NULL, 10), PROCESS_INPUT_MAX);
    assert_int_equal(seen.drains, 1);
    free((void *)all.data);
}

TEST(the_exit_does_not_wait_for_a_background_child)
{
    start("echo mine; (while echo theirs; do :; done) &");
    assert_true(span_starts(span_text(finish()), "mine\n"));
    assert_true(seen.exited);
}

TEST(freeing_in_a_callback_ends_a_flood)
{
    seen.free_on_output = true;
    start("exec yes");
    assert_true(span_starts(span_text(finish()), "y"));
    assert_false(seen.exited);
}

static void on_line(void *context UNUSED, const char *text)
{
    buf_printf(&seen.errors, "[%s]", text);
}

static void on_collected(void *context UNUSED, const struct collected *result)
{
    seen.status = result->status;
    buf_put_text(&seen.output, result->status < 0 ? result->errors : result->output);
}

static const char *collect(const char *const *argv, int64_t timeout)
{
    reset(NULL);
    collect_start(base, &(struct spawn){argv}, timeout,
                  &(struct collect_events){.line = on_line, .done = on_collected}, NULL);
    return finish();
}

TEST(collecting_is_bounded_in_size_and_time)
{
    collect(WORDS("printf", "a\\rb\\n\\n\\033c\\n"), CLOCK_NEVER);
    assert_string_equal(buf_text(&seen.errors), "[a][b][␛c]");

    const char *end = collect(WORDS("seq", "300000"), CLOCK_NEVER);
    assert_int_equal(strlen(end), COLLECT_MAX);
    assert_string_equal(end + COLLECT_MAX - 7, "300000\n");

    assert_string_equal(collect(WORDS("sleep", "999"), 10), "sleep did not answer within 0.01 s");
    assert_int_equal(seen.status, COLLECT_TIMED_OUT);
    collect(WORDS("no-such-program"), CLOCK_NEVER);
    assert_int_equal(seen.status, COLLECT_NOT_RUN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(output_errors_and_status_come_apart, reset),
        cmocka_unit_test_teardown(a_child_inherits_no_descriptor_and_no_signal_handling, reset),
        cmocka_unit_test_teardown(a_missing_program_fails_at_once, reset),
        cmocka_unit_test_teardown(input_is_queued_within_its_limit, reset),
        cmocka_unit_test_teardown(the_exit_does_not_wait_for_a_background_child, reset),
        cmocka_unit_test_teardown(freeing_in_a_callback_ends_a_flood, reset),
        cmocka_unit_test_teardown(collecting_is_bounded_in_size_and_time, reset),
    };

    signal(SIGPIPE, SIG_IGN);
    base = event_base_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    event_base_free(base);
    return failures;
}
