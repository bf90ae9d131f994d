#include "term/control.h"

#define UNDERLINE_STYLES 5

/* By parameter. */
static const struct {
    uint16_t off;
    uint16_t on;
} attributes[] = {
    [1] = {0, ATTR_BOLD},
    [2] = {0, ATTR_DIM},
    [3] = {0, ATTR_ITALIC},
    [4] = {ATTR_UNDERLINE_MASK, ATTR_UNDERLINE},
    [5] = {0, ATTR_BLINK},
    [6] = {0, ATTR_BLINK},
    [7] = {0, ATTR_REVERSE},
    [8] = {0, ATTR_HIDDEN},
    [9] = {0, ATTR_STRIKE},
    [21] = {ATTR_UNDERLINE_MASK, ATTR_UNDERLINE_DOUBLE},
    [22] = {ATTR_BOLD | ATTR_DIM, 0},
    [23] = {ATTR_ITALIC, 0},
    [24] = {ATTR_UNDERLINE_MASK, 0},
    [25] = {ATTR_BLINK, 0},
    [27] = {ATTR_REVERSE, 0},
    [28] = {ATTR_HIDDEN, 0},
    [29] = {ATTR_STRIKE, 0},
    [53] = {0, ATTR_OVERLINE},
    [55] = {ATTR_OVERLINE, 0},
};

/* Reads `5;INDEX` or `2;R;G;B`, and returns how many of `args` that took. The colon form may have
 * a colour space before R. A bad colour changes nothing. */
static int read_color(const int *args, int count, bool colons, uint32_t *color)
{
    if (count >= 2 && args[0] == 5) {
        if (args[1] <= 0xFF)
            *color = COLOR_INDEX(args[1]);
        return 2;
    }
    if (count >= 4 && args[0] == 2) {
        const int *rgb = args + (colons && count > 4 ? 2 : 1);
        if ((rgb[0] | rgb[1] | rgb[2]) <= 0xFF)
            *color = COLOR_RGB(rgb[0] << 16 | rgb[1] << 8 | rgb[2]);
        return 4;
    }
    return count;
}

static void set_underline_color(struct term *term, uint32_t color)
{
    screen_set_extra(term, (struct extra){color, extras_find(&term->extras, term->pen.link).link});
}

static void apply_one(struct term *term, int code)
{
    struct style *style = &term->pen.style;

    if (code == 0)
        screen_plain_style(term);
    else if (code >= 30 && code <= 39)
        style->fg = code == 39 ? COLOR_DEFAULT : COLOR_INDEX(code - 30);
    else if (code >= 40 && code <= 49)
        style->bg = code == 49 ? COLOR_DEFAULT : COLOR_INDEX(code - 40);
    else if (code < (int)COUNT(attributes))
        style->attrs = (style->attrs & ~attributes[code].off) | attributes[code].on;
    else if (code >= 90 && code <= 97)
        style->fg = COLOR_INDEX(code - 90 + 8);
    else if (code >= 100 && code <= 107)
        style->bg = COLOR_INDEX(code - 100 + 8);
    else if (code == 59)
        set_underline_color(term, COLOR_DEFAULT);
}

static bool takes_color(int code)
{
    return code == 38 || code == 48 || code == 58;
}

/* Applies the parameter at `at`, and returns how many after it were its arguments. */
static int apply_with_arguments(struct term *term, const struct sequence *sequence, int at)
{
    struct style *style = &term->pen.style;
    int code = sequence->params[at++];
    const int *args = sequence->params + at;
    int joined = __builtin_ctzll(~((uint64_t)sequence->colons >> at));

    if (takes_color(code)) {
        uint32_t color = COLOR_DEFAULT;
        int taken = read_color(args, joined ? joined : sequence->count - at, joined, &color);
        if (color && code == 58)
            set_underline_color(term, color);
        else if (color)
            *(code == 38 ? &style->fg : &style->bg) = color;
        return joined ? joined : taken;
    }
    if (code == 4 && args[0] <= UNDERLINE_STYLES)
        style->attrs = (style->attrs & ~ATTR_UNDERLINE_MASK) | args[0] * ATTR_UNDERLINE;
    return joined;
}

void sgr_apply(struct term *term, const struct sequence *sequence)
{
    for (int at = 0; at < sequence->count; at++) {
        int code = sequence->params[at];
        if (takes_color(code) || sequence->colons >> at & 2)
            at += apply_with_arguments(term, sequence, at);
        else
            apply_one(term, code);
    }
}
