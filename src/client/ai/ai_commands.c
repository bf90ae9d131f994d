#include "client/commands.h"

const struct feature ai_feature = {
    .area = "agent",
    .commands = (const struct command[]){{0}},
};
