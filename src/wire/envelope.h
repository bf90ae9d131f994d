/* envelope.h: what carries frames through a relay. There are two, sealed and classic; code above
 * this asks what an envelope can do, never which one it is. WebSocket messages go in, and calls on
 * the sink come out. */
#pragma once
#include "wire/frame.h"
#include "wire/person.h"

#define ROOM_SECRET_SIZE 16

#define BINDING_SIZE 32

struct secret {
    uint8_t bytes[ROOM_SECRET_SIZE];
};

struct room_secrets {
    struct secret room;
    bool guarded; /* invites then carry `porch`, and never `room` */
    struct secret porch;
};

enum ability {
    CAN_KEEP_PRIVATE = 1 << 0, /* a link is seen by its two members alone: /msg, tunnels, execs */
    CAN_MOVE = 1 << 1,         /* the room can move to a new secret: /kick */
    CAN_RESUME = 1 << 2,       /* ids outlive a connection, so grants and transfers can too */
};

/* A frame whose sender is authenticated. Everything is borrowed for the call. */
struct delivery {
    const struct person *from;
    struct frame frame;
    bool history;    /* it was posted before this member first entered */
    uint64_t number; /* for the echo of our own chat, the number that `post` gave it */
    bool vouched;    /* chat that the founder passes on, from a time when it counted */
};

struct envelope_sink {
    void *context;
    void (*transmit)(void *context, struct span message, bool is_text);
    /* On each entering: `arrived` for the others there, then any history, then `entered`. `arrived`
     * may come again for someone present, when the envelope learns more about them. */
    void (*arrived)(void *context, const struct person *person);
    void (*entered)(void *context, const struct person *self);
    /* `for_good` when this id cannot come back. */
    void (*left)(void *context, struct id member, bool for_good);
    /* Of our own frames, only chat comes back. */
    void (*deliver)(void *context, const struct delivery *delivery);
    /* Optional. Whether this member's chat counts, and so is worth keeping for others. */
    bool (*heeds)(void *context, struct id member);
    /* The relay will not pass on the chat that `post` gave this number. */
    void (*chat_refused)(void *context, uint64_t number, const char *reason);
    /* Frames to or from this member may have been lost. */
    void (*link_lost)(void *context, struct id member);
    /* The relay turned us away. Unless it is `final`, entering again may work. */
    void (*refused)(void *context, bool final, const char *reason);
    /* Something that this member should be told. */
    void (*warn)(void *context, const char *text);
};

/* The next step towards a WebSocket: POST `body` to `path`, or with no body, upgrade there. Paths
 * follow the relay's prefix. The caller frees both. */
struct login_request {
    char *path;
    char *body;
};

struct login_reply {
    int status;
    struct span body;
};

struct envelope;

/* No operation calls the sink's `deliver`, `arrived`, `entered` or `left`, apart from `receive`
 * and `flush`. `now` is in monotonic milliseconds. */
struct envelope_ops {
    /* `reply` is NULL for the first step. ERR_OFFLINE and ERR_LIMIT are worth another try. */
    enum err (*login)(struct envelope *, const struct login_reply *reply,
                      struct login_request *next, struct why *why);
    void (*receive)(struct envelope *, struct span message, int64_t now);
    void (*disconnected)(struct envelope *);

    /* To the room. Chat comes with a `number` that is 0 the first time, for the envelope to set to
     * one that rises, and the same when it is posted again; it is NULL for other kinds.
     * ERR_UNSUPPORTED says why this envelope has no way to carry the frame. */
    enum err (*post)(struct envelope *, const struct frame *, uint64_t *number, struct why *why);
    /* To one other member. */
    enum err (*send)(struct envelope *, struct id to, const struct frame *, int64_t now,
                     struct why *why);
    /* Optional. Called soon after `post` or `send`, to deliver what they made up in answer. */
    void (*flush)(struct envelope *);
    /* Optional. Whether it holds frames that it has yet to transmit. */
    bool (*is_holding)(const struct envelope *);

    /* Optional. What lets someone else in, for the caller to free; `web` is for a browser. */
    char *(*invite)(const struct envelope *, bool web);
    /* With `invite`: the relay is now reached at HOST:PORT[/prefix]. `pin` may be NULL. */
    void (*set_address)(struct envelope *, const char *relay, bool tls, const uint8_t *pin);

    void (*free)(struct envelope *);
};

/* For an envelope whose founder decides who gets in. */
struct door_ops {
    const struct room_secrets *(*secrets)(const struct envelope *);
    /* The room that a secret opens. */
    struct id (*room_of)(const struct secret *);
    /* The next login is to that room. */
    void (*move)(struct envelope *, const struct room_secrets *);
    /* The founder's envelope for a porch. Free it before this one. */
    struct envelope *(*porch)(struct envelope *, const struct secret *);
    /* As `invite`, to a porch and with a ticket. */
    char *(*limited_invite)(const struct envelope *, const struct secret *porch, struct id ticket,
                            bool web);
    /* Once per entering, when it is safe to post: puts back chat that the room has lost. */
    void (*recall)(struct envelope *);
    /* A hash of the room, both ids and the open link's fresh keys, which both ends share. */
    bool (*binding)(const struct envelope *, struct id peer, uint8_t out[BINDING_SIZE]);
    /* Both ends then hear `link_lost`. */
    void (*end_link)(struct envelope *, struct id peer);
};

/* The first member of each envelope's own struct. */
struct envelope {
    const struct envelope_ops *ops;
    struct envelope_sink sink; /* set by the room */
    unsigned abilities;
    const char *lacks; /* why an ability is missing, to finish "/kick cannot work here: …" */
    int paints_per_second;
    size_t chat_max;
    size_t frame_max; /* the longest that this relay passes on; 0 if that is not known */
    bool has_founder;
    struct id founder;

    const struct door_ops *door; /* NULL if it has none; the rest goes with it */
    struct id self;
    bool is_porch;         /* it is one that `porch` made */
    bool awaits_admission; /* all that it holds is a porch's secret */
    bool has_ticket;
    struct id ticket;
};
