#include "tui/preferences.h"

#include <limits.h>
#include <stdio.h>

#include "base/process/words.h"
#include "tui/predict.h"
#include "tui/tui.h"

/* After "auto", in the order of enum color_depth. */
static const char *const depth_names[] = {"auto", "true", "256", "16", "none", NULL};

/* After "auto", in the order of enum notifier. */
static const char *const notifier_names[] = {"auto",  "none",   "bell", "osc9",
                                             "osc99", "osc777", NULL};
static const char *const clipboard_names[] = {"ask", "always", "never", NULL};

static const struct config_section look_config = {
    "look",
    (const struct config_key[]){
        {"theme", CONFIG_TEXT, .fallback.text = "default", .help = "a theme's name, or its file"},
        {"layout", CONFIG_TEXT, .fallback.text = "auto", .choices = arrangement_names,
         .help = "where the shell and the chat go"},
        {"shell_share", CONFIG_NUMBER, .min = LAYOUT_SHARE_MIN, .max = LAYOUT_SHARE_MAX,
         .help = "the shell's percentage of the window"},
        {"colors", CONFIG_TEXT, .fallback.text = "auto", .choices = depth_names,
         .help = "how many colours the terminal has"},
        {"charset", CONFIG_TEXT, .fallback.text = "auto",
         .choices = CONFIG_CHOICES("auto", "unicode", "ascii"),
         .help = "what the terminal can show"},
        {"mouse", CONFIG_BOOL, .fallback.on = true, .help = "click, scroll and select"},
        {"bell", CONFIG_BOOL, .fallback.on = true, .help = "ring when someone wants you"},
        {"notify", CONFIG_TEXT, .fallback.text = "auto", .choices = notifier_names,
         .help = "how a program's notification reaches your desktop"},
        {"clipboard", CONFIG_TEXT, .fallback.text = "ask", .choices = clipboard_names,
         .help = "whether a program that you drive may write your clipboard"},
        {"predict", CONFIG_TEXT, .fallback.text = "auto",
         .choices = CONFIG_CHOICES("auto", "always", "never"),
         .help = "show your typing in the shell before its echo"},
        {0},
    }};

const struct config_section *const tui_config[] = {&look_config, &keys_config, NULL};

static const char *variable(const char *const *env, const char *name)
{
    const char *value = words_get(env, name);

    return value ? value : "";
}

static bool is_chosen(const struct config *config, const char *key, const char *choice)
{
    return strcmp(config_text(config, &look_config, key), choice) == 0;
}

static bool is_plain_terminal(const char *term)
{
    return span_starts(span_text(term), "vt");
}

enum color_depth tui_color_depth(const struct config *config, const char *const *env)
{
    static const char *const modern[] = {"direct",  "kitty",   "alacritty", "foot",
                                         "wezterm", "ghostty", "truecolor", "24bit"};
    const char *term = variable(env, "TERM");

    for (enum color_depth depth = 0; depth <= COLOR_DEPTH_NONE; depth++) {
        if (is_chosen(config, "colors", depth_names[depth + 1]))
            return depth;
    }
    if (*variable(env, "NO_COLOR") || is_plain_terminal(term) || strcmp(term, "dumb") == 0)
        return COLOR_DEPTH_NONE;
    for (size_t i = 0; i < COUNT(modern); i++) {
        if (strstr(term, modern[i]) || strstr(variable(env, "COLORTERM"), modern[i]))
            return COLOR_DEPTH_TRUE;
    }
    return strstr(term, "256") ? COLOR_DEPTH_256 : COLOR_DEPTH_16;
}

/* With no locale at all, as in a container, the terminal is most likely a modern one. */
static bool wants_ascii(const struct config *config, const char *const *env)
{
    const char *locale = *variable(env, "LC_ALL")     ? variable(env, "LC_ALL")
                         : *variable(env, "LC_CTYPE") ? variable(env, "LC_CTYPE")
                                                      : variable(env, "LANG");

    if (!is_chosen(config, "charset", "auto"))
        return is_chosen(config, "charset", "ascii");
    if (!*locale)
        return is_plain_terminal(variable(env, "TERM"));
    return !strcasestr(locale, "utf-8") && !strcasestr(locale, "utf8");
}

static enum notifier find_notifier(const struct config *config, const char *const *env)
{
    static const struct {
        const char *terminal;
        enum notifier notifier;
    } known[] = {{"kitty", NOTIFIER_OSC99},
                 {"iTerm", NOTIFIER_OSC9},
                 {"foot", NOTIFIER_OSC777},
                 {"ghostty", NOTIFIER_OSC777},
                 {"wezterm", NOTIFIER_OSC777}};

    for (enum notifier notifier = 0; notifier <= NOTIFIER_OSC777; notifier++) {
        if (is_chosen(config, "notify", notifier_names[notifier + 1]))
            return notifier;
    }
    for (size_t i = 0; i < COUNT(known); i++) {
        if (strstr(variable(env, "TERM"), known[i].terminal) ||
            strcasestr(variable(env, "TERM_PROGRAM"), known[i].terminal))
            return known[i].notifier;
    }
    return NOTIFIER_BELL;
}

void preferences_fit_terminal(struct preferences *preferences, const struct config *config,
                              const char *const *env)
{
    const char *term = variable(env, "TERM");

    preferences->is_basic =
        is_plain_terminal(term) || strcmp(term, "linux") == 0 || strcmp(term, "dumb") == 0;
    preferences->notifier = find_notifier(config, env);
    preferences->depth = tui_color_depth(config, env);
    preferences->ascii = wants_ascii(config, env);
}

enum err preferences_set_theme(struct preferences *preferences, const char *name, struct why *why)
{
    enum err err = theme_load(name, &preferences->theme, why);

    if (!err)
        snprintf(preferences->theme_name, sizeof preferences->theme_name, "%s", name);
    return err;
}

enum err preferences_load(const struct config *config, const char *theme, struct preferences *out,
                          struct why *why)
{
    *out = (struct preferences){
        .mouse = config_bool(config, &look_config, "mouse"),
        .bell = config_bool(config, &look_config, "bell"),
        .share = (int)config_number(config, &look_config, "shell_share"),
        .predict_above_ms = is_chosen(config, "predict", "always")  ? 0
                            : is_chosen(config, "predict", "never") ? INT_MAX
                                                                    : PREDICT_SLOW_MS,
    };
    while (!is_chosen(config, "layout", arrangement_names[out->arrangement]))
        out->arrangement++;
    while (!is_chosen(config, "clipboard", clipboard_names[out->clipboard]))
        out->clipboard++;

    enum err err =
        preferences_set_theme(out, theme ? theme : config_text(config, &look_config, "theme"), why);
    /* A mistake inside a theme's file has a line of its own. */
    if (err && !theme && err != ERR_MALFORMED)
        return config_complain(config, &look_config, "theme", why, "%s", why->text);
    return err ? err : bindings_load(config, &out->bindings, why);
}
