#include "term/key_codes.h"

#include <utf8proc.h>

#define KITTY_RELEASE 3
/* The kitty protocol numbers keys that type nothing from the private use area. */
#define KITTY_FIRST 57344
#define KITTY_KEYPAD 57399
#define KITTY_LAST 57454

struct code {
    int sent;
    uint32_t key;
};

/* Where a key is listed twice, xterm's form comes first. */
static const struct code letters[] = {
    {'A', KEY_UP},   {'B', KEY_DOWN}, {'C', KEY_RIGHT}, {'D', KEY_LEFT},
    {'H', KEY_HOME}, {'F', KEY_END},  {'E', KEY_BEGIN}, {'G', KEY_BEGIN},
    {'P', KEY_F(1)}, {'Q', KEY_F(2)}, {'R', KEY_F(3)},  {'S', KEY_F(4)},
};

static const struct code numbers[] = {
    {1, KEY_HOME},      {2, KEY_INSERT}, {3, KEY_DELETE}, {4, KEY_END},    {5, KEY_PAGE_UP},
    {6, KEY_PAGE_DOWN}, {7, KEY_HOME},   {8, KEY_END},    {11, KEY_F(1)},  {12, KEY_F(2)},
    {13, KEY_F(3)},     {14, KEY_F(4)},  {15, KEY_F(5)},  {17, KEY_F(6)},  {18, KEY_F(7)},
    {19, KEY_F(8)},     {20, KEY_F(9)},  {21, KEY_F(10)}, {23, KEY_F(11)}, {24, KEY_F(12)},
    {25, KEY_F(13)},    {26, KEY_F(14)}, {28, KEY_F(15)}, {29, KEY_F(16)}, {31, KEY_F(17)},
    {32, KEY_F(18)},    {33, KEY_F(19)}, {34, KEY_F(20)},
};

static const struct code keypad[] = {
    {'p', '0'}, {'q', '1'}, {'r', '2'}, {'s', '3'},       {'t', '4'}, {'u', '5'},
    {'v', '6'}, {'w', '7'}, {'x', '8'}, {'y', '9'},       {'n', '.'}, {'o', '/'},
    {'j', '*'}, {'m', '-'}, {'k', '+'}, {'M', KEY_ENTER}, {'X', '='}, {'l', ','},
};

/* In kitty's numbering these follow the keys of `keypad`. */
static const uint32_t kitty_keypad_moves[] = {
    KEY_LEFT, KEY_RIGHT, KEY_UP,     KEY_DOWN,   KEY_PAGE_UP, KEY_PAGE_DOWN,
    KEY_HOME, KEY_END,   KEY_INSERT, KEY_DELETE, KEY_BEGIN,
};

static uint32_t key_sent_as(const struct code *codes, size_t count, int sent)
{
    for (size_t i = 0; i < count; i++)
        if (codes[i].sent == sent)
            return codes[i].key;
    return 0;
}

static int sent_for(const struct code *codes, size_t count, uint32_t key)
{
    for (size_t i = 0; i < count; i++)
        if (codes[i].key == key)
            return codes[i].sent;
    return 0;
}

char key_letter(uint32_t code)
{
    return (char)sent_for(letters, COUNT(letters), code);
}

int key_number(uint32_t code)
{
    return sent_for(numbers, COUNT(numbers), code);
}

char key_keypad_letter(uint32_t code)
{
    return (char)sent_for(keypad, COUNT(keypad), code);
}

struct key key_from_char(uint32_t codepoint)
{
    uint32_t c = codepoint;

    if (c >= ' ' || c == KEY_TAB || c == KEY_ENTER || c == KEY_ESCAPE)
        return (struct key){c, 0};
    return (struct key){c == 0 ? ' ' : c <= 26 ? c + 'a' - 1 : c + '@', MOD_CTRL};
}

struct key key_normalize(struct key key)
{
    if (key.code <= ' ' || key.code == KEY_BACKSPACE || key.code >= KEY_UP)
        return key;

    uint32_t lower = (uint32_t)utf8proc_tolower((utf8proc_int32_t)key.code);
    if (key.mods & MOD_CTRL)
        return (struct key){lower, key.mods | (lower != key.code ? MOD_SHIFT : 0)};
    if (key.mods & MOD_SHIFT)
        key.code = (uint32_t)utf8proc_toupper((utf8proc_int32_t)key.code);
    key.mods &= ~(unsigned)MOD_SHIFT;
    return key;
}

/* The bits above these are locks and rarer modifiers. */
static unsigned mods_of(int param)
{
    return param ? (unsigned)(param - 1) & (MOD_SHIFT | MOD_ALT | MOD_CTRL | MOD_SUPER) : 0;
}

static uint32_t printable(int codepoint)
{
    bool is_kittys = codepoint >= KITTY_FIRST && codepoint <= KITTY_LAST;

    return utf8proc_codepoint_valid(codepoint) && !is_kittys &&
                   key_is_text((struct key){(uint32_t)codepoint})
               ? (uint32_t)codepoint
               : 0;
}

/* Shift-comma is '<' by the terminal's word, and Ctrl-C is the same key in any alphabet. */
static void take_forms(const int *codes, unsigned mods, struct input *out)
{
    struct key_forms forms = {printable(codes[0]), mods & MOD_SHIFT ? printable(codes[1]) : 0,
                              printable(codes[2])};

    if (!forms.plain || (!forms.shifted && !forms.us))
        return;
    out->forms = forms;
    if (mods & MOD_CTRL && forms.plain > 0x7F && forms.us)
        out->key = key_normalize((struct key){forms.us, mods});
    else if (!(mods & MOD_CTRL) && forms.shifted)
        out->key = (struct key){forms.shifted, mods & ~(unsigned)MOD_SHIFT};
}

/* CSI u, and xterm's modifyOtherKeys. */
static bool from_codepoint(int codepoint, int mods, struct input *out)
{
    uint32_t code = codepoint == '\b' ? KEY_BACKSPACE : (uint32_t)codepoint;
    size_t pad = code - KITTY_KEYPAD;

    if (pad < COUNT(keypad))
        code = keypad[pad].key;
    else if (pad - COUNT(keypad) < COUNT(kitty_keypad_moves))
        code = kitty_keypad_moves[pad - COUNT(keypad)];
    else if (code - KITTY_F13 <= KEY_F20 - KEY_F(13))
        code += KEY_F(13) - KITTY_F13;
    else if (!code || !utf8proc_codepoint_valid(codepoint) ||
             (code >= KITTY_FIRST && code <= KITTY_LAST))
        return false;

    struct key key = key_from_char(code);
    key.mods |= mods_of(mods);
    out->key = key_normalize(key);
    return true;
}

bool key_from_sequence(const struct key_sequence *sequence, struct input *out)
{
    const int params[] = {sequence->params[0][0], sequence->params[1][0], sequence->params[2][0]};
    uint8_t final = sequence->final;
    bool csi = sequence->intro == '[';
    struct key key = {0, mods_of(params[csi || sequence->count > 1])};

    if (sequence->marker || sequence->params[1][1] == KITTY_RELEASE)
        return false;
    if (csi && final == 'u') {
        bool is_key = from_codepoint(params[0], params[1], out);
        take_forms(sequence->params[0], key.mods, out);
        return is_key;
    }
    if (csi && final == '~' && params[0] == MODIFY_OTHER_KEYS)
        return from_codepoint(params[2], params[1], out);

    if (csi && strchr("~$^@", final)) { /* rxvt tells modifiers by the final byte */
        key.code = key_sent_as(numbers, COUNT(numbers), params[0]);
        key.mods |= (strchr("$@", final) ? MOD_SHIFT : 0) | (strchr("^@", final) ? MOD_CTRL : 0);
    } else if (csi && params[0] > 1) { /* such as a cursor position */
        return false;
    } else if (csi && final == 'Z') {
        key = (struct key){KEY_TAB, key.mods | MOD_SHIFT};
    } else if (final >= 'a' && final <= 'd' && !sequence->count) { /* rxvt's arrows */
        key = (struct key){KEY_UP + final - 'a', csi ? MOD_SHIFT : MOD_CTRL};
    } else if (!csi && key_sent_as(keypad, COUNT(keypad), final)) {
        key.code = key_sent_as(keypad, COUNT(keypad), final);
        key = key_normalize(key);
        out->keypad = true;
    } else {
        key.code = key_sent_as(letters, COUNT(letters), final);
    }
    out->key = key;
    return key.code != 0;
}
