/* A line is a `struct head`, then:
 *
 *   runs      a `struct run` wherever the style changes
 *   codes     one byte for each slot if the line is ASCII, or else three
 *   clusters  a length and the bytes, for each slot that has one
 *
 * Apart like this, each part is written by a loop that takes no branch on the text.
 */
#include "term/history.h"

#include <endian.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "term/term.h"

#define CODE_BYTES 3

struct head {
    uint32_t fill;
    uint16_t runs;
    uint16_t used : 14;
    uint16_t ascii : 1;
    uint16_t wraps : 1;
};

struct __attribute__((packed)) run {
    struct style style;
    uint16_t col;
};

#define SLOT_BYTES_MAX (sizeof(struct run) + CODE_BYTES + sizeof(struct cluster))

void history_clear(struct history *history)
{
    buf_free(&history->bytes);
    free(history->starts);
    *history = (struct history){.limit = history->limit};
}

static size_t start_of(const struct history *history, int line)
{
    return line < history->count ? history->starts[history->first + line] : history->bytes.len;
}

/* Dropped lines stay until they outweigh the rest, so each byte moves about once. */
static void trim(struct history *history)
{
    while (history->count > history->limit ||
           history->bytes.len - start_of(history, 0) > TERM_SCROLLBACK_BYTES_MAX) {
        history->first++;
        history->count--;
    }

    size_t dead = start_of(history, 0);
    if (dead <= history->bytes.len / 2 && history->first <= (size_t)history->count * 2)
        return;
    buf_consume(&history->bytes, dead);
    for (int line = 0; line < history->count; line++)
        history->starts[line] = history->starts[history->first + line] - dead;
    history->first = 0;
}

static slot_vector bits_of_all(const struct slot *slots, int used)
{
    slot_vector all = {0};

#pragma GCC unroll 4
    for (int col = 0; col < used; col++)
        all |= ((const slot_vector *)slots)[col];
    return all;
}

static uint8_t *pack_runs(uint8_t *out, const struct slot *slots, int used)
{
    uint16_t changes[TERM_COLS_MAX + 1];
    size_t count = 0;
    uint64_t colors_before = 0;
    uint32_t attrs_before = 0;

    /* Each slot writes its column, which only a change keeps. */
#pragma GCC unroll 4
    for (int col = 0; col < used; col++) {
        uint32_t attrs = slots[col].style.attrs;
        uint64_t colors;
        memcpy(&colors, &slots[col].style, sizeof colors);
        changes[count] = (uint16_t)col;
        count += ((colors ^ colors_before) | (attrs ^ attrs_before)) != 0;
        colors_before = colors;
        attrs_before = attrs;
    }
    for (size_t i = 0; i < count; i++, out += sizeof(struct run)) {
        memcpy(out, &slots[changes[i]].style, sizeof(struct style));
        memcpy(out + offsetof(struct run, col), &changes[i], sizeof changes[i]);
    }
    return out;
}

static uint8_t *pack_codes(uint8_t *out, const struct slot *slots, int used, bool ascii)
{
    if (ascii) {
#pragma GCC unroll 4
        for (int col = 0; col < used; col++)
            *out++ = (uint8_t)slots[col].code;
        return out;
    }
#pragma GCC unroll 4
    for (int col = 0; col < used; col++, out += CODE_BYTES) {
        uint32_t code = htole32(slots[col].code);
        memcpy(out, &code, sizeof code);
    }
    return out;
}

static uint8_t *pack(uint8_t *start, const struct row *row)
{
    uint8_t *runs = start + sizeof(struct head);
    slot_vector all = bits_of_all(row->slots, row->used);
    uint32_t bits = all[0];
    uint8_t *out = all[1] | all[2] | all[3] ? pack_runs(runs, row->slots, row->used) : runs;
    struct head head = {row->fill, (size_t)(out - runs) / sizeof(struct run), row->used,
                        bits < 0x80, row->wraps};

    memcpy(start, &head, sizeof head);
    out = pack_codes(out, row->slots, row->used, head.ascii);
    for (int col = 0; bits & SLOT_CLUSTER && col < row->used; col++) {
        if (row->slots[col].code & SLOT_CLUSTER) {
            memcpy(out, &row->clusters[col], sizeof(struct cluster));
            out += 1 + row->clusters[col].len;
        }
    }
    return out;
}

static void begin_line(struct history *history)
{
    if (history->first + history->count == history->room) {
        history->room = MAX(history->room * 2, 64);
        history->starts = xreallocarray(history->starts, history->room, sizeof *history->starts);
    }
    history->starts[history->first + history->count++] = history->bytes.len;
}

void history_push(struct history *history, const struct row *row)
{
    if (!history->limit)
        return;
    begin_line(history);

    uint8_t *start = buf_reserve(&history->bytes, sizeof(struct head) + row->used * SLOT_BYTES_MAX);
    history->bytes.len += (size_t)(pack(start, row) - start);
    trim(history);
}

void history_read(const struct history *history, int line, struct row *out)
{
    const uint8_t *in = history->bytes.data + start_of(history, line);
    struct slot slot = {0};
    struct head head;

    memcpy(&head, in, sizeof head);
    row_clear(out, head.fill);
    out->wraps = head.wraps;

    size_t code_bytes = head.ascii ? 1 : CODE_BYTES;
    const uint8_t *runs = in + sizeof head;
    const uint8_t *codes = runs + head.runs * sizeof(struct run);
    const uint8_t *clusters = codes + head.used * code_bytes;
    for (int col = 0; col < head.used; col += slot_width(slot)) {
        const uint8_t *code = codes + col * code_bytes;
        if (runs < codes) {
            struct run run;
            memcpy(&run, runs, sizeof run);
            if (run.col == col) {
                slot.style = run.style;
                runs += sizeof run;
            }
        }
        slot.code = head.ascii ? code[0] : code[0] | code[1] << 8 | code[2] << 16;
        if (col + slot_width(slot) > out->cols)
            break;
        row_put(out, col, slot);
        if (slot.code & SLOT_CLUSTER) {
            row_set_cluster(out, col, span_of(clusters + 1, *clusters));
            clusters += 1 + *clusters;
        }
    }
}

void history_drop_newest(struct history *history, int count)
{
    history->bytes.len = start_of(history, history->count - count);
    history->count -= count;
}

size_t history_line_bytes(const struct history *history, int line)
{
    return start_of(history, line + 1) - start_of(history, line);
}

static void append(struct history *history, const struct history *from, int first)
{
    for (int line = first; line < from->count; line++) {
        begin_line(history);
        buf_put(&history->bytes, from->bytes.data + start_of(from, line),
                history_line_bytes(from, line));
    }
}

void history_replace(struct history *history, int first, int end, const struct history *lines)
{
    struct history newer = {0};

    append(&newer, history, end);
    history_drop_newest(history, history->count - first);
    append(history, lines, 0);
    append(history, &newer, 0);
    history_clear(&newer);
    trim(history);
}

void history_set_limit(struct history *history, int limit)
{
    history->limit = limit;
    trim(history);
}
