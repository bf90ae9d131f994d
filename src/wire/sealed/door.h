/* door.h: the `enter` message, which proves to a relay that a member holds the invite and its own
 * key, without showing it either. */
#pragma once
#include "wire/sealed/sealing.h"

#define DOOR_NAME_MAX 300
#define DOOR_TOKEN_MAX 256
#define DOOR_CARD_MAX 512

struct door_entry {
    bool may_open;
    struct span relay_name; /* HOST:PORT */
    struct span token;
    struct span card;
};

/* Appends the body of a RELAY_ENTER. */
void door_write(const struct door_entry *entry, struct span challenge, const struct room_keys *keys,
                const struct identity *identity, struct buf *out);

/* Checks that body for the room of the WebSocket's path. `entry` borrows from it. ERR_UNSUPPORTED
 * for another version, ERR_FORGED for a wrong key or signature. */
enum err door_check(struct span body, struct span challenge, struct id room,
                    struct door_entry *entry, struct id *member);
