#include "client/commands.h"

const struct feature files_feature = {
    .area = "files",
    .commands = (const struct command[]){{0}},
};
