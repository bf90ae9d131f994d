/* tui.h: the full-screen front end. */
#pragma once
#include "base/config/config.h"
#include "client/client.h"
#include "term/color.h"

struct tui;

/* Its sections of the configuration file; the list ends with NULL. */
extern const struct config_section *const tui_config[];

/* As configured, or as the environment says. `config` may be NULL. */
enum color_depth tui_color_depth(const struct config *config);

/* `theme` is a name or a file, or NULL for the configured one. */
enum err tui_new(struct client *client, const char *theme, struct tui **out, struct why *why);
/* Gives the terminal back as it was. */
void tui_free(struct tui *tui);
