/* enclose.h: how paint carries what the first release lacks. Its page prints any sequence that it
 * does not know, so these travel as forms of CSI K that erase nothing. Private to term/. */
#pragma once
#include "term/screen.h"

enum {
    ENCLOSED_KEY_MODES = 97, /* kitty's flags, and the level of modifyOtherKeys */
    ENCLOSED_STRING_END,     /* the last bytes of an OSC string, each as a parameter */
    ENCLOSED_STRING_PART,    /* earlier ones */
};

void enclose_key_modes(struct buf *out, struct term_modes modes);
/* The string is `head` and then `text`. */
void enclose_string(struct buf *out, const char *head, const char *text);
void enclosed_take(struct term *term, const struct sequence *sequence);
