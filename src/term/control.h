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

/* key_modes.c */
void key_modes_set(struct term *term, const struct sequence *sequence);
void key_modes_push(struct term *term, const struct sequence *sequence);
void key_modes_pop(struct term *term, const struct sequence *sequence);
void key_modes_set_other_keys(struct term *term, const struct sequence *sequence);
void key_modes_end_other_keys(struct term *term, const struct sequence *sequence);

/* osc.c. `rang` says that BEL ended the string. */
void osc_run(struct term *term, struct span text, bool rang, bool is_cut);
void osc_stack_title(struct term *term, bool pushes);

/* query.c: a reply is fixed text and numbers, and holds no control that the program chose. */
void query_identity(struct term *term, const struct sequence *sequence);
void query_version(struct term *term, const struct sequence *sequence);
void query_status(struct term *term, const struct sequence *sequence);
void query_mode(struct term *term, const struct sequence *sequence);
void query_window(struct term *term, const struct sequence *sequence);
void query_key_flags(struct term *term, const struct sequence *sequence);
void query_other_keys(struct term *term, const struct sequence *sequence);
void query_theme(struct term *term);
void query_colors(struct term *term, struct span osc, bool rang);
void query_notifications(struct term *term, struct span id);
void query_setting(struct term *term, struct span dcs);
