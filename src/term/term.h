/* term.h: an xterm-256color emulator. Bytes in; cells, modes and replies out. No I/O. */
#pragma once
#include "base/buf.h"
#include "term/cell.h"

/* Sizes outside these are clamped. */
#define TERM_COLS_MIN 2
#define TERM_COLS_MAX 1000
#define TERM_ROWS_MIN 1
#define TERM_ROWS_MAX 500
/* The oldest lines go when the scrollback passes either its lines or its bytes. */
#define TERM_SCROLLBACK_DEFAULT 10000
#define TERM_SCROLLBACK_MAX 1000000
#define TERM_SCROLLBACK_BYTES_MAX ((size_t)64 << 20)
/* Replies that nobody has taken. Past it, new ones are dropped whole. */
#define TERM_REPLIES_MAX 16384

enum mouse_mode {
    MOUSE_MODE_OFF,
    MOUSE_MODE_PRESS,  /* 9 */
    MOUSE_MODE_CLICK,  /* 1000: presses and releases */
    MOUSE_MODE_DRAG,   /* 1002: and motion with a button held */
    MOUSE_MODE_MOTION, /* 1003: and all motion */
};

enum mouse_encoding {
    MOUSE_ENCODING_BYTES,
    MOUSE_ENCODING_UTF8,  /* 1005 */
    MOUSE_ENCODING_SGR,   /* 1006 */
    MOUSE_ENCODING_URXVT, /* 1015 */
};

/* What the program asked for that decides how input is handled. */
struct term_modes {
    bool alt_screen;
    bool app_cursor;
    bool app_keypad;
    bool bracketed_paste;
    bool focus_events;
    enum mouse_mode mouse;
    enum mouse_encoding mouse_encoding;
};

struct term;

/* `scrollback` is in lines. */
struct term *term_new(int cols, int rows, int scrollback);
void term_free(struct term *term);

/* Any bytes, split anywhere. */
void term_feed(struct term *term, struct span bytes);
/* Rewraps the main screen and the scrollback; the alternate screen is cropped. */
void term_resize(struct term *term, int cols, int rows);

/* Moves the answers to the program's queries to the end of `out`; false if there were none. The
 * owner writes them to the PTY. A viewer never does. */
bool term_take_replies(struct term *term, struct buf *out);

struct term_size term_size(const struct term *term);
struct cursor term_cursor(const struct term *term);
struct term_modes term_modes(const struct term *term);
/* How often the bell has rung. */
uint64_t term_bells(const struct term *term);

/* Lines in the scrollback. Below, row -1 is the newest of them, and -term_scrollback() the oldest.
 * Whatever lies outside reads as blank. */
int term_scrollback(const struct term *term);
/* Lines that ever scrolled off. Its growth tells a scrolled-back view how far to move. */
uint64_t term_scrolled(const struct term *term);

/* For single cells: to show many, use canvas_blit. */
struct cell term_cell(const struct term *term, int row, int col);
/* Appends the row as UTF-8, with trailing blanks cut. */
void term_row_text(const struct term *term, int row, struct buf *out);
/* Whether the row's text goes on in the next row. */
bool term_row_wraps(const struct term *term, int row);
