#include "wire/sealed/sealed.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/reader.h"
#include "base/text.h"
#include "wire/sealed/door.h"
#include "wire/sealed/internal.h"

#define PAINTS_PER_SECOND 30
/* More than sealing, a card and the relay's fields add to a frame. */
#define WRAPPING_MAX 512

_Static_assert((int)ROUTE_CHAT == CLASS_CHAT && (int)ROUTE_STATE == CLASS_STATE &&
                   (int)ROUTE_PAINT == CLASS_PAINT,
               "a route to the room is used as its class");

_Static_assert(BINDING_SIZE == KEY_SIZE, "a binding is one hash");
_Static_assert(SECRET_SIZE == ROOM_SECRET_SIZE, "a move carries one secret");

static struct sealed *sealed_of(struct envelope *envelope)
{
    return (struct sealed *)envelope;
}

void sealed_tell_relay(struct sealed *s, struct relay_message message)
{
    struct buf out = {0};

    relay_message_write(&message, &out);
    s->envelope.sink.transmit(s->envelope.sink.context, buf_span(&out), false);
    buf_free(&out);
}

static void transmit_direct(void *context, struct id to, struct span body)
{
    sealed_tell_relay(context, (struct relay_message){RELAY_DIRECT, .id = to, .body = body});
}

static void report_link_lost(void *context, struct id peer)
{
    struct sealed *s = context;

    s->envelope.sink.link_lost(s->envelope.sink.context, peer);
}

struct sealed_peer *sealed_find_peer(const struct sealed *s, struct id id)
{
    for (size_t i = s->peer_count; i-- > 0;) {
        if (id_equal(s->peers[i]->card.person.id, id))
            return s->peers[i];
    }
    return NULL;
}

static void forget_peer(struct sealed *s, size_t at)
{
    link_free(s->peers[at]->link);
    free(s->peers[at]);
    memmove(s->peers + at, s->peers + at + 1, (--s->peer_count - at) * sizeof *s->peers);
}

/* The first peer is this member. */
struct sealed_peer *sealed_remember_peer(struct sealed *s, const struct card *card)
{
    struct sealed_peer *peer = sealed_find_peer(s, card->person.id);

    if (peer)
        return peer;
    for (size_t i = 1; s->peer_count == SEALED_PEERS_MAX && i < s->peer_count; i++) {
        if (!s->peers[i]->present)
            forget_peer(s, i);
    }
    if (s->peer_count == SEALED_PEERS_MAX)
        return NULL;
    peer = s->peers[s->peer_count++] = xcalloc(1, sizeof *peer);
    peer->card = *card;
    peer->link = link_new(&s->links, card);
    return peer;
}

static void set_present(struct sealed_peer *peer, bool present, int64_t now)
{
    peer->present = present;
    link_set_reachable(peer->link, present, now);
}

static void refuse(struct sealed *s, bool final, const char *reason)
{
    s->envelope.sink.refused(s->envelope.sink.context, final, reason);
}

static void take_challenge(struct sealed *s, const struct relay_message *message)
{
    struct buf card = {0}, body = {0};
    struct why why;

    if (message->code != PROTOCOL_VERSION || message->body.len != RELAY_CHALLENGE_SIZE) {
        why_write(&why,
                  "the relay speaks protocol version %u, and this is version %d; update "
                  "the older one",
                  message->code, PROTOCOL_VERSION);
        refuse(s, true, why.text);
        return;
    }
    card_seal(buf_span(&s->card), &s->keys, s->self.id, &card);
    struct door_entry entry = {
        .may_open = s->may_open,
        .relay_name = span_of(s->invite.relay, strcspn(s->invite.relay, "/")),
        .token = span_text(s->relay_token),
        .card = buf_span(&card),
    };
    door_write(&entry, message->body, &s->keys, &s->identity, &body);
    s->stage = KNOCKED;
    sealed_tell_relay(s, (struct relay_message){RELAY_ENTER, .body = buf_span(&body)});
    buf_free(&body);
    buf_free(&card);
}

static void take_refusal(struct sealed *s, const struct relay_message *message)
{
    static const struct {
        bool final;
        const char *reason; /* where we can say it better than the relay */
    } refusals[] = {
        [REFUSED_VERSION] = {true},
        [REFUSED_DOOR] = {true},
        [REFUSED_NO_ROOM] = {false, "the invite is stale: its room has closed or moved; ask the "
                                    "host for a new one"},
        [REFUSED_REPLACED] = {true, "this identity has entered the room from somewhere else"},
        [REFUSED_CLOSED] =
            {true, "the host has closed the room, or moved it; ask for a new invite, unless it "
                   "is kept for another day"},
    };
    uint8_t code = message->code < COUNT(refusals) ? message->code : 0;
    char *text = text_clean_line(span_head(message->body, sizeof(struct why)));
    struct why why;

    if (code == REFUSED_NO_ROOM && s->envelope.awaits_admission)
        why_write(&why, "nobody is at the door: the host is away, or the invite is stale");
    else if (refusals[code].reason)
        why_write(&why, "%s", refusals[code].reason);
    else
        why_write(&why, "the relay refused: %s", text);
    refuse(s, refusals[code].final, why.text);
    free(text);
}

static void take_welcome(struct sealed *s, const struct relay_message *message)
{
    struct reader r = reader_over(message->body);
    uint32_t message_max = reader_u32(&r);

    s->stage = WELCOMED;
    s->message_max = r.failed ? RELAY_MESSAGE_MAX : message_max;
    s->envelope.frame_max = s->message_max - MIN(s->message_max, WRAPPING_MAX);
    history_welcomed(s, message, r.left);
}

static void take_ready(struct sealed *s)
{
    history_ready(s);
    s->stage = INSIDE;
    s->may_open = true;
    s->has_entered |= !history_is_in_porch(s);
    s->envelope.sink.entered(s->envelope.sink.context, &s->self);
}

static void take_left(struct sealed *s, struct id id, int64_t now)
{
    struct sealed_peer *peer = sealed_find_peer(s, id);

    if (!peer || !peer->present)
        return;
    set_present(peer, false, now);
    s->envelope.sink.left(s->envelope.sink.context, id, false);
    /* A flood of knocks leaves nothing behind. */
    for (size_t i = 1; (s->self.in_porch || s->envelope.awaits_admission) && i < s->peer_count;
         i++) {
        if (s->peers[i] == peer)
            forget_peer(s, i);
    }
}

static void take_joined(struct sealed *s, const struct relay_message *message, int64_t now)
{
    struct card card;
    struct sealed_peer *peer = sealed_find_peer(s, message->id);

    if (id_equal(message->id, s->self.id) || (peer && peer->present))
        return;
    /* Whoever passed the relay's door can read the room, so it is shown with any card. */
    if (card_open(message->body, &s->keys, message->id, &card))
        card =
            peer ? peer->card : (struct card){.person = {message->id, "unnamed", .unnamed = true}};
    if (!(peer = sealed_remember_peer(s, &card)))
        return;
    if (peer->card.person.unnamed) {
        link_free(peer->link);
        peer->link = link_new(&s->links, &card);
    }
    peer->card = card;
    set_present(peer, true, now);
    s->envelope.sink.arrived(s->envelope.sink.context, &card.person);
}

static void deliver(struct sealed *s, struct delivery delivery, struct span bytes,
                    enum frame_route route)
{
    if (frame_parse(bytes, &delivery.frame))
        return;
    if (frame_route(delivery.frame.kind) == route)
        s->envelope.sink.deliver(s->envelope.sink.context, &delivery);
    frame_clear(&delivery.frame);
}

static void take_posted(struct sealed *s, const struct relay_message *message)
{
    struct post_head head = {message->id, message->code, post_number(message->body)};
    struct sealed_peer *peer = sealed_find_peer(s, head.sender);
    struct buf plain = {0};
    struct span frame;

    if (!peer || !peer->present || peer->card.person.unnamed ||
        head.number <= peer->last_seen[head.class])
        return;
    if (!post_open(&head, message->body, &s->keys, &peer->card, &plain, &frame)) {
        peer->last_seen[head.class] = head.number;
        deliver(s, (struct delivery){&peer->card.person, .number = head.number}, frame,
                (enum frame_route)head.class);
    }
    buf_free(&plain);
}

static void take_direct(struct sealed *s, const struct relay_message *message)
{
    struct sealed_peer *peer = sealed_find_peer(s, message->id);
    struct buf frame = {0};

    if (peer && !peer->card.person.unnamed && link_receive(peer->link, message->body, &frame))
        deliver(s, (struct delivery){.from = &peer->card.person}, buf_span(&frame), ROUTE_LINK);
    buf_free_wiped(&frame);
}

static void receive(struct envelope *envelope, struct span bytes, int64_t now)
{
    struct sealed *s = sealed_of(envelope);
    struct relay_message message;

    if (relay_message_parse(bytes, &message))
        return;
    if (message.type == RELAY_REFUSED)
        take_refusal(s, &message);
    else if (message.type == RELAY_CHALLENGE && s->stage == AWAITING_CHALLENGE)
        take_challenge(s, &message);
    else if (message.type == RELAY_WELCOME && s->stage == KNOCKED)
        take_welcome(s, &message);
    else if (message.type == RELAY_READY && s->stage == WELCOMED)
        take_ready(s);
    else if (message.type == RELAY_JOINED && s->stage >= WELCOMED)
        take_joined(s, &message, now);
    else if (message.type == RELAY_LEFT && s->stage >= WELCOMED)
        take_left(s, message.id, now);
    else if (message.type == RELAY_POSTED && message.code == CLASS_CHAT && s->stage >= WELCOMED)
        history_take(s, message.id, message.body);
    else if (message.type == RELAY_POSTED && s->stage == INSIDE)
        take_posted(s, &message);
    else if (message.type == RELAY_DIRECT && s->stage == INSIDE)
        take_direct(s, &message);
}

static enum err login(struct envelope *envelope, const struct login_reply *reply UNUSED,
                      struct login_request *next, struct why *why UNUSED)
{
    struct id_text room = id_hex(sealed_of(envelope)->keys.room);

    *next = (struct login_request){.path = xasprintf(RELAY_ROOM_PATH "%s", room.text)};
    return ERR_OK;
}

static void disconnected(struct envelope *envelope)
{
    struct sealed *s = sealed_of(envelope);

    s->stage = AWAITING_CHALLENGE;
    for (size_t i = 0; i < s->peer_count; i++)
        set_present(s->peers[i], false, 0);
}

static enum err encode(const struct sealed *s, const struct frame *frame, struct buf *out,
                       struct why *why)
{
    if (frame_write(frame, out))
        return fail_with(why, ERR_LIMIT, "that is more than the %d bytes that a frame holds",
                         FRAME_MAX);
    if (out->len + WRAPPING_MAX > s->message_max)
        return fail_with(why, ERR_UNSUPPORTED,
                         "it is too long for the relay, whose --max-frame is %u", s->message_max);
    return ERR_OK;
}

enum err sealed_post(struct sealed *s, const struct post_head *head, const struct frame *frame,
                     struct why *why)
{
    struct buf bytes = {0}, body = {0};
    enum err err = encode(s, frame, &bytes, why);

    if (!err) {
        post_seal(head, buf_span(&s->card), buf_span(&bytes), &s->keys, &s->identity, &body);
        sealed_tell_relay(s,
                          (struct relay_message){RELAY_POST, .code = head->class, buf_span(&body)});
    }
    buf_free(&body);
    buf_free(&bytes);
    return err;
}

static enum err post(struct envelope *envelope, const struct frame *frame, uint64_t *number,
                     struct why *why)
{
    struct sealed *s = sealed_of(envelope);
    struct post_head head = {s->self.id, (enum relay_class)frame_route(frame->kind)};

    head.number = number && *number ? *number : ++s->numbers->last_sent[head.class];
    enum err err = sealed_post(s, &head, frame, why);
    if (!err && number)
        *number = head.number;
    return err;
}

static enum err send_to(struct envelope *envelope, struct id to, const struct frame *frame,
                        int64_t now, struct why *why)
{
    struct sealed_peer *peer = sealed_find_peer(sealed_of(envelope), to);
    struct buf bytes = {0};

    if (!peer)
        return fail_with(why, ERR_MISSING, "that member is not in the room");
    if (peer->card.person.unnamed)
        return fail_with(why, ERR_UNSUPPORTED, "that member's card does not open");
    enum err err = encode(sealed_of(envelope), frame, &bytes, why);
    if (!err && link_send(peer->link, buf_span(&bytes), now))
        err = fail_with(why, ERR_LIMIT, "%s is not answering; try again", peer->card.person.name);
    buf_free_wiped(&bytes);
    return err;
}

static bool is_holding(const struct envelope *envelope)
{
    const struct sealed *s = (const struct sealed *)envelope;

    for (size_t i = 0; i < s->peer_count; i++) {
        if (link_is_holding(s->peers[i]->link))
            return true;
    }
    return false;
}

static const struct sealed *sealed_in(const struct envelope *envelope)
{
    return (const struct sealed *)envelope;
}

static char *invite_to(const struct sealed *s, const struct secret *porch, const struct id *ticket,
                       bool web)
{
    struct invite invite = s->invite;

    invite.guarded = porch != NULL;
    invite.has_ticket = ticket != NULL;
    if (porch)
        memcpy(invite.secret, porch->bytes, SECRET_SIZE);
    if (ticket)
        invite.ticket = *ticket;
    char *text = invite_format(&invite, web);
    sodium_memzero(&invite, sizeof invite);
    return text;
}

static char *invite(const struct envelope *envelope, bool web)
{
    const struct sealed *s = sealed_in(envelope);

    return invite_to(s, s->secrets.guarded ? &s->secrets.porch : NULL, NULL, web);
}

static void set_address(struct envelope *envelope, const char *relay, bool tls, const uint8_t *pin)
{
    struct invite *own = &sealed_of(envelope)->invite;

    snprintf(own->relay, sizeof own->relay, "%s", relay);
    own->transport = !tls ? INVITE_NO_TLS : pin ? INVITE_TLS_PINNED : INVITE_TLS_CA;
    if (pin)
        memcpy(own->pin, pin, sizeof own->pin);
}

static char *limited_invite(const struct envelope *envelope, const struct secret *porch,
                            struct id ticket, bool web)
{
    return invite_to(sealed_in(envelope), porch, &ticket, web);
}

static const struct room_secrets *secrets(const struct envelope *envelope)
{
    return &sealed_in(envelope)->secrets;
}

static struct id room_of(const struct secret *secret)
{
    struct room_keys keys;

    room_keys_from_secret(secret->bytes, &keys);
    struct id room = keys.room;
    sodium_memzero(&keys, sizeof keys);
    return room;
}

static void take_up_secret(struct sealed *s)
{
    memcpy(s->invite.secret, s->secrets.room.bytes, SECRET_SIZE);
    room_keys_from_secret(s->invite.secret, &s->keys);
    s->card.len = 0;
    card_write(&s->self, &s->identity, s->keys.room, &s->card);
}

static void move(struct envelope *envelope, const struct room_secrets *next)
{
    struct sealed *s = sealed_of(envelope);

    s->secrets = *next;
    take_up_secret(s);
    history_moved(&s->history);
    envelope->awaits_admission = envelope->has_ticket = false;
}

static struct envelope *porch(struct envelope *envelope, const struct secret *secret)
{
    struct sealed *s = sealed_of(envelope);
    struct invite invite = s->invite;
    struct person self = s->self;

    self.in_porch = true;
    invite.guarded = false;
    memcpy(invite.secret, secret->bytes, SECRET_SIZE);
    struct sealed *made = sealed_of(
        sealed_new(&(struct sealed_options){&invite, &s->identity, &self, true, s->relay_token}));
    made->envelope.is_porch = true;
    made->numbers = s->numbers;
    made->links.last_hello = &s->numbers->last_hello;
    sodium_memzero(&invite, sizeof invite);
    return &made->envelope;
}

static void recall(struct envelope *envelope)
{
    history_recall(sealed_of(envelope));
}

static bool binding(const struct envelope *envelope, struct id id, uint8_t out[BINDING_SIZE])
{
    const struct sealed_peer *peer = sealed_find_peer(sealed_in(envelope), id);

    return peer && link_binding(peer->link, out);
}

static void end_link(struct envelope *envelope, struct id id)
{
    const struct sealed_peer *peer = sealed_find_peer(sealed_in(envelope), id);

    if (peer)
        link_reset(peer->link);
}

static const struct door_ops door_ops = {
    .secrets = secrets,
    .room_of = room_of,
    .move = move,
    .porch = porch,
    .limited_invite = limited_invite,
    .recall = recall,
    .binding = binding,
    .end_link = end_link,
};

static void sealed_free(struct envelope *envelope)
{
    struct sealed *s = sealed_of(envelope);

    while (s->peer_count)
        forget_peer(s, s->peer_count - 1);
    history_free(&s->history);
    buf_free(&s->card);
    free_wiped(s->relay_token, strlen(s->relay_token));
    free_wiped(s, sizeof *s);
}

static const struct envelope_ops ops = {
    .login = login,
    .receive = receive,
    .disconnected = disconnected,
    .post = post,
    .send = send_to,
    .is_holding = is_holding,
    .invite = invite,
    .set_address = set_address,
    .free = sealed_free,
};

struct envelope *sealed_new(const struct sealed_options *options)
{
    struct sealed *s = xcalloc(1, sizeof *s);

    s->envelope = (struct envelope){
        .ops = &ops,
        .abilities = CAN_KEEP_PRIVATE | CAN_MOVE | CAN_RESUME,
        .paints_per_second = PAINTS_PER_SECOND,
        .chat_max = CHAT_MAX,
        .has_founder = true,
        .founder = options->invite->founder,
        .door = &door_ops,
        .self = options->identity->id,
        .has_ticket = options->invite->has_ticket,
        .ticket = options->invite->ticket,
    };
    s->invite = *options->invite;
    s->identity = *options->identity;
    s->self = *options->self;
    s->self.id = s->identity.id;
    s->self.knocks = s->self.carries = true;
    s->may_open = options->opens_room;
    s->message_max = RELAY_MESSAGE_MAX;
    s->relay_token = xstrdup(options->relay_token ? options->relay_token : "");
    for (int class = 0; class < CLASS_COUNT; class ++)
        s->own_numbers.last_sent[class] = options->first_number;
    s->own_numbers.last_hello = options->first_number;
    s->numbers = &s->own_numbers;
    s->links = (struct link_owner){
        .identity = &s->identity,
        .keys = &s->keys,
        .last_hello = &s->own_numbers.last_hello,
        .context = s,
        .transmit = transmit_direct,
        .lost = report_link_lost,
    };
    memcpy(s->secrets.room.bytes, s->invite.secret, SECRET_SIZE);
    if (s->invite.guarded) {
        s->secrets.guarded = true;
        s->secrets.porch = s->secrets.room;
        s->envelope.awaits_admission = !id_equal(s->self.id, s->invite.founder);
    }
    if (s->invite.guarded && !s->envelope.awaits_admission) {
        randombytes_buf(s->secrets.room.bytes, SECRET_SIZE);
        s->may_open = true;
    }
    take_up_secret(s);

    struct card own = {.person = s->self};
    memcpy(own.public_key, s->identity.key.public_key, KEY_SIZE);
    sealed_remember_peer(s, &own);
    return &s->envelope;
}
