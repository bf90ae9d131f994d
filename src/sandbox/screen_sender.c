#include "sandbox/screen_sender.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/custody.h"
#include "room/stream.h"
#include "term/painter.h"

#define BEAT_AFTER_MS 250
/* Output that stops for this long, this soon after a key, is that key's answer. */
#define SETTLE_MS 2
#define ANSWER_WITHIN_MS 250
/* Past this, our own uplink is behind: skip paints, so that the next one is current. */
#define PAINT_BACKLOG_MAX (16 * 1024)
/* Past this, requests for the screen go unanswered, and are made again. */
#define SCREEN_BACKLOG_MAX (4 * 1024 * 1024)

/* Up to this many watchers of a later shell get its paint on their links, sparing everyone else. */
#define DIRECT_WATCHERS_MAX 4
/* The relay drops nothing on a link. So a receipt is asked for after this many bytes, and a watcher
 * who owes this many receipts is skipped. */
#define RECEIPT_BYTES (32 * 1024)
#define RECEIPTS_OWED_MAX 2

struct recipient {
    struct id member;
    size_t bytes; /* since a receipt was last asked for */
    int receipts_owed;
    bool was_skipped;
};

struct screen_sender {
    struct room *room;
    struct shell_id shell;
    const struct term *term;
    struct painter *painter;
    int64_t number;
    struct buf bytes;
    int64_t rested_at; /* when the allowance of paints will be whole again */
    bool dirty, has_told_of_size;
    bool is_watched_here, is_watched_elsewhere;
    struct recipient *recipients;
    size_t recipient_count;
    int64_t answer_until;
    int64_t paint_at, settle_at, beat_at; /* CLOCK_NEVER unless one is due */
};

/* A few paints may follow each other at once, so that an echo written in two parts is not held up.
 * With the steady rate they make the room's limit for any one second. */
static int burst(const struct screen_sender *sender)
{
    return room_paints_per_second(sender->room) / 10 + 1;
}

static int64_t interval(const struct screen_sender *sender)
{
    return 1000 / (room_paints_per_second(sender->room) - burst(sender)) + 1;
}

static struct paint_message message_of(const struct screen_sender *sender, enum frame_kind kind)
{
    struct term_size size = painter_size(sender->painter);

    return (struct paint_message){kind,
                                  sender->shell,
                                  sender->number,
                                  sender->number - 1,
                                  size.cols,
                                  size.rows,
                                  kind == FRAME_BEAT ? SPAN_EMPTY : buf_span(&sender->bytes)};
}

static struct frame frame_of(const struct screen_sender *sender, enum frame_kind kind)
{
    return paint_message_frame(message_of(sender, kind));
}

static void send_paint_to(struct screen_sender *sender, struct recipient *recipient)
{
    struct paint_message paint = message_of(sender, FRAME_PAINT);

    if (recipient->receipts_owed >= RECEIPTS_OWED_MAX) {
        recipient->was_skipped = true;
        return;
    }
    recipient->bytes += paint.bytes.len;
    paint.is_direct = true;
    paint.wants_receipt = recipient->bytes >= RECEIPT_BYTES;
    if (!room_send(sender->room, recipient->member, paint_message_frame(paint), NULL) &&
        paint.wants_receipt) {
        recipient->bytes = 0;
        recipient->receipts_owed++;
    }
}

static void send_paint(struct screen_sender *sender)
{
    if (sender->shell.number == SHELL_MAIN || sender->recipient_count > DIRECT_WATCHERS_MAX) {
        room_post(sender->room, frame_of(sender, FRAME_PAINT), NULL);
        return;
    }
    for (size_t i = 0; i < sender->recipient_count; i++)
        send_paint_to(sender, &sender->recipients[i]);
}

static void send_beat(struct screen_sender *sender)
{
    if (sender->shell.number == SHELL_MAIN) {
        room_post(sender->room, frame_of(sender, FRAME_BEAT), NULL);
        return;
    }
    for (size_t i = 0; i < sender->recipient_count; i++) {
        if (!sender->recipients[i].was_skipped)
            room_send(sender->room, sender->recipients[i].member, frame_of(sender, FRAME_BEAT),
                      NULL);
    }
}

static void schedule(struct screen_sender *sender, int64_t *when, int64_t delay)
{
    *when = room_now(sender->room) + delay;
    room_wake(sender->room, *when);
}

static void paint(struct screen_sender *sender)
{
    sender->bytes.len = 0;
    bool changed = painter_update(sender->painter, sender->term, &sender->bytes);
    sender->dirty = painter_is_behind(sender->painter);
    if (!changed)
        return;
    sender->rested_at = MAX(sender->rested_at, room_now(sender->room)) + interval(sender);
    sender->number++;
    if (!custody_is_ours(sender->room) || !sender->is_watched_elsewhere)
        return;
    send_paint(sender);
    schedule(sender, &sender->beat_at, BEAT_AFTER_MS);
}

/* Half of the burst is kept for answers, so that the prompt after Ctrl-C waits for no flood. */
static int64_t wait_for_allowance(const struct screen_sender *sender, bool is_answer)
{
    int paints = is_answer ? burst(sender) : burst(sender) / 2;

    return sender->rested_at - (paints - 1) * interval(sender) - room_now(sender->room);
}

static void paint_unless_behind(struct screen_sender *sender)
{
    /* Bulk does not count: a transfer refills the backlog, and an echo would wait for its end. */
    if (room_backlog(sender->room) <= PAINT_BACKLOG_MAX + stream_total_in_flight(sender->room))
        paint(sender);
    if (sender->is_watched_here)
        room_report(sender->room, &(struct report){REPORT_PAINT, .shell = sender->shell.number});
}

static void paint_when_allowed(struct screen_sender *sender)
{
    sender->dirty = true;
    if (sender->paint_at != CLOCK_NEVER ||
        (!sender->is_watched_here && !sender->is_watched_elsewhere))
        return;
    int64_t wait = wait_for_allowance(sender, false);
    if (wait <= 0) {
        wait = interval(sender);
        paint_unless_behind(sender);
    }
    if (sender->dirty)
        schedule(sender, &sender->paint_at, wait);
}

static void on_tick(void *context)
{
    struct screen_sender *sender = context;

    if (room_now(sender->room) >= sender->paint_at) {
        sender->paint_at = CLOCK_NEVER;
        paint_when_allowed(sender);
    }
    if (room_now(sender->room) >= sender->settle_at) {
        sender->settle_at = CLOCK_NEVER;
        if (sender->dirty && wait_for_allowance(sender, true) <= 0)
            paint_unless_behind(sender);
    }
    /* The relay never drops a beat, so a viewer who lost the last paint finds out. */
    if (room_now(sender->room) >= sender->beat_at) {
        sender->beat_at = CLOCK_NEVER;
        if (custody_is_ours(sender->room))
            send_beat(sender);
    }
    room_wake(sender->room, MIN(MIN(sender->paint_at, sender->settle_at), sender->beat_at));
}

static enum err send_screen(struct screen_sender *sender, struct id to, bool with_history,
                            struct why *why)
{
    sender->bytes.len = 0;
    painter_snapshot(sender->painter, with_history ? sender->term : NULL, &sender->bytes);
    return room_send(sender->room, to, frame_of(sender, FRAME_SCREEN), why);
}

static void answer_request(struct screen_sender *sender, const struct member *from, bool is_fresh)
{
    struct why why;

    if (room_backlog(sender->room) > SCREEN_BACKLOG_MAX)
        return;
    enum err err = send_screen(sender, from->id, is_fresh, &why);
    if (err == ERR_UNSUPPORTED && is_fresh)
        err = send_screen(sender, from->id, false, &why);
    if (err == ERR_UNSUPPORTED && !sender->has_told_of_size) {
        sender->has_told_of_size = true;
        room_error(sender->room, "%s cannot be sent the screen: %s; clear it, or make it smaller",
                   from->name, why.text);
    }
    if (painter_is_behind(sender->painter))
        paint_when_allowed(sender);
}

static struct recipient *find_recipient(const struct screen_sender *sender, struct id member)
{
    for (size_t i = 0; i < sender->recipient_count; i++) {
        if (id_equal(sender->recipients[i].member, member))
            return &sender->recipients[i];
    }
    return NULL;
}

/* The beat makes one who was skipped ask for the screen. */
static void take_receipt(struct screen_sender *sender, struct id from)
{
    struct recipient *recipient = find_recipient(sender, from);

    if (!recipient || !recipient->receipts_owed)
        return;
    recipient->receipts_owed--;
    if (recipient->was_skipped)
        room_send(sender->room, from, frame_of(sender, FRAME_BEAT), NULL);
    recipient->was_skipped = false;
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct screen_sender *sender = context;
    struct shell_request request;
    bool is_fresh;

    if (frame->kind == FRAME_SCREEN_REQUEST && sender->shell.number == SHELL_MAIN &&
        screen_request_parse(frame, &is_fresh))
        answer_request(sender, from, is_fresh);
    if (!shell_request_parse(frame, &request) || request.shell.number != sender->shell.number)
        return;
    if (request.op == SHELL_SCREEN)
        answer_request(sender, from, request.is_fresh);
    else if (request.op == SHELL_RECEIPT)
        take_receipt(sender, from->id);
}

static void on_link_lost(void *context, const struct member *member)
{
    struct screen_sender *sender = context;
    struct recipient *recipient = find_recipient(sender, member->id);

    if (!recipient || sender->shell.number == SHELL_MAIN)
        return;
    *recipient = (struct recipient){member->id};
    schedule(sender, &sender->beat_at, BEAT_AFTER_MS);
}

static void on_connection(void *context, bool up)
{
    struct screen_sender *sender = context;

    if (!up)
        return;
    for (size_t i = 0; i < sender->recipient_count; i++)
        sender->recipients[i] = (struct recipient){sender->recipients[i].member};
    schedule(sender, &sender->beat_at, 0);
}

static const struct room_hooks hooks = {.frame = on_frame,
                                        .arrived = on_link_lost,
                                        .link_lost = on_link_lost,
                                        .connection = on_connection,
                                        .tick = on_tick};

struct screen_sender *screen_sender_new(struct room *room, struct shell_id shell,
                                        const struct term *term)
{
    struct screen_sender *sender = xcalloc(1, sizeof *sender);

    *sender = (struct screen_sender){room, shell, term, painter_new()};
    sender->is_watched_here = sender->is_watched_elsewhere = shell.number == SHELL_MAIN;
    sender->paint_at = sender->settle_at = sender->beat_at = CLOCK_NEVER;
    /* Screen 0 is the blank one, so that there is always a screen to hand out. */
    painter_update(sender->painter, sender->term, &sender->bytes);
    room_attach(room, &hooks, sender);
    return sender;
}

void screen_sender_free(struct screen_sender *sender)
{
    if (!sender)
        return;
    room_detach(sender->room, &hooks, sender);
    painter_free(sender->painter);
    buf_free(&sender->bytes);
    free(sender->recipients);
    free(sender);
}

void screen_sender_set_watchers(struct screen_sender *sender, const struct id *members,
                                size_t count)
{
    struct recipient *recipients = xcalloc(count, sizeof *recipients);
    size_t others = 0;

    for (size_t i = 0; i < count; i++) {
        const struct recipient *known = find_recipient(sender, members[i]);

        if (!room_is_self(sender->room, members[i]))
            recipients[others++] = known ? *known : (struct recipient){members[i]};
    }
    /* The first watcher is about to ask for the screen, which must be the present one. */
    if (others && !sender->is_watched_elsewhere && sender->dirty)
        paint(sender);
    free(sender->recipients);
    sender->recipients = recipients;
    sender->recipient_count = others;
    sender->is_watched_here = others < count;
    sender->is_watched_elsewhere = others;
    if (sender->dirty && count && sender->paint_at == CLOCK_NEVER)
        schedule(sender, &sender->paint_at, 0);
}

void screen_sender_update(struct screen_sender *sender)
{
    paint_when_allowed(sender);
    if (sender->dirty && room_now(sender->room) < sender->answer_until)
        schedule(sender, &sender->settle_at, SETTLE_MS);
}

void screen_sender_expect_answer(struct screen_sender *sender)
{
    sender->answer_until = room_now(sender->room) + ANSWER_WITHIN_MS;
}

void screen_sender_flush(struct screen_sender *sender)
{
    if (sender->dirty && wait_for_allowance(sender, true) <= 0)
        paint(sender);
}
