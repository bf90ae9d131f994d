/* The machine interface against a real steward. The engine is `local`, unless MACHINE_ENGINE and
 * MACHINE_CONFIG say otherwise, which is how tests/engines runs this on every engine. */
#include "sandbox/engine/machine.h"

#include <event2/event.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/process/words.h"
#include "base/testing.h"
#include "sandbox/engine/settings.h"

#define PATIENCE_MS 120000

/* Turns the loop until the condition holds. */
#define AWAIT(condition)                                                                           \
    for (int64_t deadline = clock_now() + PATIENCE_MS; !(condition); turn())                       \
    assert_true(clock_now() < deadline)

struct peer {
    struct channel *channel, *accepted;
    struct buf got;
    bool ended, closed, drained;
    int status;
    unsigned port;
    struct why why;
};

static struct event_base *base;
static struct machine *machine;
static struct config *config;
static struct buf screen;
static int shell_status;

static void turn(void)
{
    event_base_loopexit(base, &(struct timeval){.tv_usec = 5000});
    event_base_dispatch(base);
}

static void on_failed(void *context UNUSED, const char *why)
{
    fprintf(stderr, "%s\n", why);
    abort();
}

static void on_shell_output(void *context UNUSED, unsigned shell UNUSED, struct span bytes)
{
    buf_put_span(&screen, bytes);
}

static void on_shell_exited(void *context UNUSED, unsigned shell UNUSED, int status)
{
    shell_status = status;
}

static void set_flag(void *context)
{
    *(bool *)context = true;
}

static void on_data(void *context, struct span bytes)
{
    buf_put_span(&((struct peer *)context)->got, bytes);
}

static void on_end(void *context)
{
    ((struct peer *)context)->ended = true;
}

static void on_drained(void *context)
{
    ((struct peer *)context)->drained = true;
}

static void on_closed(void *context, int status, const char *why)
{
    struct peer *peer = context;

    peer->closed = true;
    peer->status = status;
    why_write(&peer->why, "%s", why ? why : "");
}

static void on_listening(void *context, unsigned port)
{
    ((struct peer *)context)->port = port;
}

static void on_accepted(void *context, struct channel *connection)
{
    ((struct peer *)context)->accepted = connection;
    channel_pause(connection, true);
}

static const struct channel_events peer_events = {.data = on_data,
                                                  .end = on_end,
                                                  .drained = on_drained,
                                                  .closed = on_closed,
                                                  .listening = on_listening,
                                                  .accepted = on_accepted};

static void start_script(struct peer *peer, const char *account, uint64_t group, const char *script)
{
    struct machine_exec exec = {account, WORDS("sh", "-c", script), WORDS("EXTRA=a b"), group};

    assert_int_equal(machine_exec(machine, &exec, &peer_events, peer, &peer->channel, NULL),
                     ERR_OK);
}

/* What the script printed; valid until the next call. */
static const char *run_as(const char *account, uint64_t group, const char *script)
{
    static struct peer peer;

    buf_free(&peer.got);
    peer = (struct peer){0};
    start_script(&peer, account, group, script);
    channel_end(peer.channel);
    AWAIT(peer.closed);
    return buf_text(&peer.got);
}

static const char *run(const char *script)
{
    return run_as(NULL, 0, script);
}

/* The tests' sleepers are told apart by their arguments, which are this run's own. */
static int sleepers(int number)
{
    char script[256];

    snprintf(script, sizeof script,
             "for f in /proc/[0-9]*/cmdline; do cat $f; echo; done 2>/dev/null | tr '\\0' ' ' | "
             "grep -c '^sleep %d.%d $'",
             number, getpid());
    return (int)strtol(run(script), NULL, 10);
}

/* Each @ becomes what makes a sleeper this run's own. */
static const char *mine(const char *script)
{
    static struct buf text;

    for (text.len = 0; *script; script++) {
        if (*script == '@')
            buf_printf(&text, ".%d", getpid());
        else
            buf_put_u8(&text, (uint8_t)*script);
    }
    return buf_text(&text);
}

static void on_answer(void *context, bool at_prompt)
{
    *(int *)context = at_prompt;
}

static bool is_at_prompt(void)
{
    int answer = -1;

    machine_shell_ask(machine, 0, on_answer, &answer);
    AWAIT(answer >= 0);
    return answer;
}

static void type(const char *keys)
{
    assert_int_equal(machine_shell_write(machine, 0, span_text(mine(keys))), ERR_OK);
}

static bool shows(const char *text)
{
    return strstr(buf_text(&screen), text);
}

static struct machine *summon(void)
{
    static const struct machine_events events = {
        .failed = on_failed, .shell_output = on_shell_output, .shell_exited = on_shell_exited};
    const char *name = getenv("MACHINE_ENGINE");
    struct machine *started;
    struct why why;

    if (machine_start(base, engine_find(name ? name : "local"),
                      &(struct machine_options){.gui = getenv("MACHINE_GUI"), .config = config},
                      &events, NULL, &started, &why))
        on_failed(NULL, why.text);
    return started;
}

static void dismiss(struct machine *running)
{
    bool stopped = false;

    machine_stop(running, set_flag, &stopped);
    AWAIT(stopped);
}

static void on_done(void *context, const char *failure)
{
    assert_null(failure);
    set_flag(context);
}

static void set_sudo(const char *account, bool allowed)
{
    bool done = false;

    assert_int_equal(machine_set_sudo(machine, account, allowed, on_done, &done, NULL), ERR_OK);
    AWAIT(done);
}

TEST(an_exec_has_input_output_environment_and_a_status)
{
    struct peer peer = {0};

    start_script(&peer, NULL, 0, "cat; echo \"$EXTRA\" >&2; exit 7");
    channel_write(peer.channel, span_text("in\n"));
    channel_end(peer.channel);
    AWAIT(peer.closed);
    assert_string_equal(buf_text(&peer.got), "in\na b\n");
    assert_int_equal(peer.status, 7);
    buf_free(&peer.got);
}

TEST(a_missing_program_is_reported)
{
    struct peer peer = {0};

    machine_exec(machine, &(struct machine_exec){.argv = WORDS("no-such-program")}, &peer_events,
                 &peer, &peer.channel, NULL);
    AWAIT(peer.closed);
    assert_int_equal(peer.status, CHANNEL_FAILED);
    assert_non_null(strstr(peer.why.text, "No such file"));
}

TEST(secrets_and_descriptors_stay_outside)
{
    assert_null(strstr(run("env"), "sesame"));
    assert_string_equal(run("ls /proc/self/fd"), "0\n1\n2\n3\n");
}

TEST(a_paused_reader_holds_the_writer_back_and_loses_nothing)
{
    struct peer peer = {0};
    struct buf sent = {0};

    randombytes_buf(buf_extend(&sent, 3 << 20), 3 << 20);
    start_script(&peer, NULL, 0, "exec cat");
    channel_pause(peer.channel, true);
    assert_int_equal(channel_write(peer.channel, buf_span(&sent)), ERR_OK);
    assert_int_equal(channel_write(peer.channel, buf_span(&sent)), ERR_LIMIT);
    channel_end(peer.channel);
    assert_string_equal(run("echo others go on"), "others go on\n");
    assert_int_equal(peer.got.len, 0);
    assert_true(channel_queued(peer.channel) > 1 << 20);

    channel_pause(peer.channel, false);
    AWAIT(peer.closed);
    assert_true(peer.drained);
    assert_true(span_equal(buf_span(&peer.got), buf_span(&sent)));
    buf_free(&peer.got);
    buf_free(&sent);
}

TEST(killing_a_group_reaches_what_finished_execs_left)
{
    run_as(NULL, 1, mine("sleep 901@ & (env -i setsid sleep 901@ &); trap '' HUP; sleep 901@ &"));
    run_as(NULL, 2, mine("sleep 902@ &"));
    AWAIT(sleepers(901) == 3 && sleepers(902) == 1);
    machine_kill_group(machine, 1);
    assert_int_equal(sleepers(901), 0);
    assert_int_equal(sleepers(902), 1);
}

/* With accounts, only root can signal a keeper. */
static const char *striking_the_keeper(const char *before, const char *signal)
{
    static char script[256];

    snprintf(script, sizeof script, "%s %s kill -%s $PPID\n", before,
             machine_engine(machine)->abilities & ENGINE_ACCOUNTS ? "sudo" : "", signal);
    return script;
}

static void allow_sudo(bool allowed)
{
    if (machine_engine(machine)->abilities & ENGINE_ACCOUNTS)
        set_sudo("ann-1", allowed);
}

TEST(a_program_that_kills_or_stops_its_keeper_is_still_found)
{
    struct peer stopper = {0};

    allow_sudo(true);
    run_as(NULL, 8, mine("sleep 914@ &"));
    run_as(NULL, 7, mine(striking_the_keeper("setsid sleep 913@ &", "KILL")));
    AWAIT(sleepers(913) == 1 && sleepers(914) == 1);
    machine_kill_group(machine, 7);
    assert_int_equal(sleepers(913), 0);
    assert_int_equal(sleepers(914), 1);

    start_script(&stopper, NULL, 8, mine(striking_the_keeper("setsid sleep 913@ &", "STOP")));
    AWAIT(*run("ps -eo stat=,comm= | grep '^T.* keeper'"));
    machine_kill_group(machine, 8);
    AWAIT(stopper.closed);
    assert_int_equal(sleepers(913) + sleepers(914), 0);
    allow_sudo(false);
}

TEST(a_typed_task_that_kills_the_shells_keeper_is_still_found)
{
    allow_sudo(true);
    type("setsid sleep 915@\n");
    AWAIT(sleepers(915) == 1 && is_at_prompt());
    machine_shell_mark(machine, 0, 9);
    shell_status = 0;
    type(striking_the_keeper("setsid sleep 916@;", "KILL"));
    AWAIT(shell_status && sleepers(916) == 1);
    machine_kill_group(machine, 9);
    assert_int_equal(sleepers(916), 0);
    assert_int_equal(sleepers(915), 1);
    assert_int_equal(machine_shell_open(machine, 0, NULL, 80, 24, NULL), ERR_OK);
    AWAIT(is_at_prompt());
    allow_sudo(false);
}

TEST(as_many_programs_run_at_once_as_the_limit_says)
{
    static struct peer peers[CHANNELS_MAX];
    struct channel *refused;

    for (size_t i = 0; i < COUNT(peers); i++)
        start_script(&peers[i], NULL, 0, "echo up; read line");
    assert_int_equal(machine_listen(machine, &peer_events, NULL, &refused, NULL), ERR_LIMIT);
    for (size_t i = 0; i < COUNT(peers); i++) {
        AWAIT(peers[i].got.len || peers[i].closed);
        assert_string_equal(buf_text(&peers[i].got), "up\n");
    }
    AWAIT(is_at_prompt());
    for (size_t i = 0; i < COUNT(peers); i++)
        channel_end(peers[i].channel);
    for (size_t i = 0; i < COUNT(peers); i++) {
        AWAIT(peers[i].closed);
        buf_free(&peers[i].got);
    }
}

/* Runs `true` with arguments of this many bytes in all, `each` at most in one. */
static enum err run_with_arguments(size_t size, size_t each, struct peer *peer)
{
    char *filling = memset(xmalloc(each), 'x', each);
    struct words argv = {0};

    *peer = (struct peer){0};
    words_add(&argv, "true");
    for (size_t left = size - sizeof "true", take; left; left -= take) {
        take = MIN(left, each);
        words_printf(&argv, "%.*s", (int)take - 1, filling);
    }
    enum err err = machine_exec(machine, &(struct machine_exec){.argv = words_list(&argv)},
                                &peer_events, peer, &peer->channel, NULL);
    AWAIT(err || peer->closed);
    words_free(&argv);
    free(filling);
    return err;
}

TEST(a_command_may_be_as_long_as_the_limit_says)
{
    struct peer peer;

    assert_int_equal(run_with_arguments(MACHINE_EXEC_MAX, 128 << 10, &peer), ERR_OK);
    assert_int_equal(peer.status, 0);
    assert_int_equal(run_with_arguments(MACHINE_EXEC_MAX + 1, 128 << 10, &peer), ERR_LIMIT);
    /* Linux allows one argument 32 pages. */
    if (sysconf(_SC_PAGESIZE) == 4096) {
        assert_int_equal(run_with_arguments(200 << 10, (128 << 10) + 1, &peer), ERR_OK);
        assert_non_null(strstr(peer.why.text, "too long"));
    }
}

TEST(keys_wait_for_a_busy_shell_up_to_the_limit)
{
    char *keys = memset(xmalloc(MACHINE_SHELL_INPUT_MAX + 1), 'k', MACHINE_SHELL_INPUT_MAX + 1);

    type("stty raw -echo; echo R$((1+1)); head -c 4M | wc -c; stty sane\n");
    AWAIT(shows("R2"));
    assert_int_equal(machine_shell_write(machine, 0, span_of(keys, (4 << 20) + 1)), ERR_LIMIT);
    assert_int_equal(machine_shell_write(machine, 0, span_of(keys, 4 << 20)), ERR_OK);
    AWAIT(shows("4194304") && is_at_prompt());
    free(keys);
}

TEST(closing_an_exec_kills_it)
{
    struct peer peer = {0};

    start_script(&peer, NULL, 0, mine("setsid sleep 903@ & sleep 903@"));
    AWAIT(sleepers(903) == 2);
    channel_close(peer.channel);
    assert_int_equal(sleepers(903), 0);
    assert_false(peer.closed);
}

TEST(a_background_program_may_go_on_writing)
{
    run_as(NULL, 3, mine("(sleep 0.2; head -c 999999 /dev/zero && exec sleep 904@) &"));
    AWAIT(sleepers(904) == 1);
}

TEST(an_exec_starts_in_the_shells_folder)
{
    type("cd /usr/share\n");
    AWAIT(is_at_prompt());
    assert_string_equal(run_as("ann-1", 0, "pwd"), "/usr/share\n");
}

TEST(the_shell_is_not_at_its_prompt_while_a_command_runs)
{
    const char *commands[] = {"sleep 905@\n", "x=$(sleep 905@)\n"};

    for (size_t i = 0; i < COUNT(commands); i++) {
        type(commands[i]);
        assert_false(is_at_prompt());
        AWAIT(sleepers(905) == 1);
        assert_false(is_at_prompt());
        type("\x03");
        AWAIT(is_at_prompt());
    }
}

TEST(a_mark_kills_new_jobs_and_spares_older_ones)
{
    type("sleep 906@ & (while :; do sleep 0.05 || exec sleep 909@; done) &\n");
    AWAIT(sleepers(906) == 1 && is_at_prompt());
    machine_shell_mark(machine, 0, 4);
    type("sleep 907@ & (setsid sleep 907@ &); while :; do sleep 907@; done\nsleep 907@\n");
    AWAIT(sleepers(907) == 3);
    machine_kill_group(machine, 4);
    AWAIT(is_at_prompt());
    assert_int_equal(sleepers(907), 0);
    assert_int_equal(sleepers(906), 1);
    assert_int_equal(sleepers(909), 0);
    type("kill $!\n");
}

TEST(jobs_after_a_mark_has_ended_are_not_the_groups)
{
    machine_shell_mark(machine, 0, 5);
    type("sleep 910@ &\n");
    AWAIT(sleepers(910) == 1);
    machine_shell_unmark(machine, 5);
    type("sleep 911@\n");
    AWAIT(sleepers(911) == 1);
    machine_kill_group(machine, 5);
    assert_int_equal(sleepers(910), 0);
    assert_int_equal(sleepers(911), 1);
    type("\x03");
    AWAIT(is_at_prompt());
}

TEST(the_shell_follows_a_resize_and_can_be_opened_again)
{
    machine_shell_resize(machine, 0, 101, 33);
    type("stty size; exit 3\n");
    AWAIT(shell_status == 3);
    assert_true(shows("33 101"));
    assert_int_equal(machine_shell_write(machine, 0, span_text("x")), ERR_OFFLINE);
    assert_int_equal(machine_shell_open(machine, 0, NULL, 80, 24, NULL), ERR_OK);
    type("echo $TERM-$(locale charmap)\n");
    AWAIT(shows("xterm-256color-UTF-8"));
}

TEST(no_shell_follows_the_only_command)
{
    static const struct machine_events events = {.failed = on_failed,
                                                 .shell_exited = on_shell_exited};
    struct machine_options options = {.command = WORDS("sh", "-c", "exit 9"),
                                      .is_command_only = true};
    struct machine *only;

    assert_int_equal(
        machine_start(base, engine_find("local"), &options, &events, NULL, &only, NULL), ERR_OK);
    AWAIT(machine_is_ready(only));
    assert_int_equal(machine_shell_open(only, 0, NULL, 80, 24, NULL), ERR_OK);
    AWAIT(shell_status == 9);
    assert_int_equal(machine_shell_open(only, 0, NULL, 80, 24, NULL), ERR_DENIED);
    dismiss(only);
}

TEST(connections_go_both_ways_with_half_close)
{
    struct peer listener = {0}, client = {0}, server = {0}, late = {0};

    machine_listen(machine, &peer_events, &listener, &listener.channel, NULL);
    AWAIT(listener.port);
    machine_connect(machine, listener.port, &peer_events, &client, &client.channel, NULL);
    channel_write(client.channel, span_text("question"));
    channel_end(client.channel);
    AWAIT(listener.accepted);
    channel_adopt(listener.accepted, &peer_events, &server);
    channel_pause(listener.accepted, false);
    AWAIT(server.ended);
    assert_string_equal(buf_text(&server.got), "question");

    channel_write(listener.accepted, span_text("answer"));
    channel_end(listener.accepted);
    AWAIT(client.closed && server.closed);
    assert_string_equal(buf_text(&client.got), "answer");
    assert_int_equal(client.status, 0);

    channel_close(listener.channel);
    machine_connect(machine, listener.port, &peer_events, &late, &late.channel, NULL);
    AWAIT(late.closed);
    assert_non_null(strstr(late.why.text, "nothing listens"));
    buf_free(&client.got);
    buf_free(&server.got);
}

static bool has_sudo(const char *account)
{
    return strcmp(run_as(account, 0, "sudo -n id -u 2>/dev/null"), "0\n") == 0;
}

TEST(accounts_share_files_and_get_sudo_one_by_one)
{
    if (!(machine_engine(machine)->abilities & ENGINE_ACCOUNTS)) {
        assert_int_equal(machine_set_sudo(machine, "ann-1", true, NULL, NULL, NULL),
                         ERR_UNSUPPORTED);
        return;
    }
    assert_string_equal(run_as("ann-1", 0, "id -un | tee shared"), "ann-1\n");
    assert_string_equal(run("id -un >>shared; cat shared"), "ann-1\nhouse\n");
    assert_false(has_sudo("ann-1") || has_sudo(NULL));
    set_sudo("ann-1", true);
    assert_true(has_sudo("ann-1") && has_sudo(NULL) && !has_sudo("bob-2"));

    run_as("ann-1", 6, mine("sudo setsid -f sleep 912@"));
    AWAIT(sleepers(912) == 1);
    machine_kill_group(machine, 6);
    assert_int_equal(sleepers(912), 0);

    set_sudo("bob-2", true);
    set_sudo("ann-1", false);
    assert_true(!has_sudo("ann-1") && has_sudo(NULL));
    set_sudo("bob-2", false);
    assert_false(has_sudo(NULL));
}

TEST(every_account_can_commit_at_once_except_on_local)
{
    const char *commit = "cd /tmp/r && echo x >>f && git add f && git commit -qm x && "
                         "git log -1 --format='%an %ae'";

    if (!machine_engine(machine)->isolates) {
        assert_null(strstr(run("git config --list"), "sandbox.invalid"));
        return;
    }
    assert_string_equal(run("git init -qb main /tmp/r"), "");
    assert_string_equal(run_as("ann-1", 0, commit), "hackhouse house@sandbox.invalid\n");
    assert_string_equal(run_as("bob-2", 0, commit), "hackhouse house@sandbox.invalid\n");
    run("git config --global user.name Own && git config --global user.email own@example.org");
    assert_string_equal(run(commit), "Own own@example.org\n");
}

TEST(a_desktop_answers_and_opens_ports_only_on_its_own_network)
{
    const char *gui = getenv("MACHINE_GUI");
    struct peer viewer = {0};

    assert_int_equal(machine_has_desktop(machine), gui != NULL);
    if (!gui)
        return;
    machine_connect(machine, MACHINE_DESKTOP_PORT, &peer_events, &viewer, &viewer.channel, NULL);
    AWAIT(viewer.got.len >= strlen("RFB 003.008\n"));
    assert_string_equal(buf_text(&viewer.got), "RFB 003.008\n");
    channel_close(viewer.channel);
    buf_free(&viewer.got);
    AWAIT(*run("pgrep -x xfce4-panel"));
    if (strcmp(gui, "private") == 0) /* 5901 and 6080, on loopback */
        AWAIT(strcmp(run("grep -cE ': 0100007F:(170D|17C0) 0+:0+ 0A' /proc/net/tcp"), "2\n") == 0);
    else
        assert_non_null(strstr(run("pgrep -ax Xvnc"), "-rfbport -1"));
}

TEST(a_start_can_be_cancelled_at_any_turn)
{
    for (int turns = 0; turns < 3; turns++) {
        struct machine *other = summon();

        for (int i = 0; i < turns; i++)
            event_base_loop(base, EVLOOP_ONCE);
        dismiss(other);
    }
    assert_string_equal(run("echo alive"), "alive\n");
}

static int set_up(void **state UNUSED)
{
    const char *path = getenv("MACHINE_CONFIG");

    signal(SIGPIPE, SIG_IGN);
    setenv("HACKHOUSE_INVITE", "sesame", true);
    setenv("CMD_CHAT_PASSWORD", "sesame", true);
    setenv("GROQ_API_KEY", "sesame", true);
    if (!path)
        setenv("HOME", "/nonexistent", true); /* no start-up files, and no history */
    if (sodium_init() < 0 ||
        (path && config_load(path, (const struct config_section *[]){&sandbox_config, NULL},
                             &config, NULL)))
        return -1;
    base = event_base_new();
    machine = summon();
    AWAIT(machine_is_ready(machine));
    return (int)machine_shell_open(machine, 0, NULL, 80, 24, NULL);
}

static int tear_down(void **state UNUSED)
{
    dismiss(machine);
    config_free(config);
    event_base_free(base);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exec_has_input_output_environment_and_a_status),
        cmocka_unit_test(a_missing_program_is_reported),
        cmocka_unit_test(secrets_and_descriptors_stay_outside),
        cmocka_unit_test(a_paused_reader_holds_the_writer_back_and_loses_nothing),
        cmocka_unit_test(killing_a_group_reaches_what_finished_execs_left),
        cmocka_unit_test(a_program_that_kills_or_stops_its_keeper_is_still_found),
        cmocka_unit_test(a_typed_task_that_kills_the_shells_keeper_is_still_found),
        cmocka_unit_test(as_many_programs_run_at_once_as_the_limit_says),
        cmocka_unit_test(a_command_may_be_as_long_as_the_limit_says),
        cmocka_unit_test(keys_wait_for_a_busy_shell_up_to_the_limit),
        cmocka_unit_test(closing_an_exec_kills_it),
        cmocka_unit_test(a_background_program_may_go_on_writing),
        cmocka_unit_test(an_exec_starts_in_the_shells_folder),
        cmocka_unit_test(the_shell_is_not_at_its_prompt_while_a_command_runs),
        cmocka_unit_test(a_mark_kills_new_jobs_and_spares_older_ones),
        cmocka_unit_test(jobs_after_a_mark_has_ended_are_not_the_groups),
        cmocka_unit_test(the_shell_follows_a_resize_and_can_be_opened_again),
        cmocka_unit_test(no_shell_follows_the_only_command),
        cmocka_unit_test(connections_go_both_ways_with_half_close),
        cmocka_unit_test(accounts_share_files_and_get_sudo_one_by_one),
        cmocka_unit_test(every_account_can_commit_at_once_except_on_local),
        cmocka_unit_test(a_desktop_answers_and_opens_ports_only_on_its_own_network),
        cmocka_unit_test(a_start_can_be_cancelled_at_any_turn),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
