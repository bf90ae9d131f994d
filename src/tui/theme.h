/* theme.h: the colours of the full screen, built in or from a TOML file. */
#pragma once
#include "base/config/config.h"
#include "term/cell.h"

#define THEME_NAME_COLORS_MAX 12

struct theme {
    struct style text, muted, border, accent, good, warning, error, code;
    struct style bar; /* the status line */
    uint32_t names[THEME_NAME_COLORS_MAX];
    size_t name_count;
};

/* `name` is a file in the user's themes folder without its .toml, a built-in theme, or a path.
 * On failure *out is left alone. */
enum err theme_load(const char *name, struct theme *out, struct why *why);
/* Calls `each` with every name that theme_load knows. */
void theme_list(void (*each)(void *context, const char *name), void *context);

/* The same for one name on every member's screen. */
struct style theme_for_name(const struct theme *theme, const char *name);

static inline struct style style_with(struct style style, uint32_t attrs)
{
    style.attrs |= attrs;
    return style;
}
