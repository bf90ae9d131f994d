/* pen.h: writes pieces of text along one row. What does not fit ends in an ellipsis. */
#pragma once
#include "term/canvas.h"

struct pen {
    struct canvas *canvas;
    int row, col, end;
};

/* Along the area's first row. In an empty area it writes nothing. */
struct pen pen_at(struct canvas *canvas, struct rect area);

static inline int pen_room(const struct pen *pen)
{
    return pen->end - pen->col;
}

PRINTF(3, 4) void pen_write(struct pen *pen, struct style style, const char *format, ...);
/* At the right end, which then moves left; nothing is written if it does not fit. */
PRINTF(3, 4) void pen_write_right(struct pen *pen, struct style style, const char *format, ...);
