/* chat_log.h: a room's recent chat, as the very frames that newcomers are sent. No I/O. */
#pragma once
#include <sys/queue.h>

#include "net/packet.h"
#include "wire/id.h"

struct chat_log_line {
    STAILQ_ENTRY(chat_log_line) link;
    struct packet *frame;
    struct id poster;
};

struct chat_log {
    STAILQ_HEAD(, chat_log_line) lines; /* oldest first */
    struct chat_log_line *last_restored;
    size_t count, bytes;
    size_t count_max, bytes_max;
    /* If set, older lines of this size are the first to go when bytes run short. */
    size_t bulk_min;
};

void chat_log_init(struct chat_log *log, size_t count_max, size_t bytes_max);
void chat_log_clear(struct chat_log *log);

/* Each takes a reference of its own, and the oldest lines make room, except that no poster pushes
 * out the last quarter that others have. A restored line is from the room's former life, so it goes
 * before everything said in this one. */
void chat_log_add(struct chat_log *log, struct id poster, struct packet *frame);
void chat_log_restore(struct chat_log *log, struct id poster, struct packet *frame);
