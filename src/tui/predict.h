/* predict.h: shows a driver's typing before its echo comes back. No I/O. Start from {0}.
 *
 * Typing falls into epochs, which end at any key but a letter or Backspace. Nothing of an epoch is
 * shown until the screen has echoed its start, so a prompt that does not echo shows nothing. */
#pragma once
#include "term/canvas.h"
#include "term/keys.h"

#define PREDICT_KEYS_MAX 256
/* A link whose echo takes less than this needs no help. */
#define PREDICT_SLOW_MS 30

struct epoch {
    struct {
        uint32_t code; /* a code point, or KEY_BACKSPACE */
        int64_t sent;
    } keys[PREDICT_KEYS_MAX];
    size_t count;
    size_t echoed; /* how many the screen shows; above 0, the rest may be drawn */
    int row, col;  /* where its text starts, once some has been echoed */
};

/* What keys leave on a line. */
struct typed {
    uint32_t codes[PREDICT_KEYS_MAX];
    size_t count;
    int cols;
};

struct predictor {
    struct epoch ended, current; /* the ended one may still wait for its echo */
    struct typed unanswered;     /* the text of dropped epochs, whose echo may yet come */
    struct cursor cursor;        /* as it last was */
    int64_t settled_at;          /* until then, an echo may be that of an earlier epoch */
    int64_t echo_ms;             /* smoothed; 0 until measured */
};

/* Call with each event sent to the shell, and with each change of the screen. */
void predict_input(struct predictor *predictor, const struct term *term, const struct input *input,
                   int64_t now);
void predict_screen(struct predictor *predictor, const struct term *term, int64_t now);
/* Drops every guess. */
void predict_reset(struct predictor *predictor);
/* When to give up on the guesses that are shown, with predict_reset; CLOCK_NEVER if none is. */
int64_t predict_deadline(const struct predictor *predictor);

/* Draws the guesses, underlined, over an area that shows the term from `from_row` and `from_col`.
 * Returns the term's cursor, as it will be. */
struct cursor predict_draw(const struct predictor *predictor, const struct term *term,
                           struct canvas *canvas, struct rect area, int from_row, int from_col,
                           struct style base);
