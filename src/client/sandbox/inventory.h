/* inventory.h: what the engines of this machine have: their state, snapshots and leftovers. One
 * question is asked at a time, and its answer comes as a notice. */
#pragma once
#include "client/client.h"
#include "sandbox/engine/survey.h"

struct inventory;

/* Once in the room, it looks for what an earlier run has left behind. */
struct inventory *inventory_new(struct client *client);
void inventory_free(struct inventory *inventory);

/* These two give ERR_INCOMPLETE while another question is open. */
enum err inventory_show(struct inventory *inventory, enum survey_kind kind, struct why *why);
/* Starts a sandbox from a snapshot, on the first engine that has it. */
enum err inventory_load(struct inventory *inventory, const char *label, bool offline,
                        struct why *why);
/* False if no load was waiting for its engine. */
bool inventory_cancel_load(struct inventory *inventory);
bool inventory_is_busy(const struct inventory *inventory);
