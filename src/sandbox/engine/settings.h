/* settings.h: the [sandbox] section of the configuration, and the environment that goes with it. */
#pragma once
#include "base/config/config.h"
#include "base/process/words.h"
#include "sandbox/engine/engine.h"

extern const struct config_section sandbox_config;

/* The configured image of an engine with ENGINE_IMAGES, or its default. */
const char *settings_image(const struct config *config, const struct engine *engine);

/* This process's environment without the room's secrets and the providers' keys. */
void environment_without_secrets(const struct config *config, struct words *out);
/* A locale that this machine has and that is UTF-8: the user's own, if it is one. */
const char *environment_locale(void);
/* Whether this machine has the locale, and it is UTF-8. "" is the user's own. */
bool locale_is_utf8(const char *name);
