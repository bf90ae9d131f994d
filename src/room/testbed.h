/* testbed.h: real sealed rooms joined by a relay in memory, with a clock that a test moves. Nothing
 * travels until the test says so, which lets it lose, repeat and reorder messages. For tests. */
#pragma once
#include "room/host.h"
#include "wire/sealed/sealing.h"

#define BED_MEMBERS_MAX 8
#define BED_PORCHES_MAX 8

struct parcel {
    struct parcel *next;
    size_t len;
    uint8_t bytes[];
};

struct bed_member {
    struct testbed *bed;
    struct room *room;
    struct id id;
    struct person person;
    /* A line for each report: "chat NAME: text", "private …", "notice text", "error text". */
    struct buf log;
    struct parcel *up, *down; /* on the way to the relay, and from it */
    int64_t wake_at;
    bool wired;     /* it has a connection */
    bool inside;    /* the relay has let it in */
    bool closing;   /* the connection ends once `up` is empty, and the next one starts */
    bool ended;     /* refused for good */
    bool is_remote; /* another program fills `up` and empties `down` */
    struct id room_id;
    struct buf card;
};

struct testbed {
    int64_t now;
    struct bed_member members[BED_MEMBERS_MAX];
    size_t count;
    struct bed_member porches[BED_PORCHES_MAX]; /* the founder's other connections, if `room` */
    bool guarded; /* as with --admit; set it before the founder is added */
    struct bed_relay *relay;
};

struct testbed *bed_new(void);
void bed_free(struct testbed *bed);

/* A new member, connecting with the founder's present invite. The first is the founder. */
struct bed_member *bed_add(struct testbed *bed, const char *name, bool agent);
/* The same, with any invite. */
struct bed_member *bed_add_by(struct testbed *bed, const char *name, bool agent,
                              const char *invite);
/* Its program starts again, not yet connected, with nothing but the invite (NULL for the founder).
 * Each `key` is another identity. */
void bed_restart(struct bed_member *member, const char *invite, unsigned key);
/* Members, then open porches: start with *cursor at 0. NULL at the end. */
struct bed_member *bed_next(struct testbed *bed, size_t *cursor);
/* The same, once it is in and the room is quiet. */
struct bed_member *bed_enter(struct testbed *bed, const char *name, bool agent);

void bed_connect(struct bed_member *member);
void bed_connect_to(struct bed_member *member, struct id room);
/* What is on its way is lost, and the others hear that the member left. */
void bed_cut(struct bed_member *member);

/* Moves one message to the relay, or to the member. False if there was none. */
bool bed_pass_up(struct bed_member *member);
bool bed_pass_down(struct bed_member *member);
/* Moves the clock, and runs the ticks that are due at the end. */
void bed_advance(struct testbed *bed, int64_t span);
/* Passes everything on until the room is quiet, without moving the clock. */
void bed_settle(struct testbed *bed);
/* The same over `span`, stopping at each wake. */
void bed_run(struct testbed *bed, int64_t span);

/* For a member who lies. A frame goes to the room, or to each other member, whatever its rights. */
void bed_send_unchecked(struct bed_member *member, const struct frame *frame);
/* A frame of this kind that would do harm if it were believed; its text is "forged". */
void bed_forge(struct bed_member *member, enum frame_kind kind);
/* An invite with the room's real secret, for the caller to free. */
char *bed_leak(const struct bed_member *member);

void parcel_push(struct parcel **queue, struct span bytes);
/* The caller frees it. NULL if the queue is empty. */
struct parcel *parcel_pop(struct parcel **queue);
void parcel_clear(struct parcel **queue);

/* How often `part` stands in the member's log. */
size_t bed_count(struct bed_member *member, const char *part);
