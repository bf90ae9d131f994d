/* settings.h: the configuration file, with every section that the program declares. */
#pragma once
#include "base/config/config.h"

/* The keys above the first section. */
extern const struct config_section general_config;

/* Ends with NULL. */
const struct config_section *const *settings_sections(void);
