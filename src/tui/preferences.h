/* preferences.h: the [look] section, with whatever it leaves open read from the environment. */
#pragma once
#include "term/color.h"
#include "tui/bindings.h"
#include "tui/layout.h"
#include "tui/theme.h"
#include "tui/tty.h"

enum clipboard_rule {
    CLIPBOARD_ASK,
    CLIPBOARD_ALWAYS,
    CLIPBOARD_NEVER,
};

struct preferences {
    struct theme theme;
    char theme_name[256];
    enum color_depth depth;
    bool ascii, mouse, bell;
    bool is_basic; /* the terminal may print a string that it does not know */
    enum notifier notifier;
    enum clipboard_rule clipboard;
    enum arrangement arrangement;
    int share;
    int predict_above_ms; /* the echo time from which typing is predicted */
    struct bindings bindings;
};

/* `theme` may be NULL. */
enum err preferences_load(const struct config *config, const char *theme, struct preferences *out,
                          struct why *why);
void preferences_fit_terminal(struct preferences *preferences, const struct config *config,
                              const char *const *env);
enum err preferences_set_theme(struct preferences *preferences, const char *name, struct why *why);
