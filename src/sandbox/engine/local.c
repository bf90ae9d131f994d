/* The `local` engine: the steward is simply a child, in the owner's folder and account. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/platform.h"
#include "sandbox/engine/driver.h"
#include "sandbox/engine/settings.h"

static void start(struct machine *machine)
{
    char *lang = xasprintf("LANG=%s", environment_locale());
    struct words argv = {0};

    words_set(&machine->recipe.env, lang);
    free(lang);
    words_add(&argv, PLATFORM_EXTRA_FD_PATH, "user", machine->recipe.shell);
    words_extend(&argv, words_list(&machine->recipe.command));
    machine_attach(machine, (struct spawn){words_list(&argv), words_list(&machine->recipe.env)},
                   false, machine_become_ready, NULL);
    words_free(&argv);
}

const struct driver local_driver = {.start = start};
