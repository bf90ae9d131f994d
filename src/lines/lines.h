/* lines.h: the front end of --plain and --json. Standard input is the input bar, a line at a time,
 * and reports go to standard output. */
#pragma once
#include "client/client.h"

struct lines;

struct lines_options {
    bool json;
    bool stays; /* in the room, at the end of input */
    /* Optional, in place of leaving: the input has ended, or nobody reads the output any more. */
    void (*ended)(void *context);
    void *context;
};

struct lines *lines_new(struct client *client, const struct lines_options *options);
/* Writes what is still buffered. */
void lines_free(struct lines *lines);

/* Lines that are formatted already. */
void lines_write(struct lines *lines, struct span text);
/* Whether output waits for its reader. */
bool lines_is_behind(const struct lines *lines);
/* Writes nothing more, so that lines_free waits for nobody. Accepts NULL. */
void lines_abandon(struct lines *lines);
