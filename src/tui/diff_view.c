#include "tui/diff_view.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "term/width.h"
#include "tui/wrap.h"

/* A longer line is kept as several pieces, so that no key has to wrap megabytes. */
#define PIECE_BYTES_MAX 4096
#define TAB_COLS 4
#define SIGN_COLS 1
#define FILE_HEADING "diff --git "

enum line_kind {
    LINE_FILE,
    LINE_ABOUT, /* modes, hashes, and notes such as "\ No newline" */
    LINE_HUNK,
    LINE_SAME,
    LINE_ADDED,
    LINE_REMOVED,
};

struct piece {
    uint32_t start;
    uint16_t len;
    uint8_t kind;
    bool starts_line;
};

/* One row of one piece. */
struct place {
    size_t piece;
    int row;
};

struct diff_view {
    char *title, *text;
    struct buf pieces; /* at least one */
    struct buf files;  /* the index of each heading's piece, as size_t */
    struct place top;
};

static size_t count_pieces(const struct diff_view *view)
{
    return view->pieces.len / sizeof(struct piece);
}

static struct piece piece_at(const struct diff_view *view, size_t index)
{
    return ((const struct piece *)view->pieces.data)[index];
}

static struct span text_of(const struct diff_view *view, struct piece piece)
{
    return span_of(view->text + piece.start, piece.len);
}

static size_t count_files(const struct diff_view *view)
{
    return view->files.len / sizeof(size_t);
}

static size_t heading_of(const struct diff_view *view, size_t file)
{
    return ((const size_t *)view->files.data)[file];
}

/* Within a hunk, "--- x" is a removed line and no file's name. */
static enum line_kind kind_of(const char *line, bool *in_hunk)
{
    if (strncmp(line, FILE_HEADING, strlen(FILE_HEADING)) == 0) {
        *in_hunk = false;
        return LINE_FILE;
    }
    if (*line == '@') {
        *in_hunk = true;
        return LINE_HUNK;
    }
    if (!*in_hunk || *line == '\\')
        return LINE_ABOUT;
    return *line == '+' ? LINE_ADDED : *line == '-' ? LINE_REMOVED : LINE_SAME;
}

static void add_line(struct diff_view *view, size_t start, size_t len, enum line_kind kind)
{
    size_t index = count_pieces(view), at = 0;

    if (kind == LINE_FILE)
        buf_put(&view->files, &index, sizeof index);
    do {
        size_t taken = utf8_prefix(span_of(view->text + start + at, len - at), PIECE_BYTES_MAX).len;
        struct piece piece = {(uint32_t)(start + at), (uint16_t)taken, (uint8_t)kind, at == 0};
        buf_put(&view->pieces, &piece, sizeof piece);
        at += MAX(taken, 1);
    } while (at < len);
}

struct diff_view *diff_view_new(const char *title, const char *text)
{
    struct diff_view *view = xmalloc(sizeof *view);
    bool in_hunk = false;
    size_t start = 0, size = strlen(text);

    *view = (struct diff_view){xstrdup(title), xstrdup(text)};
    do {
        const char *end = memchr(text + start, '\n', size - start);
        size_t len = (end ? (size_t)(end - text) : size) - start;
        add_line(view, start, len, kind_of(text + start, &in_hunk));
        start += len + 1;
    } while (start < size);
    return view;
}

void diff_view_free(struct diff_view *view)
{
    if (!view)
        return;
    free(view->title);
    free(view->text);
    buf_free(&view->pieces);
    buf_free(&view->files);
    free(view);
}

const char *diff_view_title(const struct diff_view *view)
{
    return view->title;
}

/* Rows */

/* A piece, taken a row at a time. Each row is a column for the sign, and then the text. */
struct rows {
    struct span sign, text;
    struct buf expanded;
    int cols;
    size_t at;
    int taken;
};

static struct rows rows_begin(const struct diff_view *view, size_t index, int cols)
{
    struct piece piece = piece_at(view, index);
    struct span rest = text_of(view, piece);
    struct rows rows = {span_text(DIFF_VIEW_WRAP_MARK), .cols = cols - SIGN_COLS};
    struct grapheme next;

    /* One byte, and not one grapheme: a line's text may start with a combining mark. */
    if (piece.starts_line) {
        rows.sign = span_head(rest, rest.len && rest.data[0] < 0x80);
        rest = span_skip(rest, rows.sign.len);
    }
    for (int col = 0; grapheme_next(&rest, &next);) {
        bool is_tab = next.bytes.data[0] == '\t';
        int width = is_tab ? TAB_COLS - col % TAB_COLS : next.width;
        if (is_tab)
            memset(buf_extend(&rows.expanded, (size_t)width), ' ', (size_t)width);
        else
            buf_put_span(&rows.expanded, next.bytes);
        col += width;
    }
    return rows;
}

static bool rows_next(struct rows *rows)
{
    struct span rest = span_skip(buf_span(&rows->expanded), rows->at);

    if (rows->taken && !rest.len)
        return false;
    if (rows->taken++)
        rows->sign = span_text(DIFF_VIEW_WRAP_MARK);
    rows->text = span_head(rest, wrap_row(rest, rows->cols, false).len);
    rows->at += rows->text.len;
    return true;
}

static int last_row_of(const struct diff_view *view, size_t piece, int cols)
{
    struct rows rows = rows_begin(view, piece, cols);

    while (rows_next(&rows))
        continue;
    buf_free(&rows.expanded);
    return rows.taken - 1;
}

/* Moving */

/* The window may have grown wider since it was set. */
static struct place top_of(const struct diff_view *view, int cols)
{
    return (struct place){view->top.piece,
                          MIN(view->top.row, last_row_of(view, view->top.piece, cols))};
}

static struct place step_back(const struct diff_view *view, int cols, struct place place, int rows)
{
    while (rows > place.row && place.piece > 0) {
        rows -= place.row + 1;
        place.piece--;
        place.row = last_row_of(view, place.piece, cols);
    }
    place.row -= MIN(rows, place.row);
    return place;
}

static struct place step_on(const struct diff_view *view, int cols, struct place place, int rows)
{
    for (;; place = (struct place){place.piece + 1, 0}) {
        int left = last_row_of(view, place.piece, cols) - place.row;
        if (rows <= left || place.piece + 1 == count_pieces(view))
            return (struct place){place.piece, place.row + MIN(rows, left)};
        rows -= left + 1;
    }
}

static struct place end_of(const struct diff_view *view, int cols)
{
    size_t last = count_pieces(view) - 1;

    return (struct place){last, last_row_of(view, last, cols)};
}

static bool is_before(struct place a, struct place b)
{
    return a.piece < b.piece || (a.piece == b.piece && a.row < b.row);
}

void diff_view_scroll(struct diff_view *view, struct rect area, int rows)
{
    struct place top = top_of(view, area.cols);

    if (rows >= 0) {
        view->top = rows == INT_MAX ? (struct place){0} : step_back(view, area.cols, top, rows);
        return;
    }
    struct place last_page =
        step_back(view, area.cols, end_of(view, area.cols), MAX(area.rows, 1) - 1);
    struct place next = rows == -INT_MAX ? last_page : step_on(view, area.cols, top, -rows);
    /* A jump to the last file may have gone further than scrolling does. */
    if (is_before(top, last_page))
        view->top = is_before(next, last_page) ? next : last_page;
}

static size_t count_files_before(const struct diff_view *view, struct place place)
{
    size_t count = 0;

    while (count < count_files(view) && is_before((struct place){heading_of(view, count)}, place))
        count++;
    return count;
}

/* The one that the top row belongs to, from 1. */
static size_t file_at_top(const struct diff_view *view)
{
    return count_files_before(view, (struct place){view->top.piece + 1});
}

void diff_view_to_file(struct diff_view *view, bool back)
{
    size_t file = back ? count_files_before(view, view->top) : file_at_top(view) + 1;

    if (file >= 1 && file <= count_files(view))
        view->top = (struct place){heading_of(view, file - 1)};
}

/* Showing */

/* A heading ends in " b/PATH", or in " \"b/PATH\"" for a path with odd bytes. */
static struct span path_in(struct span heading)
{
    struct span names = span_skip(heading, strlen(FILE_HEADING));
    /* Where both are one path, the middle is sure, whatever blanks the path holds. */
    size_t middle = names.len / 2;

    for (size_t i = 0; i < names.len; i++) {
        struct span rest = span_skip(names, (middle + i) % names.len);
        if (span_starts(rest, " b/"))
            return span_skip(rest, 3);
        if (span_starts(rest, " \"b/"))
            return span_skip(span_head(rest, rest.len - 1), 4);
    }
    return names;
}

struct diff_position diff_view_position(const struct diff_view *view, struct rect area)
{
    struct diff_position position = {file_at_top(view), count_files(view), .percent = 100};
    struct place bottom = step_on(view, area.cols, top_of(view, area.cols), MAX(area.rows, 1) - 1);

    if (position.file)
        position.path = path_in(text_of(view, piece_at(view, heading_of(view, position.file - 1))));
    if (is_before(bottom, end_of(view, area.cols)))
        position.percent = (int)MIN(99, 100 * (bottom.piece + 1) / count_pieces(view));
    return position;
}

static struct style style_of(enum line_kind kind, const struct theme *theme)
{
    const struct style styles[] = {
        [LINE_FILE] = style_with(theme->text, ATTR_BOLD | ATTR_REVERSE),
        [LINE_ABOUT] = theme->muted,
        [LINE_HUNK] = theme->code,
        [LINE_SAME] = theme->text,
        [LINE_ADDED] = theme->good,
        [LINE_REMOVED] = theme->error,
    };

    return styles[kind];
}

void diff_view_draw(const struct diff_view *view, struct canvas *canvas, struct rect area,
                    const struct theme *theme)
{
    struct place place = top_of(view, area.cols);

    for (int used = 0; used < area.rows && place.piece < count_pieces(view);) {
        struct style style = style_of(piece_at(view, place.piece).kind, theme);
        struct rows rows = rows_begin(view, place.piece, area.cols);
        while (used < area.rows && rows_next(&rows)) {
            if (rows.taken <= place.row)
                continue;
            int row = area.row + used++;
            canvas_text(canvas, row, area.col, SIGN_COLS, rows.sign, style);
            canvas_text(canvas, row, area.col + SIGN_COLS, rows.cols, rows.text, style);
        }
        buf_free(&rows.expanded);
        place = (struct place){place.piece + 1, 0};
    }
}
