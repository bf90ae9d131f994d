/* known_commands.h: whose key was whose: /remember and /forget. */
#pragma once
#include "client/feature.h"

extern const struct feature known_feature;
