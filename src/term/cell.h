/* cell.h: what one place on a screen holds. */
#pragma once
#include "base/span.h"

/* A colour is the terminal's default (zero), one of its 256, or 0xRRGGBB. */
#define COLOR_DEFAULT 0U
#define COLOR_INDEX(index) (0x1000000U | (uint32_t)(index))
#define COLOR_RGB(rgb) (0x2000000U | (uint32_t)(rgb))
#define COLOR_IS_INDEX(color) (((color) >> 24) == 1)
#define COLOR_IS_RGB(color) (((color) >> 24) == 2)
#define COLOR_VALUE(color) (0xFFFFFFU & (color))

enum {
    ATTR_BOLD = 1 << 0,
    ATTR_DIM = 1 << 1,
    ATTR_ITALIC = 1 << 2,
    ATTR_BLINK = 1 << 3,
    ATTR_REVERSE = 1 << 4,
    ATTR_HIDDEN = 1 << 5,
    ATTR_STRIKE = 1 << 6,
    ATTR_OVERLINE = 1 << 7,
    /* The underlines are one field: set at most one, and read it through the mask. */
    ATTR_UNDERLINE = 1 << 8,
    ATTR_UNDERLINE_DOUBLE = 2 << 8,
    ATTR_UNDERLINE_CURLY = 3 << 8,
    ATTR_UNDERLINE_DOTTED = 4 << 8,
    ATTR_UNDERLINE_DASHED = 5 << 8,
    ATTR_UNDERLINE_MASK = 7 << 8,
};

/* All zeroes is plain text. */
struct style {
    uint32_t fg;
    uint32_t bg;
    uint32_t attrs;
};

#define STYLE_PLAIN ((struct style){0, 0, 0})

static inline bool style_equal(struct style a, struct style b)
{
    return a.fg == b.fg && a.bg == b.bg && a.attrs == b.attrs;
}

/* Bytes of UTF-8 in one cell. The longest emoji takes 35; marks past the limit are dropped. */
#define CELL_TEXT_MAX 39

struct cell {
    struct style style;
    int width;                    /* 1 or 2; 0 for the right half of a wide character */
    char text[CELL_TEXT_MAX + 1]; /* " " when blank, "" for a right half */
    uint32_t underline_color;
    const char *link; /* or NULL; borrowed until its term or canvas changes */
};

/* The numbers are those of DECSCUSR. */
enum cursor_shape {
    CURSOR_DEFAULT,
    CURSOR_BLOCK_BLINKING,
    CURSOR_BLOCK,
    CURSOR_UNDERLINE_BLINKING,
    CURSOR_UNDERLINE,
    CURSOR_BAR_BLINKING,
    CURSOR_BAR,
};

/* Rows and columns count from 0 everywhere in term/. */
struct cursor {
    int row;
    int col;
    bool visible;
    enum cursor_shape shape;
};

struct term_size {
    int cols;
    int rows;
};
