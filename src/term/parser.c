#include "term/parser.h"

#include <endian.h>

#include "base/text.h"
#include "term/control.h"

#define BEL 0x07
#define CAN 0x18
#define SUB 0x1A
#define ESC 0x1B
#define DEL 0x7F

/* Each state's function reads from `at`, which is before `end`, and returns where it stopped. */
typedef const uint8_t *position;

void parser_init(struct parser *parser)
{
    size_t count;
    const struct scanner *scanners = scan_available(&count);

    *parser = (struct parser){.scanner = &scanners[count - 1]};
}

void parser_release(struct parser *parser)
{
    buf_free(&parser->string);
    buf_free(&parser->frame);
}

static void begin(struct parser *parser, enum parser_state state)
{
    struct sequence *sequence = &parser->sequence;

    parser->state = state;
    parser->spoiled = false;
    parser->len = 0;
    sequence->prefix = sequence->intermediate = 0;
    sequence->count = 1;
    sequence->colons = 0;
    sequence->params[0] = 0;
}

/* A C0 control acts even in the middle of a sequence. */
static void control(struct parser *parser, struct term *term, uint8_t byte)
{
    if (byte == ESC)
        begin(parser, PARSER_ESCAPE);
    else if (byte == CAN || byte == SUB)
        parser->state = PARSER_GROUND;
    else
        control_c0(term, byte);
}

static void add_intermediate(struct parser *parser, uint8_t byte)
{
    parser->spoiled |= parser->sequence.intermediate != 0;
    parser->sequence.intermediate = byte;
}

static position read_params(struct sequence *sequence, position at, position end)
{
    int index = sequence->count - 1;
    int value = sequence->params[index];

    for (; at < end && *at >= '0' && *at <= ';'; at++) {
        if (*at <= '9') {
            value = MIN(value * 10 + (*at - '0'), PARSER_VALUE_MAX);
            continue;
        }
        sequence->params[index] = value;
        value = 0;
        /* The extra parameter at the end takes all that do not fit. */
        index += index < PARSER_PARAMS_MAX;
        if (*at == ':' && index < PARSER_PARAMS_MAX)
            sequence->colons |= 1U << index;
    }
    sequence->params[index] = value;
    sequence->count = index + 1;
    return at;
}

static position read_csi(struct parser *parser, struct term *term, position at, position end)
{
    struct sequence *sequence = &parser->sequence;

    if (*at >= '0' && *at <= ';') {
        parser->spoiled |= sequence->intermediate != 0;
        parser->len = 1;
        at = read_params(sequence, at, end);
        if (at == end)
            return at;
    }

    uint8_t byte = *at;
    if (byte >= '@' && byte < DEL) {
        parser->state = PARSER_GROUND;
        sequence->count = MIN(sequence->count, PARSER_PARAMS_MAX);
        if (!parser->spoiled)
            control_csi(term, sequence, byte);
    } else if (byte >= '<' && byte <= '?') {
        parser->spoiled |= parser->len || sequence->prefix;
        sequence->prefix = byte;
    } else if (byte < ' ') {
        control(parser, term, byte);
    } else if (byte < '0') {
        add_intermediate(parser, byte);
    }
    return at + 1;
}

/* Takes up to four digits, without a branch on how many there are. */
static position read_short_number(position at, int *value)
{
    uint32_t word;

    memcpy(&word, at, sizeof word);
    word = le32toh(word) ^ 0x30303030;

    uint64_t others = ((word | (word + 0x06060606)) & 0xF0F0F0F0) | 1ULL << 32;
    int bits = __builtin_ctzll(others) & ~7;
    word = (uint32_t)((uint64_t)word << (32 - bits));
    word = (word * 10 + (word >> 8)) & 0x00FF00FF;
    *value = (int)((word * 100 + (word >> 16)) & 0xFFFF);
    return at + bits / 8;
}

/* The usual sequence: all there, and only small numbers between semicolons. `at` is past its
 * ESC [. Returns NULL for any other, which then goes through the states. */
static position read_usual_csi(struct parser *parser, struct term *term, position at, position end)
{
    struct sequence *sequence = &parser->sequence;
    int count = 0;
    uint8_t next;

    /* About half of all sequences go back to plain text. */
    if (end - at > 1 && (at[0] == 'm' || (at[0] == '0' && at[1] == 'm'))) {
        screen_plain_style(term);
        return at + (at[0] == 'm' ? 1 : 2);
    }
    do {
        if (end - at <= 4 || count == PARSER_PARAMS_MAX)
            return NULL;
        at = read_short_number(at, &sequence->params[count++]);
        next = *at++;
    } while (next == ';');
    sequence->prefix = sequence->intermediate = 0;
    sequence->colons = 0;
    sequence->count = count;
    if (next == 'm')
        sgr_apply(term, sequence);
    else if (next >= '@' && next < DEL)
        control_csi(term, sequence, next);
    else
        return NULL;
    return at;
}

static position read_escape(struct parser *parser, struct term *term, position at)
{
    uint8_t byte = *at;
    uint8_t intermediate = parser->sequence.intermediate;

    if (byte < ' ') {
        control(parser, term, byte);
    } else if (byte < '0') {
        add_intermediate(parser, byte);
    } else if (!intermediate && byte == '[') {
        parser->state = PARSER_CSI;
    } else if (!intermediate && strchr("]PX^_", byte)) {
        parser->state = PARSER_STRING;
        parser->opener = byte;
    } else if (byte != DEL) {
        parser->state = PARSER_GROUND;
        if (byte > DEL)
            return at;
        if (!parser->spoiled)
            control_escape(term, intermediate, byte);
    }
    return at + 1;
}

/* The ESC of a terminator ends the string, and its backslash is then a sequence that does nothing.
 */
static position read_string(struct parser *parser, struct term *term, position at, position end)
{
    bool is_osc = parser->opener == ']';
    position stop = at;

    while (stop < end && (*stop >= ' ' || (*stop != ESC && *stop != CAN && *stop != SUB &&
                                           (*stop != BEL || !is_osc))))
        stop++;

    size_t room = PARSER_STRING_MAX - parser->string.len;
    parser->spoiled |= (size_t)(stop - at) > room;
    buf_put(&parser->string, at, MIN((size_t)(stop - at), room));
    if (stop == end)
        return end;
    if (*stop == ESC || *stop == BEL) {
        if (is_osc)
            osc_run(term, buf_span(&parser->string), *stop == BEL, parser->spoiled);
        else if (parser->opener == 'P' && !parser->spoiled)
            query_setting(term, buf_span(&parser->string));
    }
    parser->string.len = 0;
    begin(parser, *stop == ESC ? PARSER_ESCAPE : PARSER_GROUND);
    return stop + 1;
}

void parser_begin_frame(struct parser *parser)
{
    if (!parser->holds_frames)
        return;
    parser->state = PARSER_FRAME;
    parser->len = 0;
    parser->frames++;
}

void parser_end_frame(struct parser *parser, struct term *term)
{
    if (parser->state != PARSER_FRAME)
        return;
    parser->state = PARSER_GROUND;
    parser->holds_frames = false;
    parser_feed(parser, term, buf_span(&parser->frame));
    parser->holds_frames = true;
    parser->frame.len = 0;
}

static position read_frame(struct parser *parser, struct term *term, position at, position end)
{
    static const uint8_t frame_end[] = "\033[?2026l";
    position start = at;
    size_t matched = parser->len;

    end = at + MIN((size_t)(end - at), TERM_FRAME_MAX - parser->frame.len);
    for (; at < end && frame_end[matched]; at++)
        matched = *at == frame_end[matched] ? matched + 1 : *at == ESC;
    parser->len = matched;
    buf_put(&parser->frame, start, (size_t)(at - start));
    if (!frame_end[matched] || parser->frame.len == TERM_FRAME_MAX)
        parser_end_frame(parser, term);
    return at;
}

/* A character that is split between feeds, or broken. */
static position read_utf8(struct parser *parser, struct term *term, position at)
{
    uint8_t first = parser->character[0];

    if (!scan_continues(first, (int)parser->len, *at)) {
        parser->state = PARSER_GROUND;
        screen_print(term, UTF8_REPLACEMENT);
        return at;
    }
    parser->character[parser->len++] = *at;
    if ((int)parser->len == scan_char_length(first)) {
        parser->state = PARSER_GROUND;
        screen_print_utf8(term, span_of(parser->character, parser->len));
    }
    return at + 1;
}

static position read_ground(struct parser *parser, struct term *term, position at, position end)
{
    uint8_t byte = *at;

    if (byte == ESC && end - at > 2 && at[1] == '[') {
        position after = read_usual_csi(parser, term, at + 2, end);
        if (after)
            return after;
    }
    if (byte < ' ' || byte == DEL) {
        control(parser, term, byte);
        return at + 1;
    }
    if (byte < DEL) {
        /* A typed key, or a blank between two sequences, is not worth a scan. */
        size_t len = end - at > 1 && at[1] >= ' ' ? parser->scanner->ascii(at, end - at) : 1;
        screen_print_ascii(term, span_of(at, len));
        return at + len;
    }

    size_t len = parser->scanner->utf8(at, (size_t)(end - at));
    if (len) {
        screen_print_utf8(term, span_of(at, len));
        return at + len;
    }
    if (scan_char_length(byte)) {
        parser->state = PARSER_UTF8;
        parser->character[0] = byte;
        parser->len = 1;
    } else {
        screen_print(term, UTF8_REPLACEMENT);
    }
    return at + 1;
}

void parser_feed(struct parser *parser, struct term *term, struct span bytes)
{
    if (!bytes.len)
        return;
    for (position at = bytes.data, end = at + bytes.len; at < end;) {
        if (parser->state == PARSER_GROUND)
            at = read_ground(parser, term, at, end);
        else if (parser->state == PARSER_CSI)
            at = read_csi(parser, term, at, end);
        else if (parser->state == PARSER_ESCAPE)
            at = read_escape(parser, term, at);
        else if (parser->state == PARSER_STRING)
            at = read_string(parser, term, at, end);
        else if (parser->state == PARSER_FRAME)
            at = read_frame(parser, term, at, end);
        else
            at = read_utf8(parser, term, at);
    }
}
