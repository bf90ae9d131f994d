/* sealed.h: the sealed envelope. The relay passes its frames on, and can read none of them. */
#pragma once
#include "wire/envelope.h"
#include "wire/sealed/invite.h"

/* Members remembered, present or not. Past it, the one absent for longest is forgotten. */
#define SEALED_PEERS_MAX 4096

struct sealed_options {
    const struct invite *invite;
    const struct identity *identity;
    const struct person *self; /* its id is taken from the identity */
    bool opens_room;           /* the founder's first entering; guests need the room to exist */
    const char *relay_token;   /* or NULL */
    uint64_t first_number;     /* the time in microseconds, so that a kept identity keeps rising */
};

/* Copies the options. */
struct envelope *sealed_new(const struct sealed_options *options);

/* For a founder who stores the room: appends the chat that it holds, still signed by its authors.
 */
void sealed_save_chat(const struct envelope *envelope, struct buf *out);
/* Before the first entering, which delivers as history each line that proves to be sound. */
void sealed_restore_chat(struct envelope *envelope, struct span saved);
