/* person.h: who an envelope says that someone is. */
#pragma once
#include "base/err.h"
#include "wire/id.h"

#define NAME_CHARS_MAX 32
#define NAME_BYTES_MAX (4 * NAME_CHARS_MAX)

struct person {
    struct id id;
    char name[NAME_BYTES_MAX + 1];
    bool agent;
    /* Their program has no tasks: as an owner it takes only keys, and as an agent it types them. */
    bool keys_only;
    bool knocks;   /* their program knows of the door: it knocks, or as the founder it answers */
    bool in_porch; /* the founder, here only to answer knocks */
    bool unnamed;  /* their card does not open, so nothing can be sent to them */
    bool carries;  /* their program carries streams and tasks over a move */
};

/* Sets the name if it is 1 to 32 printable characters with no space; otherwise ERR_USAGE. */
enum err person_set_name(struct person *person, struct span name, struct why *why);
