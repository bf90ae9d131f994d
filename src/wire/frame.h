/* frame.h: the one vocabulary above wire/. A frame is a kind, a few fields and optional raw bytes.
 * docs/protocol.md lists the fields of each kind; room/authority.c says who may send it. */
#pragma once
#include <jansson.h>

#include "base/buf.h"
#include "base/err.h"
#include "wire/id.h"

#define FRAME_MAX (1024 * 1024)
#define FRAME_FIELDS_MAX 65536
#define CHAT_MAX (256 * 1024)
#define KEYS_MAX 16384

enum frame_kind {
    FRAME_CHAT,
    FRAME_KICKED,
    FRAME_BYE,
    FRAME_NOTICE,
    FRAME_PRIVATE,
    FRAME_PRIVATE_ACK,
    FRAME_MOVE,
    FRAME_MOVED,
    FRAME_STREAM,

    FRAME_EARLIER, /* chat that another carries; the envelope unwraps it */
    FRAME_KNOCK,
    FRAME_ANSWER,
    FRAME_PROOF,
    FRAME_MEMBERS,
    FRAME_SPONSOR,
    FRAME_ADDRESSES, /* the founder's list of routes to the relay */

    FRAME_STATUS,
    FRAME_RULING,
    FRAME_PAINT,
    FRAME_BEAT,
    FRAME_SCREEN_REQUEST,
    FRAME_SCREEN,
    FRAME_KEYS,
    FRAME_DRIVE_REQUEST,
    FRAME_REFUSAL,
    FRAME_SERVICES, /* the owner's list of what can be tunnelled to */

    FRAME_SHELL_PAINT, /* this and the next two are of a shell other than the first */
    FRAME_SHELL_UPDATE,
    FRAME_SHELL_KEYS,
    FRAME_SHELL_REQUEST, /* anyone to the owner */
    FRAME_SHELL_NEWS,    /* the owner to a member */
    FRAME_SHELL_USES,    /* the owner to the room */

    FRAME_TYPING,
    FRAME_PREVIEW,
    FRAME_ASK,          /* anyone to an agent */
    FRAME_TASK_REQUEST, /* anyone to the owner */
    FRAME_TASK_ORDER,   /* the owner to an agent, or to an asker */
    FRAME_TASK_ACTION,  /* an agent with drive to the owner */
    FRAME_TASK,         /* the owner to the room */

    FRAME_OFFER, /* files, to the room */
    FRAME_FILE,  /* files, to one member */
    FRAME_PINS,
    FRAME_RESUME, /* streams and tasks, after a move */

    FRAME_KIND_COUNT
};

enum frame_route {
    ROUTE_CHAT,  /* to the room, and kept for newcomers */
    ROUTE_STATE, /* to the room */
    ROUTE_PAINT, /* to the room, but not to a member who is behind */
    ROUTE_LINK,  /* to one member */
};

/* Whoever makes a frame owns `fields`, which may be NULL. `bytes` is borrowed. */
struct frame {
    enum frame_kind kind;
    json_t *fields;
    struct span bytes;
};

enum frame_route frame_route(enum frame_kind kind);

/* Appends; ERR_LIMIT, and nothing appended, if the frame is too large. */
enum err frame_write(const struct frame *frame, struct buf *out);
/* ERR_UNSUPPORTED for an unknown kind. On success the caller releases it with frame_clear. */
enum err frame_parse(struct span in, struct frame *out);
void frame_clear(struct frame *frame);

/* Fields that are absent or of another type read as "", `fallback`, false and false. Text is valid
 * UTF-8 with no NUL, and otherwise as the sender made it. */
const char *frame_text(const struct frame *frame, const char *name);
int64_t frame_number(const struct frame *frame, const char *name, int64_t fallback);
bool frame_flag(const struct frame *frame, const char *name);
bool frame_id(const struct frame *frame, const char *name, struct id *out);
/* Which of `names` a text field is, or `count` if none. */
unsigned frame_choice(const struct frame *frame, const char *name, const char *const *names,
                      unsigned count);
/* At most `max` bytes of a text field, as one line that is safe to print. The caller frees it. */
char *field_line(const char *text, size_t max);

/* An id as a new JSON value, for json_pack's "o". */
json_t *json_id(struct id id);
