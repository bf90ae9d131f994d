/* Runs an agent's program in the sandbox for the rest of a task. Its standard input and output
 * travel as a stream to the agent, as does each connection to its gateway port. */
#include <stdlib.h>

#include "base/alloc.h"
#include "net/authorities.h"
#include "room/task_programs.h"
#include "sandbox/engine/steward/protocol.h"
#include "sandbox/splice.h"
#include "sandbox/task/task.h"

/* The folder outlasts the task, and holds the program's settings and its record of the
 * conversation, apart from the account's own. With no sandbox, the steward removes it at the end.
 */
#define FOLDER_IN_SANDBOX "export PROGRAM_FOLDER=\"/tmp/.hackhouse-program-$0-$(id -u)\"; "
#define FOLDER_ON_HOST                                                                             \
    "mkdir -p -m 700 \"$SANDBOX_SCRATCH\"; export "                                                \
    "PROGRAM_FOLDER=\"$SANDBOX_SCRATCH/.hackhouse-program-$0\"; "
/* $1 is the command, $2 the size of the list of CAs that starts the input, and $3 is set to keep
 * the folder. Standard error would break into the protocol's lines, so its end is told last. */
#define RUN_PROGRAM                                                                                \
    "[ \"$3\" ] || rm -rf \"$PROGRAM_FOLDER\"; mkdir -p -m 700 \"$PROGRAM_FOLDER\"; "              \
    "[ -O \"$PROGRAM_FOLDER\" ] && head -c \"$2\" >\"$PROGRAM_FOLDER/ca.pem\" || exit 0; "         \
    "for f in \"$SSL_CERT_FILE\" " CA_LISTS " ''; do [ -s \"$f\" ] && break; done; "               \
    "[ \"$f\" ] || export SSL_CERT_FILE=\"$PROGRAM_FOLDER/ca.pem\"; "                              \
    "PATH=$PATH:$HOME/.local/bin$SHARED_BIN; unset SHARED_BIN; "                                   \
    "printf '" PROGRAM_STARTED "%s\\n' \"$(pwd -P)\"; sh -c \"$1\" 2>\"$PROGRAM_FOLDER/errors\"; " \
    "printf '\\n" PROGRAM_EXITED                                                                   \
    "%s ' $?; tail -c 600 \"$PROGRAM_FOLDER/errors\" | tr '\\n' ' '; "                             \
    "echo"

struct running_program {
    struct task *task;
    struct work *starting; /* the step, until it has its result */
    const struct step *step;
    struct channel *listener;
    struct splice *splices;
};

void program_stop(struct task *task)
{
    struct running_program *program = task->program;

    if (!program)
        return;
    task->program = NULL;
    channel_close(program->listener);
    splice_close_all(&program->splices, "the task has ended");
    free(program);
}

static void add_environment(struct words *env, const struct running_program *program, unsigned port)
{
    const struct step_model *model = &program->step->model;

    words_printf(env, "PROGRAM_GATEWAY=http://127.0.0.1:%u", port);
    words_printf(env, "PROGRAM_PROVIDER=%s", model->provider);
    words_printf(env, "PROGRAM_MODEL=%s", model->name);
    words_printf(env, "PROGRAM_TURNS=%d", model->turns);
    if (model->context_tokens)
        words_printf(env, "PROGRAM_CONTEXT_TOKENS=%d", model->context_tokens);
    /* What was installed from the shared shell serves every account. */
    if (machine_engine(program->task->machine)->isolates)
        words_add(env, "SHARED_BIN=:" SHELL_HOME "/.local/bin");
    words_add(env, "no_proxy=127.0.0.1,localhost", "NO_PROXY=127.0.0.1,localhost", "NO_COLOR=1",
              "PAGER=cat", "GIT_PAGER=cat");
}

static enum err launch(struct running_program *program, unsigned port, struct why *why)
{
    struct task *task = program->task;
    const struct step *step = program->step;
    struct words argv = {0}, env = {0};
    struct buf cas = {0};
    struct channel *channel;

    gateway_read_cas(&cas);
    words_add(&argv, "sh", "-c",
              machine_engine(task->machine)->isolates ? FOLDER_IN_SANDBOX RUN_PROGRAM
                                                      : FOLDER_ON_HOST RUN_PROGRAM);
    words_printf(&argv, "%s", id_hex(task->agent).text);
    words_add(&argv, step->bytes.len ? (const char *)step->bytes.data
                                     : task_program_find(step->path)->command);
    words_printf(&argv, "%zu", cas.len);
    words_add(&argv, step->resumes ? "keep" : "");
    add_environment(&env, program, port);

    enum err err = machine_runner_exec(task, words_list(&argv), words_list(&env),
                                       &(struct channel_events){0}, NULL, &channel, why);
    if (!err) {
        if (cas.len)
            channel_write(channel, buf_span(&cas));
        err = gateway_lead_to_agent(task, TASK_PROGRAM_SERVICE, channel, &program->splices, why);
    }
    words_free(&argv);
    words_free(&env);
    buf_free(&cas);
    return err;
}

static void tell_result(struct running_program *program, const char *failure)
{
    struct work *work = program->starting;

    program->starting = NULL;
    if (work)
        work->events->done(work->context, 0, failure);
}

static void on_listening(void *context, unsigned port)
{
    struct why why;

    tell_result(context, launch(context, port, &why) ? why.text : NULL);
}

static void on_accepted(void *context, struct channel *connection)
{
    struct running_program *program = context;

    gateway_lead_to_agent(program->task, TASK_GATEWAY_SERVICE, connection, &program->splices, NULL);
}

static void on_listener_closed(void *context, int status UNUSED, const char *why)
{
    struct running_program *program = context;

    program->listener = NULL;
    tell_result(program, why ? why : "the gateway's port closed");
}

static void give_up_starting(struct work *work)
{
    if (work->task->program && work->task->program->starting)
        program_stop(work->task);
}

static void introduce(struct task *task, const struct step *step)
{
    const struct task_program *known = task_program_find(step->path);
    struct buf line = {0};

    buf_printf(&line, "hands the task to %s", step->path);
    if (step->bytes.len)
        buf_printf(&line, ", run as: %s; only what it asks about passes the gate",
                   (const char *)step->bytes.data);
    else if (known->caution)
        buf_printf(&line, ", which %s", known->caution);
    if (!machine_engine(task->machine)->isolates)
        buf_printf(&line,
                   ". warning: this is no sandbox, so behind the gate it acts as %s's own "
                   "account",
                   room_self(task->queue->room)->name);
    task_note(task, "%s", buf_text(&line));
    buf_free(&line);
}

enum err program_start(struct work *work, const struct step *step, struct why *why)
{
    static const struct channel_events events = {
        .listening = on_listening, .accepted = on_accepted, .closed = on_listener_closed};
    struct task *task = work->task;

    if (!step->bytes.len && !task_program_find(step->path))
        return fail_with(why, ERR_UNSUPPORTED, "the owner's hackhouse knows no such program");
    program_stop(task);
    task->program = xmalloc(sizeof *task->program);
    *task->program = (struct running_program){task, work, step};
    work->close = give_up_starting;
    introduce(task, step);
    return machine_listen(task->machine, &events, task->program, &task->program->listener, why);
}
