#include "tui/tui.h"

const struct config_section *const tui_config[] = {NULL};

enum err tui_new(struct client *client UNUSED, const char *theme UNUSED, struct tui **out UNUSED,
                 struct why *why)
{
    return fail_with(why, ERR_UNSUPPORTED, "the full screen is not built yet; use --plain");
}

void tui_free(struct tui *tui UNUSED)
{
}
