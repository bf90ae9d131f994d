#include "tui/editor.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "term/width.h"
#include "tui/wrap.h"

/* Each gives the place that the cursor would move to. */
typedef size_t motion(struct span text, size_t at);

static size_t left(struct span text, size_t at)
{
    return grapheme_before(text, at);
}

static size_t right(struct span text, size_t at)
{
    struct span rest = span_skip(text, at);
    struct grapheme next;

    return grapheme_next(&rest, &next) ? at + next.bytes.len : at;
}

static size_t line_start(struct span text, size_t at)
{
    while (at > 0 && text.data[at - 1] != '\n')
        at--;
    return at;
}

static size_t line_end(struct span text, size_t at)
{
    while (at < text.len && text.data[at] != '\n')
        at++;
    return at;
}

static bool is_in_word(uint8_t byte)
{
    return byte >= 0x80 || isalnum(byte);
}

static size_t word_left(struct span text, size_t at)
{
    while (at > 0 && !is_in_word(text.data[at - 1]))
        at--;
    while (at > 0 && is_in_word(text.data[at - 1]))
        at--;
    return at;
}

static size_t word_right(struct span text, size_t at)
{
    while (at < text.len && !is_in_word(text.data[at]))
        at++;
    while (at < text.len && is_in_word(text.data[at]))
        at++;
    return at;
}

static size_t blank_left(struct span text, size_t at)
{
    while (at > 0 && isspace(text.data[at - 1]))
        at--;
    while (at > 0 && !isspace(text.data[at - 1]))
        at--;
    return at;
}

/* Moves forward out of a grapheme, which an edit may have formed around the cursor. */
static void set_cursor(struct editor *editor, size_t at)
{
    struct span text = buf_span(&editor->text);

    editor->cursor = at ? right(text, left(text, at)) : 0;
}

static void remember(struct editor *editor)
{
    editor->undone.len = 0;
    buf_put_span(&editor->undone, buf_span(&editor->text));
    editor->undone_cursor = editor->cursor;
}

static void splice(struct editor *editor, size_t start, size_t end, struct span with)
{
    struct buf text = {0};

    buf_put_span(&text, span_head(buf_span(&editor->text), start));
    buf_put_span(&text, with);
    buf_put_span(&text, span_skip(buf_span(&editor->text), end));
    buf_free_wiped(&editor->text);
    editor->text = text;
    set_cursor(editor, start + with.len);
}

static bool insert(struct editor *editor, struct span text, bool is_typing)
{
    if (editor->text.len + text.len > EDITOR_BYTES_MAX)
        return false;
    if (!is_typing || !editor->is_typing)
        remember(editor);
    editor->is_typing = is_typing;
    splice(editor, editor->cursor, editor->cursor, text);
    return true;
}

void editor_replace(struct editor *editor, size_t start, struct span text)
{
    remember(editor);
    splice(editor, start, editor->cursor, text);
}

bool editor_paste(struct editor *editor, struct span bytes)
{
    struct buf lines = {0};

    /* Terminals end pasted lines with CR. */
    for (size_t i = 0; i < bytes.len; i++) {
        if (bytes.data[i] != '\n' || i == 0 || bytes.data[i - 1] != '\r')
            buf_put_u8(&lines, bytes.data[i] == '\r' ? '\n' : bytes.data[i]);
    }
    char *clean = text_clean(text_skip_bom(buf_span(&lines)));
    bool fits = insert(editor, span_text(clean), false);
    free(clean);
    buf_free(&lines);
    return fits;
}

static void recall(struct editor *editor, size_t which)
{
    if (!editor->recalled) {
        free(editor->draft);
        editor->draft = xstrdup(buf_text(&editor->text));
    }
    editor->recalled = which;
    splice(editor, 0, editor->text.len,
           span_text(which ? editor->history[which - 1] : editor->draft));
}

/* To the same column of the line that starts at `start`. */
static void move_to_line(struct editor *editor, size_t start)
{
    struct span text = buf_span(&editor->text);
    struct span before =
        span_skip(span_head(text, editor->cursor), line_start(text, editor->cursor));
    struct span line = span_skip(span_head(text, line_end(text, start)), start);

    editor->cursor = start + width_prefix(line, width_of_text(before)).len;
}

static void up(struct editor *editor)
{
    struct span text = buf_span(&editor->text);
    size_t start = line_start(text, editor->cursor);
    /* A recalled message of many lines is passed in one step, until the cursor is moved into it. */
    bool is_browsing = editor->recalled && editor->cursor == text.len;

    if (start > 0 && !is_browsing)
        move_to_line(editor, line_start(text, start - 1));
    else if (editor->recalled < EDITOR_HISTORY_MAX && editor->history[editor->recalled])
        recall(editor, editor->recalled + 1);
}

static void down(struct editor *editor)
{
    size_t end = line_end(buf_span(&editor->text), editor->cursor);

    if (end < editor->text.len)
        move_to_line(editor, end + 1);
    else if (editor->recalled)
        recall(editor, editor->recalled - 1);
}

static void yank(struct editor *editor)
{
    insert(editor, buf_span(&editor->killed), false);
}

static void new_line(struct editor *editor)
{
    insert(editor, span_text("\n"), false);
}

static void undo(struct editor *editor)
{
    struct buf text = editor->text;
    size_t cursor = editor->cursor;

    editor->text = editor->undone;
    editor->cursor = editor->undone_cursor;
    editor->undone = text;
    editor->undone_cursor = cursor;
}

static void transpose(struct editor *editor)
{
    struct span text = buf_span(&editor->text);
    size_t end = right(text, editor->cursor), middle = left(text, end), start = left(text, middle);
    struct buf swapped = {0};

    buf_put_span(&swapped, span_skip(span_head(text, end), middle));
    buf_put_span(&swapped, span_skip(span_head(text, middle), start));
    remember(editor);
    splice(editor, start, end, buf_span(&swapped));
    buf_free(&swapped);
}

enum effect {
    MOVE,
    DELETE,
    KILL /* deletes, and keeps it for Ctrl-Y */
};

static const struct edit {
    struct key keys[3];
    motion *motion;
    enum effect effect;
    void (*run)(struct editor *editor); /* in place of a motion */
} edits[] = {
    {{{KEY_LEFT}, {'b', MOD_CTRL}}, left},
    {{{KEY_RIGHT}, {'f', MOD_CTRL}}, right},
    {{{KEY_HOME}, {'a', MOD_CTRL}}, line_start},
    {{{KEY_END}, {'e', MOD_CTRL}}, line_end},
    {{{'b', MOD_ALT}, {KEY_LEFT, MOD_CTRL}, {KEY_LEFT, MOD_ALT}}, word_left},
    {{{'f', MOD_ALT}, {KEY_RIGHT, MOD_CTRL}, {KEY_RIGHT, MOD_ALT}}, word_right},
    {{{KEY_BACKSPACE}, {'h', MOD_CTRL}, {KEY_BACKSPACE, MOD_SHIFT}}, left, DELETE},
    {{{KEY_DELETE}, {'d', MOD_CTRL}}, right, DELETE},
    {{{'u', MOD_CTRL}}, line_start, KILL},
    {{{'k', MOD_CTRL}}, line_end, KILL},
    {{{'w', MOD_CTRL}}, blank_left, KILL},
    {{{KEY_BACKSPACE, MOD_ALT}, {KEY_BACKSPACE, MOD_CTRL}}, word_left, KILL},
    {{{'d', MOD_ALT}, {KEY_DELETE, MOD_CTRL}}, word_right, KILL},
    {{{KEY_UP}, {'p', MOD_CTRL}}, .run = up},
    {{{KEY_DOWN}, {'n', MOD_CTRL}}, .run = down},
    {{{'y', MOD_CTRL}}, .run = yank},
    {{{'t', MOD_CTRL}}, .run = transpose},
    {{{'_', MOD_CTRL}, {'/', MOD_CTRL}}, .run = undo},
    {{{KEY_ENTER, MOD_ALT}, {KEY_ENTER, MOD_SHIFT}}, .run = new_line},
};

static void apply_motion(struct editor *editor, const struct edit *edit)
{
    struct span text = buf_span(&editor->text);
    size_t to = edit->motion(text, editor->cursor);
    size_t start = MIN(to, editor->cursor), end = MAX(to, editor->cursor);

    if (edit->effect == MOVE) {
        set_cursor(editor, to);
    } else if (start < end) {
        if (edit->effect == KILL) {
            editor->killed.len = 0;
            buf_put_span(&editor->killed, span_skip(span_head(text, end), start));
        }
        remember(editor);
        splice(editor, start, end, SPAN_EMPTY);
    }
}

static const struct edit *find_edit(struct key key)
{
    for (size_t i = 0; i < COUNT(edits); i++) {
        for (size_t k = 0; k < COUNT(edits[i].keys) && edits[i].keys[k].code; k++) {
            if (key_equal(key, edits[i].keys[k]))
                return &edits[i];
        }
    }
    return NULL;
}

bool editor_key(struct editor *editor, struct key key)
{
    const struct edit *edit = find_edit(key);

    if (key_is_text(key)) {
        struct buf letter = {0};
        utf8_put(&letter, key.code);
        insert(editor, buf_span(&letter), true);
        buf_free(&letter);
        return true;
    }
    editor->is_typing = false;
    if (edit && edit->run)
        edit->run(editor);
    else if (edit)
        apply_motion(editor, edit);
    return edit;
}

char *editor_take(struct editor *editor)
{
    char **history = editor->history;
    char *text = buf_take_text(&editor->text);

    editor->cursor = editor->recalled = 0;
    remember(editor);
    if (*text && (!history[0] || strcmp(history[0], text) != 0)) {
        free(history[EDITOR_HISTORY_MAX - 1]);
        memmove(history + 1, history, (EDITOR_HISTORY_MAX - 1) * sizeof *history);
        history[0] = xstrdup(text);
    }
    return text;
}

void editor_release(struct editor *editor)
{
    for (size_t i = 0; i < EDITOR_HISTORY_MAX; i++)
        free(editor->history[i]);
    free(editor->draft);
    buf_free_wiped(&editor->text);
    buf_free_wiped(&editor->killed);
    buf_free_wiped(&editor->undone);
    *editor = (struct editor){0};
}

/* Walks the rows. A row leaves its last column free, so that the cursor always has a place. */
struct rows {
    struct span text;
    int cols;
    size_t start, end, next;
    bool is_last;
};

static bool next_row(struct rows *rows)
{
    if (rows->is_last)
        return false;
    struct wrapped row = wrap_row(span_skip(rows->text, rows->next), rows->cols - 1, false);
    rows->start = rows->next;
    rows->end = rows->start + row.len;
    rows->next = rows->start + row.next;
    rows->is_last = rows->end == rows->text.len;
    return true;
}

int editor_rows(const struct editor *editor, int cols)
{
    struct rows rows = {buf_span(&editor->text), cols};
    int count = 0;

    while (next_row(&rows))
        count++;
    return count;
}

struct cursor editor_draw(const struct editor *editor, struct canvas *canvas, struct rect area,
                          struct style style)
{
    struct span text = buf_span(&editor->text);
    struct rows rows = {text, area.cols};
    int cursor_row = 0;

    while (next_row(&rows) && editor->cursor >= rows.next && !rows.is_last)
        cursor_row++;
    int col = width_of_text(span_skip(span_head(text, editor->cursor), rows.start));
    int first = MAX(0, cursor_row - area.rows + 1);

    rows = (struct rows){text, area.cols};
    for (int y = -first; y < area.rows && next_row(&rows); y++) {
        if (y >= 0)
            canvas_text(canvas, area.row + y, area.col, area.cols,
                        span_skip(span_head(text, rows.end), rows.start), style);
    }
    return (struct cursor){area.row + cursor_row - first, area.col + col, .visible = true};
}
