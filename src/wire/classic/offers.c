/* Files: what the two directions share. Ours go as a stream to one receiver; hack-house's are sent
 * once, to everyone, at the first accept. The stream's other end is made up here. */
#include <stdlib.h>

#include "wire/classic/private.h"

static struct offer *end_of(struct offer *table)
{
    return table + CLASSIC_OFFERS_MAX;
}

/* NULL when the table is full. */
struct offer *offer_new(struct classic *c, struct offer *table)
{
    struct offer *offer = offer_by_serial(table, 0);

    if (offer)
        offer->serial = ++c->last_offer;
    return offer;
}

struct offer *offer_by_serial(struct offer *table, uint64_t serial)
{
    for (struct offer *offer = table; offer < end_of(table); offer++) {
        if (offer->serial == serial)
            return offer;
    }
    return NULL;
}

struct offer *offer_by_our_id(struct offer *table, const char *our_id)
{
    for (struct offer *offer = table; offer < end_of(table); offer++) {
        if (offer->serial && strcmp(offer->our_id, our_id) == 0)
            return offer;
    }
    return NULL;
}

void offer_free(struct offer *offer)
{
    free(offer->wire_id);
    free(offer->our_id);
    buf_free(&offer->chunk);
    buf_free(&offer->riders);
    *offer = (struct offer){0};
}

void offer_say(struct classic *c, const struct offer *offer, const char *verb,
               const struct echo *echo)
{
    classic_control(c, json_pack("{ssss}", "_ft", verb, "id", offer->wire_id), echo);
}

static bool is_outgoing(const struct classic *c, const struct offer *offer)
{
    return offer == offer_by_serial((struct offer *)c->outgoing, offer->serial);
}

static struct frame stream_frame(const struct classic *c, const struct offer *offer, const char *op,
                                 struct span bytes)
{
    /* The receiver is the one that opens it. */
    json_t *fields =
        json_pack("{sssIsb}", "op", op, "id", offer->stream, "opener", is_outgoing(c, offer));

    return (struct frame){FRAME_STREAM, fields, bytes};
}

void offer_deliver_stream(struct classic *c, const struct offer *offer, const char *op,
                          json_t *extra, struct span bytes)
{
    struct frame frame = stream_frame(c, offer, op, bytes);

    if (extra)
        json_object_update_new(frame.fields, extra);
    classic_deliver(c, &people_find(c, offer->other)->person, frame);
}

/* Frees the offer first, so that nothing is said in answer. With a stream and a `reason`, that is
 * a reset; with a stream alone, its end; otherwise `op` of a file frame. */
void offer_deliver_end(struct classic *c, struct offer *offer, enum file_op op, const char *reason)
{
    const struct participant *other = people_find(c, offer->other);
    struct span bytes = reason ? span_text(reason) : SPAN_EMPTY;
    struct frame frame = offer->has_stream
                             ? stream_frame(c, offer, reason ? "reset" : "end", bytes)
                             : file_frame(&(struct file_message){op, offer->our_id, bytes});

    offer_free(offer);
    classic_deliver(c, &other->person, frame);
}

void offer_deliver_answer(struct classic *c, const struct offer *offer,
                          const struct participant *from, enum file_op op)
{
    classic_deliver(c, &from->person, file_frame(&(struct file_message){op, offer->our_id}));
}

static bool is_named(const struct offer *offer, const json_t *control)
{
    return offer->serial && strcmp(offer->wire_id, json_text_at(control, "id")) == 0;
}

/* Python's client is asked about offers to others too, so anyone may answer one. */
static bool may_answer(const struct offer *ours, const struct participant *from)
{
    return !ours->direct || id_equal(ours->other, from->person.id);
}

void offers_take_accept(struct classic *c, struct participant *from, const json_t *control)
{
    for (size_t i = 0; i < CLASSIC_OFFERS_MAX; i++) {
        if (is_named(&c->incoming[i], control))
            c->incoming[i].accepted = true;
        if (is_named(&c->outgoing[i], control) && may_answer(&c->outgoing[i], from))
            offers_out_take_accept(c, from, &c->outgoing[i]);
    }
}

void offers_take_reject(struct classic *c, struct participant *from, const json_t *control)
{
    for (size_t i = 0; i < CLASSIC_OFFERS_MAX; i++) {
        struct offer *ours = &c->outgoing[i];

        if (is_named(&c->incoming[i], control))
            offers_in_take_reject(c, from, &c->incoming[i]);
        if (!is_named(ours, control) || !may_answer(ours, from))
            continue;
        /* Once an offer to the room is under way, others may be receiving it too. */
        if (!ours->accepted || ours->direct) {
            ours->other = from->person.id;
            offer_deliver_end(c, ours, FILE_REJECT,
                              ours->has_stream ? "the receiver gave up" : NULL);
        } else if (!id_equal(ours->other, from->person.id)) {
            offer_deliver_answer(c, ours, from, FILE_REJECT);
        }
    }
}

void offers_take_echo(struct classic *c, const struct echo *echo)
{
    struct offer *incoming = offer_by_serial(c->incoming, echo->number);
    struct offer *outgoing = offer_by_serial(c->outgoing, echo->number);

    if (incoming)
        incoming->accepted = true;
    if (outgoing)
        offers_out_take_echo(c, outgoing, echo);
}

enum err offers_give_file(struct classic *c, struct participant *to, const struct frame *frame,
                          struct why *why)
{
    struct file_message message = file_parse(frame);
    struct offer *incoming = offer_by_our_id(c->incoming, message.id);

    if (message.op == FILE_OFFER)
        return offers_out_give(c, to, frame, why);
    if (message.op == FILE_REJECT && incoming)
        offers_in_decline(c, incoming, !message.reason.len);
    /* A file that is offered again has an offer for each member. */
    for (size_t i = 0; message.op == FILE_WITHDRAW && i < CLASSIC_OFFERS_MAX; i++) {
        struct offer *ours = &c->outgoing[i];

        if (ours->serial && !ours->accepted && may_answer(ours, to) &&
            strcmp(ours->our_id, message.id) == 0)
            offers_out_withdraw(c, ours);
    }
    return ERR_OK;
}

static struct offer *by_stream(struct offer *table, const struct participant *other,
                               json_int_t stream)
{
    for (struct offer *offer = table; offer < end_of(table); offer++) {
        if (offer->has_stream && offer->stream == stream &&
            id_equal(offer->other, other->person.id))
            return offer;
    }
    return NULL;
}

enum err offers_give_stream(struct classic *c, struct participant *to, const struct frame *frame,
                            struct why *why)
{
    const char *op = frame_text(frame, "op");
    bool we_receive = frame_flag(frame, "opener");
    struct offer *offer =
        by_stream(we_receive ? c->incoming : c->outgoing, to, frame_number(frame, "id", 0));

    if (strcmp(op, "open") == 0 && strcmp(frame_text(frame, "service"), FILE_SERVICE) != 0)
        return fail_with(why, ERR_UNSUPPORTED, "that cannot work here: %s", c->envelope.lacks);
    if (strcmp(op, "open") == 0)
        return offers_in_accept(c, to, frame, why);
    if (!offer)
        return ERR_OK;
    if (strcmp(op, "reset") == 0 && we_receive)
        offers_in_decline(c, offer, false);
    else if (strcmp(op, "reset") == 0)
        offers_out_withdraw(c, offer);
    else if (strcmp(op, "data") == 0 && !we_receive)
        offers_out_write(c, offer, frame->bytes);
    else if (strcmp(op, "end") == 0 && !we_receive)
        offers_out_finish(c, offer);
    return ERR_OK;
}

/* The room ends their streams by itself. */
void offers_forget(struct classic *c, const struct id *member)
{
    for (size_t i = 0; i < CLASSIC_OFFERS_MAX; i++) {
        struct offer *incoming = &c->incoming[i], *outgoing = &c->outgoing[i];

        if (!member || id_equal(incoming->other, *member))
            offer_free(incoming);
        if (!member)
            offer_free(outgoing);
        else if (outgoing->serial && id_equal(outgoing->other, *member))
            offers_out_withdraw(c, outgoing);
    }
}
