/* What can be asked of a machine that is ready. Each request is a message to its steward. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "sandbox/engine/driver.h"

_Static_assert(MACHINE_DESKTOP_PORT == DESKTOP_PORT, "the steward knows the desktop by its port");

/* A request that is answered by the closing of its channel. */
struct question {
    struct question *next;
    struct machine *machine;
    void (*answer)(void *context, bool yes);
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

enum err machine_may_run_more(const struct machine *machine, struct why *why)
{
    if (!machine->recipe.is_command_only)
        return ERR_OK;
    return fail_with(why, ERR_DENIED,
                     "this room shares one command and nothing else; 'hackhouse share' with no "
                     "command shares a whole shell");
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

static struct machine_shell *find_shell(struct machine *machine, unsigned number)
{
    for (size_t i = 0; i < COUNT(machine->shells); i++) {
        if (machine->shells[i].machine && machine->shells[i].number == number)
            return &machine->shells[i];
    }
    return NULL;
}

/* NULL unless it is running. */
static struct channel *shell_channel(struct machine *machine, unsigned number)
{
    const struct machine_shell *shell = find_shell(machine, number);

    return shell && machine_is_ready(machine) ? shell->channel : NULL;
}

static void on_shell_data(void *context, struct span bytes)
{
    const struct machine_shell *shell = context;
    struct machine *machine = shell->machine;

    if (machine->events.shell_output)
        machine->events.shell_output(machine->context, shell->number, bytes);
}

static void on_shell_closed(void *context, int status, const char *why)
{
    struct machine_shell *shell = context;
    struct machine *machine = shell->machine;

    shell->channel = NULL;
    if (!machine_is_ready(machine))
        return;
    shell->cols = 0;
    if (why)
        machine_warn(machine, "no shell: %s", why);
    if (machine_is_ready(machine) && machine->events.shell_exited)
        machine->events.shell_exited(machine->context, shell->number, why ? 127 : status);
}

static void put_size(struct buf *body, struct machine_shell *shell, unsigned cols, unsigned rows)
{
    shell->cols = MAX(MIN(cols, UINT16_MAX), 1);
    shell->rows = MAX(MIN(rows, UINT16_MAX), 1);
    buf_put_u16(body, (uint16_t)shell->cols);
    buf_put_u16(body, (uint16_t)shell->rows);
}

static enum err start_shell(struct machine_shell *shell, unsigned cols, unsigned rows,
                            struct why *why)
{
    static const struct channel_events events = {.data = on_shell_data, .closed = on_shell_closed};
    bool is_shared = strcmp(shell->account, SHELL_ACCOUNT) == 0;
    struct buf body = {0};

    buf_put_u32(&body, is_shared ? channel_number(shell_channel(shell->machine, 0)) : 0);
    put_size(&body, shell, cols, rows);
    buf_put_sized(&body, span_text(shell->account));
    return request(shell->machine, MESSAGE_SHELL, &body, &events, shell, &shell->channel, why);
}

enum err machine_shell_open(struct machine *machine, unsigned shell, const char *account,
                            unsigned cols, unsigned rows, struct why *why)
{
    struct machine_shell *slot = find_shell(machine, shell);
    enum err err = check_ready(machine, why);

    if (err || ((shell || slot) && (err = machine_may_run_more(machine, why))))
        return err;
    for (size_t i = 0; !slot && i < COUNT(machine->shells); i++)
        slot = machine->shells[i].machine ? NULL : &machine->shells[i];
    if (!slot)
        return fail_with(why, ERR_LIMIT, "the sandbox has %d shells already", MACHINE_SHELLS_MAX);
    if (slot->channel)
        return fail_with(why, ERR_DENIED, "the shell is already open");
    *slot = (struct machine_shell){machine, shell};
    snprintf(slot->account, sizeof slot->account, "%s", account ? account : SHELL_ACCOUNT);
    return start_shell(slot, cols, rows, why);
}

enum err machine_reopen_shells(struct machine *machine, struct why *why)
{
    enum err err = ERR_OK;

    for (size_t i = 0; !err && i < COUNT(machine->shells); i++) {
        struct machine_shell *shell = &machine->shells[i];

        if (shell->cols)
            err = start_shell(shell, shell->cols, shell->rows, why);
    }
    return err;
}

void machine_shell_close(struct machine *machine, unsigned shell)
{
    struct machine_shell *slot = find_shell(machine, shell);

    if (!slot)
        return;
    channel_close(slot->channel);
    *slot = (struct machine_shell){0};
}

enum err machine_shell_write(struct machine *machine, unsigned shell, struct span keys)
{
    struct channel *channel = shell_channel(machine, shell);

    /* The steward lets Ctrl-C overtake what it holds, but would not even get it. */
    if (channel && channel_queued(channel) && span_equal(keys, span_text("\003")))
        machine_shell_drop_input(machine, shell, 0, NULL, NULL);
    return channel ? channel_write(channel, keys) : ERR_OFFLINE;
}

void machine_shell_resize(struct machine *machine, unsigned shell, unsigned cols, unsigned rows)
{
    struct machine_shell *slot = find_shell(machine, shell);
    struct buf body = {0};

    if (!slot || !slot->cols)
        return;
    put_size(&body, slot, cols, rows);
    if (slot->channel)
        channel_send(slot->channel, MESSAGE_RESIZE, buf_span(&body));
    buf_free(&body);
}

void machine_shell_pause(struct machine *machine, unsigned shell, bool paused)
{
    const struct machine_shell *slot = find_shell(machine, shell);

    if (slot && slot->channel)
        channel_pause(slot->channel, paused);
}

static void on_answer(void *context, int status, const char *why)
{
    struct question question = *(struct question *)context;
    struct question **at = &question.machine->questions;

    while (*at != context)
        at = &(*at)->next;
    *at = question.next;
    free(context);
    if (question.answer)
        question.answer(question.context, status == 1 && !question.input_waited);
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

void machine_shell_ask(struct machine *machine, unsigned shell,
                       void (*answer)(void *context, bool at_prompt), void *context)
{
    const struct channel *channel = shell_channel(machine, shell);
    bool input_waits = channel && channel_queued(channel);
    struct buf body = {0};

    buf_put_u32(&body, channel_number(channel));
    ask(machine, MESSAGE_ASK, &body,
        (struct question){.answer = answer, .context = context, .input_waited = input_waits}, NULL);
}

void machine_shell_drop_input(struct machine *machine, unsigned shell, uint64_t spared,
                              void (*answer)(void *context, bool dropped), void *context)
{
    struct channel *channel = shell_channel(machine, shell);
    struct buf body = {0};

    if (!channel)
        return;
    buf_put_u32(&body, channel_number(channel));
    buf_put_u32(&body, channel_queued(channel) ? 0 : (uint32_t)MIN(spared, INT32_MAX));
    channel_drop_queued(channel);
    ask(machine, MESSAGE_DROP, &body, (struct question){.answer = answer, .context = context},
        NULL);
}

void machine_shell_cancel_ask(struct machine *machine, void *context)
{
    for (struct question *question = machine->questions; question; question = question->next) {
        if (question->context == context)
            question->answer = NULL;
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

void machine_shell_mark(struct machine *machine, unsigned shell, uint64_t group)
{
    struct machine_shell *slot = find_shell(machine, shell);
    struct buf body = {0};

    if (!slot || !group)
        return;
    slot->marked = group;
    buf_put_u64(&body, group);
    buf_put_u32(&body, channel_number(slot->channel));
    notify(machine, MESSAGE_MARK, &body);
}

/* The channel of the shell that the group was typing in, or NULL. */
static struct channel *take_mark(struct machine *machine, uint64_t group)
{
    for (size_t i = 0; group && i < COUNT(machine->shells); i++) {
        if (machine->shells[i].marked == group) {
            machine->shells[i].marked = 0;
            return machine->shells[i].channel;
        }
    }
    return NULL;
}

void machine_shell_unmark(struct machine *machine, uint64_t group)
{
    take_mark(machine, group);
    notify_of_group(machine, MESSAGE_UNMARK, group);
}

void machine_kill_group(struct machine *machine, uint64_t group)
{
    struct channel *typed_in = take_mark(machine, group);

    if (typed_in)
        channel_drop_queued(typed_in);
    notify_of_group(machine, MESSAGE_KILL, group);
}

enum err machine_set_sudo(struct machine *machine, const char *account, enum sudo_reach reach,
                          machine_done *done, void *context, struct why *why)
{
    struct buf body = {0};
    enum err err = engine_need(machine->engine, ENGINE_ACCOUNTS, why);

    if (err)
        return err;
    buf_put_u8(&body, reach != SUDO_NONE);
    buf_put_u8(&body, reach == SUDO_ALONE);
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
    const struct machine_shell *shell = find_shell(machine, exec->shell);
    const char *shells_account = shell ? shell->account : SHELL_ACCOUNT;
    struct buf body = {0};
    enum err err;

    *out = NULL;
    if (!shell && exec->shell)
        return fail_with(why, ERR_MISSING, "that shell has been closed");
    buf_put_u32(&body, channel_number(shell ? shell->channel : NULL));
    buf_put_u64(&body, exec->group);
    buf_put_sized(&body, span_text(exec->account ? exec->account : shells_account));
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
    if (!err)
        err = machine_may_run_more(machine, why);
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
