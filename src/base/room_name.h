/* room_name.h: what a room is called on this machine, and where its files live. A name belongs to
 * whichever process holds its lock, so a process that is killed leaves nothing taken. Returned
 * strings are the caller's. */
#pragma once
#include <stdbool.h>

#include "base/err.h"

#define ROOM_NAME_MAX 32
#define ROOM_NAME_STORED_FILE "room"

/* ERR_USAGE unless it is safe as part of a path. The rest take only names that have passed. */
enum err room_name_check(const char *name, struct why *why);

/* The folder for what outlasts the room's process. It is not made here. */
char *room_name_stored_folder(const char *name);
/* Whether that folder has ROOM_NAME_STORED_FILE. */
bool room_name_is_stored(const char *name);

/* The folder of running rooms' sockets and locks. ERR_DENIED unless it is this user's alone;
 * ERR_MISSING if it is not there, and not to be made. */
enum err room_name_running_folder(bool make, char **out, struct why *why);

struct room_name {
    char text[ROOM_NAME_MAX + 1];
    char *socket; /* its path; nothing is there at first */
    char *log;    /* the path for what its process has nobody to say to */
    char *lock;
    int lock_fd;
};

/* ERR_DENIED if a running room has it. With NULL, takes the lowest number that no room has. */
enum err room_name_take(const char *name, struct room_name **out, struct why *why);
/* Gives the name up, and removes its socket. */
void room_name_free(struct room_name *name);
