#include <utf8proc.h>

#include "base/text.h"
#include "term/key_codes.h"

#define ESC 0x1B
/* The largest numbers that the two old mouse encodings hold. */
#define MOUSE_BYTE_MAX 0xFF
#define MOUSE_UTF8_MAX 0x7FF

/* The character that Ctrl makes of a key. */
static uint32_t with_control(uint32_t c)
{
    if ((c >= '@' && c <= '~') || c == ' ')
        return c & 0x1F;
    if (c >= '3' && c <= '7')
        return c - '3' + ESC;
    switch (c) {
    case '2':
        return 0;
    case '/':
    case '-':
        return 0x1F;
    case '8':
    case '?':
        return KEY_BACKSPACE;
    case KEY_BACKSPACE:
        return '\b';
    default:
        return c;
    }
}

static void encode_special(struct key key, struct term_modes modes, struct buf *out)
{
    /* xterm-256color's F13 and up are the first twelve with Shift. */
    if (key.code > KEY_F(12))
        key = (struct key){key.code - 12, key.mods | MOD_SHIFT};

    char letter = key_letter(key.code);
    if (letter && key.mods)
        buf_printf(out, "\033[1;%u%c", key.mods + 1, letter);
    else if (letter)
        buf_printf(out, "\033%c%c", modes.app_cursor || key.code >= KEY_F1 ? 'O' : '[', letter);
    else if (key.mods)
        buf_printf(out, "\033[%d;%u~", key_number(key.code), key.mods + 1);
    else
        buf_printf(out, "\033[%d~", key_number(key.code));
}

static bool encode_key(struct key key, bool keypad, struct term_modes modes, struct buf *out)
{
    if (key.code > KEY_F20)
        return false;
    if (key.code >= KEY_UP) {
        encode_special(key, modes, out);
        return true;
    }
    if (keypad && modes.app_keypad && !key.mods && key_keypad_letter(key.code)) {
        buf_printf(out, "\033O%c", key_keypad_letter(key.code));
        return true;
    }
    if (key.mods & MOD_ALT)
        buf_put_u8(out, ESC);
    if (key.code == KEY_TAB && key.mods & MOD_SHIFT)
        buf_put_text(out, "\033[Z");
    else
        utf8_put(out, key.mods & MOD_CTRL ? with_control(key.code) : key.code);
    return true;
}

static void end_kitty_key(unsigned mods, char final, struct buf *out)
{
    if (mods)
        buf_printf(out, ";%u", mods + 1);
    buf_put_u8(out, (uint8_t) final);
}

static void encode_kitty_special(struct key key, struct buf *out)
{
    /* F3's letter would make it a cursor position. */
    char letter = (char)(key.code == KEY_F(3) ? 0 : key_letter(key.code));

    if (letter) {
        buf_put_text(out, key.mods ? "\033[1" : "\033[");
        end_kitty_key(key.mods, letter, out);
    } else if (key.code > KEY_F(12)) {
        buf_printf(out, "\033[%u", key.code - KEY_F(13) + KITTY_F13);
        end_kitty_key(key.mods, 'u', out);
    } else {
        buf_printf(out, "\033[%d", key_number(key.code));
        end_kitty_key(key.mods, '~', out);
    }
}

/* A key is named by what it types without Shift. */
static void encode_kitty(const struct input *input, unsigned flags, struct buf *out)
{
    struct key key = input->key;
    struct key_forms forms = input->forms;

    if (key.code >= KEY_UP) {
        encode_kitty_special(key, out);
        return;
    }
    if (!forms.plain) {
        forms.plain = (uint32_t)utf8proc_tolower((utf8proc_int32_t)key.code);
        uint32_t upper = (uint32_t)utf8proc_toupper((utf8proc_int32_t)key.code);
        if (upper != forms.plain && (key.mods & MOD_SHIFT || key.code == upper))
            forms.shifted = upper;
    }
    if (!(flags & KEY_FLAG_ALTERNATES)) {
        buf_printf(out, "\033[%u", key.mods & MOD_CTRL ? key.code : forms.plain);
    } else {
        buf_printf(out, "\033[%u", forms.plain);
        if (forms.shifted || forms.us)
            buf_printf(out, ":%.0u", forms.shifted);
        if (forms.us)
            buf_printf(out, ":%u", forms.us);
    }
    end_kitty_key(key.mods | (forms.shifted ? MOD_SHIFT : 0), 'u', out);
}

/* Level 1 is for the keys whose modifiers the usual bytes would lose. */
static bool is_other_key(struct key key, int level)
{
    if (!level || key.code >= KEY_UP || !key.mods ||
        key_equal(key, (struct key){KEY_TAB, MOD_SHIFT}))
        return false;
    if (level == 2)
        return true;
    if (key.code == KEY_ENTER || key.code == KEY_TAB)
        return key.mods != MOD_ALT;
    return key.mods & MOD_CTRL && with_control(key.code) == key.code;
}

static bool encode_for_modes(const struct input *input, struct term_modes modes, struct buf *out)
{
    struct key key = input->key;
    /* Text, Enter, Tab and Backspace stay as they are, so that `reset` can always be typed. */
    bool is_usual = key.code < KEY_UP && (key.code == ' ' ? !(key.mods & ~(unsigned)MOD_SHIFT)
                                                          : !key.mods && key.code != KEY_ESCAPE);

    if (is_usual || key.code > KEY_F20)
        return encode_key(key, input->keypad, modes, out);
    if (modes.key_flags & KEY_FLAG_DISAMBIGUATE) {
        encode_kitty(input, modes.key_flags, out);
        return true;
    }
    if (!is_other_key(key, modes.other_keys))
        return encode_key(key, input->keypad, modes, out);

    /* xterm names a key by what it types with Shift. */
    if (key.mods & MOD_SHIFT)
        key.code = input->forms.shifted ? input->forms.shifted
                                        : (uint32_t)utf8proc_toupper((utf8proc_int32_t)key.code);
    buf_printf(out, "\033[%d;%u;%u~", MODIFY_OTHER_KEYS, key.mods + 1, key.code);
    return true;
}

static bool is_wanted(struct mouse mouse, enum mouse_mode mode)
{
    if (mouse.action == MOUSE_MOVE)
        return mode >= (mouse.button == MOUSE_NO_BUTTON ? MOUSE_MODE_MOTION : MOUSE_MODE_DRAG);
    if (mouse.action == MOUSE_RELEASE)
        return mode >= MOUSE_MODE_CLICK && !(mouse.button & MOUSE_WHEEL_UP);
    return mode >= (mouse.button <= MOUSE_RIGHT ? MOUSE_MODE_PRESS : MOUSE_MODE_CLICK);
}

static bool encode_mouse(struct mouse mouse, struct term_modes modes, struct buf *out)
{
    bool wheel = mouse.button == MOUSE_WHEEL_UP || mouse.button == MOUSE_WHEEL_DOWN;
    enum mouse_encoding encoding = modes.mouse_encoding;

    if (!modes.mouse && modes.alt_screen && wheel && mouse.action == MOUSE_PRESS)
        return encode_key((struct key){mouse.button == MOUSE_WHEEL_UP ? KEY_UP : KEY_DOWN}, false,
                          modes, out);
    if (!is_wanted(mouse, modes.mouse) || mouse.row < 0 || mouse.col < 0)
        return false;

    bool released = mouse.action == MOUSE_RELEASE;
    unsigned code = released && encoding != MOUSE_ENCODING_SGR ? MOUSE_NO_BUTTON : mouse.button;
    unsigned col = (unsigned)mouse.col + 1;
    unsigned row = (unsigned)mouse.row + 1;
    if (modes.mouse != MOUSE_MODE_PRESS)
        code |= (mouse.mods & (MOD_SHIFT | MOD_ALT | MOD_CTRL)) << MOUSE_MODS_SHIFT;
    if (mouse.action == MOUSE_MOVE)
        code |= MOUSE_MOTION_BIT;

    if (encoding == MOUSE_ENCODING_SGR) {
        buf_printf(out, "\033[<%u;%u;%u%c", code, col, row, released ? 'm' : 'M');
        return true;
    }
    if (encoding == MOUSE_ENCODING_URXVT) {
        buf_printf(out, "\033[%u;%u;%uM", code + ' ', col, row);
        return true;
    }

    /* A click in the wrong cell would be worse than none. */
    unsigned fields[] = {code + ' ', col + ' ', row + ' '};
    if (MAX(code, MAX(col, row)) + ' ' > (encoding ? MOUSE_UTF8_MAX : MOUSE_BYTE_MAX))
        return false;
    buf_put_text(out, "\033[M");
    for (size_t i = 0; i < COUNT(fields); i++) {
        if (encoding == MOUSE_ENCODING_UTF8)
            utf8_put(out, fields[i]);
        else
            buf_put_u8(out, (uint8_t)fields[i]);
    }
    return true;
}

static bool encode_paste(struct span text, bool bracketed, struct buf *out)
{
    size_t before = out->len;

    if (bracketed)
        buf_put_text(out, "\033[200~");
    for (uint32_t last = 0; text.len;) {
        uint32_t c = utf8_next(&text);
        if (c == '\r' || (c == '\n' && last != '\r'))
            buf_put_u8(out, '\r');
        else if (c == '\t' || key_is_text((struct key){c, 0}))
            utf8_put(out, c);
        last = c;
    }
    if (bracketed)
        buf_put_text(out, "\033[201~");
    return out->len > before;
}

bool keys_encode(const struct input *input, struct term_modes modes, struct buf *out)
{
    switch (input->kind) {
    case INPUT_KEY:
        return encode_for_modes(input, modes, out);
    case INPUT_MOUSE:
        return encode_mouse(input->mouse, modes, out);
    case INPUT_PASTE:
        return encode_paste(input->text, modes.bracketed_paste, out);
    case INPUT_FOCUS:
        if (modes.focus_events)
            buf_put_text(out, input->focused ? "\033[I" : "\033[O");
        return modes.focus_events;
    default:
        return false;
    }
}
