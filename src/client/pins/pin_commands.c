#include "client/pins/pin_commands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "client/commands.h"
#include "client/pins/conversation.h"
#include "room/host.h"
#include "transfer/name.h"

struct kept {
    struct room *room;
    struct pins *pins;
    struct conversation conversation;
};

static struct kept *kept_of(const struct client *client)
{
    return client_feature(client, &pins_feature);
}

struct pins *client_pins(const struct client *client)
{
    return kept_of(client)->pins;
}

static enum err pin(struct client *client, const struct operands *args, struct why *why)
{
    return pins_add(client_pins(client), span_text(args->rest), clock_wall(), why);
}

static enum err unpin(struct client *client, const struct operands *args, struct why *why)
{
    uint64_t number;

    if (!text_to_number(args->words[0], 0, INT64_MAX, &number))
        return fail_with(why, ERR_USAGE, "'%.80s' is not a pin's number; /pins lists them",
                         args->words[0]);
    return pins_remove(client_pins(client), (int64_t)number, why);
}

static enum err list(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    enum err err = pins_need_known(client_pins(client), why);
    struct buf text = {0};

    if (err)
        return err;
    pins_describe(client_pins(client), &text);
    room_notice(client_room(client), "%s%s",
                text.len ? "pinned; /unpin NUMBER takes one away"
                         : "nothing is pinned; /pin TEXT keeps a line for everyone",
                buf_text(&text));
    buf_free(&text);
    return ERR_OK;
}

static enum err write_export(const struct kept *kept, const char *path, struct why *why)
{
    const struct conversation *conversation = &kept->conversation;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct buf head = {0};

    if (fd < 0)
        return fail_with(why, ERR_SYSTEM, "cannot export to %s: %s; name another file", path,
                         errno == EEXIST ? "it exists already" : strerror(errno));
    if (pins_at(kept->pins, 0)) {
        buf_put_text(&head, "# Pins\n");
        pins_describe(kept->pins, &head);
        buf_put_text(&head, "\n\n");
    }
    buf_put_text(&head, "# Chat\n\n");
    if (conversation->dropped)
        buf_printf(&head, "(%zu earlier messages were no longer held)\n", conversation->dropped);

    bool is_whole =
        file_write_all(fd, buf_span(&head)) && file_write_all(fd, buf_span(&conversation->text));
    int cause = errno;
    buf_free(&head);
    if (close(fd) == 0 && is_whole)
        return ERR_OK;
    why_write(why, "cannot write %s: %s", path, strerror(is_whole ? errno : cause));
    unlink(path);
    return ERR_SYSTEM;
}

static enum err export(struct client *client, const struct operands *args, struct why *why) {
    const struct kept *kept = kept_of(client);
        const struct conversation *conversation = &kept->conversation;
        char *typed = name_unquote(args->rest),
    *path = file_expand_home(typed); enum err err = pins_need_known(kept->pins, why);

        /* A script's last lines belong in it too. */
        if (!err && room_is_connected(kept->room) && room_unsent(kept->room)) err =
            fail_with(why, ERR_INCOMPLETE, "your last message is on its way; try again soon");
        if (!err && !(err = write_export(kept, path, why)))
            room_notice(kept->room, "exported %s%zu message%s to %s%s%s",
                        pins_at(kept->pins, 0) ? "the pins and " : "", conversation->count,
                        conversation->count == 1 ? "" : "s", path,
                        conversation->has_private ? "; your private messages are among them" : "",
                        conversation->dropped ? "; the oldest were no longer held" : "");
        free(path); free(typed); return err;
}

static void on_report(void *context, const struct report *report)
{
    struct kept *kept = context;

    if (report->kind == REPORT_CHAT)
        conversation_add(&kept->conversation, report,
                         report->chat.history ? report->chat.time : clock_wall());
}

static const struct room_hooks hooks = {.report = on_report};

static void *attach(struct client *client)
{
    struct kept *kept = xcalloc(1, sizeof *kept);

    kept->room = client_room(client);
    kept->pins = pins_new(kept->room);
    room_attach(kept->room, &hooks, kept);
    return kept;
}

static void free_kept(void *context)
{
    struct kept *kept = context;

    room_detach(kept->room, &hooks, kept);
    pins_free(kept->pins);
    buf_free_wiped(&kept->conversation.text);
    free(kept);
}

const struct feature pins_feature = {
    .area = "room",
    .commands =
        (const struct command[]){
            {"pin", "TEXT", "keep a line for everyone, newcomers too", .run = pin,
             .operands = {OPERAND_TEXT}},
            {"pins", "", "list the pins", .run = list},
            {"unpin", "NUMBER", "take a pin away", .run = unpin, .operands = {OPERAND_WORD},
             .details = "Anyone may, and everyone is told who did, with the pin's text."},
            {"export", "FILE", "write the pins and the chat to a text file", .run = export,
             .operands = {OPERAND_PATH},
             .details = "Your private messages are in it too, and only you can read it. An "
                        "existing file is never overwritten."},
            {0},
        },
    .attach = attach,
    .free = free_kept,
};
