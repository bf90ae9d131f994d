/* Feeds a file to one emulator, for emulator.py. Prints the CPU seconds that took and the bytes of
 * heap it holds, then the last screen, so that the emulators can be seen to have done the same. */
#include <libtsm.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vterm.h>

#include "base/file.h"
#include "base/text.h"
#include "term/painter.h"

/* What one read of a PTY gives. */
#define CHUNK 4096
/* Bytes between two paints, for a shell that writes 30 MB/s. */
#define PAINT_EVERY (1 << 20)
#define FILE_MAX ((size_t)1 << 30)

struct job {
    struct span input;
    int cols;
    int rows;
    int scrollback;
    double seconds;
    size_t heap;
    struct buf screen;
};

static double cpu_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static size_t heap_bytes(void)
{
    struct mallinfo2 info = mallinfo2();

    return info.uordblks + info.hblkhd;
}

static void feed_all(struct job *job, void (*feed)(void *, struct span), void *emulator)
{
    double start = cpu_seconds();

    for (struct span rest = job->input; rest.len; rest = span_skip(rest, CHUNK))
        feed(emulator, span_head(rest, CHUNK));
    job->seconds = cpu_seconds() - start;
    job->heap = heap_bytes() - job->heap;
}

struct ours {
    struct term *term;
    struct painter *painter;
    struct buf paint;
    size_t unpainted;
};

static void feed_ours(void *emulator, struct span bytes)
{
    struct ours *ours = emulator;

    term_feed(ours->term, bytes);
    ours->unpainted += bytes.len;
    if (ours->painter && ours->unpainted >= PAINT_EVERY) {
        ours->unpainted = ours->paint.len = 0;
        painter_update(ours->painter, ours->term, &ours->paint);
    }
}

static void run_with(struct job *job, struct painter *painter)
{
    struct ours ours = {term_new(job->cols, job->rows, job->scrollback), painter};

    feed_all(job, feed_ours, &ours);
    for (int y = 0; y < job->rows; y++) {
        term_row_text(ours.term, y, &job->screen);
        buf_put_u8(&job->screen, '\n');
    }
    buf_free(&ours.paint);
    painter_free(painter);
    term_free(ours.term);
}

static void run_ours(struct job *job)
{
    run_with(job, NULL);
}

static void run_painting(struct job *job)
{
    run_with(job, painter_new());
}

static void feed_vterm(void *emulator, struct span bytes)
{
    vterm_input_write(emulator, (const char *)bytes.data, bytes.len);
}

/* It keeps no scrollback, which favours it. */
static void run_vterm(struct job *job)
{
    VTerm *vterm = vterm_new(job->rows, job->cols);
    VTermScreen *screen = vterm_obtain_screen(vterm);

    vterm_set_utf8(vterm, 1);
    vterm_screen_enable_altscreen(screen, 1);
    vterm_screen_set_damage_merge(screen, VTERM_DAMAGE_SCROLL);
    vterm_screen_reset(screen, 1);
    feed_all(job, feed_vterm, vterm);
    for (int y = 0; y < job->rows; y++) {
        size_t room = (size_t)job->cols * CELL_TEXT_MAX;
        char *end = (char *)buf_reserve(&job->screen, room);
        job->screen.len +=
            vterm_screen_get_text(screen, end, room, (VTermRect){y, y + 1, 0, job->cols});
        buf_put_u8(&job->screen, '\n');
    }
    vterm_free(vterm);
}

static void feed_tsm(void *emulator, struct span bytes)
{
    tsm_vte_input(emulator, (const char *)bytes.data, bytes.len);
}

static void drop_reply(UNUSED struct tsm_vte *vte, UNUSED const char *bytes, UNUSED size_t len,
                       UNUSED void *data)
{
}

static int take_cell(UNUSED struct tsm_screen *screen, UNUSED uint64_t id, const uint32_t *text,
                     size_t len, unsigned width, unsigned col, UNUSED unsigned row,
                     UNUSED const struct tsm_screen_attr *style, UNUSED tsm_age_t age, void *data)
{
    struct job *job = data;

    if (width)
        utf8_put(&job->screen, len ? text[0] : ' ');
    if ((int)col == job->cols - 1)
        buf_put_u8(&job->screen, '\n');
    return 0;
}

static void run_tsm(struct job *job)
{
    struct tsm_screen *screen;
    struct tsm_vte *vte;

    if (tsm_screen_new(&screen, NULL, NULL) || tsm_screen_resize(screen, job->cols, job->rows) ||
        tsm_vte_new(&vte, screen, drop_reply, NULL, NULL, NULL))
        abort();
    tsm_screen_set_max_sb(screen, job->scrollback);
    feed_all(job, feed_tsm, vte);
    tsm_screen_draw(screen, take_cell, job);
    tsm_vte_unref(vte);
    tsm_screen_unref(screen);
}

static const struct {
    const char *name;
    void (*run)(struct job *job);
} emulators[] = {
    {"hackhouse", run_ours},
    {"painting", run_painting},
    {"libvterm", run_vterm},
    {"libtsm", run_tsm},
};

int main(int argc, char **argv)
{
    uint64_t cols, rows, scrollback;
    size_t which = 0;
    struct buf input = {0};
    struct why why;

    while (argc == 6 && which < COUNT(emulators) && strcmp(emulators[which].name, argv[1]) != 0)
        which++;
    if (argc != 6 || which == COUNT(emulators) ||
        !text_to_number(argv[3], TERM_COLS_MIN, TERM_COLS_MAX, &cols) ||
        !text_to_number(argv[4], TERM_ROWS_MIN, TERM_ROWS_MAX, &rows) ||
        !text_to_number(argv[5], 0, TERM_SCROLLBACK_MAX, &scrollback)) {
        fprintf(stderr, "usage: %s EMULATOR FILE COLS ROWS SCROLLBACK\n", argv[0]);
        return 2;
    }
    if (file_read(argv[2], FILE_MAX, &input, &why)) {
        fprintf(stderr, "%s\n", why.text);
        return 1;
    }

    struct job job = {.input = buf_span(&input),
                      .cols = (int)cols,
                      .rows = (int)rows,
                      .scrollback = (int)scrollback,
                      .heap = heap_bytes()};
    emulators[which].run(&job);
    printf("%f %zu\n%s", job.seconds, job.heap, buf_text(&job.screen));
    buf_free(&job.screen);
    buf_free(&input);
    return 0;
}
