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

struct screen_sender {
    struct room *room;
    struct id sandbox;
    struct term *term;
    struct painter *painter;
    json_int_t number;
    struct buf bytes;
    int64_t rested_at; /* when the allowance of paints will be whole again */
    bool dirty, has_told_of_size;
    int64_t answer_until;
    int64_t paint_at, settle_at, beat_at; /* CLOCK_NEVER unless one is due */
};

/* A few paints may follow each other at once, so that an echo written in two parts is not held up.
 * With the steady rate they make the room's limit for any one second. */
static int burst(const struct screen_sender *screen_sender)
{
    return room_paints_per_second(screen_sender->room) / 10 + 1;
}

static int64_t interval(const struct screen_sender *screen_sender)
{
    return 1000 / (room_paints_per_second(screen_sender->room) - burst(screen_sender)) + 1;
}

static json_t *fields_of(const struct screen_sender *screen_sender)
{
    struct term_size size = painter_size(screen_sender->painter);

    return json_pack("{sosIsisi}", "sandbox", json_id(screen_sender->sandbox), "number",
                     screen_sender->number, "cols", size.cols, "rows", size.rows);
}

static void schedule(struct screen_sender *screen_sender, int64_t *when, int64_t delay)
{
    *when = room_now(screen_sender->room) + delay;
    room_wake(screen_sender->room, *when);
}

static void paint(struct screen_sender *screen_sender)
{
    screen_sender->bytes.len = 0;
    bool changed =
        painter_update(screen_sender->painter, screen_sender->term, &screen_sender->bytes);
    screen_sender->dirty = painter_is_behind(screen_sender->painter);
    if (!changed)
        return;
    screen_sender->rested_at =
        MAX(screen_sender->rested_at, room_now(screen_sender->room)) + interval(screen_sender);
    screen_sender->number++;
    if (!custody_is_ours(screen_sender->room))
        return;

    json_t *fields = fields_of(screen_sender);
    json_object_set_new(fields, "base", json_integer(screen_sender->number - 1));
    room_post(screen_sender->room,
              (struct frame){FRAME_PAINT, fields, buf_span(&screen_sender->bytes)}, NULL);
    schedule(screen_sender, &screen_sender->beat_at, BEAT_AFTER_MS);
}

/* Half of the burst is kept for answers, so that the prompt after Ctrl-C waits for no flood. */
static int64_t wait_for_allowance(const struct screen_sender *screen_sender, bool is_answer)
{
    int paints = is_answer ? burst(screen_sender) : burst(screen_sender) / 2;

    return screen_sender->rested_at - (paints - 1) * interval(screen_sender) -
           room_now(screen_sender->room);
}

static void paint_unless_behind(struct screen_sender *screen_sender)
{
    /* Bulk does not count: a transfer refills the backlog, and an echo would wait for its end. */
    if (room_backlog(screen_sender->room) <=
        PAINT_BACKLOG_MAX + stream_total_in_flight(screen_sender->room))
        paint(screen_sender);
    room_report(screen_sender->room, &(struct report){REPORT_PAINT});
}

static void paint_when_allowed(struct screen_sender *screen_sender)
{
    screen_sender->dirty = true;
    if (screen_sender->paint_at != CLOCK_NEVER)
        return;
    int64_t wait = wait_for_allowance(screen_sender, false);
    if (wait <= 0) {
        wait = interval(screen_sender);
        paint_unless_behind(screen_sender);
    }
    if (screen_sender->dirty)
        schedule(screen_sender, &screen_sender->paint_at, wait);
}

static void on_tick(void *context)
{
    struct screen_sender *screen_sender = context;

    if (room_now(screen_sender->room) >= screen_sender->paint_at) {
        screen_sender->paint_at = CLOCK_NEVER;
        paint_when_allowed(screen_sender);
    }
    if (room_now(screen_sender->room) >= screen_sender->settle_at) {
        screen_sender->settle_at = CLOCK_NEVER;
        if (screen_sender->dirty && wait_for_allowance(screen_sender, true) <= 0)
            paint_unless_behind(screen_sender);
    }
    /* The relay never drops a beat, so a viewer who lost the last paint finds out. */
    if (room_now(screen_sender->room) >= screen_sender->beat_at) {
        screen_sender->beat_at = CLOCK_NEVER;
        if (custody_is_ours(screen_sender->room))
            room_post(screen_sender->room, (struct frame){FRAME_BEAT, fields_of(screen_sender)},
                      NULL);
    }
    room_wake(screen_sender->room,
              MIN(MIN(screen_sender->paint_at, screen_sender->settle_at), screen_sender->beat_at));
}

static enum err send_screen(struct screen_sender *screen_sender, struct id to, bool with_history,
                            struct why *why)
{
    screen_sender->bytes.len = 0;
    painter_snapshot(screen_sender->painter, with_history ? screen_sender->term : NULL,
                     &screen_sender->bytes);
    return room_send(
        screen_sender->room, to,
        (struct frame){FRAME_SCREEN, fields_of(screen_sender), buf_span(&screen_sender->bytes)},
        why);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct screen_sender *screen_sender = context;
    bool is_fresh = frame_flag(frame, "fresh");
    struct why why;

    if (frame->kind != FRAME_SCREEN_REQUEST ||
        room_backlog(screen_sender->room) > SCREEN_BACKLOG_MAX)
        return;
    enum err err = send_screen(screen_sender, from->id, is_fresh, &why);
    if (err == ERR_UNSUPPORTED && is_fresh)
        err = send_screen(screen_sender, from->id, false, &why);
    if (err == ERR_UNSUPPORTED && !screen_sender->has_told_of_size) {
        screen_sender->has_told_of_size = true;
        room_error(screen_sender->room,
                   "%s cannot be sent the screen: %s; clear it, or make it smaller", from->name,
                   why.text);
    }
    if (painter_is_behind(screen_sender->painter))
        paint_when_allowed(screen_sender);
}

static void on_connection(void *context, bool up)
{
    struct screen_sender *screen_sender = context;

    if (up)
        schedule(screen_sender, &screen_sender->beat_at, 0);
}

static const struct room_hooks hooks = {
    .frame = on_frame, .connection = on_connection, .tick = on_tick};

struct screen_sender *screen_sender_new(struct room *room, struct id sandbox, struct term_size size)
{
    struct screen_sender *screen_sender = xcalloc(1, sizeof *screen_sender);

    screen_sender->room = room;
    screen_sender->sandbox = sandbox;
    screen_sender->term = term_new(size.cols, size.rows, TERM_SCROLLBACK_DEFAULT);
    screen_sender->painter = painter_new();
    screen_sender->paint_at = screen_sender->settle_at = screen_sender->beat_at = CLOCK_NEVER;
    /* Screen 0 is the blank one, so that there is always a screen to hand out. */
    painter_update(screen_sender->painter, screen_sender->term, &screen_sender->bytes);
    room_attach(room, &hooks, screen_sender);
    return screen_sender;
}

void screen_sender_free(struct screen_sender *screen_sender)
{
    if (!screen_sender)
        return;
    room_detach(screen_sender->room, &hooks, screen_sender);
    painter_free(screen_sender->painter);
    term_free(screen_sender->term);
    buf_free(&screen_sender->bytes);
    free(screen_sender);
}

void screen_sender_feed(struct screen_sender *screen_sender, struct span output,
                        struct buf *replies)
{
    term_feed(screen_sender->term, output);
    term_take_replies(screen_sender->term, replies);
    paint_when_allowed(screen_sender);
    if (screen_sender->dirty && room_now(screen_sender->room) < screen_sender->answer_until)
        schedule(screen_sender, &screen_sender->settle_at, SETTLE_MS);
}

void screen_sender_expect_answer(struct screen_sender *screen_sender)
{
    screen_sender->answer_until = room_now(screen_sender->room) + ANSWER_WITHIN_MS;
}

void screen_sender_resize(struct screen_sender *screen_sender, struct term_size size)
{
    /* Viewers must have the same lines before they rewrap them. */
    if (screen_sender->dirty && wait_for_allowance(screen_sender, true) <= 0)
        paint(screen_sender);
    term_resize(screen_sender->term, size.cols, size.rows);
    paint_when_allowed(screen_sender);
}

const struct term *screen_sender_term(const struct screen_sender *screen_sender)
{
    return screen_sender->term;
}
