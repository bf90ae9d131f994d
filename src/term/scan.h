/* scan.h: finds where a run of text ends, with the vector instructions that this CPU has. Private
 * to term/. */
#pragma once
#include "base/span.h"

struct scanner {
    const char *name;
    /* The length of the leading printable ASCII. */
    size_t (*ascii)(const uint8_t *bytes, size_t len);
    /* The length of the leading whole, valid UTF-8 that holds no C0 control and no DEL. */
    size_t (*utf8)(const uint8_t *bytes, size_t len);
};

/* The scanners that can run here: the scalar one first, the fastest last. */
const struct scanner *scan_available(size_t *count);

/* The length of the character that a byte starts, or 0 if none starts so. */
static inline int scan_char_length(uint8_t first)
{
    return first < 0x80   ? 1
           : first < 0xC2 ? 0
           : first < 0xE0 ? 2
           : first < 0xF0 ? 3
           : first < 0xF5 ? 4
                          : 0;
}

/* Whether `byte` may come at `index`, from 1, in a character. Refuses overlong forms, surrogates
 * and what lies past U+10FFFF. */
static inline bool scan_continues(uint8_t first, int index, uint8_t byte)
{
    uint8_t low = index > 1 ? 0x80 : first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    uint8_t high = index > 1 ? 0xBF : first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;

    return byte >= low && byte <= high;
}
