#include "client/commands.h"

const struct feature look_feature = {
    .area = "look",
    .commands = (const struct command[]){{0}},
};
