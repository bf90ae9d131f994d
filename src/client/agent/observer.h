/* observer.h: follows what the room's agents are doing, and reports it to this member. */
#pragma once
#include <sodium.h>

#include "room/room.h"

struct client;
struct observer;

struct activity {
    struct id agent;
    bool is_writing, has_task, is_held, can_refuse;
    struct id task;
    char hash[2 * crypto_generichash_BYTES + 1]; /* of what is held */
};

struct observer *observer_new(struct room *room);
void observer_free(struct observer *observer);
/* The one that the client's /ai keeps. */
const struct observer *client_observer(const struct client *client);

/* For a `task` frame of our own, which the room does not bring back. */
void observer_take_task(struct observer *observer, const struct frame *frame);
/* The agents that are doing anything; NULL past the end. */
const struct activity *observer_at(const struct observer *observer, size_t index);
/* Call it as this member confirms or refuses a step. False, once, if a step that it could have been
 * reading has only just given way to another. */
bool observer_has_seen_held(struct observer *observer);
/* This member has itself put an end to whatever is held. */
void observer_expect_change(struct observer *observer);
/* All false if it is idle. */
struct activity observer_of(const struct observer *observer, struct id agent);
