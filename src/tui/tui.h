/* tui.h: the full-screen front end. */
#pragma once
#include "base/config/config.h"
#include "client/client.h"
#include "term/color.h"

struct tui;

/* Borrowed. The descriptors give its size, and `env` tells what it can show. */
struct tui_terminal {
    int input, output;
    const char *const *env; /* only for the call */
    void *context;
    void (*suspend)(void *context); /* the user has pressed that key */
    void (*closed)(void *context);
};

/* Its sections of the configuration file; the list ends with NULL. */
extern const struct config_section *const tui_config[];

/* As configured, or as the environment says. `config` may be NULL. */
enum color_depth tui_color_depth(const struct config *config, const char *const *env);

/* `theme` is a name or a file, or NULL for the configured one. It has no terminal at first. */
enum err tui_new(struct client *client, const char *theme, struct tui **out, struct why *why);
/* Moves it to another terminal. If that fails, it has none. */
enum err tui_attach(struct tui *tui, struct tui_terminal terminal, struct why *why);
/* Gives the terminal back as it was. Reports are still taken. Not from the terminal's own events.
 */
void tui_detach(struct tui *tui);
/* After a resize; or, with `sets_modes`, after another program may have had the terminal. */
void tui_refresh(struct tui *tui, bool sets_modes);
/* Zooms the shell and gives it the keys. The invite lies over it until the first of them. */
void tui_show_only_shell(struct tui *tui);
void tui_free(struct tui *tui);
