/* What can be asked of a machine that is ready. Each request is a message to its steward. */
#include <stdlib.h>

#include "base/alloc.h"
#include "sandbox/engine/driver.h"

_Static_assert(MACHINE_DESKTOP_PORT == DESKTOP_PORT, "the steward knows the desktop by its port");

/* A request that is answered by the closing of its channel. */
struct question {
    struct question *next;
    struct machine *machine;
    void (*at_prompt)(void *context, bool at_prompt);
    machine_done *done;
    void *context;
    bool input_waited;
};

static enum err check_ready(const struct machine *machine, struct why *why)
{
    if (machine_is_ready(machine))
        return ERR_OK;
    return fail_with(why, ERR_OFFLINE, "the sandbox is not ready; try again when it is");
}

/* These two free `body`. */
static enum err request(struct machine *machine, enum message_kind kind, struct buf *body,
                        const struct channel_events *events, void *context, struct channel **out,
                        struct why *why)
{
    enum err err = check_ready(machine, why);

    *out = NULL;
    if (!err)
        err = channel_set_open(steward_link_channels(machine->steward_link), kind, buf_span(body),
                               events, context, out, why);
    buf_free(body);
    return err;
}

static void notify(struct machine *machine, enum message_kind kind, struct buf *body)
{
    if (machine_is_ready(machine))
        steward_link_send(machine->steward_link, kind, buf_span(body));
    buf_free(body);
}

static void on_shell_data(void *context, struct span bytes)
{
    struct machine *machine = context;

    if (machine->events.shell_output)
        machine->events.shell_output(machine->context, bytes);
}

static void on_shell_closed(void *context, int status, const char *why)
{
    struct machine *machine = context;

    machine->shell = NULL;
    if (!machine_is_ready(machine))
        return;
    machine->cols = 0;
    if (why)
        machine_warn(machine, "no shell: %s", why);
    if (machine_is_ready(machine) && machine->events.shell_exited)
        machine->events.shell_exited(machine->context, why ? 127 : status);
}

static struct buf remember_size(struct machine *machine, unsigned cols, unsigned rows)
{
    struct buf body = {0};

    machine->cols = MAX(MIN(cols, UINT16_MAX), 1);
    machine->rows = MAX(MIN(rows, UINT16_MAX), 1);
    buf_put_u16(&body, (uint16_t)machine->cols);
    buf_put_u16(&body, (uint16_t)machine->rows);
    return body;
}

enum err machine_shell_open(struct machine *machine, unsigned cols, unsigned rows, struct why *why)
{
    static const struct channel_events events = {.data = on_shell_data, .closed = on_shell_closed};

    if (machine->shell)
        return fail_with(why, ERR_DENIED, "the shared shell is already open");
    struct buf body = remember_size(machine, cols, rows);
    return request(machine, MESSAGE_SHELL, &body, &events, machine, &machine->shell, why);
}

enum err machine_shell_write(struct machine *machine, struct span keys)
{
    return machine_is_ready(machine) && machine->shell ? channel_write(machine->shell, keys)
                                                       : ERR_OFFLINE;
}

void machine_shell_resize(struct machine *machine, unsigned cols, unsigned rows)
{
    if (!machine->cols)
        return;
    struct buf body = remember_size(machine, cols, rows);
    if (machine->shell)
        channel_send(machine->shell, MESSAGE_RESIZE, buf_span(&body));
    buf_free(&body);
}

static void on_answer(void *context, int status, const char *why)
{
    struct question question = *(struct question *)context;
    struct question **at = &question.machine->questions;

    while (*at != context)
        at = &(*at)->next;
    *at = question.next;
    free(context);
    if (question.at_prompt)
        question.at_prompt(question.context, status == 1 && !question.input_waited);
    if (question.done)
        question.done(question.context, why);
}

static enum err ask(struct machine *machine, enum message_kind kind, struct buf *body,
                    struct question question, struct why *why)
{
    static const struct channel_events events = {.closed = on_answer};
    struct channel *channel;

    question.machine = machine;
    question.next = machine->questions;
    struct question *kept = xmemdup(&question, sizeof question);
    enum err err = request(machine, kind, body, &events, kept, &channel, why);
    if (err)
        free(kept);
    else
        machine->questions = kept;
    return err;
}

void machine_forget_questions(struct machine *machine)
{
    while (machine->questions) {
        struct question *question = machine->questions;

        machine->questions = question->next;
        free(question);
    }
}

void machine_shell_ask(struct machine *machine, void (*answer)(void *context, bool at_prompt),
                       void *context)
{
    bool input_waits = machine->shell && channel_queued(machine->shell);

    ask(machine, MESSAGE_ASK, &(struct buf){0},
        (struct question){.at_prompt = answer, .context = context, .input_waited = input_waits},
        NULL);
}

void machine_shell_cancel_ask(struct machine *machine, void *context)
{
    for (struct question *question = machine->questions; question; question = question->next) {
        if (question->context == context)
            question->at_prompt = NULL;
    }
}

static void notify_of_group(struct machine *machine, enum message_kind kind, uint64_t group)
{
    struct buf body = {0};

    buf_put_u64(&body, group);
    if (group)
        notify(machine, kind, &body);
    buf_free(&body);
}

void machine_shell_mark(struct machine *machine, uint64_t group)
{
    machine->marked = group;
    notify_of_group(machine, MESSAGE_MARK, group);
}

void machine_shell_unmark(struct machine *machine, uint64_t group)
{
    if (machine->marked == group)
        machine->marked = 0;
    notify_of_group(machine, MESSAGE_UNMARK, group);
}

void machine_kill_group(struct machine *machine, uint64_t group)
{
    if (group && machine->marked == group) {
        machine->marked = 0;
        if (machine->shell)
            channel_drop_queued(machine->shell);
    }
    notify_of_group(machine, MESSAGE_KILL, group);
}

enum err machine_set_sudo(struct machine *machine, const char *account, bool allowed,
                          machine_done *done, void *context, struct why *why)
{
    struct buf body = {0};
    enum err err = engine_need(machine->engine, ENGINE_ACCOUNTS, why);

    if (err)
        return err;
    buf_put_u8(&body, allowed);
    buf_put_sized(&body, span_text(account));
    return ask(machine, MESSAGE_SUDO, &body, (struct question){.done = done, .context = context},
               why);
}

/* As the kernel counts it, with a zero after each. */
static size_t size_of_list(const char *const *list)
{
    size_t size = 0;

    for (; list && *list; list++)
        size += strlen(*list) + 1;
    return size;
}

static void put_list(struct buf *body, const char *const *list)
{
    uint32_t count = 0;

    while (list && list[count])
        count++;
    buf_put_u32(body, count);
    for (uint32_t i = 0; i < count; i++)
        buf_put_sized(body, span_text(list[i]));
}

enum err machine_exec_now(struct machine *machine, const struct machine_exec *exec,
                          const struct channel_events *events, void *context, struct channel **out,
                          struct why *why)
{
    struct buf body = {0};
    enum err err;

    *out = NULL;
    buf_put_u64(&body, exec->group);
    buf_put_sized(&body, span_text(exec->account ? exec->account : SHELL_ACCOUNT));
    put_list(&body, exec->argv);
    put_list(&body, exec->env);
    if (!exec->argv || !exec->argv[0])
        err = fail_with(why, ERR_USAGE, "there is no command to run");
    else if (size_of_list(exec->argv) + size_of_list(exec->env) > MACHINE_EXEC_MAX ||
             body.len > MESSAGE_BODY_MAX)
        err = fail_with(why, ERR_LIMIT, "the command is over %zu KiB; pass its data as input",
                        MACHINE_EXEC_MAX >> 10);
    else
        err = channel_set_open(steward_link_channels(machine->steward_link), MESSAGE_EXEC,
                               buf_span(&body), events, context, out, why);
    buf_free(&body);
    return err;
}

enum err machine_exec(struct machine *machine, const struct machine_exec *exec,
                      const struct channel_events *events, void *context, struct channel **out,
                      struct why *why)
{
    enum err err = check_ready(machine, why);

    *out = NULL;
    return err ? err : machine_exec_now(machine, exec, events, context, out, why);
}

enum err machine_connect(struct machine *machine, unsigned port,
                         const struct channel_events *events, void *context, struct channel **out,
                         struct why *why)
{
    struct buf body = {0};

    *out = NULL;
    if (!port || port > UINT16_MAX)
        return fail_with(why, ERR_USAGE, "a port is a number from 1 to 65535");
    buf_put_u16(&body, (uint16_t)port);
    return request(machine, MESSAGE_CONNECT, &body, events, context, out, why);
}

enum err machine_listen(struct machine *machine, const struct channel_events *events, void *context,
                        struct channel **out, struct why *why)
{
    return request(machine, MESSAGE_LISTEN, &(struct buf){0}, events, context, out, why);
}
