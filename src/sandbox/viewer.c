#include "sandbox/viewer.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"
#include "sandbox/gaps.h"
#include "term/painter.h"

#define ASK_AGAIN_MS 3000

struct viewer {
    struct room *room;
    struct id sandbox;
    unsigned shell;
    struct term *term;
    struct gaps *gaps; /* with the term */
    int64_t number;
    bool is_direct; /* it is sent screens of its own, and the room's are not for it */
    bool in_step;
    int64_t ask_again_at; /* in the future while a request is out */
};

static const struct sandbox_status *watched(const struct viewer *viewer)
{
    const struct sandbox_status *status = custody_sandbox(viewer->room);

    return status && status->phase == SANDBOX_READY && !custody_is_ours(viewer->room) ? status
                                                                                      : NULL;
}

static struct frame request_of(const struct viewer *viewer)
{
    if (viewer->shell == SHELL_MAIN)
        return screen_request_frame((struct screen_request){!viewer->term, true});
    return shell_request_frame(&(struct shell_request){
        SHELL_SCREEN, {viewer->sandbox, viewer->shell}, .is_fresh = !viewer->term});
}

static void ask(struct viewer *viewer)
{
    const struct sandbox_status *status = watched(viewer);

    if (!status || viewer->in_step)
        return;
    if (room_now(viewer->room) >= viewer->ask_again_at) {
        if (room_send(viewer->room, status->owner, request_of(viewer), NULL))
            return;
        viewer->ask_again_at = room_now(viewer->room) + ASK_AGAIN_MS;
    }
    room_wake(viewer->room, viewer->ask_again_at);
}

static void start_over(struct viewer *viewer)
{
    viewer->in_step = false;
    viewer->ask_again_at = 0;
    ask(viewer);
}

static void on_tick(void *context)
{
    ask(context);
}

static void draw(struct viewer *viewer, const struct paint_message *paint)
{
    int cols = (int)MAX(1, MIN(paint->cols, TERM_COLS_MAX));
    int rows = (int)MAX(1, MIN(paint->rows, TERM_ROWS_MAX));
    bool missed_paint = viewer->term && paint->base != viewer->number;

    if (!viewer->term) {
        viewer->term = term_new(cols, rows, TERM_SCROLLBACK_DEFAULT);
        viewer->gaps = gaps_new(viewer->room, paint->shell, viewer->term);
    }
    struct term_size size = term_size(viewer->term);
    if (size.cols != cols || size.rows != rows)
        term_resize(viewer->term, cols, rows);

    uint64_t before = term_scrolled(viewer->term);
    term_feed(viewer->term, paint->bytes);

    int scrolled = (int)MIN(term_scrolled(viewer->term) - before, TERM_SCROLLBACK_MAX);
    gaps_take_paint(viewer->gaps, paint->lines);
    /* A released owner numbers no lines, so these are the only signs of a gap. */
    if (missed_paint ||
        scrolled == (paint->kind == FRAME_PAINT ? PAINT_SCROLLED_MAX : PAINT_HISTORY_MAX))
        gaps_suspect(viewer->gaps, scrolled);
    viewer->number = paint->number;
    room_report(viewer->room, &(struct report){REPORT_PAINT, .shell = viewer->shell});
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct viewer *viewer = context;
    struct paint_message paint;

    if (!paint_message_parse(frame, &paint) || !watched(viewer) ||
        !id_equal(paint.shell.sandbox, viewer->sandbox) || paint.shell.number != viewer->shell)
        return;

    if (viewer->is_direct && !paint.is_direct && paint.kind != FRAME_SCREEN)
        return;
    if (paint.receipt) {
        struct shell_request receipt = {SHELL_RECEIPT, paint.shell, .receipt = paint.receipt};
        room_send(viewer->room, from->id, shell_request_frame(&receipt), NULL);
    }
    if (paint.kind == FRAME_SCREEN) {
        viewer->is_direct = paint.is_direct;
        viewer->in_step = true;
        viewer->ask_again_at = 0;
    } else if (paint.base != viewer->number || paint.is_direct != viewer->is_direct) {
        viewer->in_step = false;
    }
    if (!viewer->in_step)
        ask(viewer);
    else if (paint.kind != FRAME_BEAT)
        draw(viewer, &paint);
}

static void drop_screen(struct viewer *viewer)
{
    gaps_free(viewer->gaps);
    term_free(viewer->term);
    viewer->gaps = NULL;
    viewer->term = NULL;
}

static void on_sandbox_changed(void *context)
{
    struct viewer *viewer = context;
    const struct sandbox_status *status = watched(viewer);

    if (status && id_equal(status->id, viewer->sandbox)) {
        ask(viewer);
        return;
    }
    viewer->sandbox = status ? status->id : (struct id){0};
    drop_screen(viewer);
    start_over(viewer);
}

static void on_link_lost(void *context, const struct member *member)
{
    struct viewer *viewer = context;
    const struct sandbox_status *status = watched(viewer);

    if (status && id_equal(member->id, status->owner) && (!viewer->in_step || viewer->is_direct))
        start_over(viewer);
}

static void on_connection(void *context, bool up)
{
    if (up)
        start_over(context);
}

static const struct room_hooks hooks = {
    .frame = on_frame,
    .arrived = on_link_lost,
    .link_lost = on_link_lost,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
    .tick = on_tick,
};

struct viewer *viewer_new(struct room *room, unsigned shell)
{
    struct viewer *viewer = xcalloc(1, sizeof *viewer);

    viewer->room = room;
    viewer->shell = shell;
    room_attach(room, &hooks, viewer);
    on_sandbox_changed(viewer);
    return viewer;
}

void viewer_free(struct viewer *viewer)
{
    if (!viewer)
        return;
    room_detach(viewer->room, &hooks, viewer);
    drop_screen(viewer);
    free(viewer);
}

const struct term *viewer_term(const struct viewer *viewer)
{
    return viewer->term;
}

bool viewer_is_catching_up(const struct viewer *viewer)
{
    return watched(viewer) && !viewer->in_step && room_is_connected(viewer->room) &&
           !custody_is_away(viewer->room);
}

bool viewer_awaits_lines(struct viewer *viewer, int lines)
{
    return viewer->gaps && gaps_await(viewer->gaps, lines);
}
