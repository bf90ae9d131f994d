/* platform.h: what child processes need that POSIX lacks. This is the file to port. */
#pragma once
#include <sys/types.h>

#include "base/span.h"

/* Closes every descriptor from `first` up. Safe between fork and exec. */
void platform_close_from(int first);
/* A descriptor that becomes readable when the child has ended, or -1 if the system has none. */
int platform_watch_child(pid_t pid);
/* A descriptor from which `image` can be run with no file on disk, or -1 with errno set. */
int platform_program_in_memory(const char *name, struct span image);
/* The path that runs such a program once it is the child's descriptor 3. */
#define PLATFORM_EXTRA_FD_PATH "/proc/self/fd/3"
