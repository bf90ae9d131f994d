#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/text.h"
#include "term/key_codes.h"

struct name {
    const char *name;
    uint32_t value;
};

/* The usual name comes first. */
static const struct name modifiers[] = {
    {"ctrl", MOD_CTRL},    {"alt", MOD_ALT}, {"shift", MOD_SHIFT}, {"super", MOD_SUPER},
    {"control", MOD_CTRL}, {"c", MOD_CTRL},  {"meta", MOD_ALT},    {"option", MOD_ALT},
    {"m", MOD_ALT},        {"s", MOD_SHIFT}, {"cmd", MOD_SUPER},
};

static const struct name names[] = {
    {"space", ' '},
    {"tab", KEY_TAB},
    {"enter", KEY_ENTER},
    {"esc", KEY_ESCAPE},
    {"backspace", KEY_BACKSPACE},
    {"up", KEY_UP},
    {"down", KEY_DOWN},
    {"right", KEY_RIGHT},
    {"left", KEY_LEFT},
    {"home", KEY_HOME},
    {"end", KEY_END},
    {"begin", KEY_BEGIN},
    {"insert", KEY_INSERT},
    {"delete", KEY_DELETE},
    {"pageup", KEY_PAGE_UP},
    {"pagedown", KEY_PAGE_DOWN},
    {"return", KEY_ENTER},
    {"escape", KEY_ESCAPE},
    {"ins", KEY_INSERT},
    {"del", KEY_DELETE},
    {"pgup", KEY_PAGE_UP},
    {"pgdn", KEY_PAGE_DOWN},
    {"page-up", KEY_PAGE_UP},
    {"page-down", KEY_PAGE_DOWN},
};

static uint32_t value_of(const struct name *table, size_t count, const char *name, size_t len)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(table[i].name) == len && strncasecmp(table[i].name, name, len) == 0)
            return table[i].value;
    return 0;
}

static const char *name_of(const struct name *table, size_t count, uint32_t value)
{
    for (size_t i = 0; i < count; i++)
        if (table[i].value == value)
            return table[i].name;
    return NULL;
}

static uint32_t code_of(const char *name)
{
    struct span rest = span_text(name);
    uint32_t code = value_of(names, COUNT(names), name, rest.len);
    uint64_t number;

    if (code || !rest.len || !utf8_is_valid(rest))
        return code;
    if (tolower((unsigned char)name[0]) == 'f' && text_to_number(name + 1, 1, 20, &number))
        return KEY_F((uint32_t)number);
    code = utf8_next(&rest);
    return !rest.len && key_is_text((struct key){code, 0}) ? code : 0;
}

bool key_from_name(const char *name, struct key *out)
{
    struct key key = {0};

    if (name[0] == '^' && name[1]) {
        key.mods = MOD_CTRL;
        name++;
    }
    for (;;) {
        size_t len = strcspn(name, "-+");
        uint32_t mod = name[len] ? value_of(modifiers, COUNT(modifiers), name, len) : 0;
        if (!mod)
            break;
        key.mods |= mod;
        name += len + 1;
    }
    key.code = code_of(name);
    if (!key.code)
        return false;
    /* People write Ctrl-X and mean no Shift. */
    if (key.mods & MOD_CTRL && key.code < KEY_UP)
        key.code = (uint32_t)utf8proc_tolower((utf8proc_int32_t)key.code);
    *out = key_normalize(key);
    return true;
}

const char *key_name(struct key key, char out[KEY_NAME_MAX])
{
    const char *name = name_of(names, COUNT(names), key.code);
    char *end = out;

    for (size_t i = 0; i < COUNT(modifiers); i++) {
        if (key.mods & modifiers[i].value)
            end = stpcpy(stpcpy(end, modifiers[i].name), "-");
        key.mods &= ~modifiers[i].value;
    }

    size_t room = (size_t)(out + KEY_NAME_MAX - end);
    if (name)
        snprintf(end, room, "%s", name);
    else if (key.code >= KEY_F1 && key.code <= KEY_F20)
        snprintf(end, room, "f%u", key.code - KEY_F1 + 1);
    else if (key_is_text((struct key){key.code, 0}))
        end[utf8proc_encode_char((utf8proc_int32_t)key.code, (uint8_t *)end)] = '\0';
    else
        snprintf(end, room, "unknown");
    return out;
}
