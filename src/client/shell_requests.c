/* /shell, /follow and /size: choosing among the shells, and asking their owner to change them. */
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/commands.h"
#include "client/shell_roles.h"

#define ANSWER_PATIENCE_MS 10000
#define NAME_SENT_MAX 256

/* A script's later lines count on what was asked, so they wait for the answer. */
struct shell_requests {
    struct client *client;
    struct room *room;
    int64_t give_up_at; /* 0 unless an answer is awaited */
    enum shell_op op;
    unsigned shell;
};

static void stop_waiting(struct shell_requests *requests)
{
    if (requests->give_up_at)
        client_hold_lines(requests->client, false);
    requests->give_up_at = 0;
}

static enum err ask_owner(struct client *client, struct shell_request *request, const char *what,
                          struct why *why)
{
    struct shell_requests *requests = shell_roles_of(client)->requests;
    struct room *room = requests->room;
    enum err err = shell_need_owner_here(client, what, why);

    if (err || (!custody_is_ours(room) && (err = room_need(room, CAN_KEEP_PRIVATE, what, why))))
        return err;
    const struct sandbox_status *status = custody_sandbox(room);
    if (status->has_one_shell_only)
        return fail_with(why, ERR_UNSUPPORTED, "%s needs a newer hackhouse than %s's", what,
                         room_name(room, status->owner));
    request->shell.sandbox = status->id;
    if ((err = room_send(room, status->owner, shell_request_frame(request), why)))
        return err;
    stop_waiting(requests);
    client_hold_lines(client, true);
    requests->op = request->op;
    requests->shell = request->shell.number;
    requests->give_up_at = room_now(room) + ANSWER_PATIENCE_MS;
    room_wake(room, requests->give_up_at);
    return ERR_OK;
}

static void watch(struct client *client, unsigned number)
{
    const struct shell_entry *shell = custody_shell(client_room(client), number);

    if (!shell)
        return;
    /* The full screen shows it. */
    if (!client_front_end(client)->command)
        room_notice(client_room(client), "you are watching the shell %s", shell->name);
    client_watch_shell(client, number);
}

static void tell_of_size(struct room *room, unsigned number)
{
    static const char *const rules[SIZE_RULES] = {
        [SIZE_OWNER] = "follows the owner's window",
        [SIZE_FIT] = "fits its smallest watcher",
        [SIZE_FIXED] = "keeps that size",
    };
    const struct shell_entry *shell = custody_shell(room, number);

    if (shell)
        room_notice(room, "the shell %s now %s", shell->name, rules[shell->rule]);
}

static void on_frame(void *context, const struct member *from UNUSED, const struct frame *frame)
{
    struct shell_requests *requests = context;
    struct shell_news news;

    if (!requests->give_up_at || !shell_news_parse(frame, &news) || news.op != SHELL_ANSWER)
        return;
    stop_waiting(requests);
    if (news.refusal.len)
        room_error(requests->room, "%.*s", (int)MIN(news.refusal.len, sizeof(struct why)),
                   (const char *)news.refusal.data);
    else if (requests->op == SHELL_OPEN)
        watch(requests->client, news.shell.number);
    else if (requests->op == SHELL_SIZE)
        tell_of_size(requests->room, requests->shell);
}

static void on_tick(void *context)
{
    struct shell_requests *requests = context;

    if (!requests->give_up_at)
        return;
    if (room_now(requests->room) < requests->give_up_at) {
        room_wake(requests->room, requests->give_up_at);
        return;
    }
    stop_waiting(requests);
    room_error(requests->room, "the sandbox's owner has not answered; /shell shows what there is");
}

static const struct room_hooks hooks = {.frame = on_frame, .tick = on_tick};

struct shell_requests *shell_requests_new(struct client *client)
{
    struct shell_requests *requests = xmalloc(sizeof *requests);

    *requests = (struct shell_requests){client, client_room(client)};
    room_attach(requests->room, &hooks, requests);
    return requests;
}

void shell_requests_free(struct shell_requests *requests)
{
    room_detach(requests->room, &hooks, requests);
    free(requests);
}

static enum err find_shell(const struct room *room, const char *name, unsigned *number,
                           struct why *why)
{
    const struct shell_entry *shell = custody_shell_named(room, name);

    if (!shell)
        return fail_with(why, ERR_MISSING, "there is no shell called '%.80s'; /shell lists them",
                         name);
    *number = shell->number;
    return ERR_OK;
}

static void put_watchers(const struct client *client, unsigned shell, struct buf *out)
{
    const struct member *member;
    const char *separator = ": watched by ";

    for (size_t cursor = 0; (member = room_next_member(client_room(client), &cursor));) {
        struct shell_use use = client_shell_use(client, member->id);

        if (member->agent || (use.watches != shell && use.types_in != shell))
            continue;
        buf_printf(out, "%s%s%s", separator, member->name,
                   use.types_in == shell ? " (typing)" : "");
        separator = ", ";
    }
}

static void list(struct client *client)
{
    struct room *room = client_room(client);
    const struct shell_entry *shell;
    struct buf out = {0};

    for (size_t i = 0; (shell = client_shell_at(client, i)); i++) {
        buf_printf(&out, "\n%c %s", shell->number == client_front_shell(client) ? '>' : ' ',
                   shell->name);
        if (shell->is_own)
            buf_printf(&out, ", %s's own", room_name(room, shell->of));
        if (shell->has_exited)
            buf_put_text(&out, ", exited");
        if (client_shell_is_active(client, shell->number))
            buf_put_text(&out, ", new output");
        put_watchers(client, shell->number, &out);
    }
    room_notice(room, "the shells:%s", buf_text(&out));
    buf_free(&out);
}

enum err shells_list_or_watch(struct client *client, const struct operands *args, struct why *why)
{
    unsigned number = SHELL_NONE;
    enum err err = ERR_OK;

    if (!args->words[0])
        list(client);
    else if (!(err = find_shell(client_room(client), args->words[0], &number, why)))
        watch(client, number);
    return err;
}

enum err shells_all(struct client *client, const struct operands *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);

    if (front_end->command)
        return front_end->command(front_end->context, args->command->name, "", why);
    list(client);
    return ERR_OK;
}

enum err shells_beside(struct client *client, const struct operands *args, struct why *why)
{
    const struct front_end *front_end = client_front_end(client);
    const char *name = args->words[0];
    unsigned number;
    enum err err = name ? find_shell(client_room(client), name, &number, why) : ERR_OK;

    if (err)
        return err;
    if (!front_end->command)
        return fail_with(why, ERR_UNSUPPORTED,
                         "/shell beside is for the full screen; here /shell NAME changes shells");
    return front_end->command(front_end->context, args->command->name, name ? name : "", why);
}

enum err shells_open(struct client *client, const struct operands *args, struct why *why)
{
    char *name = args->words[0] ? field_line(args->words[0], NAME_SENT_MAX) : NULL;
    struct shell_request request = {SHELL_OPEN, .shell.number = SHELL_NONE, .name = name};
    enum err err = ask_owner(client, &request, "/shell new", why);

    free(name);
    return err;
}

enum err shells_close(struct client *client, const struct operands *args, struct why *why)
{
    struct shell_request request = {SHELL_CLOSE};
    enum err err = find_shell(client_room(client), args->words[0], &request.shell.number, why);

    return err ? err : ask_owner(client, &request, "/shell close", why);
}

enum err client_restart_shell(struct client *client, struct why *why)
{
    struct shell_request request = {SHELL_RESTART, .shell.number = client_front_shell(client)};

    return ask_owner(client, &request, "/sbx shell", why);
}

enum err shells_show(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    struct audience *audience = shell_set_audience(owner_shells(client_owner(client)));
    const struct member *member;
    unsigned shown = SHELL_NONE;
    enum err err = args->words[0] ? find_shell(room, args->words[0], &shown, why) : ERR_OK;

    if (err)
        return err;
    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        const struct shell_entry *own = custody_shell_of(room, member->id);
        unsigned number = shown == SHELL_NONE && own ? own->number : shown;

        if (room_is_self(room, member->id))
            watch(client, number);
        else if (number != SHELL_NONE && !member->agent)
            audience_show(audience, member->id, number);
    }
    if (shown == SHELL_NONE)
        room_notice(room, "whoever has a shell of their own is back in it");
    else
        room_notice(room, "everybody is taken to %s; /shell show takes them back to their own",
                    custody_shell(room, shown)->name);
    return ERR_OK;
}

enum err shells_follow(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    const struct member *member = args->member;

    if (member && room_is_self(room, member->id))
        return fail_with(why, ERR_USAGE, "you cannot follow yourself; name another member");
    watching_follow(shell_roles_of(client)->watching, member ? &member->id : NULL);
    room_notice(room, "you follow %s%s", member ? member->name : "nobody",
                member ? " from shell to shell, until you choose one" : "");
    return ERR_OK;
}

static bool read_size(char *word, struct shell_request *request)
{
    char *cross = strpbrk(word, "xX");
    uint64_t cols, rows;

    request->rule = !strcasecmp(word, "owner") ? SIZE_OWNER
                    : !strcasecmp(word, "fit") ? SIZE_FIT
                                               : SIZE_FIXED;
    if (request->rule != SIZE_FIXED || !cross)
        return request->rule != SIZE_FIXED;
    *cross = '\0';
    if (!text_to_number(word, 0, INT32_MAX, &cols) ||
        !text_to_number(cross + 1, 0, INT32_MAX, &rows))
        return false;
    request->cols = (int64_t)cols;
    request->rows = (int64_t)rows;
    return true;
}

enum err shells_size(struct client *client, const struct operands *args, struct why *why)
{
    struct shell_request request = {SHELL_SIZE, .shell.number = client_front_shell(client)};

    if (!read_size(args->words[0], &request))
        return command_misused(args, why);
    return ask_owner(client, &request, "/size", why);
}
