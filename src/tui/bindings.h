/* bindings.h: the keys that hackhouse keeps for itself, and the [keys] section that moves them. */
#pragma once
#include "base/config/config.h"
#include "term/keys.h"

#define BINDING_KEYS_MAX 4

enum action {
    ACTION_DRIVE,
    ACTION_PANIC,
    ACTION_QUOTE,
    ACTION_ZOOM,
    ACTION_GRANT,
    ACTION_REFUSE,
    ACTION_COPY,
    ACTION_SHELL_UP,
    ACTION_SHELL_DOWN,
    ACTION_NEXT_SHELL,
    ACTION_PREVIOUS_SHELL,
    ACTION_PAN_LEFT,
    ACTION_PAN_RIGHT,
    ACTION_PAN_UP,
    ACTION_PAN_DOWN,
    ACTION_ALL_SHELLS, /* this one belongs to the shell too */
    /* The rest belong to the shell while keys go there. */
    ACTION_HELP,
    ACTION_SEARCH,
    ACTION_LAYOUT,
    ACTION_SHRINK,
    ACTION_GROW,
    ACTION_CHAT_UP,
    ACTION_CHAT_DOWN,
    ACTION_REDRAW,
    ACTION_RECONNECT,
    ACTION_SUSPEND,
    ACTION_QUIT,
    ACTION_NONE
};

struct bindings {
    struct key keys[ACTION_NONE][BINDING_KEYS_MAX]; /* an unused one has code 0 */
};

struct key_label {
    char text[KEY_NAME_MAX];
};

/* Its keys are in the order of the actions. */
extern const struct config_section keys_config;

enum err bindings_load(const struct config *config, struct bindings *out, struct why *why);
enum action bindings_find(const struct bindings *bindings, struct key key);
/* Emacs, nano and bash need Ctrl-X, so the shell has it whenever the kill switch has another key.
 */
bool bindings_leave_to_shell(const struct bindings *bindings, struct key key);
/* The action's first key as people write it, "Ctrl-X"; empty if it has none. */
struct key_label bindings_label(const struct bindings *bindings, enum action action);
