/* recipient.h: one member's part in an offer of ours, from its answer to its receipt. What
 * sender.c and recipient.c share. */
#pragma once
#include "base/clock.h"
#include "transfer/digest.h"
#include "transfer/offer.h"
#include "transfer/sender.h"
#include "transfer/source.h"
#include "transfer/standing.h"

struct stream;

struct recipient {
    struct recipient *next;
    struct parcel *parcel;
    struct job job;
    int64_t deadline; /* for an answer, or a resumption */
    bool has_answered, has_accepted, may_lack_offer;

    struct stream *stream;
    struct source *source; /* NULL once all is written */
    uint64_t start, position;
    struct digest *digest; /* one of the parcel's */
};

struct parcel {
    struct parcel *next;
    struct sender *sender;
    char *path;
    struct offer offer;
    uint64_t stamp;
    bool is_for_room;
    bool is_late; /* a standing offer, made again for newcomers */
    struct recipient *recipients;

    struct digest digests[DIGEST_KINDS]; /* each as far as any who asked for it has got */

    /* Until it is offered. */
    struct source *survey;
    struct job hashing;
};

struct sender {
    struct room *room;
    struct jobs *jobs;
    int64_t resume_ms;
    struct event *work;
    struct parcel *parcels; /* oldest first */
    struct standing_offer *standing;
    bool has_newcomers;
};

static inline void sender_work_soon(struct sender *sender)
{
    timer_start(sender->work, 0);
}

static inline bool sender_room_can(const struct sender *sender, enum ability ability)
{
    return !room_need(sender->room, ability, "", NULL);
}

/* The same for every reading of a parcel. A classic room's members may take no hard links. */
static inline struct source_options sender_reading(const struct sender *sender, uint64_t offset)
{
    return (struct source_options){.offset = offset,
                                   .keeps_hard_links = sender_room_can(sender, CAN_KEEP_PRIVATE)};
}

/* Starts, or starts again, to send on `stream`. On failure the recipient is concluded. */
enum err recipient_serve(struct recipient *recipient, struct stream *stream, uint64_t offset,
                         struct digest *digest, struct why *why);
/* One slice, if the stream has room for it. It may conclude the recipient. */
void recipient_send_some(struct recipient *recipient);

/* Frees it, and tells nobody. */
void recipient_forget(struct recipient *recipient);
/* Reports the outcome and frees the recipient. `failure` is NULL on success. */
void recipient_conclude(struct recipient *recipient, const char *failure);
/* The same for a failure on our side, which the member is told of. */
void recipient_withdraw(struct recipient *recipient, const char *reason);
