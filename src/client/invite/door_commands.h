/* door_commands.h: /admit, /lock, /mute and the rest of what the founder decides. */
#pragma once
#include "client/feature.h"

extern const struct feature door_feature;
