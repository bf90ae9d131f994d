#include "tui/qr.h"

#include <qrencode.h>
#include <stdlib.h>

#include "base/alloc.h"

/* Half of what the standard asks for, so that an invite fits 24 rows. */
#define MARGIN 2
#define LIGHT COLOR_INDEX(231)
#define DARK COLOR_INDEX(16)

struct qr {
    QRcode *code;
    bool ascii;
};

struct qr *qr_new(const char *text, bool ascii)
{
    QRcode *code = QRcode_encodeString(text, 0, QR_ECLEVEL_L, QR_MODE_8, 1);

    return code ? xmemdup(&(struct qr){code, ascii}, sizeof(struct qr)) : NULL;
}

void qr_free(struct qr *qr)
{
    if (qr)
        QRcode_free(qr->code);
    free(qr);
}

struct term_size qr_size(const struct qr *qr)
{
    int side = qr->code->width + 2 * MARGIN;

    return qr->ascii ? (struct term_size){2 * side, side}
                     : (struct term_size){side, (side + 1) / 2};
}

static bool is_light(const struct qr *qr, int y, int x)
{
    int width = qr->code->width;

    y -= MARGIN;
    x -= MARGIN;
    return y < 0 || x < 0 || y >= width || x >= width || !(qr->code->data[y * width + x] & 1);
}

void qr_draw(const struct qr *qr, struct canvas *canvas, int row, int col)
{
    static const char *const halves[2][2] = {{" ", "▄"}, {"▀", "█"}};
    struct term_size size = qr_size(qr);

    for (int y = 0; y < size.rows; y++) {
        for (int x = 0; x < size.cols; x++) {
            struct style style = {LIGHT, DARK};
            const char *glyph = " ";
            if (!qr->ascii)
                glyph = halves[is_light(qr, 2 * y, x)][is_light(qr, 2 * y + 1, x)];
            else if (is_light(qr, y, x / 2))
                style.attrs = ATTR_REVERSE;
            canvas_text(canvas, row + y, col + x, 1, span_text(glyph), style);
        }
    }
}
