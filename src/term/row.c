#include "term/row.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/alloc.h"

void row_init(struct row *row, int cols)
{
    *row = (struct row){.slots = xreallocarray(NULL, cols, sizeof *row->slots), .cols = cols};
}

void row_release(struct row *row)
{
    free(row->slots);
    free(row->clusters);
}

static size_t encode(uint32_t codepoint, uint8_t *out)
{
    return (size_t)utf8proc_encode_char((utf8proc_int32_t)codepoint, out);
}

/* `out` has room for CELL_TEXT_MAX bytes. */
static size_t text_at(const struct row *row, int col, uint8_t *out)
{
    uint32_t code = row_at(row, col).code;

    if (code & SLOT_CLUSTER) {
        memcpy(out, row->clusters[col].bytes, row->clusters[col].len);
        return row->clusters[col].len;
    }
    return code == SLOT_TAIL ? 0 : encode(code & SLOT_CODEPOINT, out);
}

static struct span cluster_at(const struct row *row, int col)
{
    return span_of(row->clusters[col].bytes, row->clusters[col].len);
}

void row_set_cluster(struct row *row, int col, struct span text)
{
    if (!row->clusters)
        row->clusters = xcalloc(row->cols, sizeof *row->clusters);
    row->clusters[col].len = (uint8_t)text.len;
    memcpy(row->clusters[col].bytes, text.data, text.len);
    row->slots[col].code |= SLOT_CLUSTER;
}

void row_attach(struct row *row, int col, uint32_t codepoint)
{
    uint8_t text[CELL_TEXT_MAX + 4];

    if (col >= row->used)
        row_put(row, col, slot_blank(row->fill));
    col = row_start_of(row, col);

    size_t len = text_at(row, col, text);
    len += encode(codepoint, text + len);
    if (len <= CELL_TEXT_MAX)
        row_set_cluster(row, col, span_of(text, len));
}

void row_put_from(struct row *row, int col, const struct row *from, int from_col)
{
    struct slot slot = row_at(from, from_col);

    row_put(row, col, slot);
    if (slot.code & SLOT_CLUSTER)
        row_set_cluster(row, col, cluster_at(from, from_col));
}

void row_copy(struct row *row, const struct row *from)
{
    row->used = from->used > row->cols ? row_start_of(from, row->cols) : from->used;
    row->fill = from->fill;
    row->wraps = from->wraps;
    memcpy(row->slots, from->slots, row->used * sizeof *row->slots);
    for (int col = 0; from->clusters && col < row->used; col++)
        if (row->slots[col].code & SLOT_CLUSTER)
            row_set_cluster(row, col, cluster_at(from, col));
}

static void set_blank(struct slot *slots, int count, uint32_t bg)
{
    for (int i = 0; i < count; i++)
        slots[i] = slot_blank(bg);
}

void row_erase(struct row *row, int from, int to, uint32_t bg)
{
    bool is_blank = from >= row->used && bg == row->fill;

    if (from >= MIN(to, row->cols))
        return;
    if (to < row->cols) {
        if (!is_blank)
            set_blank(row_open(row, from, to - from), to - from, bg);
        return;
    }
    row->wraps = false;
    if (is_blank)
        return;
    row_open(row, from, 0);
    row->used = from;
    row->fill = bg;
}

static void move(struct row *row, int to, int from, int count)
{
    memmove(row->slots + to, row->slots + from, count * sizeof *row->slots);
    if (row->clusters)
        memmove(row->clusters + to, row->clusters + from, count * sizeof *row->clusters);
}

void row_insert(struct row *row, int col, int count, uint32_t bg)
{
    count = MIN(count, row->cols - col);
    row_open(row, col, 0);
    row_split(row, row->cols - count);

    int kept = MIN(row->used, row->cols - count) - col;
    move(row, col + count, col, kept);
    set_blank(row->slots + col, count, bg);
    row->used = col + count + kept;
}

void row_delete(struct row *row, int col, int count, uint32_t bg)
{
    count = MIN(count, row->cols - col);
    if (bg != row->fill || col + count > row->used)
        row_open(row, row->cols, 0);
    row_split(row, col);
    row_split(row, col + count);
    move(row, col, col + count, row->used - col - count);
    row->used -= count;
    row->fill = bg;
}

int row_end(const struct row *row, uint32_t bg)
{
    int end = row->used;

    if (end < row->cols && row->fill != bg)
        return row->cols;
    while (end > 0 && slot_equal(row->slots[end - 1], slot_blank(bg)))
        end--;
    return end;
}

bool row_same_at(const struct row *a, const struct row *b, int col)
{
    struct slot slot = row_at(a, col);

    return slot_equal(slot, row_at(b, col)) &&
           (!(slot.code & SLOT_CLUSTER) || span_equal(cluster_at(a, col), cluster_at(b, col)));
}

void row_put_text_at(const struct row *row, int col, struct buf *out)
{
    uint8_t *end = buf_reserve(out, CELL_TEXT_MAX);

    out->len += text_at(row, col, end);
}

void row_text(const struct row *row, struct buf *out)
{
    int end = row->used;

    while (end > 0 && row->slots[end - 1].code == ' ')
        end--;
    for (int col = 0; col < end; col++)
        row_put_text_at(row, col, out);
}

struct cell row_cell(const struct row *row, int col, const struct extras *extras)
{
    if (!row || col < 0 || col >= row->cols)
        return (struct cell){.width = 1, .text = " "};

    struct slot slot = row_at(row, col);
    struct cell cell = {slot.style, slot.code == SLOT_TAIL ? 0 : slot_width(slot)};
    struct extra extra = extras_find(extras, slot.style.attrs);
    cell.style.attrs &= ~EXTRA_MASK;
    cell.underline_color = extra.underline_color;
    cell.link = extra.link;
    text_at(row, col, (uint8_t *)cell.text);
    return cell;
}
