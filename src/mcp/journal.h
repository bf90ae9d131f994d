/* journal.h: what was said in the room, kept for a client that looks only now and then. No I/O. */
#pragma once
#include "wire/id.h"

/* Past either, the oldest entries go. */
#define JOURNAL_ENTRIES_MAX 1000
#define JOURNAL_BYTES_MAX ((size_t)4 << 20)

struct entry {
    struct entry *next;
    long number; /* from 1 */
    struct id author;
    const char *from, *text;
    const char *to;      /* of a private message */
    const char *mention; /* a literal that says how it calls on us, until it is taken; or NULL */
    bool is_chat;        /* otherwise it is only a mention */
};

/* Start from {0}. */
struct journal {
    struct entry *oldest, *newest;
    size_t count, bytes;
    long missed; /* mentions that went before they were taken */
};

/* Copies it, and gives it a number. */
void journal_add(struct journal *journal, struct entry entry);
void journal_clear(struct journal *journal);

/* Whether a line has "@NAME" in it, or opens with "NAME:" or "NAME,", in any case. */
bool journal_line_mentions(const char *line, const char *name);
