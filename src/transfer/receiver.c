#include "transfer/receiver.h"

#include <event2/event.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "room/stream.h"
#include "transfer/digest.h"
#include "transfer/sink.h"

#define RETRY_MS 500
#define OUTCOMES_KEPT 1024
#define REASON_MAX 400

enum stage {
    OFFERED,
    STALLED, /* accepted, and without a stream */
    FLOWING,
    PLACING, /* all has come; the stream may have gone since */
    OVER,    /* kept, to answer the offer if it is repeated */
};

struct arrival {
    struct arrival *next;
    struct receiver *receiver;
    struct id from;
    struct offer offer;
    enum stage stage;
    int64_t deadline, next_try;
    char *refusal; /* once it is over, unless it was received */

    struct job job;
    struct stream *stream;
    struct sink *sink;
    struct digest digest;
    uint64_t received;
    size_t hash_owed; /* bytes of the offer's hash that have yet to follow the content */
};

struct receiver {
    struct room *room;
    struct jobs *jobs;
    const char *folder;
    int64_t resume_ms;
    struct event *work;
    struct arrival *arrivals; /* newest first */
};

static const char *sender_name(const struct arrival *arrival)
{
    return room_name(arrival->receiver->room, arrival->from);
}

static void tell_outcome(const struct arrival *arrival)
{
    offer_answer(arrival->receiver->room, arrival->from, arrival->refusal ? FILE_REJECT : FILE_DONE,
                 arrival->offer.id, arrival->refusal ? arrival->refusal : "");
}

/* `refusal` is NULL on success. With `tells` the sender hears of it. */
static void close_arrival(struct arrival *arrival, const char *refusal, bool tells)
{
    arrival->stage = OVER;
    arrival->refusal = refusal ? xstrdup(refusal) : NULL;
    /* A failure goes as a frame too, which is acted on sooner than a stream's closing. */
    if (tells && (refusal || !arrival->stream))
        tell_outcome(arrival);
    if (refusal)
        stream_reset(arrival->stream, refusal);
    else
        stream_release(arrival->stream);
    job_end(&arrival->job);
    sink_free(arrival->sink);
    digest_free(&arrival->digest);
    arrival->stream = NULL;
    arrival->sink = NULL;
}

static void give_up(struct arrival *arrival, const char *reason, bool tells)
{
    struct receiver *receiver = arrival->receiver;
    char *path = xasprintf("%s/%s", receiver->folder, arrival->offer.name);

    close_arrival(arrival, reason, tells);
    jobs_report_outcome(receiver->jobs, false, path, sender_name(arrival), reason);
    free(path);
}

static void cancel(void *context, const char *reason)
{
    give_up(context, reason, true);
}

/* The sender's side has ended it. */
static void lapse(struct arrival *arrival, const char *reason)
{
    if (arrival->stage == OFFERED) {
        close_arrival(arrival, reason, false);
        room_notice(arrival->receiver->room, "%s's offer of %s is gone: %s", sender_name(arrival),
                    arrival->offer.name, reason);
    } else if (arrival->stage < PLACING) {
        give_up(arrival, reason, false);
    }
}

static void place_some(struct arrival *arrival)
{
    struct receiver *receiver = arrival->receiver;
    struct why why;
    enum err err = sink_finish(arrival->sink, &why);

    if (err == ERR_INCOMPLETE) {
        timer_start(receiver->work, 0);
    } else if (err) {
        give_up(arrival, why.text, true);
    } else {
        char *path = xstrdup(sink_path(arrival->sink));
        notes_tell(sink_notes(arrival->sink), receiver->room, arrival->offer.name);
        close_arrival(arrival, NULL, true);
        jobs_report_outcome(receiver->jobs, false, path, sender_name(arrival), NULL);
        free(path);
    }
}

static void on_data(void *context, struct span bytes)
{
    struct arrival *arrival = context;
    struct offer *offer = &arrival->offer;
    struct span content = span_head(bytes, MIN(bytes.len, offer->size - arrival->received));
    struct span rest = span_skip(bytes, content.len);
    struct why why;

    if (rest.len > arrival->hash_owed) {
        give_up(arrival, "more came than was offered; send it again", true);
    } else if (sink_write(arrival->sink, content, &why)) {
        give_up(arrival, why.text, true);
    } else {
        digest_take(&arrival->digest, arrival->received, content);
        arrival->received += content.len;
        if (rest.len)
            memcpy(offer->hash + arrival->digest.size - arrival->hash_owed, rest.data, rest.len);
        arrival->hash_owed -= rest.len;
        arrival->deadline = CLOCK_NEVER;
        stream_consumed(arrival->stream, bytes.len);
        job_advance(&arrival->job, arrival->received);
    }
}

static void on_end(void *context)
{
    struct arrival *arrival = context;

    digest_finish(&arrival->digest);
    if (arrival->received != arrival->offer.size || arrival->hash_owed ||
        memcmp(arrival->digest.value, arrival->offer.hash, arrival->digest.size) != 0) {
        give_up(arrival,
                arrival->offer.offers_gmac
                    ? "what came does not match the sender's checksum; send it again"
                    : "what came does not match the sender's SHA-256; send it again",
                true);
        return;
    }
    arrival->stage = PLACING;
    job_wait(&arrival->job, "unpacking", CLOCK_NEVER);
    place_some(arrival);
}

static void stall(struct arrival *arrival, const char *reason)
{
    struct receiver *receiver = arrival->receiver;

    if (room_need(receiver->room, CAN_RESUME, "", NULL)) {
        give_up(arrival, reason, false);
        return;
    }
    if (arrival->deadline == CLOCK_NEVER) {
        arrival->deadline = clock_now() + receiver->resume_ms;
        room_notice(receiver->room, "%s is paused until %s can be reached; /cancel drops it",
                    arrival->offer.name, sender_name(arrival));
    }
    arrival->stage = STALLED;
    job_wait(&arrival->job, "the connection", CLOCK_NEVER);
    timer_start(receiver->work, 0);
}

static void on_closed(void *context, enum err err, const char *reason)
{
    struct arrival *arrival = context;

    arrival->stream = NULL;
    if (arrival->stage == FLOWING && err == ERR_OFFLINE)
        stall(arrival, reason);
    else
        lapse(arrival, reason);
}

static void fetch(struct arrival *arrival)
{
    static const struct stream_hooks hooks = {.data = on_data, .end = on_end, .closed = on_closed};
    json_t *params = file_fetch_params(
        (struct file_fetch){arrival->offer.id, arrival->received, arrival->offer.offers_gmac});
    struct why why;
    enum err err = stream_open(arrival->receiver->room, arrival->from, FILE_SERVICE, params, &hooks,
                               arrival, &arrival->stream, &why);

    arrival->hash_owed = arrival->offer.hash_follows ? arrival->digest.size : 0;
    arrival->next_try = clock_now() + RETRY_MS;
    if (!err) {
        arrival->stage = FLOWING;
        job_advance(&arrival->job, arrival->received);
    } else if (err == ERR_LIMIT) {
        job_wait(&arrival->job, "its turn", CLOCK_NEVER);
    } else if (err == ERR_OFFLINE) {
        stall(arrival, why.text);
    } else {
        give_up(arrival, why.text, false);
    }
}

static void accept_offer(struct arrival *arrival)
{
    struct receiver *receiver = arrival->receiver;
    const struct offer *offer = &arrival->offer;
    struct sink_target target = {
        .folder = receiver->folder,
        .name = offer->name,
        .is_folder = offer->is_folder,
        .mode = offer->mode,
        .modified = offer->modified,
        .size = offer->size,
        .remover = receiver->jobs->remover,
    };
    struct why why;

    if (sink_open(&target, &arrival->sink, &why)) {
        give_up(arrival, why.text, true);
        return;
    }
    arrival->stage = STALLED;
    arrival->deadline = CLOCK_NEVER;
    arrival->digest = digest_start(offer->offers_gmac ? DIGEST_GMAC : DIGEST_SHA256, offer->id);
    arrival->job = (struct job){.name = offer->name,
                                .peer = arrival->from,
                                .total = offer->size,
                                .context = arrival,
                                .cancel = cancel};
    job_start(receiver->jobs, &arrival->job, "%s from %s", offer->name, sender_name(arrival));
    fetch(arrival);
}

bool receiver_answer(struct receiver *receiver, const char *pattern, bool accept)
{
    bool found = false;

    for (struct arrival *arrival = receiver->arrivals; arrival; arrival = arrival->next) {
        if (arrival->stage != OFFERED || (found && strcmp(pattern, "all") != 0) ||
            !job_is_meant(receiver->room, pattern, arrival->offer.name, arrival->from))
            continue;
        found = true;
        if (accept) {
            accept_offer(arrival);
            continue;
        }
        close_arrival(arrival, "", true);
        room_notice(receiver->room, "rejected %s from %s", arrival->offer.name,
                    sender_name(arrival));
    }
    return found;
}

const struct offer *receiver_offer_at(const struct receiver *receiver, size_t index,
                                      struct id *from)
{
    for (const struct arrival *arrival = receiver->arrivals; arrival; arrival = arrival->next) {
        if (arrival->stage == OFFERED && !index--) {
            *from = arrival->from;
            return &arrival->offer;
        }
    }
    return NULL;
}

static void forget_outcomes(struct receiver *receiver, size_t kept)
{
    for (struct arrival **at = &receiver->arrivals, *arrival; (arrival = *at);) {
        if (arrival->stage != OVER || kept) {
            kept -= arrival->stage == OVER;
            at = &arrival->next;
            continue;
        }
        *at = arrival->next;
        free(arrival->offer.name);
        free(arrival->refusal);
        free(arrival);
    }
}

static void on_work(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct receiver *receiver = context;
    int64_t now = clock_now();
    bool has_more = false;

    for (struct arrival *arrival = receiver->arrivals; arrival; arrival = arrival->next) {
        if (arrival->stage == PLACING)
            place_some(arrival);
        else if (arrival->stage == OFFERED && now >= arrival->deadline)
            lapse(arrival, "it was not answered within an hour");
        else if (arrival->stage == STALLED && now >= arrival->deadline)
            give_up(arrival, "the connection did not come back; send it again", true);
        else if (arrival->stage == STALLED && now >= arrival->next_try)
            fetch(arrival);
        has_more |= arrival->stage != OVER;
    }
    if (has_more && !evtimer_pending(receiver->work, NULL))
        timer_start(receiver->work, RETRY_MS);
}

static struct arrival *find(const struct receiver *receiver, struct id from, const char *id)
{
    struct arrival *arrival = receiver->arrivals;

    while (arrival && !(id_equal(arrival->from, from) && !strcmp(arrival->offer.id, id)))
        arrival = arrival->next;
    return arrival;
}

static void show(const struct arrival *arrival)
{
    const struct offer *offer = &arrival->offer;
    char *kind = offer->files ? xasprintf("a folder of %" PRIu64 " file%s", offer->files,
                                          offer->files == 1 ? "" : "s")
                              : xstrdup("a folder");
    struct report report = {REPORT_OFFER, sender_name(arrival), offer->name,
                            .amount.total = offer->size};

    if (offer->is_folder || offer->is_executable)
        report.detail = offer->is_folder ? kind : "executable";
    room_report(arrival->receiver->room, &report);
    free(kind);
}

static void take_offer(struct receiver *receiver, struct id from,
                       const struct file_message *message)
{
    struct offer offer;
    size_t open = 0;

    if (room_self(receiver->room)->agent || !offer_parse(message, &offer))
        return;
    forget_outcomes(receiver, OUTCOMES_KEPT);
    for (const struct arrival *other = receiver->arrivals; other; other = other->next)
        open += other->stage != OVER && id_equal(other->from, from);

    struct arrival *arrival = xmalloc(sizeof *arrival);
    *arrival = (struct arrival){receiver->arrivals,         receiver, from, offer, OFFERED,
                                clock_now() + OFFER_LIFE_MS};
    receiver->arrivals = arrival;
    if (open < OFFERS_PER_SENDER)
        show(arrival);
    else
        close_arrival(arrival, "too many offers wait for an answer; send a folder", true);
    timer_start(receiver->work, 0);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct file_message message = file_parse(frame);
    struct arrival *known = message.op == FILE_UNKNOWN ? NULL : find(context, from->id, message.id);

    if (message.op == FILE_OFFER && !known) {
        take_offer(context, from->id, &message);
    } else if (message.op == FILE_OFFER && known->stage == OVER) {
        tell_outcome(known);
    } else if (message.op == FILE_WITHDRAW && known) {
        char *reason = text_clean_line(utf8_prefix(message.reason, REASON_MAX));
        lapse(known, *reason ? reason : "it was withdrawn");
        free(reason);
    }
}

static void on_left(void *context, const struct member *member, bool for_good)
{
    struct receiver *receiver = context;

    for (struct arrival *arrival = receiver->arrivals; arrival; arrival = arrival->next) {
        if (for_good && id_equal(arrival->from, member->id))
            lapse(arrival, "they left the room");
    }
}

static const struct room_hooks room_hooks = {.frame = on_frame, .left = on_left};

struct receiver *receiver_new(struct event_base *base, struct jobs *jobs, const char *folder,
                              int64_t resume_ms)
{
    struct receiver *receiver = xmalloc(sizeof *receiver);

    *receiver = (struct receiver){jobs->room, jobs, folder, resume_ms,
                                  evtimer_new(base, on_work, receiver)};
    room_attach(receiver->room, &room_hooks, receiver);
    return receiver;
}

void receiver_free(struct receiver *receiver)
{
    if (!receiver)
        return;
    for (struct arrival *arrival = receiver->arrivals; arrival; arrival = arrival->next)
        arrival->stage = OVER;
    forget_outcomes(receiver, 0);
    room_detach(receiver->room, &room_hooks, receiver);
    event_free(receiver->work);
    free(receiver);
}
