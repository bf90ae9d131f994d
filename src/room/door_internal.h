/* door_internal.h: the founder's side of the door, as members.c, kick.c, porch.c and tickets.c
 * share it. Only the founder's room has a `struct door`. */
#pragma once
#include "room/internal.h"

#define PORCHES_MAX 8
#define TICKETS_MAX 256

/* Someone who has been let in. Rooms are counted from 1, and each move makes the next. */
struct admitted {
    struct person person;
    unsigned roles;
    char key[PROVEN_KEY_SIZE];
    bool gone;    /* said bye; the next move forgets them */
    bool removed; /* and is remembered only to be told so */
    bool has_sponsor;
    struct id sponsor; /* who started this agent */
    unsigned ticket;   /* that let them in, or 0 */
    unsigned last_room, last_sent_room;
    bool awaited; /* to answer the move that is under way */
};

struct ticket {
    struct id secret;
    unsigned number;
    bool once, view, used;
    struct id used_by;
    int64_t expires; /* 0 for never */
};

enum porch_use {
    PORCH_GUARDS,   /* the invite of a guarded room leads here */
    PORCH_WELCOMES, /* the same, after /unlock */
    PORCH_RETIRED,  /* only for those who were away */
};

/* Where a porch is, and who may come there. */
struct porch_place {
    struct secret secret;
    enum porch_use use;
    unsigned first_room, last_room; /* the rooms whose members know of it */
};

struct door {
    bool is_closed; /* the founder is leaving, and the porches are gone */
    struct admitted *people[MEMBERS_MAX];
    size_t count;
    bool few_may_own;
    unsigned room_number;
    uint64_t version;

    struct move_message move; /* while room->kick.under_way */
    int64_t move_deadline;

    struct porch *porches[PORCHES_MAX];
    size_t porch_count;
    struct allowance knock_events, knock_lines;
    size_t knocks_untold;
    int64_t next_summary;

    struct ticket tickets[TICKETS_MAX];
    size_t ticket_count;
    unsigned last_ticket;
};

/* members.c */
struct admitted *members_find(const struct door *door, struct id id);
/* NULL if the list is full of members who are present. */
struct admitted *members_enlist(struct room *room, const struct person *person);
void members_forget(struct door *door, size_t index);
void members_publish(struct room *room);
/* The ids of all who belong, as a new array. */
json_t *members_ids(const struct room *room);

/* kick.c */
void kick_stranger(struct room *room, const struct seat *stranger);
/* Gives a member who arrives during a move the secret that the others got. */
void kick_send_move(struct room *room, struct admitted *member);

/* Turns the room that is left into a porch, and takes up the secrets of `door->move`. */
void kick_complete(struct room *room);

/* porch.c */
/* It connects once the founder has entered the room. */
void porches_add(struct room *room, const struct secret *secret, enum porch_use use);
void porches_add_at(struct room *room, const struct porch_place *place);
const struct porch_place *porch_place(const struct porch *porch);
/* Every porch that is not retired gets this use. */
void porches_change(struct room *room, enum porch_use use);
/* An agent of `sponsor` that waits. */
void porches_admit_agent(struct room *room, struct id agent, struct id sponsor);
void porches_tick(struct room *room);
void porches_free(struct room *room);

/* tickets.c */
/* ANSWER_IN, with the ticket in *out, or why not. */
enum answer tickets_check(struct room *room, struct id secret, struct id guest,
                          struct ticket **out);
/* When a member no longer belongs, the ticket that let them in must not do so again. */
void tickets_drop_used_by(struct room *room, const struct admitted *member);
