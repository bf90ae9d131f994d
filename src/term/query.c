#include <ctype.h>
#include <sodium.h>
#include <stdio.h>
#include <strings.h>

#include "term/color.h"
#include "term/control.h"

#define REPLY_MAX 128
#define NOTICE_ID_MAX 64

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

/* A VT220 with colour and a clipboard. From version 277 on, vim uses the SGR mouse. */
void query_identity(struct term *term, const struct sequence *sequence)
{
    if (sequence->count == 1 && sequence->params[0] == 0)
        reply(term, sequence->prefix ? "\033[>1;277;0c" : "\033[?62;22;52c");
}

void query_version(struct term *term, const struct sequence *sequence)
{
    if (sequence->params[0] == 0)
        reply(term, "\033P>|hackhouse " HACKHOUSE_VERSION "\033\\");
}

void query_theme(struct term *term)
{
    reply(term, "\033[?997;%dn", color_is_dark(term->colors.bg) ? 1 : 2);
}

void query_key_flags(struct term *term, UNUSED const struct sequence *sequence)
{
    /* With a number it is our own reply, echoed. */
    if (!term->parser.len)
        reply(term, "\033[?%uu", term->modes.key_flags);
}

void query_other_keys(struct term *term, const struct sequence *sequence)
{
    if (sequence->params[0] == 4)
        reply(term, "\033[>4;%dm", term->modes.other_keys);
}

void query_status(struct term *term, const struct sequence *sequence)
{
    int row = MAX(term->pen.row - (term->pen.origin ? term->top : 0), 0);

    if (sequence->params[0] == 5 && !sequence->prefix)
        reply(term, "\033[0n");
    else if (sequence->params[0] == 6)
        reply(term, "\033[%s%d;%dR", sequence->prefix ? "?" : "", row + 1, screen_col(term) + 1);
    else if (sequence->params[0] == 996 && sequence->prefix)
        query_theme(term);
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

void query_colors(struct term *term, struct span osc, bool rang)
{
    const struct screen_colors *colors = &term->colors;
    struct span rest = osc;
    int command = next_number(&rest);

    while (command == 4 && rest.len) {
        int index = next_number(&rest);
        if (next_asks(&rest) && index >= 0 && index <= 0xFF)
            reply_color(term, "4;", index,
                        index < (int)COUNT(colors->palette) ? colors->palette[index]
                                                            : color_palette((uint8_t)index),
                        rang);
    }
    for (; command >= 10 && command <= 12 && rest.len; command++)
        if (next_asks(&rest))
            reply_color(term, "", command, command == 11 ? colors->bg : colors->fg, rang);
}

/* The protocol has the id sent back, and allows only these characters in it. */
void query_notifications(struct term *term, struct span id)
{
    for (size_t i = 0; i < id.len; i++)
        if (!isalnum(id.data[i]) && id.data[i] != '-' && id.data[i] != '_')
            return;
    if (id.len && id.len <= NOTICE_ID_MAX)
        reply(term, "\033]99;i=%.*s:p=?;o=always:p=title,body\033\\", (int)id.len,
              (const char *)id.data);
}

static void put_color(struct buf *out, int code, uint32_t color)
{
    uint32_t value = COLOR_VALUE(color);

    if (COLOR_IS_RGB(color))
        buf_printf(out, ";%d:2::%u:%u:%u", code, value >> 16, value >> 8 & 0xFF, value & 0xFF);
    else if (color)
        buf_printf(out, ";%d:5:%u", code, value);
}

/* Editors set a colour or a curly underline and read it back, to learn whether we have it. */
static void reply_style(struct term *term)
{
    static const int codes[] = {1, 2, 3, 5, 7, 8, 9, 53}; /* in the order of the attributes */
    struct style style = term->pen.style;
    struct buf text = {0};

    for (size_t i = 0; i < COUNT(codes); i++)
        if (style.attrs >> i & 1)
            buf_printf(&text, ";%d", codes[i]);
    if (style.attrs & ATTR_UNDERLINE_MASK)
        buf_printf(&text, ";4:%u", (style.attrs & ATTR_UNDERLINE_MASK) / ATTR_UNDERLINE);
    put_color(&text, 38, style.fg);
    put_color(&text, 48, style.bg);
    put_color(&text, 58, extras_find(&term->extras, style.attrs).underline_color);
    reply(term, "\033P1$r0%sm\033\\", buf_text(&text));
    buf_free(&text);
}

/* XTGETTCAP, for what xterm-256color's entry may not say. Names and values travel in hex. */
static void reply_capability(struct term *term, struct span asked)
{
    static const char *const capabilities[][2] = {
        {"Tc", ""},
        {"RGB", "8"},
        {"Ms", "\033]52;%p1%s;%p2%s\a"},
        {"Smulx", "\033[4:%p1%dm"},
        {"Sync", "\033[?2026%?%p1%{1}%-%tl%eh%;"},
    };
    char name[16], value[64];

    for (size_t i = 0; i < COUNT(capabilities); i++) {
        const char *const *row = capabilities[i];
        sodium_bin2hex(name, sizeof name, (const uint8_t *)row[0], strlen(row[0]));
        if (asked.len != strlen(name) ||
            strncasecmp(name, (const char *)asked.data, asked.len) != 0)
            continue;
        sodium_bin2hex(value, sizeof value, (const uint8_t *)row[1], strlen(row[1]));
        reply(term, "\033P1+r%.*s%s%s\033\\", (int)asked.len, (const char *)asked.data,
              *value ? "=" : "", value);
        return;
    }
    reply(term, "\033P0+r\033\\");
}

/* Other settings are refused aloud, so that the program need not wait. */
void query_setting(struct term *term, struct span dcs)
{
    if (span_equal(dcs, span_text("$qm")))
        reply_style(term);
    else if (span_starts(dcs, "$q"))
        reply(term, "\033P0$r\033\\");
    else if (span_starts(dcs, "+q"))
        for (struct span names = span_skip(dcs, 2); names.len;)
            reply_capability(term, span_take(&names, ';'));
}
