/* row.h: one row of cells as they are stored. Private to term/.
 *
 * Only the first `used` slots hold anything; the rest are blanks on the `fill` background, so
 * erasing to the end costs nothing. A wide character is always followed by its SLOT_TAIL. */
#pragma once
#include "base/buf.h"
#include "term/extras.h"

#define SLOT_CODEPOINT 0x1FFFFFU
#define SLOT_WIDE 0x200000U
#define SLOT_CLUSTER 0x400000U /* the whole text is in the row's `clusters` */
#define SLOT_TAIL 0U

struct slot {
    uint32_t code;
    struct style style;
};

/* A slot in one register, for the loops that go through many. */
typedef uint32_t slot_vector __attribute__((vector_size(16), aligned(4), may_alias));

struct cluster {
    uint8_t len;
    uint8_t bytes[CELL_TEXT_MAX];
};

struct row {
    struct slot *slots;
    struct cluster *clusters; /* one for each column, once the row has needed any */
    int cols;
    int used;
    uint32_t fill;
    bool wraps;
    uint64_t stamp; /* see grid_edit */
};

void row_init(struct row *row, int cols);
void row_release(struct row *row);

static inline struct slot slot_blank(uint32_t bg)
{
    return (struct slot){' ', {.bg = bg}};
}

static inline bool slot_equal(struct slot a, struct slot b)
{
    return a.code == b.code && style_equal(a.style, b.style);
}

static inline int slot_width(struct slot slot)
{
    return slot.code & SLOT_WIDE ? 2 : 1;
}

static inline struct slot row_at(const struct row *row, int col)
{
    return col < row->used ? row->slots[col] : slot_blank(row->fill);
}

/* The column where the character that covers `col` starts. */
static inline int row_start_of(const struct row *row, int col)
{
    return row_at(row, col).code == SLOT_TAIL ? col - 1 : col;
}

static inline void row_clear(struct row *row, uint32_t bg)
{
    row->used = 0;
    row->fill = bg;
    row->wraps = false;
}

/* Blanks the wide character that lies across the left edge of `col`, if there is one. */
static inline void row_split(struct row *row, int col)
{
    if (col < row->used && row->slots[col].code == SLOT_TAIL)
        row->slots[col - 1] = row->slots[col] = slot_blank(row->slots[col].style.bg);
}

/* Returns `count` slots from `col`, all of which the caller must write. */
static inline struct slot *row_open(struct row *row, int col, int count)
{
    row_split(row, col);
    row_split(row, col + count);
    for (int i = row->used; i < col; i++)
        row->slots[i] = slot_blank(row->fill);
    row->used = MAX(row->used, col + count);
    return row->slots + col;
}

/* For a run whose length is not known yet: if this holds, slots may be written from `col` on, and
 * row_close is then told where they ended. */
static inline bool row_is_open(const struct row *row, int col)
{
    return col == row->used || (col < row->used && row->slots[col].code != SLOT_TAIL);
}

static inline void row_close(struct row *row, int col)
{
    if (col >= row->used)
        row->used = col;
    else if (row->slots[col].code == SLOT_TAIL)
        row->slots[col] = slot_blank(row->slots[col].style.bg);
}

/* Writes a character, which must fit. */
static inline void row_put(struct row *row, int col, struct slot slot)
{
    struct slot *at = row_open(row, col, slot_width(slot));

    at[0] = slot;
    if (slot.code & SLOT_WIDE)
        at[1] = (struct slot){SLOT_TAIL, slot.style};
}

/* Gives the character at `col` a text of several code points, at most CELL_TEXT_MAX bytes. */
void row_set_cluster(struct row *row, int col, struct span text);
/* Adds a mark of no width to the character that covers `col`. */
void row_attach(struct row *row, int col, uint32_t codepoint);
/* Copies one character, which must fit, from another row. */
void row_put_from(struct row *row, int col, const struct row *from, int from_col);
/* Copies as much as fits, but not the stamp. */
void row_copy(struct row *row, const struct row *from);

/* Erasing to the end also ends the row's wrap. */
void row_erase(struct row *row, int from, int to, uint32_t bg);
void row_insert(struct row *row, int col, int count, uint32_t bg);
void row_delete(struct row *row, int col, int count, uint32_t bg);

/* The first column from which there are only blanks on `bg`. */
int row_end(const struct row *row, uint32_t bg);
bool row_same_at(const struct row *a, const struct row *b, int col);

void row_put_text_at(const struct row *row, int col, struct buf *out);
void row_text(const struct row *row, struct buf *out);
/* A blank if `row` is NULL or `col` lies outside it. */
struct cell row_cell(const struct row *row, int col, const struct extras *extras);
