/* color.h: the xterm palette, and the nearest colour that a poorer terminal can show. */
#pragma once
#include "term/cell.h"

enum color_depth {
    COLOR_DEPTH_TRUE,
    COLOR_DEPTH_256,
    COLOR_DEPTH_16,
    COLOR_DEPTH_NONE, /* attributes only */
};

/* What a real terminal shows, each as 0xRRGGBB. */
struct screen_colors {
    uint32_t fg;
    uint32_t bg;
    uint32_t palette[16];
};

/* xterm's, light on dark. */
struct screen_colors color_defaults(void);
bool color_is_dark(uint32_t rgb);
/* Takes in a terminal's answer to OSC 4, 10 or 11; false if `report` is none. */
bool color_take_report(struct screen_colors *colors, struct span report);

/* 0xRRGGBB of one of xterm's 256 colours. */
uint32_t color_palette(uint8_t index);
/* Text that differed from its background still does afterwards. */
struct style color_reduce(struct style style, enum color_depth depth);
