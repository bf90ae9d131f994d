/* file.h: small files and the user's folders. Returned strings are the caller's. */
#pragma once
#include "base/buf.h"
#include "base/err.h"

/* Appends the whole file. ERR_MISSING if it is not there, ERR_LIMIT past `max` bytes. */
enum err file_read(const char *path, size_t max, struct buf *out, struct why *why);
/* Writes everything, waiting if it must. False with errno set. */
bool file_write_all(int fd, struct span bytes);
/* Makes `path` and the folders above it. */
enum err file_make_folders(const char *path, unsigned mode, struct why *why);
/* As `rm -rf`, for what is known to be small: it blocks. */
void file_remove_tree(const char *path);

/* `path` with a leading ~ or ~/ replaced by the home folder. */
char *file_expand_home(const char *path);
/* $TMPDIR, or /tmp. Borrowed. */
const char *file_temporary_folder(void);
/* NAME in hackhouse's folder under $XDG_CONFIG_HOME, or under $XDG_STATE_HOME. */
char *file_config_path(const char *name);
char *file_state_path(const char *name);
