/* door.h: who gets into a sealed room, and what each may do there. The founder decides; every
 * member enforces the list that the founder posts. docs/protocol.md has the states. */
#pragma once
#include "room/room.h"
#include "wire/door_frames.h"

/* What the founder's list says of someone. */
struct standing {
    bool stranger; /* in a guarded room, and not on the list */
    bool view, muted, may_own;
    const char *key; /* the one that they proved, or NULL; it lasts until the list changes */
};

struct standing door_standing(const struct room *room, struct id id);
bool door_is_guarded(const struct room *room);
/* ERR_DENIED, with who decides, unless this member may start a sandbox. */
enum err door_need_may_own(const struct room *room, struct why *why);

/* Enough of an id that nobody can make another with the same: "1a2b-3c4d-5e6f". */
struct fingerprint {
    char text[15];
};

struct fingerprint door_fingerprint(struct id id);

/* For any member */

/* Whether this member came back and has not heard from the founder that this is still the room.
 * Until then nobody else's grant on its sandbox counts. */
bool door_is_unconfirmed(const struct room *room);
enum err door_proceed(struct room *room, struct why *why);
/* Tells the founder that this member started that agent, which then need not wait. */
void door_sponsor(struct room *room, struct id agent);

bool door_is_waiting(const struct room *room);
/* For a guest who waits: what a key must sign, and the result, for the founder's `proof` hook. */
bool door_binding(const struct room *room, uint8_t out[BINDING_SIZE]);
enum err door_prove(struct room *room, struct span proof, struct why *why);

/* For the founder. Each fails for anyone else. */

/* ERR_OK for the founder of a room that has a door. `what` is the command, as "/lock". */
enum err door_need(const struct room *room, const char *what, struct why *why);

/* These three move the room, as room_kick does. */
enum err door_kick_with_agents(struct room *room, struct id member, struct why *why);
enum err door_set_guarded(struct room *room, bool guarded, struct why *why);
enum err door_change_invite(struct room *room, struct why *why);

/* Those who wait, the first to knock first: start with *cursor at 0. NULL at the end. */
const struct person *door_next_waiting(const struct room *room, size_t *cursor);
bool door_still_waits(const struct room *room, struct id id);
/* The key that a guest who waits has proved, or NULL. */
const char *door_waiting_key(const struct room *room, struct id id);
/* For a proof that lets nobody in. `key` is NULL unless it held. A guest who `was_removed` is
 * turned away, and of any other the host is asked. */
void door_note_key(struct room *room, struct id id, const char *key, bool was_removed);
bool door_has_removed_key(const struct room *room, const char *key);
/* `key` names the one that they proved, or is NULL for any that was noted. ERR_MISSING if they no
 * longer wait. */
enum err door_admit(struct room *room, struct id id, unsigned roles, const char *key,
                    struct why *why);
enum err door_deny(struct room *room, struct id id, struct why *why);

enum err door_set_role(struct room *room, struct id id, enum role role, bool on, struct why *why);
/* With `few`, only the founder, the present owner and those given ROLE_MAY_OWN later. */
enum err door_limit_owners(struct room *room, bool few, struct why *why);

struct ticket_terms {
    bool once, view;
    int64_t lasts_ms; /* 0 for as long as the invite */
};

struct ticket_summary {
    unsigned number;
    bool once, view, expired;
    int64_t left_ms;     /* 0 if it has no end */
    const char *used_by; /* of one that is for one use; or NULL */
};

/* In a guarded room. The caller frees and wipes *invite. */
enum err door_issue_ticket(struct room *room, struct ticket_terms terms, bool web, char **invite,
                           unsigned *number, struct why *why);
bool door_next_ticket(const struct room *room, size_t *cursor, struct ticket_summary *out);
enum err door_withdraw_ticket(struct room *room, unsigned number, struct why *why);

/* All that the founder's door knows, secrets too, as a new object; NULL for anyone else. The
 * `door_changed` hook says when to store it again. */
json_t *door_save(const struct room *room);
/* Into the same founder's new room, before it logs in. ERR_MALFORMED leaves the room as it was. */
enum err door_restore(struct room *room, const json_t *saved, struct why *why);
