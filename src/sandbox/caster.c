#include "sandbox/caster.h"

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

struct caster {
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
static int burst(const struct caster *caster)
{
    return room_paints_per_second(caster->room) / 10 + 1;
}

static int64_t interval(const struct caster *caster)
{
    return 1000 / (room_paints_per_second(caster->room) - burst(caster)) + 1;
}

static json_t *fields_of(const struct caster *caster)
{
    struct term_size size = painter_size(caster->painter);

    return json_pack("{sosIsisi}", "sandbox", json_id(caster->sandbox), "number", caster->number,
                     "cols", size.cols, "rows", size.rows);
}

static void schedule(struct caster *caster, int64_t *when, int64_t delay)
{
    *when = room_now(caster->room) + delay;
    room_wake(caster->room, *when);
}

static void paint(struct caster *caster)
{
    caster->bytes.len = 0;
    bool changed = painter_update(caster->painter, caster->term, &caster->bytes);
    caster->dirty = painter_is_behind(caster->painter);
    if (!changed)
        return;
    caster->rested_at = MAX(caster->rested_at, room_now(caster->room)) + interval(caster);
    caster->number++;
    if (!custody_is_ours(caster->room))
        return;

    json_t *fields = fields_of(caster);
    json_object_set_new(fields, "base", json_integer(caster->number - 1));
    room_post(caster->room, (struct frame){FRAME_PAINT, fields, buf_span(&caster->bytes)}, NULL);
    schedule(caster, &caster->beat_at, BEAT_AFTER_MS);
}

/* Half of the burst is kept for answers, so that the prompt after Ctrl-C waits for no flood. */
static int64_t wait_for_allowance(const struct caster *caster, bool is_answer)
{
    int paints = is_answer ? burst(caster) : burst(caster) / 2;

    return caster->rested_at - (paints - 1) * interval(caster) - room_now(caster->room);
}

static void paint_unless_behind(struct caster *caster)
{
    /* Bulk does not count: a transfer refills the backlog, and an echo would wait for its end. */
    if (room_backlog(caster->room) <= PAINT_BACKLOG_MAX + stream_total_in_flight(caster->room))
        paint(caster);
    room_report(caster->room, &(struct report){REPORT_PAINT});
}

static void paint_when_allowed(struct caster *caster)
{
    caster->dirty = true;
    if (caster->paint_at != CLOCK_NEVER)
        return;
    int64_t wait = wait_for_allowance(caster, false);
    if (wait <= 0) {
        wait = interval(caster);
        paint_unless_behind(caster);
    }
    if (caster->dirty)
        schedule(caster, &caster->paint_at, wait);
}

static void on_tick(void *context)
{
    struct caster *caster = context;

    if (room_now(caster->room) >= caster->paint_at) {
        caster->paint_at = CLOCK_NEVER;
        paint_when_allowed(caster);
    }
    if (room_now(caster->room) >= caster->settle_at) {
        caster->settle_at = CLOCK_NEVER;
        if (caster->dirty && wait_for_allowance(caster, true) <= 0)
            paint_unless_behind(caster);
    }
    /* The relay never drops a beat, so a viewer who lost the last paint finds out. */
    if (room_now(caster->room) >= caster->beat_at) {
        caster->beat_at = CLOCK_NEVER;
        if (custody_is_ours(caster->room))
            room_post(caster->room, (struct frame){FRAME_BEAT, fields_of(caster)}, NULL);
    }
    room_wake(caster->room, MIN(MIN(caster->paint_at, caster->settle_at), caster->beat_at));
}

static enum err send_screen(struct caster *caster, struct id to, bool with_history, struct why *why)
{
    caster->bytes.len = 0;
    painter_snapshot(caster->painter, with_history ? caster->term : NULL, &caster->bytes);
    return room_send(caster->room, to,
                     (struct frame){FRAME_SCREEN, fields_of(caster), buf_span(&caster->bytes)},
                     why);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct caster *caster = context;
    bool is_fresh = frame_flag(frame, "fresh");
    struct why why;

    if (frame->kind != FRAME_SCREEN_REQUEST || room_backlog(caster->room) > SCREEN_BACKLOG_MAX)
        return;
    enum err err = send_screen(caster, from->id, is_fresh, &why);
    if (err == ERR_UNSUPPORTED && is_fresh)
        err = send_screen(caster, from->id, false, &why);
    if (err == ERR_UNSUPPORTED && !caster->has_told_of_size) {
        caster->has_told_of_size = true;
        room_error(caster->room, "%s cannot be sent the screen: %s; clear it, or make it smaller",
                   from->name, why.text);
    }
    if (painter_is_behind(caster->painter))
        paint_when_allowed(caster);
}

static void on_connection(void *context, bool up)
{
    struct caster *caster = context;

    if (up)
        schedule(caster, &caster->beat_at, 0);
}

static const struct room_hooks hooks = {
    .frame = on_frame, .connection = on_connection, .tick = on_tick};

struct caster *caster_new(struct room *room, struct id sandbox, struct term_size size)
{
    struct caster *caster = xcalloc(1, sizeof *caster);

    caster->room = room;
    caster->sandbox = sandbox;
    caster->term = term_new(size.cols, size.rows, TERM_SCROLLBACK_DEFAULT);
    caster->painter = painter_new();
    caster->paint_at = caster->settle_at = caster->beat_at = CLOCK_NEVER;
    /* Screen 0 is the blank one, so that there is always a screen to hand out. */
    painter_update(caster->painter, caster->term, &caster->bytes);
    room_attach(room, &hooks, caster);
    return caster;
}

void caster_free(struct caster *caster)
{
    if (!caster)
        return;
    room_detach(caster->room, &hooks, caster);
    painter_free(caster->painter);
    term_free(caster->term);
    buf_free(&caster->bytes);
    free(caster);
}

void caster_feed(struct caster *caster, struct span output, struct buf *replies)
{
    term_feed(caster->term, output);
    term_take_replies(caster->term, replies);
    paint_when_allowed(caster);
    if (caster->dirty && room_now(caster->room) < caster->answer_until)
        schedule(caster, &caster->settle_at, SETTLE_MS);
}

void caster_expect_answer(struct caster *caster)
{
    caster->answer_until = room_now(caster->room) + ANSWER_WITHIN_MS;
}

void caster_resize(struct caster *caster, struct term_size size)
{
    /* Viewers must have the same lines before they rewrap them. */
    if (caster->dirty && wait_for_allowance(caster, true) <= 0)
        paint(caster);
    term_resize(caster->term, size.cols, size.rows);
    paint_when_allowed(caster);
}

const struct term *caster_term(const struct caster *caster)
{
    return caster->term;
}
