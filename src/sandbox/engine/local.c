/* The `local` engine: the steward is simply a child, in the owner's folder and account. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/platform.h"
#include "sandbox/engine/driver.h"
#include "sandbox/engine/settings.h"

static void start(struct machine *machine)
{
    char *lang = xasprintf("LANG=%s", environment_locale());

    words_set(&machine->recipe.env, lang);
    free(lang);
    machine_attach(machine,
                   (struct spawn){WORDS(PLATFORM_EXTRA_FD_PATH, "user", machine->recipe.shell),
                                  words_list(&machine->recipe.env)},
                   false, machine_become_ready, NULL);
}

const struct driver local_driver = {.start = start};
