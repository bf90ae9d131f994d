/* drive_hold.h: on `local`, drive is the owner's own account. When their window closes without
 * /detach nobody is watching it, so every grant is taken back until they return. */
#pragma once
#include "client/client.h"

struct drive_hold;

struct drive_hold *drive_hold_new(struct client *client);
void drive_hold_free(struct drive_hold *hold);

/* While the owner is away, a grant that is given is held too. */
void drive_hold_set(struct drive_hold *hold, bool is_away);
