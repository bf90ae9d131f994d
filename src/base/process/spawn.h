/* spawn.h: starting a child cleanly, with no event loop. Most code wants process.h. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

struct spawn {
    const char *const *argv; /* argv[0] is looked up in the PATH of `env` */
    const char *const *env;  /* NAME=VALUE, all that the child gets; NULL for none */
    const char *folder;      /* NULL to stay */
    unsigned cols, rows;     /* a terminal of this size; 0 for pipes */
    int extra_fd;            /* becomes descriptor 3; 0 for none */
    /* Optional: runs in the child, last before the program. False with errno set. */
    bool (*prepare)(const void *context);
    const void *context;
    int foreground; /* from foreground.h, in place of a session of its own; 0 for none */
};

/* One side's descriptors. `errors` is -1 when it is part of `output`. */
struct spawn_ends {
    int input, output, errors;
};

/* Makes the pipes or the terminal. Our ends do not block. False with errno set. */
bool spawn_open(const struct spawn *spec, bool errors_apart, struct spawn_ends *ours,
                struct spawn_ends *theirs);
void spawn_close(struct spawn_ends *ends);

/* The child's pid once the program runs, or -1 with errno set. */
pid_t spawn_start(const struct spawn *spec, const struct spawn_ends *theirs);

void spawn_resize(int terminal, unsigned cols, unsigned rows);
/* From what waitpid gives to the exit code, or 128 + the signal. */
int spawn_status(int wait_status);
/* Where `program` is in the colon-separated `path`, for the caller to free; or NULL. */
char *spawn_find(const char *program, const char *path);
/* Whether it is in this process's PATH. */
bool spawn_is_found(const char *program);
