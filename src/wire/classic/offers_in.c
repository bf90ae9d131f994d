/* Files offered to us. Chunks are passed up only once this member has accepted. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "wire/classic/private.h"

#define WIRE_ID_MAX 1200 /* hack-house's hold the sender's name */
#define FILE_NAME_MAX 1024
#define DATA_MAX 16384 /* in one frame of a stream */
#define TAR ".tar"
#define TOO_LATE                                                                                   \
    "someone else accepted first, which uses up an offer in a classic room; wait for another, "    \
    "or ask for one"

static struct offer *find(struct classic *c, const struct participant *from, const json_t *control)
{
    for (struct offer *offer = c->incoming; offer < c->incoming + CLASSIC_OFFERS_MAX; offer++) {
        if (offer->serial && id_equal(offer->other, from->person.id) &&
            strcmp(offer->wire_id, json_text_at(control, "id")) == 0)
            return offer;
    }
    return NULL;
}

static void fail(struct classic *c, struct offer *offer, const char *reason)
{
    offer_deliver_end(c, offer, FILE_WITHDRAW, reason);
}

static struct offer *make_room(struct classic *c)
{
    struct offer *offer = offer_new(c, c->incoming), *oldest = NULL;

    for (size_t i = 0; !offer && i < CLASSIC_OFFERS_MAX; i++) {
        if (!c->incoming[i].has_stream && (!oldest || c->incoming[i].serial < oldest->serial))
            oldest = &c->incoming[i];
    }
    if (!oldest)
        return offer;
    fail(c, oldest, "too many newer offers are waiting");
    return offer_new(c, c->incoming);
}

void offers_in_take_offer(struct classic *c, struct participant *from, const json_t *control)
{
    const char *wire_id = json_text_at(control, "id"), *to = json_text_at(control, "to");
    const char *given = json_text_at(control, "name");
    struct span name = utf8_prefix(span_text(*given ? given : "file"), FILE_NAME_MAX);
    bool is_folder = json_is_true(json_object_get(control, "dir"));
    json_t *size = json_object_get(control, "size");

    if (!*wire_id || strlen(wire_id) > WIRE_ID_MAX || !json_is_integer(size) ||
        (*to && strcmp(to, c->self.name) != 0) || find(c, from, control))
        return;
    struct offer *offer = make_room(c);
    if (!offer)
        return;
    offer->wire_id = xstrdup(wire_id);
    offer->our_id = xasprintf("%ju", (uintmax_t)offer->serial);
    offer->other = from->person.id;
    offer->direct = *to;
    offer->size = (uint64_t)json_integer_value(size);

    if (is_folder && name.len > strlen(TAR) &&
        span_starts(span_skip(name, name.len - strlen(TAR)), TAR))
        name.len -= strlen(TAR);
    char *short_name = xstrndup((const char *)name.data, name.len);
    struct file_message message = {
        .op = FILE_OFFER,
        .id = offer->our_id,
        .name = short_name,
        .sha256 = json_text_at(control, "sha256"),
        .size = json_integer_value(size),
        .to_room = !offer->direct,
        .is_folder = is_folder,
        .is_executable = json_is_true(json_object_get(control, "executable")),
        .mode = -1,
    };
    classic_deliver(c, &from->person, file_frame(&message));
    free(short_name);
}

enum err offers_in_accept(struct classic *c, const struct participant *to, const struct frame *open,
                          struct why *why)
{
    const char *our_id = file_fetch_parse(json_object_get(open->fields, "params")).id;
    struct offer *offer = offer_by_our_id(c->incoming, our_id);

    if (!offer || offer->has_stream || !id_equal(offer->other, to->person.id))
        return fail_with(why, ERR_MISSING, "that offer is over; ask %s to send it again",
                         to->person.name);
    offer->has_stream = true;
    offer->stream = frame_number(open, "id", 0);
    offer_say(c, offer, "accept", &(struct echo){.kind = ECHO_ACCEPT, offer->serial});
    return ERR_OK;
}

/* A reject ends the offer for everyone, so where others could want it, only a person may. */
void offers_in_decline(struct classic *c, struct offer *offer, bool by_hand)
{
    if (by_hand || offer->direct || c->other_count == 1)
        offer_say(c, offer, "reject", NULL);
    offer_free(offer);
}

void offers_in_take_reject(struct classic *c, const struct participant *from, struct offer *offer)
{
    bool by_sender = id_equal(from->person.id, offer->other);
    struct why why = {"the sender withdrew it"};

    if (!by_sender && (offer->accepted || offer->direct))
        return;
    if (!by_sender)
        why_write(&why, "%s rejected it, which in a classic room ends the offer for everyone",
                  from->person.name);
    fail(c, offer, why.text);
}

void offers_in_take_chunk(struct classic *c, struct participant *from, const json_t *control)
{
    struct offer *offer = find(c, from, control);
    const json_t *seq = json_object_get(control, "seq");
    struct buf bytes = {0};

    if (!offer)
        return;
    if (!offer->has_stream)
        fail(c, offer, TOO_LATE);
    else if (json_is_integer(seq) && json_integer_value(seq) != offer->seq)
        fail(c, offer, "a part of it was lost on the way; ask for it again");
    else if (!fields_bytes(control, "data", &bytes))
        fail(c, offer, "a part of it was damaged; ask for it again");
    else
        offer->seq++;
    /* The receiver may give up at any piece, which frees the offer. */
    for (struct span rest = buf_span(&bytes); rest.len && offer->serial;
         rest = span_skip(rest, DATA_MAX)) {
        offer->moved += MIN(rest.len, DATA_MAX);
        offer_deliver_stream(c, offer, "data", NULL, span_head(rest, DATA_MAX));
    }
    buf_free(&bytes);
}

void offers_in_take_done(struct classic *c, struct participant *from, const json_t *control)
{
    struct offer *offer = find(c, from, control);

    if (!offer)
        return;
    if (!offer->has_stream)
        fail(c, offer, TOO_LATE);
    else if (offer->moved < offer->size)
        fail(c, offer, "the sender stopped before the end");
    else
        offer_deliver_end(c, offer, FILE_DONE, NULL);
}
