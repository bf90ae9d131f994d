#include <stdio.h>

#include "term/color.h"
#include "term/control.h"

#define REPLY_MAX 64

/* Viewers have colours of their own, so programs are told the most common: light on dark. */
#define FOREGROUND 0xE5E5E5
#define BACKGROUND 0x000000

PRINTF(2, 3) static void reply(struct term *term, const char *format, ...)
{
    char text[REPLY_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (term->replies.len + strlen(text) <= TERM_REPLIES_MAX)
        buf_put_text(&term->replies, text);
}

/* A VT220 with colour. From version 277 on, vim uses the SGR mouse. */
void query_identity(struct term *term, const struct sequence *sequence)
{
    if (sequence->count == 1 && sequence->params[0] == 0)
        reply(term, sequence->prefix ? "\033[>1;277;0c" : "\033[?62;22c");
}

void query_version(struct term *term, const struct sequence *sequence)
{
    if (sequence->params[0] == 0)
        reply(term, "\033P>|hackhouse " HACKHOUSE_VERSION "\033\\");
}

void query_status(struct term *term, const struct sequence *sequence)
{
    int row = MAX(term->pen.row - (term->pen.origin ? term->top : 0), 0);

    if (sequence->params[0] == 5 && !sequence->prefix)
        reply(term, "\033[0n");
    else if (sequence->params[0] == 6)
        reply(term, "\033[%s%d;%dR", sequence->prefix ? "?" : "", row + 1, screen_col(term) + 1);
}

void query_mode(struct term *term, const struct sequence *sequence)
{
    bool dec = sequence->prefix == '?';
    int number = sequence->params[0];

    reply(term, "\033[%s%d;%d$y", dec ? "?" : "", number, modes_state(term, dec, number));
}

/* Sizes only: reporting a title would type it into the shell. */
void query_window(struct term *term, const struct sequence *sequence)
{
    if (sequence->params[0] == 18 || sequence->params[0] == 19)
        reply(term, "\033[%d;%d;%dt", sequence->params[0] - 10, term->rows, term->cols);
}

/* -1 unless it is one to three digits. */
static int next_number(struct span *rest)
{
    struct span field = span_take(rest, ';');
    int value = 0;

    if (!field.len || field.len > 3)
        return -1;
    for (size_t i = 0; i < field.len; i++) {
        if (field.data[i] < '0' || field.data[i] > '9')
            return -1;
        value = value * 10 + (field.data[i] - '0');
    }
    return value;
}

static bool next_asks(struct span *rest)
{
    return span_equal(span_take(rest, ';'), span_text("?"));
}

static void reply_color(struct term *term, const char *lead, int number, uint32_t rgb, bool rang)
{
    reply(term, "\033]%s%d;rgb:%04x/%04x/%04x%s", lead, number, (rgb >> 16) * 0x101,
          (rgb >> 8 & 0xFF) * 0x101, (rgb & 0xFF) * 0x101, rang ? "\a" : "\033\\");
}

static void query_colors(struct term *term, struct span rest, bool rang)
{
    int command = next_number(&rest);

    while (command == 4 && rest.len) {
        int index = next_number(&rest);
        if (next_asks(&rest) && index >= 0 && index <= 0xFF)
            reply_color(term, "4;", index, color_palette((uint8_t)index), rang);
    }
    for (; command >= 10 && command <= 12 && rest.len; command++)
        if (next_asks(&rest))
            reply_color(term, "", command, command == 11 ? BACKGROUND : FOREGROUND, rang);
}

void query_string(struct term *term, uint8_t opener, struct span text, bool rang)
{
    if (opener == ']')
        query_colors(term, text, rang);
    /* Settings and capabilities are refused aloud, so that the program need not wait. */
    else if (opener == 'P' && (span_starts(text, "$q") || span_starts(text, "+q")))
        reply(term, "\033P0%cr\033\\", text.data[0] == '$' ? '$' : '+');
}
