/* painter.h: turns the difference between two screens into a small subset of ANSI, which
 * docs/terminal.md lists. A painter keeps a shadow of what it last sent, and serves either one term
 * or one real terminal for its whole life. No I/O. */
#pragma once
#include "term/canvas.h"
#include "term/color.h"

/* No update or snapshot is longer. What does not fit follows in the next update. */
#define PAINT_BYTES_MAX ((size_t)896 << 10)
/* Of the lines that scrolled off since the last update, the newest this many are sent. */
#define PAINT_SCROLLED_MAX 200
/* Lines of scrollback in a newcomer's snapshot. */
#define PAINT_HISTORY_MAX 1000

struct painter;

struct painter *painter_new(void);
void painter_free(struct painter *painter);

/* The shadow's size, which a viewer must take before it is fed; 0 by 0 before the first update. */
struct term_size painter_size(const struct painter *painter);

/* Appends what takes a viewer from the shadow to the term's present screen, cursor and modes; false
 * if nothing changed. The first update, and the first after a resize, suit a viewer in any state.
 * Call it just before term_resize too, so that viewers rewrap the same lines as the owner. */
bool painter_update(struct painter *painter, const struct term *term, struct buf *out);

/* Appends what takes a viewer in any state to the shadow, so that later updates apply on top. For
 * a newcomer pass the term as `history`, and its recent scrollback replaces the viewer's; otherwise
 * pass NULL. Appends nothing before the first update. */
void painter_snapshot(struct painter *painter, const struct term *history, struct buf *out);

/* The scrolled-off lines that the last update or snapshot held. */
struct term_lines painter_lines(const struct painter *painter);
/* For a viewer who can fetch them: an update holds no scrolled-off line if there are over `most`.
 */
void painter_leave_out_lines(struct painter *painter, int most);
/* Takes the lines, bells and notifications so far as sent. */
void painter_skip_past(struct painter *painter, const struct term *term);
/* Appends paint for term_replace_lines: the newest of the wanted lines that the term still has, up
 * to about `bytes`. Returns which they are; none, if the term is in another epoch. */
struct term_lines paint_lines(const struct term *term, struct term_lines wanted, size_t bytes,
                              struct buf *out);

/* Whether the last update or snapshot met PAINT_BYTES_MAX, so that another update is due even if
 * the term stays quiet. */
bool painter_is_behind(const struct painter *painter);

/* Appends what takes a real terminal of the canvas's size from the shadow to the canvas and its
 * cursor; false if nothing changed. It has no byte limit and sets no input mode. It leaves plain
 * style on. A new size or depth redraws everything. */
bool painter_draw(struct painter *painter, const struct canvas *canvas, enum color_depth depth,
                  struct buf *out);

/* Whether draws carry links and underline colours, which the oldest terminals would print. */
void painter_allow_extras(struct painter *painter, bool allowed);

/* Makes the next draw or update start from nothing, as after Ctrl-L or a suspend. */
void painter_forget(struct painter *painter);
