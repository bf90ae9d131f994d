/* Files that we offer. The protocol has no flow control and no receipt, so the relay's echo of each
 * chunk stands for credit, and its echo of `done` for the receipt. */

#include "base/alloc.h"
#include "base/reader.h"
#include "wire/classic/private.h"

#define CHUNK_MAX 65536

enum err offers_out_give(struct classic *c, struct participant *to, const struct frame *frame,
                         struct why *why)
{
    struct file_message ours = file_parse(frame);

    if (to && !people_named(c, to->username))
        return fail_with(why, ERR_DENIED, "two members are called %s; wait until one has left",
                         to->person.name);
    struct offer *offer = offer_new(c, c->outgoing);
    if (!offer)
        return fail_with(why, ERR_LIMIT, "%d offers of yours are open; wait for an answer to one",
                         CLASSIC_OFFERS_MAX);
    /* An answer names no sender, so the id must be the only one of its kind in the room. */
    offer->wire_id = xstrdup(id_hex(id_random()).text);
    offer->our_id = xstrdup(ours.id);
    offer->direct = to;
    if (to)
        offer->other = to->person.id;
    classic_control(c,
                    json_pack("{ssssss+sIsssbss*so*}", "_ft", "offer", "id", offer->wire_id, "name",
                              ours.name, ours.is_folder ? ".tar" : "", "size",
                              (json_int_t)ours.size, "sha256", ours.sha256, "dir", ours.is_folder,
                              "to", to ? to->username : NULL, "executable",
                              ours.is_executable ? json_true() : NULL),
                    NULL);
    return ERR_OK;
}

void offers_out_take_accept(struct classic *c, const struct participant *from, struct offer *offer)
{
    /* Whoever accepts before the first chunk gets the same chunks. */
    if (offer->accepted && !offer->flowing && !id_equal(offer->other, from->person.id) &&
        offer->riders.len < (size_t)CLASSIC_MEMBERS_MAX * ID_SIZE)
        buf_put_span(&offer->riders, id_span(&from->person.id));
    if (offer->accepted)
        return;
    offer->accepted = offer->has_stream = true;
    offer->other = from->person.id;
    offer->stream = (json_int_t)offer->serial;
    offer_deliver_stream(c, offer, "open",
                         json_pack("{ssso}", "service", FILE_SERVICE, "params",
                                   file_fetch_params((struct file_fetch){offer->our_id})),
                         SPAN_EMPTY);
}

static void say_chunk(struct classic *c, struct offer *offer)
{
    offer->moved += offer->chunk.len;
    classic_control(c,
                    json_pack("{sssssIso}", "_ft", "chunk", "id", offer->wire_id, "seq",
                              offer->seq++, "data", fields_base64(buf_span(&offer->chunk))),
                    &(struct echo){.kind = ECHO_CHUNK, offer->serial, .total = offer->moved});
    offer->chunk.len = 0;
}

void offers_out_write(struct classic *c, struct offer *offer, struct span bytes)
{
    if (offer->chunk.len + bytes.len > CHUNK_MAX)
        say_chunk(c, offer);
    buf_put_span(&offer->chunk, bytes);
}

void offers_out_finish(struct classic *c, struct offer *offer)
{
    /* hack-house's Rust client needs a chunk even of an empty file. */
    if (offer->chunk.len || !offer->seq)
        say_chunk(c, offer);
    offer_say(c, offer, "done", &(struct echo){.kind = ECHO_DONE, offer->serial});
}

/* After an early `done` the hash is wrong, and a receiver throws away what it has. */
void offers_out_withdraw(struct classic *c, struct offer *offer)
{
    offer_say(c, offer, offer->accepted ? "done" : "reject", NULL);
    offer_free(offer);
}

static void deliver_receipts(struct classic *c, struct offer *offer)
{
    for (struct reader r = reader_over(buf_span(&offer->riders)); r.left.len;) {
        struct id id;

        reader_bytes(&r, id.bytes, ID_SIZE);
        const struct participant *rider = people_find(c, id);
        if (rider)
            offer_deliver_answer(c, offer, rider, FILE_DONE);
    }
    offer_deliver_end(c, offer, FILE_DONE, NULL);
}

void offers_out_take_echo(struct classic *c, struct offer *offer, const struct echo *echo)
{
    offer->flowing = true;
    if (echo->kind == ECHO_DONE)
        deliver_receipts(c, offer);
    else
        offer_deliver_stream(c, offer, "credit",
                             json_pack("{sI}", "total", (json_int_t)echo->total), SPAN_EMPTY);
}

void offers_out_take_refusal(struct classic *c, uint64_t serial, const char *reason)
{
    struct offer *offer = offer_by_serial(c->outgoing, serial);

    if (!offer)
        return;
    offer_say(c, offer, "done", NULL);
    offer_deliver_end(c, offer, FILE_REJECT, reason);
}

void offers_out_flush(struct classic *c)
{
    for (size_t i = 0; i < CLASSIC_OFFERS_MAX; i++) {
        if (c->outgoing[i].chunk.len)
            say_chunk(c, &c->outgoing[i]);
    }
}

bool offers_out_is_holding(const struct classic *c)
{
    for (size_t i = 0; i < CLASSIC_OFFERS_MAX; i++) {
        if (c->outgoing[i].chunk.len)
            return true;
    }
    return false;
}
