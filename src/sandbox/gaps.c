#include "sandbox/gaps.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"

/* Past this, the oldest two become one. */
#define GAPS_MAX 64
/* Output rests after this. Under output that never does, but skips nothing, a part is fetched now
 * and then. */
#define REST_MS 300
#define RESTLESS_MS 2000
/* A pause of this many times an answer's wait leaves most of a slow link free. */
#define PAUSE_FACTOR 3
#define ASK_AGAIN_MS 3000
#define READER_GONE_MS 1000

#define MARK(text) "\033[?7l\033[2;7m " text " \033[m\033[2H\n"

struct gap {
    int64_t from, to;
    int rows; /* that stand in its place: a mark, or lines of an earlier epoch */
};

struct gaps {
    struct room *room;
    struct shell_id shell;
    struct term *term;
    bool is_numbered;
    int64_t epoch, end;        /* `end` is the next line to scroll off */
    struct gap list[GAPS_MAX]; /* oldest first */
    size_t count;
    int64_t awaited_end; /* a reader waits for the gaps that start before this line */
    int64_t reader_until;
    int64_t painted_at, changed_at, asked_at, pause_until;
    bool is_asking;
};

static int rows_between(int64_t from, int64_t to)
{
    return (int)MIN(to - from, TERM_SCROLLBACK_MAX);
}

/* The rows of the scrollback that are newer than a gap. */
static int rows_below(const struct gaps *gaps, size_t index)
{
    int64_t end = gaps->end;
    int rows = 0;

    for (size_t i = gaps->count - 1; i > index; end = gaps->list[i--].from)
        rows += rows_between(gaps->list[i].to, end) + gaps->list[i].rows;
    return rows + rows_between(gaps->list[index].to, end);
}

static void drop(struct gaps *gaps, size_t index)
{
    memmove(gaps->list + index, gaps->list + index + 1,
            (--gaps->count - index) * sizeof *gaps->list);
}

/* Puts the paint's lines where the gap's rows were, under a mark for any that are still missing.
 * Rows of an earlier epoch give way only one for one, so that their reader keeps the place. */
static void redraw(struct gaps *gaps, size_t index, int64_t filled, struct span paint)
{
    struct gap *gap = &gaps->list[index];
    int newer = rows_below(gaps, index);
    long long missing = (gap->to -= filled) - gap->from;
    int kept = missing ? (int)MAX(gap->rows - 1 - filled, 0) : 0;
    struct buf all = {0};

    if (missing)
        buf_printf(&all, MARK("%lld %s missing here") "\033[?7h", missing,
                   missing == 1 ? "line is" : "lines are");
    buf_put_span(&all, paint);
    term_replace_lines(gaps->term, newer, gap->rows - kept, buf_span(&all));
    buf_free(&all);
    gap->rows = kept + 1;
    if (!missing)
        drop(gaps, index);
}

/* Their marks stay. */
static void give_up_on_old(struct gaps *gaps, int64_t oldest)
{
    while (gaps->count &&
           (gaps->list[0].to <= oldest || rows_below(gaps, 0) >= TERM_SCROLLBACK_DEFAULT))
        drop(gaps, 0);
}

static bool can_ask(const struct gaps *gaps)
{
    return gaps->count && room_is_connected(gaps->room) && custody_sandbox(gaps->room) &&
           !custody_is_away(gaps->room);
}

/* The newest gap that a reader waits for, or `count`. */
static size_t awaited(const struct gaps *gaps)
{
    for (size_t i = gaps->count; i--;) {
        if (gaps->list[i].from < gaps->awaited_end)
            return i;
    }
    return gaps->count;
}

static void ask(void *context)
{
    struct gaps *gaps = context;
    int64_t now = room_now(gaps->room), due = now;

    if (!can_ask(gaps))
        return;

    bool is_awaited = awaited(gaps) < gaps->count;
    if (gaps->is_asking)
        due = gaps->asked_at + ASK_AGAIN_MS;
    else if (!is_awaited)
        due =
            MAX(MIN(gaps->painted_at + REST_MS, gaps->changed_at + RESTLESS_MS), gaps->pause_until);
    if (now >= due) {
        struct gap gap = gaps->list[is_awaited ? awaited(gaps) : gaps->count - 1];
        struct shell_request request = {SHELL_LINES, gaps->shell,
                                        .lines = {true, gaps->epoch, gap.from, gap.from, gap.to},
                                        .is_awaited = is_awaited};

        room_send(gaps->room, custody_sandbox(gaps->room)->owner, shell_request_frame(&request),
                  NULL);
        gaps->is_asking = true;
        gaps->asked_at = now;
        due = now + ASK_AGAIN_MS;
    }
    room_wake(gaps->room, due);
}

/* What the viewer had stays in view until the owner sends something in its place. */
static void start_epoch(struct gaps *gaps, struct shell_lines lines)
{
    int older = MAX(term_scrollback(gaps->term) - rows_between(lines.from, lines.to), 0);

    gaps->is_numbered = true;
    gaps->is_asking = false;
    gaps->epoch = lines.epoch;
    gaps->end = lines.to;
    gaps->awaited_end = INT64_MIN;
    gaps->reader_until = 0;
    gaps->list[0] = (struct gap){MIN(lines.oldest, lines.from), lines.from, older};
    gaps->count = 1;
    if (!older || lines.oldest >= lines.from)
        redraw(gaps, 0, 0, SPAN_EMPTY);
}

static void open_gap(struct gaps *gaps, struct shell_lines lines)
{
    struct gap *list = gaps->list;

    if (gaps->count == GAPS_MAX) {
        list[1].rows += list[0].rows + rows_between(list[0].to, list[1].from);
        list[1].rows = MIN(list[1].rows, TERM_SCROLLBACK_MAX);
        list[1].from = list[0].from;
        drop(gaps, 0);
    }
    if (!gaps->count || list[gaps->count - 1].to != gaps->end)
        list[gaps->count++] = (struct gap){gaps->end};
    list[gaps->count - 1].to = lines.from;
    gaps->end = lines.to;
    redraw(gaps, gaps->count - 1, 0, SPAN_EMPTY);
}

void gaps_take_paint(struct gaps *gaps, struct shell_lines lines)
{
    gaps->painted_at = room_now(gaps->room);
    if (!lines.is_given)
        return;

    bool is_new_epoch = !gaps->is_numbered || lines.epoch != gaps->epoch || lines.from < gaps->end;
    if (is_new_epoch || lines.from > gaps->end)
        gaps->changed_at = gaps->painted_at;
    if (is_new_epoch)
        start_epoch(gaps, lines);
    else if (lines.from > gaps->end)
        open_gap(gaps, lines);
    gaps->end = lines.to;
    give_up_on_old(gaps, lines.oldest);
    ask(gaps);
}

void gaps_suspect(struct gaps *gaps, int newer)
{
    /* hack-house's owner sends all of its output. */
    if (!gaps->is_numbered && !room_need(gaps->room, CAN_KEEP_PRIVATE, "", NULL))
        term_replace_lines(gaps->term, newer, 0, span_text(MARK("lines may be missing here")));
}

bool gaps_await(struct gaps *gaps, int lines)
{
    if (room_now(gaps->room) >= gaps->reader_until)
        gaps->awaited_end = gaps->end;
    ask(gaps);

    bool waits =
        can_ask(gaps) && awaited(gaps) < gaps->count && rows_below(gaps, awaited(gaps)) < lines;
    gaps->reader_until = waits ? room_now(gaps->room) + READER_GONE_MS : 0;
    return waits;
}

/* A gap that has grown since it was asked for is split by the answer. */
static void fill(struct gaps *gaps, struct shell_lines lines, struct span paint)
{
    size_t at = 0;

    while (at < gaps->count && gaps->list[at].to < lines.to)
        at++;
    if (at == gaps->count || lines.from < gaps->list[at].from || lines.from == lines.to)
        return;

    struct gap *gap = &gaps->list[at];
    if (gap->to > lines.to) {
        if (gaps->count == GAPS_MAX)
            return;
        memmove(gap + 1, gap, (gaps->count++ - at) * sizeof *gap);
        gap[1] = (struct gap){lines.to, gap->to};
        gap->to = lines.to;
        redraw(gaps, at + 1, 0, SPAN_EMPTY);
    }
    redraw(gaps, at, lines.to - lines.from, paint);
}

static void on_frame(void *context, const struct member *from UNUSED, const struct frame *frame)
{
    struct gaps *gaps = context;
    struct shell_news news;

    /* After an answer of another epoch comes a paint of it. */
    if (!shell_news_parse(frame, &news) || news.op != SHELL_OLD_LINES || !news.lines.is_given ||
        news.shell.number != gaps->shell.number ||
        !id_equal(news.shell.sandbox, gaps->shell.sandbox) || news.lines.epoch != gaps->epoch)
        return;

    int64_t now = gaps->changed_at = room_now(gaps->room);
    gaps->pause_until = now + MIN(PAUSE_FACTOR * (now - gaps->asked_at), ASK_AGAIN_MS);
    gaps->is_asking = false;
    fill(gaps, news.lines, news.paint);
    give_up_on_old(gaps, news.lines.oldest);
    ask(gaps);
    room_report(gaps->room, &(struct report){REPORT_PAINT, .shell = gaps->shell.number});
}

static const struct room_hooks hooks = {.frame = on_frame, .sandbox_changed = ask, .tick = ask};

struct gaps *gaps_new(struct room *room, struct shell_id shell, struct term *term)
{
    struct gaps *gaps = xmalloc(sizeof *gaps);

    *gaps = (struct gaps){room, shell, term};
    room_attach(room, &hooks, gaps);
    return gaps;
}

void gaps_free(struct gaps *gaps)
{
    if (!gaps)
        return;
    room_detach(gaps->room, &hooks, gaps);
    free(gaps);
}
