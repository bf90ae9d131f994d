/* A few watchers each get a feed of their own, over their link and paced by their receipts. The
 * others share one, which is signed and posted to the room. */
#include "sandbox/screen_sender.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/custody.h"
#include "room/stream.h"
#include "sandbox/flight.h"
#include "sandbox/line_sender.h"
#include "term/painter.h"

#define BEAT_AFTER_MS 250
/* Output that stops for this long, this soon after a key, is that key's answer. */
#define SETTLE_MS 2
#define ANSWER_WITHIN_MS 250
/* Past this, our own uplink is behind: skip paints, so that the next one is current. */
#define PAINT_BACKLOG_MAX (16 * 1024)
/* Past this, requests for the screen go unanswered, and are made again. */
#define SCREEN_BACKLOG_MAX (4 * 1024 * 1024)
/* Each costs our uplink a copy of the paint. Whoever types takes one from whoever has been idle. */
#define DIRECT_FEEDS_MAX 4
#define IDLE_MS 10000
/* For this long after its path was full, a watcher is sent few scrolled-off lines. */
#define SLOW_MS 2000
/* Posts go down every member's path, so they wait up to this long while the typist's is full. */
#define POST_WAIT_MS 500

/* One series of screens. */
struct feed {
    struct painter *painter;
    int64_t number;
    struct term_lines lines; /* of its last paint */
};

struct watcher {
    struct id member;
    bool gives_receipts;
    struct feed direct; /* with no painter while it shares the room's */
    struct flight flight;
    bool is_held; /* it is owed a paint, for which its path had no room */
    int64_t slow_until, busy_until;
};

struct screen_sender {
    struct room *room;
    struct shell_id shell;
    const struct term *term;
    struct line_sender *line_sender;
    struct feed posted;
    struct buf bytes;
    int64_t rested_at; /* when the allowance of paints will be whole again */
    bool dirty, has_told_of_size;
    bool knows_watchers, is_watched_here;
    struct watcher *watchers; /* the latest typist first */
    size_t count;
    struct id typist; /* the latest, if that was a member */
    int64_t answer_until;
    int64_t paint_at, post_at, show_at, settle_at, beat_at; /* CLOCK_NEVER unless one is due */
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

static void schedule(struct screen_sender *sender, int64_t *when, int64_t delay)
{
    *when = room_now(sender->room) + delay;
    room_wake(sender->room, *when);
}

static size_t direct_count(const struct screen_sender *sender)
{
    size_t count = 0;

    for (size_t i = 0; i < sender->count; i++)
        count += sender->watchers[i].direct.painter != NULL;
    return count;
}

static struct watcher *find_watcher(const struct screen_sender *sender, struct id member)
{
    for (size_t i = 0; i < sender->count; i++) {
        if (id_equal(sender->watchers[i].member, member))
            return &sender->watchers[i];
    }
    return NULL;
}

static bool needs_posts(const struct screen_sender *sender)
{
    return sender->knows_watchers ? direct_count(sender) < sender->count
                                  : sender->shell.number == SHELL_MAIN;
}

static struct paint_message message_of(const struct screen_sender *sender, const struct feed *feed,
                                       enum frame_kind kind)
{
    struct term_size size = painter_size(feed->painter);

    return (struct paint_message){kind,
                                  sender->shell,
                                  feed->number,
                                  feed->number,
                                  size.cols,
                                  size.rows,
                                  kind == FRAME_BEAT ? SPAN_EMPTY : buf_span(&sender->bytes),
                                  .is_direct = feed != &sender->posted};
}

/* Brings a feed up to the term. False if there is nothing to send. */
static bool advance(struct screen_sender *sender, struct feed *feed, struct paint_message *out)
{
    sender->bytes.len = 0;
    bool changed = painter_update(feed->painter, sender->term, &sender->bytes);
    struct term_lines lines = painter_lines(feed->painter);
    bool has_scrolled = lines.epoch != feed->lines.epoch || lines.to != feed->lines.to;

    sender->dirty |= painter_is_behind(feed->painter);
    if (!changed && !has_scrolled)
        return false;
    *out = message_of(sender, feed, FRAME_PAINT);
    out->number = ++feed->number;
    if (has_scrolled)
        out->lines = shell_lines_of(lines);
    feed->lines = lines;
    return true;
}

static enum err send_direct(struct screen_sender *sender, struct watcher *watcher,
                            struct paint_message message, struct why *why)
{
    struct flight flight = watcher->flight;

    message.receipt = flight_send(&flight, message.bytes.len, message.kind != FRAME_PAINT,
                                  room_now(sender->room));
    if (message.kind != FRAME_BEAT)
        schedule(sender, &sender->beat_at, BEAT_AFTER_MS);

    enum err err = room_send(sender->room, watcher->member, paint_message_frame(message), why);
    if (!err)
        watcher->flight = flight;
    return err;
}

static void paint_direct(struct screen_sender *sender, struct watcher *watcher, bool is_answer)
{
    int64_t now = room_now(sender->room);
    struct paint_message message;

    watcher->is_held = !flight_has_room(&watcher->flight, is_answer);
    if (watcher->is_held) {
        watcher->slow_until = now + SLOW_MS;
        return;
    }
    /* Up to a screenful costs little, as the watcher has drawn most of those lines. */
    int most = now < watcher->slow_until ? term_size(sender->term).rows : PAINT_SCROLLED_MAX;
    painter_leave_out_lines(watcher->direct.painter, MIN(most, PAINT_SCROLLED_MAX));
    if (advance(sender, &watcher->direct, &message))
        send_direct(sender, watcher, message, NULL);
}

static void post(struct screen_sender *sender)
{
    struct paint_message message;

    sender->post_at = CLOCK_NEVER;
    if (!advance(sender, &sender->posted, &message) || !custody_is_ours(sender->room))
        return;
    room_post(sender->room, paint_message_frame(message), NULL);
    schedule(sender, &sender->beat_at, BEAT_AFTER_MS);
}

static bool awaits_answer(const struct screen_sender *sender)
{
    return room_now(sender->room) < sender->answer_until;
}

/* The typist's echo leaves before the room's is signed, and before ours is drawn. */
static bool put_off_for_typist(struct screen_sender *sender, int64_t *when)
{
    const struct watcher *typist = find_watcher(sender, sender->typist);

    if (!typist || !typist->direct.painter || !awaits_answer(sender) || *when != CLOCK_NEVER)
        return false;
    schedule(sender, when, SETTLE_MS);
    return true;
}

static void show(struct screen_sender *sender)
{
    sender->show_at = CLOCK_NEVER;
    room_report(sender->room, &(struct report){REPORT_PAINT, .shell = sender->shell.number});
}

static bool is_typist_held(const struct screen_sender *sender)
{
    const struct watcher *typist = find_watcher(sender, sender->typist);

    return typist && typist->is_held;
}

static void paint(struct screen_sender *sender, bool is_answer)
{
    sender->dirty = false;
    sender->rested_at = MAX(sender->rested_at, room_now(sender->room)) + interval(sender);
    for (size_t i = 0; custody_is_ours(sender->room) && i < sender->count; i++) {
        if (sender->watchers[i].direct.painter)
            paint_direct(sender, &sender->watchers[i], is_answer);
    }
    if (!needs_posts(sender))
        return;
    if (is_typist_held(sender)) {
        if (sender->post_at == CLOCK_NEVER)
            schedule(sender, &sender->post_at, POST_WAIT_MS);
    } else if (!put_off_for_typist(sender, &sender->post_at)) {
        post(sender);
    }
}

/* Half of the burst is kept for answers, so that the prompt after Ctrl-C waits for no flood. */
static int64_t wait_for_allowance(const struct screen_sender *sender, bool is_answer)
{
    int paints = is_answer ? burst(sender) : burst(sender) / 2;

    return sender->rested_at - (paints - 1) * interval(sender) - room_now(sender->room);
}

/* Bulk does not count: a transfer refills the backlog, and an echo would wait for its end. */
static bool is_uplink_behind(const struct screen_sender *sender)
{
    return room_backlog(sender->room) > PAINT_BACKLOG_MAX + stream_total_in_flight(sender->room);
}

static void paint_unless_behind(struct screen_sender *sender, bool is_answer)
{
    if (!is_uplink_behind(sender))
        paint(sender, is_answer);
    if (sender->is_watched_here && !put_off_for_typist(sender, &sender->show_at))
        show(sender);
}

static void paint_when_allowed(struct screen_sender *sender)
{
    sender->dirty = true;
    if (sender->paint_at != CLOCK_NEVER || (!sender->is_watched_here && !sender->count))
        return;
    int64_t wait = wait_for_allowance(sender, false);
    if (wait <= 0) {
        wait = interval(sender);
        paint_unless_behind(sender, false);
    }
    if (sender->dirty)
        schedule(sender, &sender->paint_at, wait);
}

static bool is_any_held(const struct screen_sender *sender)
{
    for (size_t i = 0; i < sender->count; i++) {
        if (sender->watchers[i].is_held)
            return true;
    }
    return false;
}

/* The relay never drops a beat, so a viewer who lost the last paint finds out. */
static void beat(struct screen_sender *sender)
{
    struct paint_message posted = message_of(sender, &sender->posted, FRAME_BEAT);

    if (sender->shell.number == SHELL_MAIN && needs_posts(sender))
        room_post(sender->room, paint_message_frame(posted), NULL);
    for (size_t i = 0; i < sender->count; i++) {
        struct watcher *watcher = &sender->watchers[i];

        if (!watcher->direct.painter && sender->shell.number != SHELL_MAIN)
            room_send(sender->room, watcher->member, paint_message_frame(posted), NULL);
        else if (watcher->direct.painter && flight_has_room(&watcher->flight, true))
            send_direct(sender, watcher, message_of(sender, &watcher->direct, FRAME_BEAT), NULL);
    }
}

static bool is_due(const struct screen_sender *sender, int64_t *when)
{
    if (room_now(sender->room) < *when)
        return false;
    *when = CLOCK_NEVER;
    return true;
}

static void on_tick(void *context)
{
    struct screen_sender *sender = context;

    if (is_due(sender, &sender->post_at))
        post(sender);
    if (is_due(sender, &sender->show_at))
        show(sender);
    if (is_due(sender, &sender->settle_at) && (sender->dirty || is_any_held(sender)) &&
        wait_for_allowance(sender, true) <= 0)
        paint_unless_behind(sender, true);
    is_due(sender, &sender->paint_at);
    if (sender->dirty)
        paint_when_allowed(sender);
    if (is_due(sender, &sender->beat_at) && custody_is_ours(sender->room))
        beat(sender);
    room_wake(sender->room, MIN(MIN(sender->paint_at, sender->post_at), sender->show_at));
    room_wake(sender->room, MIN(sender->settle_at, sender->beat_at));
}

/* `watcher` may be NULL. */
static enum err send_screen(struct screen_sender *sender, struct id to, struct watcher *watcher,
                            bool with_history, struct why *why)
{
    bool is_direct = watcher && watcher->direct.painter;
    struct feed *feed = is_direct ? &watcher->direct : &sender->posted;

    sender->bytes.len = 0;
    painter_snapshot(feed->painter, with_history ? sender->term : NULL, &sender->bytes);

    struct paint_message message = message_of(sender, feed, FRAME_SCREEN);
    message.lines = shell_lines_of(painter_lines(feed->painter));
    if (painter_is_behind(feed->painter)) {
        sender->dirty = true;
        room_wake(sender->room, 0);
    }
    return is_direct ? send_direct(sender, watcher, message, why)
                     : room_send(sender->room, to, paint_message_frame(message), why);
}

/* Its first screen is the present one, of which nobody has been told yet. */
static void start_feed(struct screen_sender *sender, struct feed *feed)
{
    struct paint_message unsent;

    *feed = (struct feed){painter_new(), feed->number};
    painter_skip_past(feed->painter, sender->term);
    advance(sender, feed, &unsent);
}

/* While nobody needs posts, the room's feed stands still. */
static void resume_posts(struct screen_sender *sender)
{
    if (needs_posts(sender))
        return;
    painter_free(sender->posted.painter);
    start_feed(sender, &sender->posted);
}

static void end_direct(struct screen_sender *sender, struct watcher *watcher)
{
    resume_posts(sender);
    painter_free(watcher->direct.painter);
    watcher->direct.painter = NULL;
    watcher->is_held = false;
}

static void answer_request(struct screen_sender *sender, const struct member *from,
                           struct screen_request request)
{
    struct watcher *watcher = find_watcher(sender, from->id);
    struct why why;

    if (room_backlog(sender->room) > SCREEN_BACKLOG_MAX)
        return;
    if (!watcher) {
        resume_posts(sender);
    } else if (!request.gives_receipts) {
        end_direct(sender, watcher);
    } else if (!watcher->direct.painter && direct_count(sender) < DIRECT_FEEDS_MAX) {
        start_feed(sender, &watcher->direct);
    }
    if (watcher) {
        watcher->gives_receipts = request.gives_receipts;
        /* One who asks may have passed over what it was sent. */
        if (watcher->flight.asked - watcher->flight.answered == FLIGHT_RECEIPTS_MAX)
            flight_lose(&watcher->flight);
    }

    enum err err = send_screen(sender, from->id, watcher, request.is_fresh, &why);
    if (err == ERR_UNSUPPORTED && request.is_fresh)
        err = send_screen(sender, from->id, watcher, false, &why);
    if (err == ERR_UNSUPPORTED && !sender->has_told_of_size) {
        sender->has_told_of_size = true;
        room_error(sender->room, "%s cannot be sent the screen: %s; clear it, or make it smaller",
                   from->name, why.text);
    }
}

static void release(struct screen_sender *sender, struct watcher *watcher)
{
    if (!watcher->is_held)
        return;
    if (is_uplink_behind(sender))
        sender->dirty = true;
    else
        paint_direct(sender, watcher, false);
    if (sender->post_at != CLOCK_NEVER && !is_typist_held(sender))
        post(sender);
    if (sender->dirty && sender->paint_at == CLOCK_NEVER)
        schedule(sender, &sender->paint_at, 0);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct screen_sender *sender = context;
    struct screen_request screen;
    struct shell_request request;
    struct watcher *watcher;

    if (sender->shell.number == SHELL_MAIN && screen_request_parse(frame, &screen))
        answer_request(sender, from, screen);
    if (!shell_request_parse(frame, &request) || request.shell.number != sender->shell.number)
        return;
    if (request.op == SHELL_SCREEN) {
        answer_request(sender, from, (struct screen_request){request.is_fresh, true});
    } else if (request.op == SHELL_RECEIPT && (watcher = find_watcher(sender, from->id))) {
        flight_take_receipt(&watcher->flight, request.receipt, room_now(sender->room));
        release(sender, watcher);
    }
}

/* The beat makes one who lost paint ask for the screen. */
static void lose_link(struct screen_sender *sender, struct watcher *watcher)
{
    flight_lose(&watcher->flight);
    if (watcher->is_held) {
        sender->dirty = true;
        room_wake(sender->room, 0);
    }
}

static void on_link_lost(void *context, const struct member *member)
{
    struct screen_sender *sender = context;
    struct watcher *watcher = find_watcher(sender, member->id);

    if (!watcher || (!watcher->direct.painter && sender->shell.number == SHELL_MAIN))
        return;
    lose_link(sender, watcher);
    schedule(sender, &sender->beat_at, BEAT_AFTER_MS);
}

static void on_connection(void *context, bool up)
{
    struct screen_sender *sender = context;

    if (!up)
        return;
    for (size_t i = 0; i < sender->count; i++)
        lose_link(sender, &sender->watchers[i]);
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

    *sender = (struct screen_sender){room, shell, term, line_sender_new(room, shell, term)};
    sender->is_watched_here = shell.number == SHELL_MAIN;
    sender->paint_at = sender->post_at = sender->show_at = CLOCK_NEVER;
    sender->settle_at = sender->beat_at = CLOCK_NEVER;
    /* Screen 0 is the blank one, so that there is always a screen to hand out. */
    start_feed(sender, &sender->posted);
    sender->posted.number = 0;
    room_attach(room, &hooks, sender);
    return sender;
}

static void free_watchers(struct screen_sender *sender)
{
    for (size_t i = 0; i < sender->count; i++)
        painter_free(sender->watchers[i].direct.painter);
    free(sender->watchers);
}

void screen_sender_free(struct screen_sender *sender)
{
    if (!sender)
        return;
    room_detach(sender->room, &hooks, sender);
    line_sender_free(sender->line_sender);
    painter_free(sender->posted.painter);
    buf_free(&sender->bytes);
    free_watchers(sender);
    free(sender);
}

void screen_sender_set_watchers(struct screen_sender *sender, const struct id *members,
                                size_t count)
{
    struct watcher *watchers = xcalloc(count, sizeof *watchers);
    size_t others = 0;

    for (size_t i = 0; i < count; i++) {
        if (!room_is_self(sender->room, members[i]) && !find_watcher(sender, members[i])) {
            resume_posts(sender);
            break;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct watcher *known = find_watcher(sender, members[i]);

        if (room_is_self(sender->room, members[i]))
            continue;
        watchers[others++] = known ? *known : (struct watcher){members[i]};
        if (known)
            known->direct.painter = NULL;
    }
    free_watchers(sender);
    sender->watchers = watchers;
    sender->count = others;
    sender->knows_watchers = true;
    sender->is_watched_here = others < count;
    if (sender->dirty && count && sender->paint_at == CLOCK_NEVER)
        schedule(sender, &sender->paint_at, 0);
}

void screen_sender_update(struct screen_sender *sender)
{
    paint_when_allowed(sender);
    if ((sender->dirty || is_any_held(sender)) && awaits_answer(sender))
        schedule(sender, &sender->settle_at, SETTLE_MS);
}

static void give_typist_a_feed(struct screen_sender *sender, struct watcher *typist)
{
    for (size_t i = sender->count; i-- && direct_count(sender) == DIRECT_FEEDS_MAX;) {
        struct watcher *idle = &sender->watchers[i];

        if (idle->direct.painter && room_now(sender->room) >= idle->busy_until) {
            end_direct(sender, idle);
            send_screen(sender, idle->member, idle, false, NULL);
        }
    }
    if (direct_count(sender) == DIRECT_FEEDS_MAX)
        return;
    start_feed(sender, &typist->direct);
    send_screen(sender, typist->member, typist, false, NULL);
}

void screen_sender_expect_answer(struct screen_sender *sender, const struct id *typist)
{
    struct watcher *watcher = typist ? find_watcher(sender, *typist) : NULL;

    sender->answer_until = room_now(sender->room) + ANSWER_WITHIN_MS;
    sender->typist = typist ? *typist : (struct id){0};
    if (!watcher || !watcher->gives_receipts)
        return;
    watcher->busy_until = room_now(sender->room) + IDLE_MS;
    if (!watcher->direct.painter)
        give_typist_a_feed(sender, watcher);
    if (watcher != sender->watchers) {
        struct watcher first = sender->watchers[0];

        sender->watchers[0] = *watcher;
        *watcher = first;
    }
}

void screen_sender_flush(struct screen_sender *sender)
{
    if (sender->dirty && wait_for_allowance(sender, true) <= 0)
        paint(sender, false);
    if (sender->post_at != CLOCK_NEVER)
        post(sender);
}
