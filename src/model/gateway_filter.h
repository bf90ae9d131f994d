/* gateway_filter.h: what of a sandboxed program's request may reach the provider. */
#pragma once
#include "model/json_text.h"

/* Takes out of `body` all that is not a plain chat. Returns why it cannot be sent at all, as words
 * that follow the server's name, or NULL. */
const char *gateway_filter(json_t *body);
