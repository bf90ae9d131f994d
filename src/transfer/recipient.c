#include "transfer/recipient.h"

#include <stdlib.h>

#include "room/stream.h"

/* Once someone has answered an offer to the room, a member at the end of its input waits only this
 * long for the others. */
#define STRAGGLER_PATIENCE_MS 30000

static void hang_up(struct recipient *recipient, const char *reason)
{
    stream_reset(recipient->stream, reason);
    source_free(recipient->source);
    recipient->stream = NULL;
    recipient->source = NULL;
}

void recipient_forget(struct recipient *recipient)
{
    UNLINK(&recipient->parcel->recipients, recipient);
    hang_up(recipient, "the transfer is over");
    job_end(&recipient->job);
    sender_work_soon(recipient->parcel->sender);
    free(recipient);
}

/* Where everyone sees every frame, the first answer uses up an offer to the room. Those who got
 * nothing from it are then asked one by one. */
static void offer_again_if_used_up(struct parcel *parcel)
{
    if (!parcel->is_for_room || sender_room_can(parcel->sender, CAN_KEEP_PRIVATE))
        return;
    for (const struct recipient *other = parcel->recipients; other; other = other->next) {
        if (other->stream)
            return;
    }
    parcel->is_for_room = false;
    for (struct recipient *other = parcel->recipients; other; other = other->next)
        other->may_lack_offer = true;
}

void recipient_conclude(struct recipient *recipient, const char *failure)
{
    struct parcel *parcel = recipient->parcel;
    struct sender *sender = parcel->sender;
    struct id peer = recipient->job.peer;
    bool had_answered = recipient->has_answered;

    recipient_forget(recipient);
    if (had_answered)
        offer_again_if_used_up(parcel);
    jobs_report_outcome(sender->jobs, true, parcel->path, room_name(sender->room, peer), failure);
    for (struct recipient *other = parcel->recipients; other; other = other->next) {
        if (!other->has_accepted && !parcel->is_late)
            other->job.busy_until = clock_now() + STRAGGLER_PATIENCE_MS;
    }
}

void recipient_withdraw(struct recipient *recipient, const char *reason)
{
    struct parcel *parcel = recipient->parcel;

    if (recipient->stream)
        hang_up(recipient, reason);
    else if (!parcel->survey)
        offer_answer(parcel->sender->room, recipient->job.peer, FILE_WITHDRAW, parcel->offer.id,
                     reason);
    recipient_conclude(recipient, reason);
}

static enum err write_some(struct recipient *recipient, size_t space, struct why *why)
{
    struct parcel *parcel = recipient->parcel;
    struct span bytes;
    enum err err = source_read(recipient->source, space, &bytes, why);

    if (err)
        return err;
    bool is_at_end = source_is_at_end(recipient->source);
    const struct source_facts *facts = source_facts(recipient->source);
    recipient->position += bytes.len;
    if (recipient->position > parcel->offer.size ||
        (is_at_end && recipient->position != parcel->offer.size) ||
        ((is_at_end || !facts->is_folder) && facts->stamp != parcel->stamp))
        return fail_with(why, ERR_MALFORMED, SOURCE_CHANGED);
    digest_take(recipient->digest, recipient->position - bytes.len, bytes);
    stream_write(recipient->stream, bytes);
    if (is_at_end) {
        digest_finish(recipient->digest);
        if (parcel->offer.hash_follows)
            stream_write(recipient->stream,
                         span_of(recipient->digest->value, recipient->digest->size));
        stream_end(recipient->stream);
        source_free(recipient->source);
        recipient->source = NULL;
    }
    return ERR_OK;
}

void recipient_send_some(struct recipient *recipient)
{
    size_t space = recipient->source ? stream_space(recipient->stream) : 0;
    struct why why;

    if (!space)
        return;
    job_advance(&recipient->job, recipient->start + stream_delivered(recipient->stream));
    if (write_some(recipient, space, &why))
        recipient_withdraw(recipient, why.text);
    else if (recipient->source && stream_space(recipient->stream))
        sender_work_soon(recipient->parcel->sender);
}

static void on_writable(void *context)
{
    recipient_send_some(context);
}

/* Taken at once, not when the stream closes: the receiver's `bye` may come between the two. */
static void on_receipt(void *context)
{
    struct recipient *recipient = context;

    if (!recipient->source) {
        stream_release(recipient->stream);
        recipient->stream = NULL;
        recipient_conclude(recipient, NULL);
    }
}

static void on_closed(void *context, enum err err, const char *reason)
{
    struct recipient *recipient = context;
    struct sender *sender = recipient->parcel->sender;

    recipient->stream = NULL;
    if (err != ERR_OFFLINE || !sender_room_can(sender, CAN_RESUME)) {
        recipient_conclude(recipient, err ? reason : NULL);
        return;
    }
    hang_up(recipient, "");
    recipient->deadline = clock_now() + sender->resume_ms;
    job_wait(&recipient->job, "the connection", CLOCK_NEVER);
    sender_work_soon(sender);
}

enum err recipient_serve(struct recipient *recipient, struct stream *stream, uint64_t offset,
                         struct digest *digest, struct why *why)
{
    static const struct stream_hooks hooks = {
        .writable = on_writable, .end = on_receipt, .closed = on_closed};

    recipient->has_answered = true;
    hang_up(recipient, "a newer stream has taken over");
    enum err err =
        source_open(recipient->parcel->path, sender_reading(recipient->parcel->sender, offset),
                    &recipient->source, why);
    if (err) {
        recipient_conclude(recipient, why->text);
        return err;
    }
    recipient->stream = stream;
    recipient->digest = digest;
    recipient->start = recipient->position = offset;
    recipient->has_accepted = true;
    stream_adopt(stream, &hooks, recipient);
    job_advance(&recipient->job, offset);
    sender_work_soon(recipient->parcel->sender);
    return ERR_OK;
}
