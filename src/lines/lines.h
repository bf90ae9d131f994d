/* lines.h: the front end of --plain and --json. Standard input is the input bar, a line at a time,
 * and reports go to standard output. */
#pragma once
#include "client/client.h"

struct lines;

struct lines_options {
    bool json;
    bool stays; /* in the room, at the end of input */
};

struct lines *lines_new(struct client *client, const struct lines_options *options);
/* Writes what is still buffered. */
void lines_free(struct lines *lines);
