/* control.h: what each control and sequence does. Private to term/. */
#pragma once
#include "term/screen.h"

/* control.c */
void control_c0(struct term *term, uint8_t byte);
void control_escape(struct term *term, uint8_t intermediate, uint8_t final);
void control_csi(struct term *term, const struct sequence *sequence, uint8_t final);

/* sgr.c */
void sgr_apply(struct term *term, const struct sequence *sequence);

/* modes.c */
void modes_set(struct term *term, const struct sequence *sequence);
void modes_reset(struct term *term, const struct sequence *sequence);
/* As DECRQM reports it: 0 unknown, 1 set, 2 reset. */
int modes_state(struct term *term, bool dec, int number);
/* The DEC mode that turns each on; 0 for the default. */
int modes_mouse_number(enum mouse_mode mode);
int modes_encoding_number(enum mouse_encoding encoding);

/* query.c: a reply is fixed text and numbers, never text that the program chose. */
void query_identity(struct term *term, const struct sequence *sequence);
void query_version(struct term *term, const struct sequence *sequence);
void query_status(struct term *term, const struct sequence *sequence);
void query_mode(struct term *term, const struct sequence *sequence);
void query_window(struct term *term, const struct sequence *sequence);
/* An OSC, DCS or other string. `rang` says that BEL ended it. */
void query_string(struct term *term, uint8_t opener, struct span text, bool rang);
