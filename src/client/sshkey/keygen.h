/* keygen.h: signing and verifying by `ssh-keygen -Y`, on the event loop. */
#pragma once
#include "base/process/collect.h"

#define KEYGEN_NAMESPACE "door@hackhouse"

struct keygen;

/* Called once, from the loop; the handle is gone by then. `signature` is empty for a verifying.
 * ERR_SYSTEM if ssh-keygen could not be run, ERR_OFFLINE if it was interrupted or too slow. */
typedef void keygen_done(void *context, enum err err, struct span signature, const struct why *why);

struct keygen_signer {
    const char *path; /* NULL for a key of ssh-agent's */
    struct span key;
    int terminal; /* from foreground.h, for a passphrase or a PIN; or 0 */
};

struct keygen *keygen_sign(struct event_base *base, struct keygen_signer signer,
                           struct span message, keygen_done *done, void *context);
/* Whether `key` made the signature. Both are in their wire form. */
struct keygen *keygen_verify(struct event_base *base, struct span key, struct span signature,
                             struct span message, keygen_done *done, void *context);
/* `done` is not called. Accepts NULL. */
void keygen_cancel(struct keygen *keygen);
