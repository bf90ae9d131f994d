#include "sandbox/viewer.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"
#include "wire/shell_frames.h"

#define ASK_AGAIN_MS 3000

struct viewer {
    struct room *room;
    struct id sandbox;
    unsigned shell;
    struct term *term;
    int64_t number;
    bool in_step;
    int64_t ask_again_at; /* in the future while a request is out */
};

static const struct sandbox_status *watched(const struct viewer *viewer)
{
    const struct sandbox_status *status = custody_sandbox(viewer->room);

    return status && status->phase == SANDBOX_READY && !custody_is_ours(viewer->room) ? status
                                                                                      : NULL;
}

static struct frame request_of(const struct viewer *viewer, enum shell_op op)
{
    if (viewer->shell == SHELL_MAIN)
        return screen_request_frame(!viewer->term);
    return shell_request_frame(
        &(struct shell_request){op, {viewer->sandbox, viewer->shell}, .is_fresh = !viewer->term});
}

static void ask(struct viewer *viewer)
{
    const struct sandbox_status *status = watched(viewer);

    if (!status || viewer->in_step)
        return;
    if (room_now(viewer->room) >= viewer->ask_again_at) {
        if (room_send(viewer->room, status->owner, request_of(viewer, SHELL_SCREEN), NULL))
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

    if (!viewer->term)
        viewer->term = term_new(cols, rows, TERM_SCROLLBACK_DEFAULT);
    struct term_size size = term_size(viewer->term);
    if (size.cols != cols || size.rows != rows)
        term_resize(viewer->term, cols, rows);
    term_feed(viewer->term, paint->bytes);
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

    if (paint.wants_receipt)
        room_send(viewer->room, from->id, request_of(viewer, SHELL_RECEIPT), NULL);
    if (paint.kind == FRAME_SCREEN) {
        viewer->in_step = true;
        viewer->ask_again_at = 0;
    } else if (paint.base != viewer->number) {
        viewer->in_step = false;
    }
    if (!viewer->in_step)
        ask(viewer);
    else if (paint.kind != FRAME_BEAT)
        draw(viewer, &paint);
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
    term_free(viewer->term);
    viewer->term = NULL;
    start_over(viewer);
}

static void on_link_lost(void *context, const struct member *member)
{
    struct viewer *viewer = context;
    const struct sandbox_status *status = watched(viewer);

    if (status && id_equal(member->id, status->owner) && !viewer->in_step)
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
    term_free(viewer->term);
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
