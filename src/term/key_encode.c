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
        return encode_key(input->key, input->keypad, modes, out);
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
