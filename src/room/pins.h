/* pins.h: the few lines that a room keeps in sight. Every member holds them all and tells whoever
 * enters, so they outlast their author, a move and the relay. docs/protocol.md has the frame. */
#pragma once
#include "room/room.h"

#define PINS_MAX 50
#define PIN_BYTES_MAX 4096

struct pins;

struct pin {
    struct id id; /* a hash of its time and text, so that nobody can change them under it */
    int64_t number, time;
    struct id author;
    char name[MEMBER_NAME_SIZE];
    /* On whose word we have it, if that is neither its author nor the founder; or "". */
    char witness[MEMBER_NAME_SIZE];
    char *text;
};

struct pins *pins_new(struct room *room);
void pins_free(struct pins *pins);

/* `time` is in milliseconds since 1970. Both give ERR_INCOMPLETE while the room cannot be told. */
enum err pins_add(struct pins *pins, struct span text, int64_t time, struct why *why);
enum err pins_remove(struct pins *pins, int64_t number, struct why *why);

/* ERR_INCOMPLETE for a moment after first entering, while the others may yet tell of some. */
enum err pins_need_known(const struct pins *pins, struct why *why);
/* By number. NULL past the end. */
const struct pin *pins_at(const struct pins *pins, size_t index);
/* Appends a line or more for each pin, with a newline before each. */
void pins_describe(const struct pins *pins, struct buf *out);

/* For storing them. The caller owns the object. */
json_t *pins_save(const struct pins *pins);
/* Adds what pins_save gave, at any time. ERR_MALFORMED, with nothing changed, if it is damaged. */
enum err pins_restore(struct pins *pins, const json_t *saved, struct why *why);
/* Rises with every change. */
uint64_t pins_revision(const struct pins *pins);
