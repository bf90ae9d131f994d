/* ending.h: what happens between the wish to stop the sandbox, or to leave, and the deed. It waits
 * for saves and copies, looks for unsaved changes, and then asks, saves or tells. */
#pragma once
#include "client/sandbox/changes.h"

#define ENDING_DETAILS                                                                             \
    "It waits for saves and copies, and the full screen asks before it discards changed files. "   \
    "With save it makes a snapshot first. With now it neither waits nor asks."

struct operands;
struct ending;

enum goal {
    GOAL_NONE,
    GOAL_WARN, /* only ask what leaving would */
    GOAL_STOP,
    GOAL_LEAVE,
};

struct ending *ending_new(struct client *client, struct changes *changes);
void ending_free(struct ending *ending);
/* From the machine feature. */
struct ending *client_ending(const struct client *client);

/* For /quit and /sbx stop: nothing, "save" or "now". */
enum leaving ending_wish(const struct operands *args);
/* Fails only if a save is wanted and cannot be had. A greater goal replaces a lesser one. */
enum err ending_begin(struct ending *ending, enum goal goal, enum leaving how, struct why *why);
enum err ending_begin_from_outside(struct ending *ending, enum leaving how, struct why *why);
/* Leaves, without what needs the room. */
void ending_lose_room(struct ending *ending);
enum goal ending_goal(const struct ending *ending);
/* Whether work was given up, or is only in a sandbox that was kept. */
bool ending_has_failed(const struct ending *ending);

/* From client.c */

bool client_is_busy(const struct client *client);
/* Nothing more is waited for. */
void client_depart(struct client *client, enum leaving how);
