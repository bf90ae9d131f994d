/* rooms.h: this user's rooms, running or stored, as another process finds them. It waits for their
 * answers, so it is not for a member's loop. */
#pragma once
#include <jansson.h>

#include "base/room_name.h"

/* An array in order of name, each as `hackhouse ls --json` prints it. On the way it clears up after
 * rooms that have ended, and prints on standard error whatever they had nobody to say to. */
enum err rooms_list(json_t **out, struct why *why);
/* Connects to a running room. With no `wanted`, that is the only one, or the only one that is
 * detached. */
enum err rooms_connect(const char *wanted, char name[ROOM_NAME_MAX + 1], int *out, struct why *why);

/* For the holder of a name: an empty file for those last words, or -1 with errno set. */
int rooms_open_log(const struct room_name *name);
