/* relay_message.h: what a member and a sealed relay say to each other, in both directions.
 * docs/protocol.md has the layouts and the relay's duties. `enter` is in door.h. */
#pragma once
#include "base/buf.h"
#include "base/err.h"
#include "wire/id.h"

#define RELAY_MESSAGE_MAX (1024 * 1024 + 4096)
#define RELAY_CHALLENGE_SIZE 32
#define RELAY_ROOM_PATH "/room/"
#define RELAY_WELCOME_OPENED 1

enum relay_type {
    RELAY_CHALLENGE = 1, /* code: the version; body: the challenge */
    RELAY_ENTER,         /* body: see door.h */
    RELAY_WELCOME,       /* id: the instance; code: flags; body: the longest message it takes */
    RELAY_JOINED,        /* id; body: the card */
    RELAY_LEFT,          /* id */
    RELAY_READY,
    RELAY_POST,    /* code: the class; body */
    RELAY_POSTED,  /* id: the sender; code: the class; body */
    RELAY_DIRECT,  /* id: the other member; body */
    RELAY_RESTORE, /* id: the author; body */
    RELAY_REFUSED, /* code: enum relay_refusal; body: text */
};

enum relay_class {
    CLASS_CHAT,
    CLASS_STATE,
    CLASS_PAINT,
    CLASS_COUNT
};

enum relay_refusal {
    REFUSED_VERSION = 1,
    REFUSED_DOOR,
    REFUSED_NO_ROOM,
    REFUSED_LIMIT,
    REFUSED_REPLACED,
    REFUSED_TOKEN,
    REFUSED_CLOSED,
    REFUSED_DRAINING,
};

struct relay_message {
    enum relay_type type;
    struct id id;
    uint8_t code;
    struct span body; /* borrowed; always last on the wire, so it may be appended separately */
};

/* ERR_UNSUPPORTED for an unknown type, which the caller ignores. */
enum err relay_message_parse(struct span in, struct relay_message *out);
void relay_message_write(const struct relay_message *message, struct buf *out);
