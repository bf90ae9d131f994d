/* qr.h: text as a QR code on a canvas. */
#pragma once
#include "term/canvas.h"

struct qr;

/* NULL if the text is too long for one. With `ascii` it is drawn in blanks, at twice the size. */
struct qr *qr_new(const char *text, bool ascii);
void qr_free(struct qr *qr);

/* With its light margin. */
struct term_size qr_size(const struct qr *qr);
void qr_draw(const struct qr *qr, struct canvas *canvas, int row, int col);
