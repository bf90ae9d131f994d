/* keep.h: `host --keep`. It opens a stored room, or a new one, and stores it again as it changes.
 * In order: keep_open, the room's relay and envelope, keep_follow, the loop, keep_close. */
#pragma once
#include "client/client.h"
#include "wire/sealed/invite.h"

struct keep;
struct tls_server;

/* For the holder of the room's name. A room that cannot be read is an error, and is left alone. */
enum err keep_open(const char *name, struct keep **out, struct why *why);
/* Stores the last changes, and frees it. Call it while the client exists. Accepts NULL. Returns
 * `outcome`, the room's own, unless storing fails. */
enum err keep_close(struct keep *keep, enum err outcome, struct why *why);

/* These two accept NULL. What an earlier run set, or else NULL; it lasts until keep_close. */
const char *keep_text(const struct keep *keep, const char *key);
void keep_set_text(struct keep *keep, const char *key, const char *text);

/* The built-in relay's certificate, which the invite pins. */
enum err keep_certificate(struct keep *keep, struct tls_server **out, struct why *why);
/* Replaces a new room's identity and secret with the stored ones, or notes them if there are none.
 */
void keep_founding(struct keep *keep, struct identity *identity, struct invite *invite);
/* Puts the chat and the door back, before the client logs in. `envelope` is the client's. */
enum err keep_follow(struct keep *keep, struct client *client, struct envelope *envelope,
                     struct why *why);

/* Accepts NULL. What follows /sbx to bring the stored files back, unless `sbx`, which may be NULL,
 * asks for another sandbox. NULL if there is nothing to load. The caller frees it. */
char *keep_sandbox(const struct keep *keep, const char *sbx);
