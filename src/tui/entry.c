#include "tui/entry.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/commands.h"
#include "term/width.h"
#include "tui/markdown.h"
#include "tui/pen.h"
#include "tui/wrap.h"

#define TIME_MARGIN 6
#define SHORT_MARGIN 2
#define COLS_FOR_TIME 44
#define CODE_MARGIN 2
#define TAB_COLS 4
#define FENCE "```"
#define LANGUAGE_MAX 10
#define LIST_HANG 2
/* A table's second column is hard to read in less. */
#define COLUMN_COLS_MIN 44

enum row_kind {
    ROW_PROSE,
    ROW_FENCE,
    ROW_CODE
};

struct text_row {
    uint32_t start, len;
    enum row_kind kind;
    bool in_quotes; /* it starts within `inline code` */
    int hang;       /* its indent, as a later row of its line */
    uint32_t label; /* the bytes at its start that name it in a list */
};

struct entry {
    enum entry_kind kind;
    char *who;
    char time[TIME_MARGIN];
    struct buf text;
    size_t body; /* where the text starts, after the name */
    bool is_reply;
    int cols; /* that the rows are for */
    struct buf rows;
    struct buf bold; /* of struct bold_part */
};

static void put_without_tabs(struct buf *out, const char *text)
{
    size_t stop = out->len;

    for (; *text; text++) {
        if (*text == '\t') {
            int since = width_of_text(span_skip(buf_span(out), stop));
            buf_printf(out, "%*s", TAB_COLS - since % TAB_COLS, "");
        } else {
            buf_put_u8(out, (uint8_t)*text);
        }
        if (*text == '\t' || *text == '\n')
            stop = out->len;
    }
}

static bool is_fence(struct span line)
{
    while (line.len && line.data[0] == ' ')
        line = span_skip(line, 1);
    if (!span_starts(line, FENCE))
        return false;
    /* ```code``` on one line opens no block. */
    size_t at = 0;
    while (at < line.len && line.data[at] == '`')
        at++;
    while (at < line.len && line.data[at] != '`' && line.data[at] != '\n')
        at++;
    return at == line.len || line.data[at] == '\n';
}

struct entry *entry_new(enum entry_kind kind, const char *who, const char *to, const char *text,
                        int64_t time)
{
    struct entry *entry = xmalloc(sizeof *entry);
    time_t seconds = (time_t)(time / 1000);
    struct tm local;

    *entry = (struct entry){kind, who ? xstrdup(who) : NULL, "--:--"};
    if (time && localtime_r(&seconds, &local))
        strftime(entry->time, sizeof entry->time, "%H:%M", &local);
    if (kind == ENTRY_PRIVATE)
        buf_printf(&entry->text, "%s → %s (private): ", who, to);
    else if (who)
        buf_printf(&entry->text, "%s: ", who);
    entry->body = entry->text.len;
    if (who && is_fence(span_text(text)))
        buf_put_u8(&entry->text, '\n');
    put_without_tabs(&entry->text, text);
    return entry;
}

struct entry *entry_new_reply(const char *who, const char *text, int64_t time)
{
    struct entry *entry = entry_new(ENTRY_CHAT, who, NULL, text, time);
    struct buf written = entry->text;
    bool in_code = false;

    entry->is_reply = true;
    entry->text = (struct buf){0};
    buf_put_span(&entry->text, span_head(buf_span(&written), entry->body));
    /* A list's first item stands in line with the others. */
    if (span_starts(span_text(text), "- ") || span_starts(span_text(text), "* "))
        buf_put_u8(&entry->text, '\n');
    for (struct span rest = span_skip(buf_span(&written), entry->body); rest.len;) {
        struct span line = span_take(&rest, '\n');
        in_code ^= is_fence(line);
        if (in_code || is_fence(line))
            buf_put_span(&entry->text, line);
        else
            markdown_put_line(line, &entry->text, &entry->bold);
        buf_put_text(&entry->text, rest.len ? "\n" : "");
    }
    buf_free_wiped(&written);
    return entry;
}

void entry_free(struct entry *entry)
{
    if (!entry)
        return;
    free(entry->who);
    buf_free_wiped(&entry->text);
    buf_free(&entry->rows);
    buf_free(&entry->bold);
    free(entry);
}

enum entry_kind entry_kind(const struct entry *entry)
{
    return entry->kind;
}

struct span entry_text(const struct entry *entry)
{
    return buf_span(&entry->text);
}

static size_t offset_of(const struct entry *entry, struct span part)
{
    return (size_t)(part.data - entry->text.data);
}

static struct span between(const struct entry *entry, size_t start, size_t end)
{
    return span_skip(span_head(entry_text(entry), end), start);
}

static bool is_letter_at(const struct entry *entry, size_t offset)
{
    return offset < entry->text.len &&
           (isalnum(entry->text.data[offset]) || entry->text.data[offset] == '_');
}

static struct span find_mention(const struct entry *entry, const char *name, size_t start,
                                size_t end)
{
    struct span found;

    if (!entry->who || !name || strcmp(entry->who, name) == 0)
        return SPAN_EMPTY;
    start = MAX(start, entry->body);
    while ((found = wrap_find(between(entry, start, end), span_text(name))).len) {
        start = offset_of(entry, found) + found.len;
        if (!is_letter_at(entry, offset_of(entry, found) - 1) && !is_letter_at(entry, start))
            break;
    }
    return found;
}

bool entry_mentions(const struct entry *entry, const char *name)
{
    return find_mention(entry, name, 0, entry->text.len).len;
}

static int margin(const struct entry *entry, int cols)
{
    if (entry->kind >= ENTRY_PAGE || cols <= 2 * SHORT_MARGIN)
        return 0;
    return cols >= COLS_FOR_TIME ? TIME_MARGIN : SHORT_MARGIN;
}

/* On a narrow pane a name stands where the time would, so that no later row can pass for one. */
static int indent(const struct entry *entry, int cols, size_t start)
{
    return entry->who && start == 0 && cols < COLS_FOR_TIME ? 0 : margin(entry, cols);
}

/* One that says no more than a language's name takes no row. */
static bool is_bare_fence(struct span line)
{
    struct span language = span_skip(text_trim(line), strlen(FENCE));

    for (size_t i = 0; i < language.len; i++) {
        if (!islower(language.data[i]))
            return false;
    }
    return language.len <= LANGUAGE_MAX;
}

/* Lists and tables are looked for in text of our own, and in an agent's indented lines. */
static struct label label_of(const struct entry *entry, struct span rest)
{
    struct span line = span_take(&rest, '\n');
    struct label label = wrap_label(line);
    bool is_heading = line.len && line.data[line.len - 1] == ':';
    bool is_ours = entry->kind == ENTRY_ANSWER || entry->kind == ENTRY_PAGE ||
                   (entry->kind == ENTRY_CHANGES && label.is_column);

    return !is_heading && (is_ours || (entry->is_reply && label.start)) ? label : (struct label){0};
}

/* A line's later rows keep its indent, or stand in under the name that it has in a list. A table's
 * stay in its second column, or if that is too narrow, all of it goes under the first. */
static int shape_line(struct span rest, struct label label, int room, struct wrapped *first)
{
    int column = width_of_text(span_head(rest, label.rest));
    size_t start = 0;

    if (label.is_column && (room - column >= COLUMN_COLS_MIN || column <= room / 4))
        return column <= room / 2 ? column : LIST_HANG;
    if (label.is_column && !first->ends_line && label.end <= first->len)
        *first = (struct wrapped){label.end, label.rest};
    while (start < first->len && span_starts(span_skip(rest, start), " "))
        start++;
    if (span_starts(span_skip(rest, start), MARKDOWN_BULLET))
        start += strlen(MARKDOWN_BULLET);
    int cols = width_of_text(span_head(rest, start)) + (label.rest ? LIST_HANG : 0);
    return cols <= room / 2 ? cols : 0;
}

static void break_into_rows(struct entry *entry, int cols)
{
    struct text_row row = {0};
    bool in_code = false, starts_line = true;

    entry->cols = cols;
    entry->rows.len = 0;
    do {
        struct span rest = span_skip(entry_text(entry), row.start);
        if (starts_line) {
            row.kind = entry->who && is_fence(rest) ? ROW_FENCE : in_code ? ROW_CODE : ROW_PROSE;
            row.in_quotes = false;
            row.hang = 0;
            in_code ^= row.kind == ROW_FENCE;
        }
        int room = cols - indent(entry, cols, row.start) - (row.kind == ROW_CODE ? CODE_MARGIN : 0);
        bool by_words = row.kind == ROW_PROSE && entry->kind != ENTRY_VERBATIM;
        struct wrapped wrapped = wrap_row(rest, room - row.hang, by_words);
        struct label label = starts_line && by_words ? label_of(entry, rest) : (struct label){0};
        int hang = starts_line && by_words ? shape_line(rest, label, room, &wrapped) : row.hang;
        row.len = (uint32_t)wrapped.len;
        row.label = entry->kind == ENTRY_ANSWER ? (uint32_t)label.end : 0;
        if (row.kind != ROW_FENCE || !starts_line || !wrapped.ends_line ||
            !is_bare_fence(span_head(rest, wrapped.len)))
            buf_put(&entry->rows, &row, sizeof row);
        row.hang = hang;
        for (size_t i = 0; i < MIN(wrapped.len, rest.len); i++)
            row.in_quotes ^= rest.data[i] == '`';
        row.start += (uint32_t)wrapped.next;
        starts_line = wrapped.ends_line;
    } while (row.start < entry->text.len);
}

int entry_rows(struct entry *entry, int cols)
{
    if (entry->cols != cols || !entry->rows.len)
        break_into_rows(entry, cols);
    return (int)(entry->rows.len / sizeof(struct text_row));
}

static struct text_row row_at(const struct entry *entry, int index)
{
    struct text_row row;

    memcpy(&row, entry->rows.data + (size_t)index * sizeof row, sizeof row);
    return row;
}

int entry_row_of(struct entry *entry, int cols, size_t offset)
{
    int index = entry_rows(entry, cols) - 1;

    while (index > 0 && row_at(entry, index).start > offset)
        index--;
    return index;
}

/* A row that has been drawn, for giving parts of it another style. */
struct drawn {
    const struct entry *entry;
    struct canvas *canvas;
    struct rect area;
    size_t start, end;
};

static void mark(const struct drawn *drawn, size_t start, size_t end, struct style style)
{
    start = MAX(start, drawn->start);
    end = MIN(end, drawn->end);
    if (start >= end)
        return;

    int col = width_of_text(between(drawn->entry, drawn->start, start));
    int cols = MIN(width_of_text(between(drawn->entry, start, end)), drawn->area.cols - col);
    canvas_restyle(drawn->canvas, (struct rect){drawn->area.row, drawn->area.col + col, 1, cols},
                   style);
}

static void mark_bold(const struct drawn *drawn, struct style style)
{
    const struct buf *parts = &drawn->entry->bold;
    struct bold_part part;

    for (size_t at = 0; at < parts->len; at += sizeof part) {
        memcpy(&part, parts->data + at, sizeof part);
        mark(drawn, part.start, part.end, style_with(style, ATTR_BOLD));
    }
}

static void mark_quotes(const struct drawn *drawn, bool in_quotes, struct style style)
{
    size_t opened = drawn->start;

    for (size_t at = drawn->start; at < drawn->end; at++) {
        if (drawn->entry->text.data[at] != '`')
            continue;
        if (in_quotes)
            mark(drawn, opened, at + 1, style);
        opened = at;
        in_quotes = !in_quotes;
    }
    if (in_quotes)
        mark(drawn, opened, drawn->end, style);
}

/* Of the longest name of a command that starts the text, which may be two words. */
static size_t command_len(struct span text)
{
    const struct command *command;
    size_t longest = 0;

    for (size_t i = 0; (command = command_at(i, NULL)); i++) {
        size_t len = strlen(command->name);
        if (span_starts(text, command->name) && (len == text.len || !islower(text.data[len])))
            longest = MAX(longest, len);
    }
    return longest;
}

/* In text of our own, a word that starts with a slash and a letter is a command to type. */
static void mark_commands(const struct drawn *drawn, struct style style)
{
    const uint8_t *text = drawn->entry->text.data;

    for (size_t at = drawn->start; at < drawn->end; at++) {
        size_t end = at + 1;
        if (text[at] != '/' || (at > 0 && !isspace(text[at - 1])))
            continue;
        while (end < drawn->end && islower(text[end]))
            end++;
        if (end > at + 1 && (end == drawn->end || text[end] != '/'))
            mark(drawn, at,
                 MAX(end, at + 1 + command_len(between(drawn->entry, at + 1, drawn->end))), style);
    }
}

/* A line for a changed file starts with "+ADDED -REMOVED". */
static void mark_counts(const struct drawn *drawn, const struct theme *theme)
{
    const uint8_t *text = drawn->entry->text.data;
    size_t at = drawn->start;

    if (at == 0 || text[at - 1] != '\n' || at == drawn->end || text[at] != '+')
        return;
    for (int count = 0; count < 2; count++, at++) {
        size_t start = at;
        while (at < drawn->end && text[at] != ' ')
            at++;
        mark(drawn, start, at, count ? theme->error : theme->good);
    }
}

/* A match may start in the row above, or end in the one below. */
static void mark_matches(const struct drawn *drawn, const struct entry_look *look)
{
    const struct entry *entry = drawn->entry;
    const struct theme *theme = look->theme;
    size_t reach = MAX(look->sought.len, look->self ? strlen(look->self) : 0);
    size_t first = drawn->start - MIN(drawn->start, reach), end = drawn->end + reach;
    struct span found;

    for (size_t at = first; (found = find_mention(entry, look->self, at, end)).len;) {
        at = offset_of(entry, found) + found.len;
        mark(drawn, at - found.len, at, style_with(theme->accent, ATTR_REVERSE | ATTR_BOLD));
    }
    for (size_t at = first; (found = wrap_find(between(entry, at, end), look->sought)).len;) {
        at = offset_of(entry, found) + found.len;
        mark(drawn, at - found.len, at,
             style_with(theme->warning, entry == look->found ? ATTR_REVERSE : ATTR_UNDERLINE));
    }
}

static struct style style_of(const struct entry *entry, enum row_kind kind,
                             const struct theme *theme)
{
    if (kind != ROW_PROSE)
        return kind == ROW_CODE ? theme->code : theme->muted;
    switch (entry->kind) {
    case ENTRY_NOTICE:
        return theme->muted;
    case ENTRY_REQUEST:
    case ENTRY_WARNING:
        return theme->warning;
    case ENTRY_ERROR:
        return theme->error;
    case ENTRY_VERBATIM:
        return style_with(theme->accent, ATTR_BOLD);
    default:
        return theme->text;
    }
}

static void draw_margin(const struct entry *entry, struct canvas *canvas, struct rect area,
                        int cols, const struct theme *theme)
{
    if (entry->who)
        canvas_text(canvas, area.row, area.col, cols, span_text(entry->time), theme->muted);
    else if (cols)
        canvas_text(canvas, area.row, area.col + cols - SHORT_MARGIN, 1,
                    span_text(entry->kind <= ENTRY_ANSWER ? "·" : "!"),
                    style_with(style_of(entry, ROW_PROSE, theme), ATTR_BOLD));
}

void entry_draw_fold(const struct entry *entry, size_t count, struct canvas *canvas,
                     struct rect area, const struct entry_look *look)
{
    struct pen pen = pen_at(canvas, area);

    pen.col += MAX(0, margin(entry, area.cols) - SHORT_MARGIN);
    pen_write(&pen, look->theme->muted, "+ %zu notices", count);
    if (look->unfold_key && *look->unfold_key)
        pen_write(&pen, look->theme->muted, " (%s)", look->unfold_key);
}

void entry_draw(struct entry *entry, int index, struct canvas *canvas, struct rect area,
                const struct entry_look *look)
{
    const struct theme *theme = look->theme;
    int rows = entry_rows(entry, area.cols);
    struct text_row row = row_at(entry, index);
    int left = indent(entry, area.cols, row.start) + row.hang;

    if (index == 0)
        draw_margin(entry, canvas, area, left, theme);
    if (row.kind == ROW_CODE) {
        canvas_text(canvas, area.row, area.col + left, area.cols - left, span_text("│"),
                    theme->border);
        left += CODE_MARGIN;
    }

    struct drawn drawn = {
        entry,
        canvas,
        {area.row, area.col + left, 1, area.cols - left},
        row.start,
        row.start + row.len,
    };
    int used =
        canvas_text(canvas, area.row, drawn.area.col, drawn.area.cols,
                    between(entry, drawn.start, drawn.end), style_of(entry, row.kind, theme));
    if (entry->kind == ENTRY_VERBATIM && index + 1 < rows && used == canvas_size(canvas).cols)
        canvas_set_wraps(canvas, area.row);
    if (entry->who) {
        mark_bold(&drawn, theme->text);
        if (row.kind == ROW_PROSE)
            mark_quotes(&drawn, row.in_quotes, theme->code);
        mark(&drawn, 0, entry->body, theme->warning);
        mark(&drawn, 0, strlen(entry->who) + 1, theme_for_name(theme, entry->who));
    } else if (entry->kind != ENTRY_VERBATIM) {
        mark(&drawn, drawn.start, drawn.start + row.label, style_with(theme->text, ATTR_BOLD));
        mark_commands(&drawn, theme->accent);
    }
    if (entry->kind == ENTRY_CHANGES)
        mark_counts(&drawn, theme);
    mark_matches(&drawn, look);
}
