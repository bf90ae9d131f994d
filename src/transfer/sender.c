#include "transfer/sender.h"

#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/stream.h"
#include "transfer/recipient.h"

/* How long a member at the end of its input waits for an answer. */
#define ANSWER_PATIENCE_MS (10 * 60 * 1000)
#define REASON_MAX 400
/* A larger file is hashed as it is sent, so that it is read once and offered at once. */
#define HASHED_AHEAD_MAX (1024 * 1024)

static void end_survey(struct parcel *parcel)
{
    job_end(&parcel->hashing);
    source_free(parcel->survey);
    parcel->survey = NULL;
}

static void cancel(void *context, const char *reason)
{
    struct parcel *parcel = context;

    if (parcel->is_for_room || parcel->is_late)
        standing_drop(&parcel->sender->standing, parcel->path);
    for (struct recipient *recipient = parcel->recipients, *next; recipient; recipient = next) {
        next = recipient->next;
        recipient_withdraw(recipient, reason);
    }
    end_survey(parcel);
}

static void end_standing(struct sender *sender, const struct standing_offer *offer,
                         const char *reason)
{
    room_notice(sender->room, "%s is no longer offered to newcomers%s%s", offer->name,
                reason ? ": " : "", reason ? reason : "");
    standing_drop(&sender->standing, offer->path);
}

/* Newcomers have not heard of it, so they get no word of its end. */
static void give_up_survey(struct parcel *parcel, const char *reason)
{
    const struct standing_offer *offer = standing_find(parcel->sender->standing, parcel->path);

    if (parcel->is_late && offer)
        end_standing(parcel->sender, offer, reason);
    while (parcel->is_late && parcel->recipients)
        recipient_forget(parcel->recipients);
    cancel(parcel, reason);
}

static void keep_standing(const struct parcel *parcel)
{
    struct sender *sender = parcel->sender;
    struct standing_offer *offer =
        standing_add(&sender->standing, parcel->path, parcel->offer.name, parcel->stamp);

    for (const struct recipient *one = parcel->recipients; one; one = one->next)
        standing_note(offer, one->job.peer);
    sender->has_newcomers = true;
}

static void announce(struct parcel *parcel)
{
    struct sender *sender = parcel->sender;
    struct room *room = sender->room;
    struct id first = parcel->recipients->job.peer;
    struct frame frame = offer_frame(&parcel->offer, parcel->is_for_room);
    struct why why;
    enum err err =
        parcel->is_for_room ? room_post(room, frame, &why) : room_send(room, first, frame, &why);

    if (err && (err != ERR_OFFLINE || !sender_room_can(sender, CAN_RESUME))) {
        cancel(parcel, why.text);
        return;
    }
    if (!parcel->is_late)
        notes_tell(&source_facts(parcel->survey)->notes, room, parcel->offer.name);
    end_survey(parcel);
    /* Where ids end with their connection, whoever reconnects would count as new. */
    if (parcel->is_for_room && sender_room_can(sender, CAN_RESUME))
        keep_standing(parcel);
    if (parcel->is_for_room)
        room_notice(room, "offered %s to the room; /cancel withdraws it", parcel->offer.name);
    for (struct recipient *one = parcel->recipients; one; one = one->next) {
        one->job.total = parcel->offer.size;
        one->deadline = clock_now() + OFFER_LIFE_MS;
        job_start(sender->jobs, &one->job, "%s to %s", parcel->offer.name,
                  room_name(room, one->job.peer));
        job_wait(&one->job, "an answer", parcel->is_late ? 0 : clock_now() + ANSWER_PATIENCE_MS);
        one->may_lack_offer |= parcel->is_late && !id_equal(one->job.peer, first);
        if (!parcel->is_for_room)
            room_notice(room, "offered %s to %s; /cancel withdraws it", parcel->offer.name,
                        room_name(room, one->job.peer));
    }
}

static void survey_some(struct parcel *parcel)
{
    const struct source_facts *facts = source_facts(parcel->survey);
    struct digest *sha256 = &parcel->digests[DIGEST_SHA256];
    struct span bytes;
    struct why why;

    if (!parcel->offer.hash_follows) {
        if (source_read(parcel->survey, SOURCE_SLICE, &bytes, &why)) {
            give_up_survey(parcel, why.text);
            return;
        }
        digest_take(sha256, sha256->taken, bytes);
        job_advance(&parcel->hashing, sha256->taken);
        if (!source_is_at_end(parcel->survey))
            return;
        digest_finish(sha256);
        memcpy(parcel->offer.hash, sha256->value, sizeof parcel->offer.hash);
    }
    parcel->offer.size = facts->is_folder ? sha256->taken : facts->size;
    parcel->offer.files = facts->files;
    parcel->stamp = facts->stamp;

    const struct standing_offer *first = standing_find(parcel->sender->standing, parcel->path);
    /* Nobody chose to offer what it holds now. */
    if (parcel->is_late && (!first || first->stamp != parcel->stamp))
        give_up_survey(parcel, "it has changed; /sendroom offers it as it is now");
    else
        announce(parcel);
}

static void attend_to(struct recipient *recipient)
{
    struct parcel *parcel = recipient->parcel;

    if (recipient->stream) {
        recipient_send_some(recipient);
    } else if (clock_now() >= recipient->deadline) {
        recipient_withdraw(recipient, recipient->has_accepted
                                          ? "the connection did not come back; send it again"
                                          : "it was not answered within an hour");
    } else if (recipient->may_lack_offer) {
        struct frame offer = offer_frame(&parcel->offer, false);
        struct why why;

        recipient->may_lack_offer = false;
        if (room_send(parcel->sender->room, recipient->job.peer, offer, &why) &&
            !sender_room_can(parcel->sender, CAN_RESUME))
            recipient_conclude(recipient, why.text);
    }
}

static void free_finished(struct sender *sender)
{
    for (struct parcel **at = &sender->parcels, *parcel; (parcel = *at);) {
        if (parcel->recipients) {
            at = &parcel->next;
            continue;
        }
        *at = parcel->next;
        end_survey(parcel);
        for (size_t i = 0; i < DIGEST_KINDS; i++)
            digest_free(&parcel->digests[i]);
        free(parcel->offer.name);
        free(parcel->path);
        free(parcel);
    }
}

static void offer_to_newcomers(struct sender *sender);

static void on_work(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct sender *sender = context;
    struct parcel *unsurveyed = NULL;

    free_finished(sender);
    if (sender->has_newcomers)
        offer_to_newcomers(sender);
    if (sender->parcels)
        timer_start(sender->work, 1000);
    for (struct parcel *parcel = sender->parcels; parcel; parcel = parcel->next) {
        if (parcel->survey && parcel->recipients && !unsurveyed)
            unsurveyed = parcel;
        for (struct recipient *one = parcel->recipients, *next; one && !parcel->survey;
             one = next) {
            next = one->next;
            attend_to(one);
        }
    }
    /* One at a time, so that offers go out in the order in which they were typed. */
    if (unsurveyed) {
        survey_some(unsurveyed);
        sender_work_soon(sender);
    }
}

static void cancel_for_all(void *recipient, const char *reason)
{
    cancel(((struct recipient *)recipient)->parcel, reason);
}

static void cancel_for_one(void *recipient, const char *reason)
{
    recipient_withdraw(recipient, reason);
}

static void add_recipient(struct parcel *parcel, struct id member)
{
    struct recipient *recipient = xmalloc(sizeof *recipient);

    *recipient = (struct recipient){
        parcel->recipients, parcel, {parcel->offer.name, member, 0, recipient, cancel_for_all}};
    if (sender_room_can(parcel->sender, CAN_KEEP_PRIVATE))
        recipient->job.cancel_alone = cancel_for_one;
    parcel->recipients = recipient;
}

static bool can_receive(const struct room *room, const struct member *member)
{
    return !member->agent && !room_is_self(room, member->id);
}

static enum err check_audience(const struct room *room, const struct member *to, struct why *why)
{
    const struct member *member;

    if (to && !can_receive(room, to))
        return fail_with(why, ERR_USAGE, "%s is %s; name another person", to->name,
                         to->agent ? "an agent, which takes no files" : "you");
    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        if (can_receive(room, member))
            return ERR_OK;
    }
    return fail_with(why, ERR_MISSING, "nobody else is here to take it; /invite someone first");
}

/* For nobody yet. */
static enum err open_parcel(struct sender *sender, const char *path, struct parcel **out,
                            struct why *why)
{
    struct parcel **at = &sender->parcels;
    struct source *source;
    struct why cause;
    size_t count = 0;
    enum err err;

    for (; *at; at = &(*at)->next)
        count += (*at)->recipients && !(*at)->is_late;
    if (count >= OFFERS_PER_SENDER)
        return fail_with(why, ERR_LIMIT,
                         "%d offers are open already; /cancel some, or send a folder",
                         OFFERS_PER_SENDER);
    if ((err = source_open(path, sender_reading(sender, 0), &source, &cause)))
        return fail_with(why, err, "cannot send %.300s: %s; check the path", path, cause.text);

    const struct source_facts *facts = source_facts(source);
    struct parcel *parcel = *out = *at = xmalloc(sizeof *parcel);
    struct id_text id = id_hex(id_random());
    *parcel = (struct parcel){
        .sender = sender,
        .path = xstrdup(path),
        .offer = {.name = xstrdup(facts->name),
                  .hash_follows =
                      facts->size > HASHED_AHEAD_MAX && sender_room_can(sender, CAN_RESUME),
                  .is_folder = facts->is_folder,
                  .is_executable = facts->is_executable,
                  .mode = facts->mode,
                  .modified = facts->modified},
        .survey = source,
    };
    snprintf(parcel->offer.id, sizeof parcel->offer.id, "%s", id.text);
    parcel->offer.offers_gmac = parcel->offer.hash_follows;
    for (enum digest_kind kind = 0; kind < DIGEST_KINDS; kind++)
        parcel->digests[kind] = digest_start(kind, parcel->offer.id);
    parcel->hashing = (struct job){
        .name = parcel->offer.name, .total = facts->size, .context = parcel, .cancel = cancel};
    job_start(sender->jobs, &parcel->hashing, "reading %s", parcel->offer.name);
    return ERR_OK;
}

static void offer_again(struct sender *sender, struct standing_offer *offer)
{
    struct parcel *parcel = NULL;
    const struct member *member;
    struct why why;

    for (size_t cursor = 0; (member = room_next_member(sender->room, &cursor));) {
        if (!can_receive(sender->room, member) || !standing_note(offer, member->id))
            continue;
        if (!parcel && open_parcel(sender, offer->path, &parcel, &why)) {
            end_standing(sender, offer, why.text);
            return;
        }
        parcel->is_late = true;
        add_recipient(parcel, member->id);
    }
}

static void offer_to_newcomers(struct sender *sender)
{
    sender->has_newcomers = false;
    for (struct standing_offer *offer = sender->standing, *next; offer; offer = next) {
        next = offer->next;
        offer_again(sender, offer);
    }
}

const char *sender_standing_at(const struct sender *sender, size_t index)
{
    const struct standing_offer *offer = sender->standing;

    while (offer && index--)
        offer = offer->next;
    return offer ? offer->name : NULL;
}

bool sender_cancel_standing(struct sender *sender, const char *pattern)
{
    bool found = false;

    for (const struct standing_offer *offer = sender->standing, *next; offer; offer = next) {
        next = offer->next;
        if (strcmp(pattern, "all") != 0 && (*pattern ? strcmp(pattern, offer->name) != 0 : found))
            continue;
        end_standing(sender, offer, NULL);
        found = true;
    }
    return found;
}

enum err sender_offer(struct sender *sender, const struct member *to, const char *path,
                      struct why *why)
{
    const struct member *member;
    struct parcel *parcel;
    enum err err;

    if ((err = check_audience(sender->room, to, why)) ||
        (err = open_parcel(sender, path, &parcel, why)))
        return err;
    parcel->is_for_room = !to;
    for (size_t cursor = 0; (member = room_next_member(sender->room, &cursor));) {
        if (to ? member == to : can_receive(sender->room, member))
            add_recipient(parcel, member->id);
    }
    if (to)
        parcel->hashing.peer = to->id;
    if (to && !sender_room_can(sender, CAN_KEEP_PRIVATE))
        room_notice(sender->room, "only %s is asked, but in this room every member can read it",
                    to->name);
    sender_work_soon(sender);
    return ERR_OK;
}

/* The room */

static struct recipient *find(const struct sender *sender, struct id member, const char *id)
{
    for (const struct parcel *parcel = sender->parcels; parcel; parcel = parcel->next) {
        if (parcel->survey || strcmp(parcel->offer.id, id) != 0)
            continue;
        for (struct recipient *one = parcel->recipients; one; one = one->next) {
            if (id_equal(one->job.peer, member))
                return one;
        }
    }
    return NULL;
}

static enum err on_accept(void *context, struct stream *stream, const struct member *from,
                          const json_t *params, struct why *why)
{
    struct file_fetch fetch = file_fetch_parse(params);
    struct recipient *recipient = find(context, from->id, fetch.id);
    struct parcel *parcel = recipient ? recipient->parcel : NULL;
    enum digest_kind kind =
        parcel && parcel->offer.offers_gmac && fetch.wants_gmac ? DIGEST_GMAC : DIGEST_SHA256;

    if (!parcel || fetch.offset > parcel->digests[kind].taken)
        return fail_with(why, ERR_MISSING, "it is no longer on offer; ask for it again");
    return recipient_serve(recipient, stream, fetch.offset, &parcel->digests[kind], why);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct file_message message = file_parse(frame);
    struct recipient *recipient =
        message.op == FILE_UNKNOWN ? NULL : find(context, from->id, message.id);

    if (recipient && message.op == FILE_DONE) {
        recipient_conclude(recipient, NULL);
    } else if (recipient && message.op == FILE_REJECT) {
        char *reason = text_clean_line(utf8_prefix(message.reason, REASON_MAX));
        recipient->has_answered = true;
        recipient_conclude(recipient, *reason ? reason : "it was rejected");
        free(reason);
    }
}

/* With no `member`, for everyone. */
static void repeat_offers(void *context, const struct member *member)
{
    struct sender *sender = context;

    for (struct parcel *parcel = sender->parcels; parcel; parcel = parcel->next) {
        for (struct recipient *one = parcel->recipients; one; one = one->next)
            one->may_lack_offer |= sender_room_can(sender, CAN_RESUME) &&
                                   (!member || id_equal(one->job.peer, member->id));
    }
    sender->has_newcomers = true;
    sender_work_soon(sender);
}

static void on_connection(void *context, bool up)
{
    if (up)
        repeat_offers(context, NULL);
}

static void on_left(void *context, const struct member *member, bool for_good)
{
    struct sender *sender = context;

    for (struct parcel *parcel = sender->parcels; parcel; parcel = parcel->next) {
        struct recipient *one = parcel->recipients;
        while (one && !id_equal(one->job.peer, member->id))
            one = one->next;
        if (one && for_good)
            recipient_conclude(one, "they left the room");
    }
}

static const struct room_hooks room_hooks = {
    .frame = on_frame,
    .arrived = repeat_offers,
    .left = on_left,
    .link_lost = repeat_offers,
    .connection = on_connection,
};

struct sender *sender_new(struct event_base *base, struct jobs *jobs, int64_t resume_ms)
{
    struct sender *sender = xmalloc(sizeof *sender);

    *sender = (struct sender){jobs->room, jobs, resume_ms, evtimer_new(base, on_work, sender)};
    room_attach(sender->room, &room_hooks, sender);
    stream_serve(sender->room, FILE_SERVICE, RIGHT_ANYONE, on_accept, sender);
    return sender;
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    stream_serve(sender->room, FILE_SERVICE, RIGHT_ANYONE, NULL, NULL);
    room_detach(sender->room, &room_hooks, sender);
    free_finished(sender);
    while (sender->standing)
        standing_drop(&sender->standing, sender->standing->path);
    event_free(sender->work);
    free(sender);
}
