/* Runs Goose in the sandbox, pointed at a loopback port there that leads to the agent. */
#include <stdlib.h>

#include "base/alloc.h"
#include "net/authorities.h"
#include "sandbox/splice.h"
#include "sandbox/task/task.h"

#define NOT_FOUND 127
#define WITH_ITS_PATH "PATH=$PATH:$HOME/.local/bin; "
/* A folder of its own keeps it from the account's Goose settings, keys and sessions. */
#define ITS_FOLDER "\"${TMPDIR:-/tmp}/hackhouse-goose-$0\""
#define RUN_AS_SET_UP WITH_ITS_PATH "exec goose \"$@\""
/* An image that has no list of CAs gets this machine's, which comes as input. */
#define WITH_SOME_CAS                                                                              \
    "for f in \"$SSL_CERT_FILE\" " CA_LISTS " ''; do [ -s \"$f\" ] && break; done; "               \
    "[ \"$f\" ] || { export SSL_CERT_FILE=\"$GOOSE_PATH_ROOT/ca.pem\"; cat >\"$SSL_CERT_FILE\"; "  \
    "}; "
#define RUN_APART                                                                                  \
    "export GOOSE_PATH_ROOT=" ITS_FOLDER                                                           \
    "; mkdir -m 700 \"$GOOSE_PATH_ROOT\" || exit; " WITH_SOME_CAS RUN_AS_SET_UP " </dev/null"

static const struct provider {
    const char *name, *host_variable;
    const char *key; /* Goose wants one, and the gateway ignores it */
} providers[] = {
    {"ollama", "OLLAMA_HOST", NULL},
    {"openai", "OPENAI_HOST", "OPENAI_API_KEY=unused"},
    {"anthropic", "ANTHROPIC_HOST", "ANTHROPIC_API_KEY=unused"},
};

struct goose {
    struct work *work, program;
    const struct step *step;
    const struct provider *provider;
    struct channel *listener;
    struct splice *splices;
};

enum err goose_probe(struct work *work)
{
    struct program program = {WORDS("sh", "-c", (WITH_ITS_PATH "command -v goose"))};

    return work->task->runner->run(work, &program, NULL);
}

static void on_done(void *context, int status, const char *failure)
{
    struct work *work = context;

    if (status == NOT_FOUND) {
        work->task->queue->goose_seen = (struct id){0};
        work->task->queue->goose_lost = work->task->sandbox;
    }
    work->events->done(work->context, status, failure);
}

static void add_gateway(struct words *env, const struct goose *goose, unsigned port)
{
    words_printf(env, "GOOSE_PROVIDER=%s", goose->provider->name);
    words_printf(env, "GOOSE_MODEL=%s", goose->step->model.name);
    words_printf(env, "%s=http://127.0.0.1:%u", goose->provider->host_variable, port);
    words_add(env, "no_proxy=127.0.0.1,localhost", "NO_PROXY=127.0.0.1,localhost",
              "GOOSE_DISABLE_KEYRING=1", "GOOSE_DISABLE_SESSION_NAMING=true",
              "GOOSE_TELEMETRY_ENABLED=false", goose->provider->key);
    if (goose->step->model.context_tokens) {
        words_printf(env, "GOOSE_INPUT_LIMIT=%d", goose->step->model.context_tokens);
        words_printf(env, "GOOSE_CONTEXT_LIMIT=%d", goose->step->model.context_tokens);
    }
}

/* With no port, Goose reaches a model as it was set up to in that sandbox. */
static enum err launch(struct goose *goose, unsigned port, struct why *why)
{
    struct task *task = goose->work->task;
    struct span instructions = goose->step->bytes;
    struct words argv = {0}, env = {0};
    struct buf cas = {0};

    words_add(&argv, "sh", "-c", port ? RUN_APART : RUN_AS_SET_UP);
    words_printf(&argv, "%s", id_hex(task->id).text);
    words_add(&argv, "run");
    words_printf(&argv, "--text=%s", task->text);
    words_add(&argv, "--no-session", "-q", "--max-turns");
    words_printf(&argv, "%d", goose->step->model.turns);
    if (instructions.len)
        words_printf(&argv, "--system=%.*s", (int)instructions.len, instructions.data);
    words_add(&env, "GOOSE_MODE=auto", "NO_COLOR=1");
    if (port) {
        /* Its other built-in tools triple the prompt, past what a small model holds. */
        words_add(&argv, "--no-profile", "--with-builtin", "developer");
        add_gateway(&env, goose, port);
        gateway_read_cas(&cas);
    }

    struct program program = {words_list(&argv), words_list(&env), buf_span(&cas)};
    enum err err = task->runner->run(&goose->program, &program, why);
    words_free(&argv);
    words_free(&env);
    buf_free(&cas);
    return err;
}

static void on_listening(void *context, unsigned port)
{
    struct goose *goose = context;
    struct why why;

    if (launch(goose, port, &why))
        on_done(goose->work, 0, why.text);
}

static void on_accepted(void *context, struct channel *connection)
{
    struct goose *goose = context;

    gateway_lead_to_agent(goose->work->task, TASK_GATEWAY_SERVICE, connection, &goose->splices,
                          NULL);
}

static void on_listener_closed(void *context, int status UNUSED, const char *why)
{
    struct goose *goose = context;

    goose->listener = NULL;
    on_done(goose->work, 0, why ? why : "the gateway's port closed");
}

static const struct provider *find_provider(const char *name)
{
    for (size_t i = 0; i < COUNT(providers); i++) {
        if (strcmp(providers[i].name, name) == 0)
            return &providers[i];
    }
    return NULL;
}

static void close_goose(struct work *work)
{
    struct goose *goose = work->state;

    work_close(&goose->program);
    channel_close(goose->listener);
    splice_close_all(&goose->splices, "the task has ended");
    free(goose);
}

static enum err open_goose(struct work *work, const struct step *step, bool is_isolated,
                           struct why *why)
{
    static const struct work_events events = {.output = work_output, .done = on_done};
    struct task *task = work->task;
    struct goose goose = {work, {task, &events, work}, step, find_provider(step->model.provider)};

    if (!goose.provider || task->ran_goose)
        return fail_with(why, ERR_UNSUPPORTED, "Goose runs once in a task, on a known provider");
    task->ran_goose = true;
    program_stop(task);
    if (is_isolated)
        task_note(task, "hands the task to Goose, whose commands do not pass the gate");
    else
        task_note(task,
                  "hands the task to Goose. warning: this is no sandbox, so Goose acts as %s's own "
                  "account, and its commands do not pass the gate; /ai cancel stops it",
                  room_self(task->queue->room)->name);
    work->state = xmemdup(&goose, sizeof goose);
    work->close = close_goose;
    return ERR_OK;
}

enum err goose_start_with_gateway(struct work *work, const struct step *step, struct why *why)
{
    static const struct channel_events events = {
        .listening = on_listening, .accepted = on_accepted, .closed = on_listener_closed};
    struct machine *machine = work->task->machine;
    enum err err = open_goose(work, step, machine_engine(machine)->isolates, why);
    struct goose *goose = work->state;

    return err ? err : machine_listen(machine, &events, goose, &goose->listener, why);
}

enum err goose_start_as_set_up(struct work *work, const struct step *step, struct why *why)
{
    enum err err = open_goose(work, step, true, why);

    return err ? err : launch(work->state, 0, why);
}

void goose_clean_up(struct task *task)
{
    struct id_text id = id_hex(task->id);
    struct machine_exec exec = {task->account, WORDS("sh", "-c", ("rm -rf " ITS_FOLDER), id.text)};
    struct channel *unheard;

    if (task->ran_goose)
        machine_exec(task->machine, &exec, &(struct channel_events){0}, NULL, &unheard, NULL);
}
