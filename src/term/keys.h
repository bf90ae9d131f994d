/* keys.h: input as events. Decodes what the user's terminal sends, encodes what an xterm-256color
 * program expects, and names keys for rebinding. No I/O. */
#pragma once
#include "term/term.h"

enum {
    MOD_SHIFT = 1,
    MOD_ALT = 2,
    MOD_CTRL = 4,
    MOD_SUPER = 8,
};

/* A key's code is a Unicode code point, or one of these. */
enum {
    KEY_TAB = '\t',
    KEY_ENTER = '\r',
    KEY_ESCAPE = 0x1B,
    KEY_BACKSPACE = 0x7F,
    KEY_UP = 0x110000,
    KEY_DOWN,
    KEY_RIGHT,
    KEY_LEFT,
    KEY_HOME,
    KEY_END,
    KEY_BEGIN, /* the middle of the keypad */
    KEY_INSERT,
    KEY_DELETE,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_F1,
    KEY_F20 = KEY_F1 + 19,
};

#define KEY_F(number) (KEY_F1 - 1 + (number))

/* Each key has one form. Ctrl-X is {'x', MOD_CTRL}; a capital is {'X', 0}; Ctrl-Shift-X is
 * {'x', MOD_CTRL | MOD_SHIFT}. Byte 0x08 is ctrl-h, 0x0A is ctrl-j, and 0x00 is ctrl-space. */
struct key {
    uint32_t code;
    unsigned mods;
};

static inline bool key_equal(struct key a, struct key b)
{
    return a.code == b.code && a.mods == b.mods;
}

/* Whether the key types its code point. */
static inline bool key_is_text(struct key key)
{
    return !key.mods && key.code >= ' ' && key.code < KEY_UP &&
           (key.code < KEY_BACKSPACE || key.code >= 0xA0);
}

enum mouse_action {
    MOUSE_PRESS, /* also a step of the wheel */
    MOUSE_RELEASE,
    MOUSE_MOVE, /* a drag, unless the button is MOUSE_NO_BUTTON */
};

/* The numbers are xterm's. */
enum mouse_button {
    MOUSE_LEFT,
    MOUSE_MIDDLE,
    MOUSE_RIGHT,
    MOUSE_NO_BUTTON,
    MOUSE_WHEEL_UP = 64,
    MOUSE_WHEEL_DOWN,
    MOUSE_WHEEL_LEFT,
    MOUSE_WHEEL_RIGHT,
    MOUSE_BACK = 128,
    MOUSE_FORWARD,
};

struct mouse {
    enum mouse_action action;
    enum mouse_button button;
    unsigned mods;
    int row; /* from 0 */
    int col;
};

enum input_kind {
    INPUT_KEY,
    INPUT_MOUSE,
    INPUT_PASTE,
    INPUT_FOCUS,
    INPUT_REPORT, /* a whole sequence that is no key, such as the answer to a query */
};

struct input {
    enum input_kind kind;
    struct key key;
    bool keypad; /* the key is on the numeric keypad, if the terminal said so */
    /* If the terminal said so: what the key types without and with Shift, and on a US keyboard. */
    struct key_forms {
        uint32_t plain, shifted, us;
    } forms;
    struct mouse mouse;
    bool focused;
    /* What was pasted, as it came (lines often end in CR), or the report. Borrowed until the next
     * call on the decoder. */
    struct span text;
    bool continues; /* the paste passed KEYS_PASTE_MAX, and goes on in the next event */
};

#define KEYS_PASTE_MAX ((size_t)16 << 20)
/* Milliseconds of silence after which these are over: a lone Esc; Esc and one byte, which may be
 * Alt and a key; anything longer, which nobody types; and a paste. */
#define KEYS_ESCAPE_WAIT 25
#define KEYS_SEQUENCE_WAIT 100
#define KEYS_REST_WAIT 2000
#define KEYS_PASTE_WAIT 5000

/* Feed it, and take events until there are none. Then, if keys_wait is not -1, start a timer that
 * the next feed cancels; when it fires, call keys_expire and take events again. */
struct keys;

struct keys *keys_new(void);
void keys_free(struct keys *keys);
void keys_feed(struct keys *keys, struct span bytes);
bool keys_next(struct keys *keys, struct input *out);
int keys_wait(const struct keys *keys);
void keys_expire(struct keys *keys);

/* Appends the event as xterm or kitty would send it under `modes`; false if it would send nothing.
 * A mouse position must already be relative to the term. On the alternate screen with the mouse
 * off, the wheel sends arrow keys. A paste's lines end in CR, and it loses its other control
 * characters but tabs, so it cannot end its own brackets. */
bool keys_encode(const struct input *input, struct term_modes modes, struct buf *out);

#define KEY_NAME_MAX 48

/* Reads "ctrl-x", "F2", "Alt+Enter", "C-a" or "^X". */
bool key_from_name(const char *name, struct key *out);
/* Writes the usual form, such as "ctrl-alt-x", and returns `out`. */
const char *key_name(struct key key, char out[KEY_NAME_MAX]);
