/* name.h: file names that came from someone else, and paths that a person typed. Returned strings
 * are the caller's. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define FILE_NAME_MAX 255

/* The last component of `raw`: printable, not "." or "..", and within FILE_NAME_MAX bytes. */
char *name_make_safe(const char *raw);
/* "notes (2).txt" for "notes.txt" and 2, still within FILE_NAME_MAX bytes. */
char *name_with_number(const char *name, unsigned number, bool is_folder);

/* Whether a link that has `depth` folders between it and the top leads to something below the top,
 * given that every other link there does. */
bool name_link_stays_inside(const char *target, size_t depth);
/* The same, where it may also lead to a folder that holds it, as far up as the top. */
bool name_path_stays_inside(const char *path, size_t depth);

/* Undoes what a shell user, or a terminal that had a file dropped on it, adds to a path: blanks at
 * the ends, quotes, backslashes and file://. */
char *name_unquote(const char *typed);
/* Where the last word starts, after a blank that is neither quoted nor escaped; 0 if there is only
 * one word. */
size_t name_find_last_word(const char *typed);
/* The path on this machine that `typed` means: as it stands if there is such a file, and otherwise
 * unquoted. A leading ~ is the home folder. */
char *name_find_typed(const char *typed);
