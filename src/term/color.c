#include "term/color.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"

#define CUBE_FIRST 16
#define GREY_FIRST 232

static const uint32_t basic[16] = {
    0x000000, 0xCD0000, 0x00CD00, 0xCDCD00, 0x0000EE, 0xCD00CD, 0x00CDCD, 0xE5E5E5,
    0x7F7F7F, 0xFF0000, 0x00FF00, 0xFFFF00, 0x5C5CFF, 0xFF00FF, 0x00FFFF, 0xFFFFFF,
};

struct rgb {
    int r, g, b;
};

static struct rgb split(uint32_t rgb)
{
    return (struct rgb){(int)(rgb >> 16 & 0xFF), (int)(rgb >> 8 & 0xFF), (int)(rgb & 0xFF)};
}

static uint32_t cube_level(unsigned step)
{
    return step ? 55 + 40 * step : 0;
}

uint32_t color_palette(uint8_t index)
{
    if (index < CUBE_FIRST)
        return basic[index];
    if (index >= GREY_FIRST)
        return 0x010101U * (8 + 10 * (index - GREY_FIRST));

    unsigned at = index - CUBE_FIRST;
    return cube_level(at / 36) << 16 | cube_level(at / 6 % 6) << 8 | cube_level(at % 6);
}

struct screen_colors color_defaults(void)
{
    struct screen_colors colors = {basic[7], basic[0]};

    memcpy(colors.palette, basic, sizeof basic);
    return colors;
}

bool color_is_dark(uint32_t rgb)
{
    struct rgb c = split(rgb);

    return 3 * c.r + 6 * c.g + c.b <= 1270;
}

/* X11's form: three parts of one to four hex digits. Some terminals add an opacity. */
static bool read_rgb(const char *text, uint32_t *out)
{
    char parts[3][5];
    uint32_t rgb = 0;

    if (sscanf(text, "rgb%*[a:]%4[0-9a-fA-F]/%4[0-9a-fA-F]/%4[0-9a-fA-F]", parts[0], parts[1],
               parts[2]) != 3)
        return false;
    for (size_t i = 0; i < COUNT(parts); i++) {
        uint32_t full = (1U << 4 * strlen(parts[i])) - 1;
        rgb = rgb << 8 | ((uint32_t)strtoul(parts[i], NULL, 16) * 0xFF + full / 2) / MAX(full, 1);
    }
    *out = rgb;
    return true;
}

bool color_take_report(struct screen_colors *colors, struct span report)
{
    char text[64] = "", *rest;

    memcpy(text, report.data, MIN(report.len, sizeof text - 1));
    if (span_starts(report, "\033]10;") || span_starts(report, "\033]11;"))
        return read_rgb(text + 5, text[3] == '0' ? &colors->fg : &colors->bg);
    if (!span_starts(report, "\033]4;"))
        return false;

    unsigned long index = strtoul(text + 4, &rest, 10);
    return index < COUNT(colors->palette) && *rest == ';' &&
           read_rgb(rest + 1, &colors->palette[index]);
}

static int distance(struct rgb a, int index)
{
    struct rgb b = split(color_palette((uint8_t)index));

    return (a.r - b.r) * (a.r - b.r) + (a.g - b.g) * (a.g - b.g) + (a.b - b.b) * (a.b - b.b);
}

static int cube_step(int level)
{
    return level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40;
}

/* Never one of the first 16, which users change. */
static int nearest_of_256(struct rgb c)
{
    int cube = CUBE_FIRST + 36 * cube_step(c.r) + 6 * cube_step(c.g) + cube_step(c.b);
    int grey = GREY_FIRST + MIN(MAX(((c.r + c.g + c.b) / 3 - 3) / 10, 0), 23);

    return distance(c, grey) < distance(c, cube) ? grey : cube;
}

/* By hue, since by distance every pastel would be grey. */
static int nearest_of_16(struct rgb c)
{
    int high = MAX(c.r, MAX(c.g, c.b));
    int low = MIN(c.r, MIN(c.g, c.b));
    int middle = (high + low) / 2;

    if (high - low < 48)
        return middle < 64 ? 0 : middle < 160 ? 8 : middle < 236 ? 7 : 15;
    return (c.r > middle) | (c.g > middle) << 1 | (c.b > middle) << 2 | (high > 230) << 3;
}

static uint32_t reduce(uint32_t color, enum color_depth depth)
{
    uint32_t value = COLOR_VALUE(color);

    if (depth == COLOR_DEPTH_NONE || color == COLOR_DEFAULT)
        return COLOR_DEFAULT;
    if (COLOR_IS_INDEX(color) && (depth == COLOR_DEPTH_256 || value < CUBE_FIRST))
        return color;

    struct rgb rgb = split(COLOR_IS_INDEX(color) ? color_palette((uint8_t)value) : value);
    return COLOR_INDEX(depth == COLOR_DEPTH_256 ? nearest_of_256(rgb) : nearest_of_16(rgb));
}

struct style color_reduce(struct style style, enum color_depth depth)
{
    if (depth == COLOR_DEPTH_TRUE)
        return style;

    struct style out = {reduce(style.fg, depth), reduce(style.bg, depth), style.attrs};
    if (out.fg == out.bg && out.bg != COLOR_DEFAULT && style.fg != style.bg)
        out.fg = COLOR_INDEX(color_is_dark(color_palette((uint8_t)COLOR_VALUE(out.bg))) ? 15 : 0);
    return out;
}
