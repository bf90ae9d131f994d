/* stored_room.h: the one file of a kept room. No I/O. It is the line `hackhouse-room-1`, a BLAKE2b
 * hash of the rest, and then the identity's seed, a sized JSON object and the sized chat. Fields
 * are only ever added to that object, and those that this version does not know are kept. */
#pragma once
#include <jansson.h>

#include "base/buf.h"
#include "wire/sealed/sealing.h"

#define STORED_ROOM_MAX ((size_t)64 << 20)

/* Holds secrets. Start from {0}. */
struct stored_room {
    uint8_t seed[KEY_SIZE];
    json_t *fields;
    struct buf chat; /* from sealed_save_chat */
};

void stored_room_write(const struct stored_room *room, struct buf *out);
/* ERR_UNSUPPORTED for a later format, and otherwise ERR_MALFORMED. `why` follows the file's name.
 */
enum err stored_room_parse(struct span file, struct stored_room *out, struct why *why);
void stored_room_clear(struct stored_room *room);

/* For the fuzz target: as stored_room_parse, from the seed on. */
enum err stored_room_parse_content(struct span content, struct stored_room *out, struct why *why);
