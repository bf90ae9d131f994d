/* A line is a `struct head`, then its characters:
 *
 *   0x20..0x7E             that character
 *   0x80 | high, mid, low  any other slot code; if it is a cluster, a length and the bytes follow
 *   NEW_STYLE, 10 bytes    the style of the characters after it
 */
#include "term/history.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "term/term.h"

#define NEW_STYLE 1
#define STYLE_BYTES 10
#define SLOT_BYTES_MAX (1 + STYLE_BYTES + 3 + sizeof(struct cluster))

struct head {
    uint32_t fill : 31;
    uint32_t wraps : 1;
};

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

static uint8_t *pack_style(uint8_t *out, struct style style)
{
    uint16_t attrs = (uint16_t)style.attrs;

    *out++ = NEW_STYLE;
    memcpy(out, &style.fg, 4);
    memcpy(out + 4, &style.bg, 4);
    memcpy(out + 8, &attrs, 2);
    return out + STYLE_BYTES;
}

static struct style unpack_style(const uint8_t *in)
{
    struct style style;
    uint16_t attrs;

    memcpy(&style.fg, in, 4);
    memcpy(&style.bg, in + 4, 4);
    memcpy(&attrs, in + 8, 2);
    style.attrs = attrs;
    return style;
}

static uint8_t *pack(uint8_t *out, const struct row *row)
{
    const struct slot *slots = row->slots;
    struct style style = STYLE_PLAIN;

    for (int col = 0, used = row->used; col < used; col++) {
        uint32_t code = slots[col].code;
        if (memcmp(&slots[col].style, &style, sizeof style) != 0) {
            style = slots[col].style;
            out = pack_style(out, style);
        }
        if (code < 0x80) {
            *out++ = (uint8_t)code;
            continue;
        }
        *out++ = (uint8_t)(0x80 | code >> 16);
        *out++ = (uint8_t)(code >> 8);
        *out++ = (uint8_t)code;
        if (code & SLOT_CLUSTER) {
            memcpy(out, &row->clusters[col], sizeof(struct cluster));
            out += 1 + row->clusters[col].len;
        }
        col += (code & SLOT_WIDE) != 0;
    }
    return out;
}

void history_push(struct history *history, const struct row *row)
{
    if (!history->limit)
        return;
    if (history->first + history->count == history->room) {
        history->room = MAX(history->room * 2, 64);
        history->starts = xreallocarray(history->starts, history->room, sizeof *history->starts);
    }
    history->starts[history->first + history->count++] = history->bytes.len;

    struct head head = {row->fill, row->wraps};
    uint8_t *start = buf_reserve(&history->bytes, sizeof head + row->used * SLOT_BYTES_MAX);
    memcpy(start, &head, sizeof head);
    history->bytes.len += (size_t)(pack(start + sizeof head, row) - start);
    trim(history);
}

void history_read(const struct history *history, int line, struct row *out)
{
    const uint8_t *in = history->bytes.data + start_of(history, line);
    const uint8_t *end = history->bytes.data + start_of(history, line + 1);
    struct slot slot = {0};
    struct head head;

    memcpy(&head, in, sizeof head);
    row_clear(out, head.fill);
    out->wraps = head.wraps;
    for (in += sizeof head; in < end;) {
        if (*in == NEW_STYLE) {
            slot.style = unpack_style(in + 1);
            in += 1 + STYLE_BYTES;
        }
        slot.code = *in++;
        if (slot.code >= 0x80) {
            slot.code = (slot.code & 0x7F) << 16 | (uint32_t)in[0] << 8 | in[1];
            in += 2;
        }

        int col = out->used;
        if (col + slot_width(slot) > out->cols)
            break;
        row_put(out, col, slot);
        if (slot.code & SLOT_CLUSTER) {
            row_set_cluster(out, col, span_of(in + 1, *in));
            in += 1 + *in;
        }
    }
}

void history_drop_newest(struct history *history, int count)
{
    history->bytes.len = start_of(history, history->count - count);
    history->count -= count;
}

void history_set_limit(struct history *history, int limit)
{
    history->limit = limit;
    trim(history);
}
