/* access.h: who may ask an agent, who may change that, and whose sandbox it works in. No I/O.
 *
 * In a sealed room a name stands for the first member seen with it, and for nobody after them. */
#pragma once
#include "room/room.h"

#define ACCESS_PEOPLE_MAX 512

struct access;

/* Lists are names or ids between commas. Any text may be NULL. */
struct access_options {
    const char *owner; /* otherwise the founder */
    const char *allowed;
    const char *served; /* "all" is everyone */
    bool is_private, asks_first;
};

enum access_verdict {
    ACCESS_YES,
    ACCESS_NO,
    ACCESS_ON_APPROVAL,
};

struct access *access_new(struct room *room, const struct access_options *options);
void access_free(struct access *access);

enum access_verdict access_to_ask(const struct access *access, struct id member);
/* Whether it is the owner, or someone to whom the owner has given that part. */
bool access_manages(const struct access *access, struct id member);
bool access_serves(const struct access *access, struct id sandbox_owner);

/* Carries out `/ai VERB [WORD]`, and writes what to tell the room in `why`, done or not.
 * ERR_UNSUPPORTED if these words are no such command. */
enum err access_command(struct access *access, struct id by, const char *verb, const char *word,
                        struct why *why);
