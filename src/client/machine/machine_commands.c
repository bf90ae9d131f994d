/* Summoning and dismissing the room's sandbox. */
#include <stdlib.h>

#include "base/text.h"
#include "client/commands.h"
#include "room/custody.h"
#include "sandbox/engine/settings.h"
#include "sandbox/owner.h"

static enum err start(struct client *client, const char *args, struct why *why)
{
    struct machine_options options = {.config = client_options(client)->config};
    char *name = text_next_word(&args);
    const struct engine *engine = name ? engine_find(name) : NULL;

    free(name);
    if (!engine || *args)
        return command_misused("sbx", why);
    return owner_start(client_owner(client), engine, &options, why);
}

static enum err stop(struct client *client, const char *args UNUSED, struct why *why)
{
    if (owner_is_idle(client_owner(client)))
        return custody_need_owner(client_room(client), "/sbx stop", why);
    owner_stop(client_owner(client));
    return ERR_OK;
}

static enum err shell(struct client *client, const char *args UNUSED, struct why *why)
{
    return owner_open_shell(client_owner(client), why);
}

const struct feature machine_feature = {
    .area = "sandbox",
    .config = &sandbox_config,
    .commands =
        (const struct command[]){
            {"sbx",
             "ENGINE [gui] [IMAGE]",
             "give the room a shell; alone, list the engines",
             start,
             {OPERAND_ENGINE}},
            {"sbx launch", "ENGINE …", "the same as /sbx ENGINE", start, {OPERAND_ENGINE}},
            {"sbx shell", "", "start another shell after the last one exited", shell},
            {"sbx stop", "", "end the sandbox and all that runs in it", stop},
            {0},
        },
};
