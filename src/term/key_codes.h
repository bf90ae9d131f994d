/* key_codes.h: which bytes stand for which key, in both directions. Private to term/. */
#pragma once
#include "term/keys.h"

/* The parts of a mouse report's first number. */
#define MOUSE_BUTTON_BITS 0xC3
#define MOUSE_MODS_SHIFT 2
#define MOUSE_MOTION_BIT 0x20

#define MODIFY_OTHER_KEYS 27
#define KITTY_F13 57376

struct key_sequence {
    uint8_t intro;  /* [ or O */
    uint8_t marker; /* a private or intermediate byte, or 0 */
    uint8_t final;
    int count;
    int params[3][3]; /* each with what follows its colons */
};

struct key key_from_char(uint32_t codepoint);
/* Sets the event's `key`, `keypad` and `forms`; false if the sequence is no key. */
bool key_from_sequence(const struct key_sequence *sequence, struct input *out);
/* The one form that keys.h describes. */
struct key key_normalize(struct key key);

/* How xterm sends a key, or 0: the letter of `CSI x`, the number of `CSI n ~`, or the letter that
 * follows SS3 from the keypad. */
char key_letter(uint32_t code);
int key_number(uint32_t code);
char key_keypad_letter(uint32_t code);
