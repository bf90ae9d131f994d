#include "tui/pen.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "term/width.h"

struct pen pen_at(struct canvas *canvas, struct rect area)
{
    return (struct pen){canvas, area.row, area.col, area.col + (area.rows > 0 ? area.cols : 0)};
}

static void put(struct pen *pen, struct style style, struct span text)
{
    pen->col += canvas_text(pen->canvas, pen->row, pen->col, pen_room(pen), text, style);
}

void pen_write(struct pen *pen, struct style style, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    if (width_of_text(span_text(text)) <= pen_room(pen)) {
        put(pen, style, span_text(text));
    } else if (pen_room(pen) > 0) {
        put(pen, style, width_prefix(span_text(text), pen_room(pen) - 1));
        put(pen, style, span_text("…"));
        pen->end = pen->col;
    }
    free(text);
}

void pen_write_right(struct pen *pen, struct style style, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    int cols = width_of_text(span_text(text));
    if (cols <= pen_room(pen)) {
        pen->end -= cols;
        canvas_text(pen->canvas, pen->row, pen->end, cols, span_text(text), style);
    }
    free(text);
}
