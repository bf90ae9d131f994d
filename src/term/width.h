/* width.h: how many columns text takes.
 *
 * There are two measures. The emulator counts each code point as wcwidth does, because the programs
 * inside it do. A canvas counts whole graphemes, because a reader does: a joined emoji takes 2. */
#pragma once
#include "base/span.h"

/* For width_of_codepoint alone: 2 more than each width that has been looked up, or 0. */
#define WIDTH_MEMO_SIZE 0x20000
extern uint8_t width_memo[WIDTH_MEMO_SIZE];
int width_look_up(uint32_t codepoint);

/* 0, 1 or 2, whatever the locale; -1 for what must never reach a terminal as text. */
static inline int width_of_codepoint(uint32_t codepoint)
{
    if (codepoint < WIDTH_MEMO_SIZE && width_memo[codepoint])
        return width_memo[codepoint] - 2;
    return width_look_up(codepoint);
}

/* Whether all terminals agree with width_of_codepoint. */
bool width_is_certain(uint32_t codepoint);
/* Whether a terminal may draw two neighbours that each have a width as one glyph. */
bool width_joins(uint32_t before, uint32_t after);

struct grapheme {
    struct span bytes; /* borrowed from the text */
    int width;         /* 1 or 2; 0 only for invisible characters with nothing to attach to */
};

/* Takes one grapheme off the front of `*text`; false at its end. A control character or a bad byte
 * is a grapheme of width 1, which a canvas shows as U+FFFD (a tab as a space). */
bool grapheme_next(struct span *text, struct grapheme *out);
/* Where the grapheme that holds the byte before `offset` starts; 0 if `offset` is 0. */
size_t grapheme_before(struct span text, size_t offset);

/* The columns that canvas_text would use. */
int width_of_text(struct span text);
/* The longest start of `text`, in whole graphemes, that fits in `cols`. */
struct span width_prefix(struct span text, int cols);
