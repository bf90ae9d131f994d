/* request.h: what an /ai line asks for, and of which agent. No I/O. */
#pragma once
#include "room/room.h"
#include "wire/ask.h"

struct request {
    enum request_kind kind;
    const struct member *agent; /* NULL if the room has none */
    bool is_named;              /* otherwise every member picks the same agent */
    const char *text;           /* the question or the task, within the line */
};

/* `args` follows "/ai". */
struct request request_parse(const struct room *room, struct id asker, const char *args);

/* In a room with no private links, the chat line itself is the request. */
bool request_travels_as_chat(const struct room *room);
/* True if this is such a room, and the line one of those. */
bool request_from_chat(const struct room *room, struct id asker, const char *line, bool history,
                       struct request *out);
