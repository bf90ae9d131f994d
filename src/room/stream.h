/* stream.h: two-way bytes to one member, inside a link and under a credit window, so that memory
 * stays bounded everywhere. A sender keeps little more in flight than the path holds, so keystrokes
 * and paint do not queue behind bulk.
 *
 * Hooks never run from inside these calls, and may call any of them. */
#pragma once
#include "room/authority.h"

#define STREAM_CHUNK 16384
#define STREAM_LARGE_CHUNK                                                                         \
    (128 * 1024) /* on a fast path, to a member who has said it takes them                         \
                  */
#define STREAM_WINDOW (2 * 1024 * 1024)
#define STREAMS_PER_MEMBER 64
#define STREAM_STALLED_MS 30000 /* after which nobody who is leaving waits for it */
/* Its streams may stand idle for hours, so they do not count against those of other services. */
#define TUNNEL_STREAM "tunnel"

struct stream;

/* Any of these may be NULL. */
struct stream_hooks {
    /* Answer with stream_consumed, now or once the bytes have been passed on. */
    void (*data)(void *context, struct span bytes);
    /* stream_space is no longer 0. */
    void (*writable)(void *context);
    /* The other side has finished writing, and may still read. */
    void (*end)(void *context);
    /* The last call; the stream is freed after it. ERR_OK when both sides have ended, ERR_OFFLINE
     * when the link was lost, ERR_DENIED when the opener's right lapsed or the other side reset
     * it. `reason` is safe to print. */
    void (*closed)(void *context, enum err err, const char *reason);
};

/* Calls stream_adopt and returns ERR_OK, or refuses. `params` is borrowed, and may be NULL. */
typedef enum err stream_acceptor(void *context, struct stream *stream, const struct member *from,
                                 const json_t *params, struct why *why);

/* Offers a service to members with `right`; a stream closes when its opener loses that. `name`
 * must outlive the room. A NULL acceptor withdraws it. */
void stream_serve(struct room *room, const char *name, enum right right, stream_acceptor *acceptor,
                  void *context);
/* For an acceptor: this stream needs more than its service does. False if its opener lacks that. */
bool stream_need(struct stream *stream, enum right right);
void stream_adopt(struct stream *stream, const struct stream_hooks *hooks, void *context);

/* Takes over `params`. `to` may be this member. It may be written to at once; a refusal comes as
 * `closed`. `hooks` must outlive the stream; with NULL, call stream_adopt at once. */
enum err stream_open(struct room *room, struct id to, const char *service, json_t *params,
                     const struct stream_hooks *hooks, void *context, struct stream **out,
                     struct why *why);

/* How much would leave at once. At 0, wait for `writable`. */
size_t stream_space(struct stream *stream);
/* Takes all of it, and holds what is beyond stream_space: stop producing when that is 0. */
void stream_write(struct stream *stream, struct span bytes);
/* Bytes that the other side has said it consumed. */
uint64_t stream_delivered(const struct stream *stream);
/* Bytes that all streams have sent to others and have no credit for yet. No more than this of the
 * room's backlog is bulk. */
size_t stream_total_in_flight(const struct room *room);
void stream_consumed(struct stream *stream, size_t len);
/* The same for all that has come so far. Accepts NULL. */
void stream_consumed_all(struct stream *stream);
/* No more to write, after what is held. */
void stream_end(struct stream *stream);
/* Ends it with no more hooks, once the other side has ended too. Accepts NULL. */
void stream_release(struct stream *stream);
/* Drops the stream with no more hooks, and tells the other side why. Accepts NULL. */
void stream_reset(struct stream *stream, const char *reason);
