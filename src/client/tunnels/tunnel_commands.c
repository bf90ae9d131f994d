#include "client/commands.h"

const struct feature tunnels_feature = {
    .area = "desktop",
    .commands = (const struct command[]){{0}},
};
