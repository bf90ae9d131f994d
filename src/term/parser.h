/* parser.h: splits a program's output into text, controls and sequences, and hands each to its
 * handler. It holds a bounded amount, whatever the input. Private to term/. */
#pragma once
#include "base/buf.h"
#include "term/scan.h"

/* Further parameters are dropped, larger values are clamped, and longer strings are cut. */
#define PARSER_PARAMS_MAX 32
#define PARSER_VALUE_MAX 65535
#define PARSER_STRING_MAX ((size_t)1 << 20)

struct term;

struct sequence {
    uint8_t prefix;       /* one of < = > ?, or 0 */
    uint8_t intermediate; /* or 0 */
    int count;            /* at least 1; a parameter that is left out is 0 */
    uint32_t colons;      /* bit i: parameter i came after a colon */
    int params[PARSER_PARAMS_MAX + 1];
};

enum parser_state {
    PARSER_GROUND,
    PARSER_UTF8,
    PARSER_ESCAPE,
    PARSER_CSI,
    PARSER_STRING,
    PARSER_FRAME, /* synchronised output is being gathered */
};

struct parser {
    enum parser_state state;
    const struct scanner *scanner;
    struct sequence sequence;
    bool spoiled;   /* the sequence is read to its end, then ignored */
    uint8_t opener; /* the byte after ESC that began the string */
    size_t len;     /* of a split character, of the sequence, or of the frame's end so far */
    uint8_t character[4];
    struct buf string;
    bool holds_frames;
    uint64_t frames;
    struct buf frame;
};

void parser_init(struct parser *parser);
void parser_feed(struct parser *parser, struct term *term, struct span bytes);
void parser_release(struct parser *parser);
void parser_begin_frame(struct parser *parser);
void parser_end_frame(struct parser *parser, struct term *term);

/* The parameter at `index`, or `fallback` if it is left out or 0. */
static inline int sequence_param(const struct sequence *sequence, int index, int fallback)
{
    return index < sequence->count && sequence->params[index] ? sequence->params[index] : fallback;
}
