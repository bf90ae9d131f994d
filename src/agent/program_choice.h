/* program_choice.h: the coding agent that a name stands for, among those built in and those that
 * the settings add or change. */
#pragma once
#include "base/config/config.h"
#include "room/task_programs.h"

extern const struct config_section program_config;

/* Its text lasts as long as `config`. ERR_MISSING if there is none of that name. */
enum err program_choose(const struct config *config, const char *name, struct task_program *out,
                        struct why *why);
