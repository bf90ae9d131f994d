/* known_file.h: the text of the file of known people. A line is an id and a name, in either order;
 * a word after them that starts with # begins a comment, and so does a line that starts with one.
 */
#pragma once
#include "base/buf.h"
#include "wire/person.h"

#define KNOWN_KEY_PREFIX "SHA256:"
#define KNOWN_KEY_LENGTH 50
#define KNOWN_FILE_MAX (1024 * 1024)

enum known_line {
    KNOWN_NOBODY, /* blank, or a comment */
    KNOWN_PERSON,
    KNOWN_UNREADABLE,
};

/* An id in hex; or an ssh key's "SHA256:…" name, whose hash then stands for an id. */
bool known_file_id(const char *word, struct id *out);
/* Takes one line, with its ending, off `*rest`. */
enum known_line known_file_next(struct span *rest, struct person *out);
