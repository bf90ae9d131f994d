/* term.h: an xterm-256color emulator. Bytes in; cells, modes and replies out. No I/O. */
#pragma once
#include "base/buf.h"
#include "term/color.h"

/* Sizes outside these are clamped. */
#define TERM_COLS_MIN 2
#define TERM_COLS_MAX 1000
#define TERM_ROWS_MIN 1
#define TERM_ROWS_MAX 500
/* The oldest lines go when the scrollback passes either its lines or its bytes. */
#define TERM_SCROLLBACK_DEFAULT 10000
#define TERM_SCROLLBACK_MAX 1000000
#define TERM_SCROLLBACK_BYTES_MAX ((size_t)64 << 20)
#define TERM_LINES_ROWS 2
/* Replies that nobody has taken. Past it, new ones are dropped whole. */
#define TERM_REPLIES_MAX 16384
/* Bytes of a title or a notification, which is cut; and of a link, which is dropped. */
#define TERM_LINE_MAX 256
#define TERM_LINK_MAX 2048
/* Different links and underline colours. Cells lose theirs when this many newer have come. */
#define TERM_EXTRAS_MAX 8192
#define TERM_COPY_MAX ((size_t)512 << 10)
/* Synchronised output is shown unfinished past either. The caller keeps the time. */
#define TERM_FRAME_MAX ((size_t)2 << 20)
#define TERM_FRAME_MS 200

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

/* The kitty keyboard protocol's flags that we have. Releases are left out: over a network they
 * would arrive after the program has ended, and be typed into the shell. */
enum {
    KEY_FLAG_DISAMBIGUATE = 1,
    KEY_FLAG_ALTERNATES = 4,
    KEY_FLAGS_ALL = KEY_FLAG_DISAMBIGUATE | KEY_FLAG_ALTERNATES,
};

enum term_copy {
    COPY_NONE,
    COPY_TEXT,
    COPY_TOO_LARGE,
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
    unsigned key_flags;
    int other_keys; /* xterm's modifyOtherKeys: 0, 1 or 2 */
};

/* Lines of the scrollback by number. A resize or a clearing numbers them anew, in a new epoch. */
struct term_lines {
    int64_t epoch;
    int64_t oldest;   /* that the term still has */
    int64_t from, to; /* `to` is the one after the last */
};

/* For a scrolled-back view, which must move when lines are put in below it. */
struct term_growth {
    int64_t lines; /* that term_replace_lines has ever added, less those that it took */
    int newer;     /* how many lines lay below its last change */
};

struct term;

/* `scrollback` is in lines. */
struct term *term_new(int cols, int rows, int scrollback);
void term_free(struct term *term);

/* Any bytes, split anywhere. */
void term_feed(struct term *term, struct span bytes);
/* From now on synchronised output takes effect only at its end, so that the term never shows half
 * a frame. Whoever asks for this calls term_end_frame when one has been open for TERM_FRAME_MS. */
void term_hold_frames(struct term *term);
/* A number for the frame that is open, or 0. */
uint64_t term_open_frame(const struct term *term);
void term_end_frame(struct term *term);
/* Rewraps the main screen and the scrollback; the alternate screen is cropped. */
void term_resize(struct term *term, int cols, int rows);

/* Moves the answers to the program's queries to the end of `out`; false if there were none. The
 * owner writes them to the PTY. A viewer never does. */
bool term_take_replies(struct term *term, struct buf *out);

/* Moves what the program last wrote to the clipboard to the end of `out`. It may be any bytes. */
enum term_copy term_take_copy(struct term *term, struct buf *out);
/* What programs are told of their colours. One that asked to hear of changes gets a reply. */
void term_set_colors(struct term *term, const struct screen_colors *colors);

struct term_size term_size(const struct term *term);
struct cursor term_cursor(const struct term *term);
struct term_modes term_modes(const struct term *term);
/* How often the bell has rung. */
uint64_t term_bells(const struct term *term);
/* How often bracketed paste has been asked for, as a shell does at each prompt. */
uint64_t term_prompts(const struct term *term);
/* The title, and the newest of the notifications so far. Each is one line that is safe to print. */
const char *term_title(const struct term *term);
const char *term_notice(const struct term *term);
uint64_t term_notices(const struct term *term);

/* Lines in the scrollback. Below, row -1 is the newest of them, and -term_scrollback() the oldest.
 * Whatever lies outside reads as blank. */
int term_scrollback(const struct term *term);
/* Lines that ever scrolled off. Its growth tells a scrolled-back view how far to move. */
uint64_t term_scrolled(const struct term *term);
/* The whole scrollback. */
struct term_lines term_lines(const struct term *term);
/* Takes `count` lines from above the scrollback's newest `newer`, and puts there those that `paint`
 * scrolls off a blank screen of TERM_LINES_ROWS rows. */
void term_replace_lines(struct term *term, int newer, int count, struct span paint);
struct term_growth term_growth(const struct term *term);

/* For single cells: to show many, use canvas_blit. */
struct cell term_cell(const struct term *term, int row, int col);
/* Appends the row as UTF-8, with trailing blanks cut. */
void term_row_text(const struct term *term, int row, struct buf *out);
/* Whether the row's text goes on in the next row. */
bool term_row_wraps(const struct term *term, int row);
