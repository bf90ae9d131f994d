#include "tui/ascii.h"

#include <utf8proc.h>

#include "base/text.h"

static char nearest(const char *text)
{
    static const struct {
        const char *characters;
        char ascii;
    } likenesses[] = {
        {"─━═–—", '-'}, {"│┃║", '|'}, {"·░", '.'}, {"●•", '*'}, {"✎", '_'},
        {"○", 'o'},     {"›→", '>'},  {"‹←", '<'}, {"↑", '^'},  {"↓", 'v'},
        {"…", '~'},     {"‘’", '\''}, {"“”", '"'},
    };
    struct span rest = span_text(text);
    uint32_t code = utf8_next(&rest);

    for (size_t i = 0; i < COUNT(likenesses); i++) {
        if (strstr(likenesses[i].characters, text))
            return likenesses[i].ascii;
    }
    if (code >= 0x2500 && code < 0x25A0)
        return code < 0x2580 ? '+' : '#';

    /* A letter loses its accents. */
    utf8proc_int32_t parts[4];
    utf8proc_ssize_t count =
        utf8proc_decompose_char((int32_t)code, parts, COUNT(parts), UTF8PROC_DECOMPOSE, NULL);
    return count > 0 && parts[0] >= ' ' && parts[0] <= '~' ? (char)parts[0] : '?';
}

void ascii_reduce(struct canvas *canvas)
{
    struct term_size size = canvas_size(canvas);

    for (int row = 0; row < size.rows; row++) {
        for (int col = 0; col < size.cols; col++) {
            struct cell cell = canvas_cell(canvas, row, col);
            if (cell.width && cell.text[1])
                canvas_fill(canvas, (struct rect){row, col, 1, cell.width},
                            (char[]){nearest(cell.text), '\0'}, cell.style);
        }
    }
}
