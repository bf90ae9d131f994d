/* platform.h: all that we need and POSIX lacks. To port hackhouse, write this again. */
#pragma once
#include <net/if.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

#include "base/span.h"

/* The descriptors that these five make close on exec, and the sockets do not block. They fail with
 * -1 or false, and errno set. */
int platform_socket(int family, int type);
bool platform_socket_pair(int type, int ends[2]);
int platform_accept(int listening, struct sockaddr_storage *from);
bool platform_pipe(int ends[2]);
ssize_t platform_receive(int fd, struct msghdr *packet);

/* Waits until `fd` is readable, or until a signal comes that `mask` lets through. */
void platform_wait_for_input(int fd, const sigset_t *mask);

/* False with errno set: EEXIST if `to` is in use, EINVAL or ENOSYS where this cannot be done. */
bool platform_rename_if_free(int folder, const char *from, const char *to);
/* Gives the disk back a part of a file, if it can. */
void platform_punch_hole(int fd, off_t start, off_t len);

/* As memchr, from the end. */
const void *platform_find_last(const void *bytes, int byte, size_t len);

/* Closes every descriptor from `first` up. Safe between fork and exec. */
void platform_close_from(int first);
/* A descriptor that becomes readable when the child has ended, or -1 if the system has none. */
int platform_watch_child(pid_t pid);
/* A descriptor from which `image` can be run with no file on disk, or -1 with errno set. */
int platform_program_in_memory(const char *name, struct span image);
/* The path that runs such a program once it is the child's descriptor 3. */
#define PLATFORM_EXTRA_FD_PATH "/proc/self/fd/3"

/* The path that runs this same program, for the caller to free. */
char *platform_own_program(void);

/* Makes this process the parent of its orphaned descendants, and names it for `ps`. */
void platform_adopt_orphans(const char *name);

/* Keeps this process's memory and descriptors out of core dumps, and away from other programs of
 * the same user, such as a shared `local` shell. Programs that it starts are not affected. */
void platform_hide_process(void);
/* Has the allocator keep a few freed megabytes. Bulk frees and takes them thousands of times a
 * second, and fresh pages cost more than encrypting them does. */
void platform_keep_freed_memory(void);
/* Gives up every capability, and any way of gaining rights by running a program. */
bool platform_give_up_rights(void);

/* The interface of the cheapest IPv4 default route; empty where the system does not say. */
void platform_default_interface(char name[IF_NAMESIZE]);

/* For a connection to 127.0.0.1 whose input has ended: whether the program at its other end has
 * closed it, and not just finished writing. TCP shows both alike. False where the system does not
 * say. */
bool platform_peer_has_closed(int fd);

/* For a Unix socket: whether the process at its other end descends from this one. False where the
 * system does not say. */
bool platform_peer_is_descendant(int fd);
