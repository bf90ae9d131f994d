#include "tui/bindings.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

#define BOUND(name, keys, does)                                                                    \
    {                                                                                              \
        name, CONFIG_TEXT, .fallback.text = (keys), .help = (does)                                 \
    }

const struct config_section keys_config = {
    "keys",
    (const struct config_key[]){
        [ACTION_DRIVE] = BOUND("drive", "f2", "keys to shell or chat"),
        [ACTION_PANIC] = BOUND("panic", "f12 ctrl-x", "revoke everyone"),
        [ACTION_QUOTE] = BOUND("quote", "ctrl-]", "next key to the shell"),
        [ACTION_ZOOM] = BOUND("zoom", "f4", "full-screen shell"),
        [ACTION_GRANT] = BOUND("grant", "f8", "grant a request"),
        [ACTION_REFUSE] = BOUND("refuse", "f9", "ignore a request"),
        [ACTION_COPY] = BOUND("copy", "f10", "take what a program copied"),
        [ACTION_SHELL_UP] = BOUND("shell_up", "alt-pageup shift-pageup", "shell, back"),
        [ACTION_SHELL_DOWN] = BOUND("shell_down", "alt-pagedown shift-pagedown", "shell, forward"),
        [ACTION_NEXT_SHELL] = BOUND("next_shell", "alt-n ctrl-pagedown", "next shell"),
        [ACTION_PREVIOUS_SHELL] = BOUND("previous_shell", "alt-p ctrl-pageup", "previous shell"),
        [ACTION_PAN_LEFT] = BOUND("pan_left", "shift-left", "cropped shell, left"),
        [ACTION_PAN_RIGHT] = BOUND("pan_right", "shift-right", "cropped shell, right"),
        [ACTION_PAN_UP] = BOUND("pan_up", "shift-up", "cropped shell, up"),
        [ACTION_PAN_DOWN] = BOUND("pan_down", "shift-down", "cropped shell, down"),
        [ACTION_ALL_SHELLS] = BOUND("all_shells", "ctrl-g", "all shells"),
        [ACTION_HELP] = BOUND("help", "f1", "help"),
        [ACTION_SEARCH] =
            BOUND("search", "f3", "search the chat, or a shell that is scrolled back"),
        [ACTION_LAYOUT] = BOUND("layout", "f5", "next layout"),
        [ACTION_SHRINK] = BOUND("shrink", "f6", "smaller shell"),
        [ACTION_GROW] = BOUND("grow", "f7", "larger shell"),
        [ACTION_CHAT_UP] = BOUND("chat_up", "pageup", "chat, back"),
        [ACTION_CHAT_DOWN] = BOUND("chat_down", "pagedown", "chat, forward"),
        [ACTION_REDRAW] = BOUND("redraw", "ctrl-l", "redraw"),
        [ACTION_RECONNECT] = BOUND("reconnect", "ctrl-r", "reconnect now"),
        [ACTION_SUSPEND] = BOUND("suspend", "ctrl-z", "suspend"),
        [ACTION_QUIT] = BOUND("quit", "ctrl-q", "leave"),
        [ACTION_NONE] = {0},
    }};

enum action bindings_find(const struct bindings *bindings, struct key key)
{
    for (enum action action = 0; action < ACTION_NONE; action++) {
        for (size_t i = 0; i < BINDING_KEYS_MAX && bindings->keys[action][i].code; i++) {
            if (key_equal(key, bindings->keys[action][i]))
                return action;
        }
    }
    return ACTION_NONE;
}

bool bindings_leave_to_shell(const struct bindings *bindings, struct key key)
{
    return key_equal(key, (struct key){'x', MOD_CTRL}) &&
           bindings_find(bindings, key) == ACTION_PANIC && bindings->keys[ACTION_PANIC][1].code;
}

/* The first release left these keys free, so settings may have another use for them. */
static void give_way(const struct config *config, struct bindings *bindings, struct key key)
{
    enum action holder = bindings_find(bindings, key);
    bool is_new = (!key.mods && key.code >= KEY_F(10)) ||
                  (holder >= ACTION_NEXT_SHELL && holder <= ACTION_ALL_SHELLS);

    if (!is_new || holder == ACTION_NONE ||
        config_has(config, &keys_config, keys_config.keys[holder].name))
        return;

    struct key *keys = bindings->keys[holder];
    size_t kept = 0;
    for (size_t i = 0; i < BINDING_KEYS_MAX; i++) {
        if (!key_equal(keys[i], key))
            keys[kept++] = keys[i];
    }
    keys[kept] = (struct key){0};
}

static bool is_needed_for_typing(struct key key)
{
    return key_is_text(key) || (!key.mods && (key.code == KEY_ENTER || key.code == KEY_BACKSPACE));
}

static enum err bind_key(const struct config *config, struct bindings *bindings, enum action action,
                         size_t index, const char *name, struct why *why)
{
    struct key key;

    if (index == BINDING_KEYS_MAX)
        return fail_with(why, ERR_LIMIT, "an action takes at most %d keys", BINDING_KEYS_MAX);
    if (!key_from_name(name, &key))
        return fail_with(why, ERR_MALFORMED,
                         "'%s' is not a key; write one like \"f12\", \"ctrl-g\" or \"alt-enter\"",
                         name);
    if (is_needed_for_typing(key))
        return fail_with(why, ERR_MALFORMED, "'%s' is needed for typing; add ctrl- or alt-", name);
    give_way(config, bindings, key);
    enum action other = bindings_find(bindings, key);
    if (other != ACTION_NONE && other != action)
        return fail_with(why, ERR_MALFORMED, "%s is the key for %s; give that another key first",
                         name, keys_config.keys[other].name);
    bindings->keys[action][index] = key;
    return ERR_OK;
}

static enum err bind_action(const struct config *config, struct bindings *bindings,
                            enum action action, struct why *why)
{
    const char *setting = keys_config.keys[action].name;
    const char *names = config_text(config, &keys_config, setting);
    enum err err = ERR_OK;
    struct why cause;
    size_t count = 0;

    for (char *name; !err && (name = text_next_word(&names)); free(name))
        err = bind_key(config, bindings, action, count++, name, &cause);
    if (!count && action <= ACTION_QUOTE)
        err = fail_with(&cause, ERR_MALFORMED, "this action must have a key; name one");
    return err ? config_complain(config, &keys_config, setting, why, "%s", cause.text) : ERR_OK;
}

enum err bindings_load(const struct config *config, struct bindings *out, struct why *why)
{
    enum err err = ERR_OK;

    *out = (struct bindings){0};
    /* The usual keys go first, so that a clash is reported at a line of the file. */
    for (int from_file = 0; from_file <= 1; from_file++) {
        for (enum action action = 0; !err && action < ACTION_NONE; action++) {
            if (config_has(config, &keys_config, keys_config.keys[action].name) == from_file)
                err = bind_action(config, out, action, why);
        }
    }
    return err;
}

struct key_label bindings_label(const struct bindings *bindings, enum action action)
{
    struct key key = bindings->keys[action][0];
    struct key_label label = {0};

    if (key.code)
        key_name(key, label.text);
    char *page = strstr(label.text, "page");
    if (page)
        memcpy(page, key.code == KEY_PAGE_UP ? "PgUp" : "PgDn", sizeof "PgUp");
    for (char *c = label.text; *c; c++) {
        /* Alt-x and Alt-X are different keys. */
        bool keeps_case = !c[1] && !(key.mods & MOD_CTRL);
        if ((c == label.text || c[-1] == '-') && !keeps_case)
            *c = (char)toupper((unsigned char)*c);
    }
    return label;
}
