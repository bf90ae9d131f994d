/* Chat and private messages: each waits until it is known to have arrived, and arrives once. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/internal.h"

#define UNSENT_LINES_MAX 4096
#define UNSENT_BYTES_MAX (16 * 1024 * 1024)
/* Chat this recent is posted again after a move, for those who had moved before it. */
#define RECENT_MS 15000
#define RECENT_LINES_MAX 64
#define WHISPER_PATIENCE_MS 60000

struct outgoing {
    struct outgoing *next;
    struct id to; /* of a private message */
    uint64_t number;
    int64_t time; /* when it was written, in seconds since 1970 */
    bool arrived;
    int64_t since; /* when it arrived; for a private message, when we began to wait */
    size_t len;
    uint8_t text[];
};

static struct span text_of(const struct outgoing *line)
{
    return span_of(line->text, line->len);
}

static void drop(struct outgoing **at)
{
    struct outgoing *line = *at;

    *at = line->next;
    free_wiped(line, sizeof *line + line->len);
}

static enum err add(struct room *room, struct outgoing **list, struct span text,
                    struct outgoing **out, struct why *why)
{
    size_t lines = 0, bytes = text.len;
    enum err err = members_need_voice(room, &(struct frame){FRAME_CHAT}, why);

    if (err)
        return err;
    if (text.len > room_chat_max(room))
        return fail_with(why, ERR_LIMIT,
                         "not sent: the message is %zu bytes, and the limit is %zu; send it as a "
                         "file with /sendroom",
                         text.len, room_chat_max(room));
    for (; *list; list = &(*list)->next, lines++)
        bytes += (*list)->arrived ? 0 : (*list)->len;
    if (lines >= UNSENT_LINES_MAX || bytes > UNSENT_BYTES_MAX)
        return fail_with(why, ERR_INCOMPLETE,
                         "not sent: too much already waits for the relay; try again later");
    *list = *out = xcalloc(1, sizeof **out + text.len);
    (*out)->len = text.len;
    (*out)->time = room->host.wall ? room->host.wall() / 1000 : 0;
    if (text.len)
        memcpy((*out)->text, text.data, text.len);
    return ERR_OK;
}

static void show(struct room *room, const struct member *from, const struct frame *frame,
                 bool history, const char *to)
{
    char *text = text_clean(utf8_prefix(frame->bytes, CHAT_MAX));
    int64_t time = MAX(0, MIN(frame_number(frame, "time", 0), INT64_MAX / 1000)) * 1000;

    room_report(room, &(struct report){
                          REPORT_CHAT,
                          .who = from->name,
                          .text = text,
                          .chat = {history, room_is_self(room, from->id), to, time},
                      });
    if (!to)
        ROOM_CALL(room, chat, from, text, history || room->catching_up);
    free(text);
}

static void post(struct room *room, struct outgoing *line)
{
    struct why why;

    if (!room_is_open(room))
        return;
    struct frame frame = {FRAME_CHAT, json_pack("{sI}", "time", (json_int_t)line->time),
                          text_of(line)};
    if (room->envelope->ops->post(room->envelope, &frame, &line->number, &why)) {
        line->arrived = true;
        room_error(room, "not sent: %s", why.text);
    }
    frame_clear(&frame);
}

enum err room_chat(struct room *room, struct span text, struct why *why)
{
    struct outgoing *line;
    enum err err = add(room, &room->outbox, text, &line, why);

    if (!err)
        post(room, line);
    return err;
}

static void forget_old_lines(struct room *room)
{
    size_t arrived = 0;

    for (const struct outgoing *line = room->outbox; line && line->arrived; line = line->next)
        arrived++;
    while (room->outbox && room->outbox->arrived &&
           (arrived-- > RECENT_LINES_MAX || room_now(room) - room->outbox->since > RECENT_MS))
        drop(&room->outbox);
}

void chat_take(struct room *room, struct seat *from, const struct delivery *delivery)
{
    for (struct outgoing *line = room->outbox; from == room->self && line; line = line->next) {
        if (line->arrived || !line->number || line->number > delivery->number)
            continue;
        /* The relay passed over it, and everyone has now seen a higher number. */
        if (line->number < delivery->number)
            room_error(room, "the relay lost a message of yours: %.*s",
                       (int)utf8_prefix(text_of(line), 60).len, line->text);
        line->arrived = true;
        line->since = room_now(room);
    }
    forget_old_lines(room);
    show(room, &from->member, &delivery->frame, delivery->history, NULL);
}

void chat_take_refusal(struct room *room, uint64_t number, const char *reason)
{
    for (struct outgoing *line = room->outbox; line; line = line->next) {
        if (line->arrived || line->number != number)
            continue;
        line->arrived = true;
        room_error(room, "not sent, as %s: %.*s", reason, (int)utf8_prefix(text_of(line), 60).len,
                   line->text);
    }
}

/* The last message to the same member that `line` must not overtake; 0 if there is none. */
static uint64_t whisper_before(const struct room *room, const struct outgoing *line)
{
    uint64_t number = 0;

    for (const struct outgoing *other = room->whispers; other != line; other = other->next) {
        if (id_equal(other->to, line->to))
            number = other->number;
    }
    return number;
}

static enum err whisper(struct room *room, const struct outgoing *line, struct why *why)
{
    json_t *fields = json_pack("{sIsI}", "number", (json_int_t)line->number, "after",
                               (json_int_t)whisper_before(room, line));

    room_wake(room, line->since + WHISPER_PATIENCE_MS);
    return room_send(room, line->to, (struct frame){FRAME_PRIVATE, fields, text_of(line)}, why);
}

enum err room_whisper(struct room *room, struct id to, struct span text, struct why *why)
{
    struct outgoing *line;
    struct why cause;
    enum err err = room_need(room, CAN_KEEP_PRIVATE, "a private message", why);

    if (!err && room_is_self(room, to))
        err = fail_with(why, ERR_USAGE, "that is you; name someone else");
    if (!err)
        err = add(room, &room->whispers, text, &line, why);
    if (err)
        return err;
    line->to = to;
    line->number = ++room->last_whisper;
    line->since = room_now(room);
    /* Any other failure passes, and the line is then sent again. */
    if (whisper(room, line, &cause) != ERR_UNSUPPORTED)
        return ERR_OK;
    struct outgoing **last = &room->whispers;
    while (*last != line)
        last = &(*last)->next;
    drop(last);
    return fail_with(why, ERR_LIMIT, "not sent: %s", cause.text);
}

void chat_take_private(struct room *room, struct seat *from, const struct delivery *delivery)
{
    json_int_t number = frame_number(&delivery->frame, "number", 0);

    /* The one before it was lost with a link, and both will come again in order. */
    if (frame_number(&delivery->frame, "after", 0) > from->last_private)
        return;
    room_send(room, from->member.id,
              (struct frame){FRAME_PRIVATE_ACK, json_pack("{sI}", "number", number)}, NULL);
    if (number <= from->last_private)
        return;
    from->last_private = number;
    show(room, &from->member, &delivery->frame, false, room->self->member.name);
}

void chat_take_ack(struct room *room, struct seat *from, const struct delivery *delivery)
{
    uint64_t number = (uint64_t)frame_number(&delivery->frame, "number", 0);

    for (struct outgoing **at = &room->whispers; *at; at = &(*at)->next) {
        if ((*at)->number == number && id_equal((*at)->to, from->member.id)) {
            show(room, &room->self->member, &(struct frame){.bytes = text_of(*at)}, false,
                 from->member.name);
            drop(at);
            return;
        }
    }
}

void chat_resend_whispers(struct room *room, const struct seat *to)
{
    for (const struct outgoing *line = room->whispers; line; line = line->next) {
        if (id_equal(line->to, to->member.id))
            whisper(room, line, NULL);
    }
}

void chat_resend(struct room *room, bool moved)
{
    forget_old_lines(room);
    for (struct outgoing *line = room->outbox; line; line = line->next) {
        if (moved || !line->arrived)
            post(room, line);
    }
    for (struct outgoing *line = room->whispers; line; line = line->next) {
        line->since = room_now(room);
        whisper(room, line, NULL);
    }
}

void chat_tick(struct room *room)
{
    for (struct outgoing **at = &room->whispers; room->connected && *at;) {
        int64_t deadline = (*at)->since + WHISPER_PATIENCE_MS;
        if (room_now(room) < deadline && !kick_excludes(room, (*at)->to)) {
            room_wake(room, deadline);
            at = &(*at)->next;
            continue;
        }
        room_error(room, "%s has not confirmed your private message: %.*s",
                   room_name(room, (*at)->to), (int)utf8_prefix(text_of(*at), 60).len, (*at)->text);
        drop(at);
    }
}

void room_give_up_longest(struct room *room, size_t least, const char *reason)
{
    struct outgoing **lists[] = {&room->outbox, &room->whispers}, **longest = NULL;

    for (size_t i = 0; i < COUNT(lists); i++) {
        for (struct outgoing **at = lists[i]; *at; at = &(*at)->next) {
            if (!(*at)->arrived && (*at)->len >= (longest ? (*longest)->len : least))
                longest = at;
        }
    }
    if (!longest)
        return;
    struct outgoing *line = *longest;

    *longest = line->next;
    room_error(room, "not sent: %s: %.*s", reason, (int)utf8_prefix(text_of(line), 60).len,
               line->text);
    drop(&line);
}

size_t room_unsent(const struct room *room)
{
    size_t count = 0;

    for (const struct outgoing *line = room->outbox; line; line = line->next)
        count += !line->arrived;
    for (const struct outgoing *line = room->whispers; line; line = line->next)
        count++;
    return count;
}

void chat_free(struct room *room)
{
    while (room->outbox)
        drop(&room->outbox);
    while (room->whispers)
        drop(&room->whispers);
}
