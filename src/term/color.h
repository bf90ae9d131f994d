/* color.h: the xterm palette, and the nearest colour that a poorer terminal can show. */
#pragma once
#include "term/cell.h"

enum color_depth {
    COLOR_DEPTH_TRUE,
    COLOR_DEPTH_256,
    COLOR_DEPTH_16,
    COLOR_DEPTH_NONE, /* attributes only */
};

/* 0xRRGGBB of one of xterm's 256 colours. */
uint32_t color_palette(uint8_t index);
/* Text that differed from its background still does afterwards. */
struct style color_reduce(struct style style, enum color_depth depth);
