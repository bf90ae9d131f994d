/* The scripts that run inside a sandbox before it is ready. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/process/split.h"
#include "sandbox/engine/driver.h"

#define WARNING_PREFIX "warning: "
#define WARNINGS_MAX 20
#define NOTHING_TO_START 3 /* from desktop.sh */

extern const struct span embedded_desktop_sh;

struct script_run {
    struct machine *machine;
    struct channel *channel;
    int input; /* a file that is being sent, or -1 */
    struct buf line;
    int warnings;
    void (*done)(struct machine *machine, int status, machine_step *next);
    machine_step *next;
};

void script_run_free(struct script_run *run)
{
    if (!run)
        return;
    if (run->input >= 0)
        close(run->input);
    buf_free(&run->line);
    free(run);
}

static void on_line(void *context, const char *text)
{
    struct script_run *run = context;

    if (!span_starts(span_text(text), WARNING_PREFIX)) {
        machine_say(run->machine, "%s", text);
    } else if (run->warnings++ < WARNINGS_MAX) {
        run->machine->incomplete = true;
        machine_warn(run->machine, "%s", text + strlen(WARNING_PREFIX));
    }
}

static void on_data(void *context, struct span bytes)
{
    struct script_run *run = context;

    split_lines(&run->line, bytes, on_line, run);
}

static void send_more(void *context)
{
    struct script_run *run = context;
    uint8_t bytes[MESSAGE_DATA_MAX];

    while (!channel_queued(run->channel)) {
        ssize_t got = run->input >= 0 ? read(run->input, bytes, sizeof bytes) : 0;

        if (got <= 0) {
            channel_end(run->channel);
            return;
        }
        channel_write(run->channel, span_of(bytes, (size_t)got));
    }
}

static void on_closed(void *context, int status, const char *why)
{
    struct script_run *run = context;
    struct machine *machine = run->machine;

    on_data(run, span_text("\n"));
    machine->script = NULL;
    if (why && !machine_is_over(machine))
        machine_warn(machine, "%s", why);
    if (!machine_is_over(machine))
        run->done(machine, status, run->next);
    script_run_free(run);
}

/* `text`, then the file in `how`, is the program's input. */
static void run_inside(struct script_run how, const char *account, const char *const *argv,
                       struct span text)
{
    static const struct channel_events events = {
        .data = on_data, .drained = send_more, .closed = on_closed};
    struct script_run *run = xmemdup(&how, sizeof how);
    struct why why;

    how.machine->script = run;
    if (machine_is_over(how.machine))
        return;
    if (machine_exec_now(how.machine, &(struct machine_exec){account, argv}, &events, run,
                         &run->channel, &why)) {
        machine_fail(how.machine, "%s", why.text);
        return;
    }
    channel_write(run->channel, text);
    send_more(run);
}

static void after_goose(struct machine *machine, int status, machine_step *next)
{
    if (status != 0)
        machine_warn(machine, "%s does not run in this image, so the sandbox has no Goose",
                     machine->recipe.goose);
    next(machine);
}

static void copy_goose(struct machine *machine, machine_step *next)
{
    static const char script[] = "mkdir -p /usr/local/bin && cat >\"$0\" && chmod 755 \"$0\" && "
                                 "\"$0\" --version >/dev/null 2>&1 || { rm -f \"$0\"; exit 1; }";
    int file = machine->recipe.goose && !machine->has_goose
                   ? open(machine->recipe.goose, O_RDONLY | O_CLOEXEC)
                   : -1;

    if (file < 0) {
        next(machine);
        return;
    }
    machine_say(machine, "copying Goose from this machine");
    run_inside((struct script_run){machine, .input = file, .done = after_goose, .next = next},
               "root", WORDS("/bin/sh", "-c", script, "/usr/local/bin/goose"), SPAN_EMPTY);
}

static void after_script(struct machine *machine, int status, machine_step *next)
{
    if (status != 0) {
        machine->incomplete = true;
        machine_warn(machine, "the provisioning script ended with status %d; going on without it",
                     status);
    }
    copy_goose(machine, next);
}

void machine_provision(struct machine *machine, machine_step *next)
{
    /* From a file, so that its #! line counts and nothing in it can read the rest as input. */
    static const char runner[] = "cd / && cat >\"$0\" && chmod 700 \"$0\" && \"$0\" \"$@\" "
                                 "</dev/null; status=$?; rm -f \"$0\"; exit $status";
    const struct recipe *recipe = &machine->recipe;
    struct words argv = {0};

    if (!recipe->script.len) {
        copy_goose(machine, next);
        return;
    }
    words_add(&argv, "/bin/sh", "-c", runner, "/.provision");
    if (recipe->gui)
        words_add(&argv, "gui");
    if (recipe->wants_goose && !recipe->goose)
        words_add(&argv, "goose");
    run_inside((struct script_run){machine, .input = -1, .done = after_script, .next = next},
               "root", words_list(&argv), buf_span(&recipe->script));
    words_free(&argv);
}

static void after_desktop(struct machine *machine, int status, machine_step *next)
{
    machine->has_desktop = status == 0;
    if (status != 0 && status != NOTHING_TO_START)
        machine_warn(machine, "the desktop did not start; the shell works without it");
    next(machine);
}

void machine_finish_start(struct machine *machine)
{
    if (!machine->recipe.gui && !machine->recipe.snapshot) {
        machine_become_ready(machine);
        return;
    }
    run_inside((struct script_run){machine, .input = -1, .done = after_desktop,
                                   .next = machine_become_ready},
               NULL,
               WORDS("/bin/sh", "-c", (const char *)embedded_desktop_sh.data, "desktop",
                     machine->recipe.gui ? "start" : "resume", DESKTOP_SOCKET,
                     machine->shares_network ? "shared" : "private"),
               SPAN_EMPTY);
}
