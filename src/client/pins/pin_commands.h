/* pin_commands.h: keeping what matters: /pin, /pins, /unpin and /export. */
#pragma once
#include "client/feature.h"
#include "room/pins.h"

extern const struct feature pins_feature;

struct pins *client_pins(const struct client *client);
