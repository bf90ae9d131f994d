#include "wire/sealed/sealed.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/reader.h"
#include "base/text.h"
#include "wire/sealed/door.h"
#include "wire/sealed/kept.h"
#include "wire/sealed/link.h"
#include "wire/sealed/post.h"

#define PAINTS_PER_SECOND 30
/* More than sealing, a card and the relay's fields add to a frame. */
#define WRAPPING_MAX 512

_Static_assert((int)ROUTE_CHAT == CLASS_CHAT && (int)ROUTE_STATE == CLASS_STATE &&
                   (int)ROUTE_PAINT == CLASS_PAINT,
               "a route to the room is used as its class");

_Static_assert(SECRET_SIZE == ROOM_SECRET_SIZE, "a move carries one secret");

struct peer {
    struct card card;
    struct link *link;
    uint64_t last_seen[CLASS_COUNT];
    bool present;
};

enum stage {
    AWAITING_CHALLENGE,
    KNOCKED,
    WELCOMED,
    INSIDE
};

struct sealed {
    struct envelope envelope;
    struct invite invite;
    struct room_keys keys;
    struct identity identity;
    struct person self;
    struct buf card;
    char *relay_token;

    enum stage stage;
    bool may_open, has_entered;
    struct id instance;
    bool opened_room;
    uint32_t message_max;
    bool may_lack_history;   /* the room formed anew, and we have not yet seen it whole */
    uint64_t own_in_history; /* the highest number of ours that the relay replayed */

    uint64_t last_sent[CLASS_COUNT];
    struct link_owner links;
    struct peer *peers[SEALED_PEERS_MAX];
    size_t peer_count;
    struct kept kept;
};

static struct sealed *sealed_of(struct envelope *envelope)
{
    return (struct sealed *)envelope;
}

static void tell_relay(struct sealed *s, struct relay_message message)
{
    struct buf out = {0};

    relay_message_write(&message, &out);
    s->envelope.sink.transmit(s->envelope.sink.context, buf_span(&out), false);
    buf_free(&out);
}

static void transmit_direct(void *context, struct id to, struct span body)
{
    tell_relay(context, (struct relay_message){RELAY_DIRECT, .id = to, .body = body});
}

static void report_link_lost(void *context, struct id peer)
{
    struct sealed *s = context;

    s->envelope.sink.link_lost(s->envelope.sink.context, peer);
}

static struct peer *find_peer(const struct sealed *s, struct id id)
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

/* NULL when every place is taken by someone present. The first peer is this member. */
static struct peer *remember_peer(struct sealed *s, const struct card *card)
{
    struct peer *peer = find_peer(s, card->person.id);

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

static void set_present(struct peer *peer, bool present, int64_t now)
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
    tell_relay(s, (struct relay_message){RELAY_ENTER, .body = buf_span(&body)});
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
        [REFUSED_CLOSED] = {true,
                            "the host has closed the room, or moved it; ask for a new invite"},
    };
    uint8_t code = message->code < COUNT(refusals) ? message->code : 0;
    char *text = text_clean_line(span_head(message->body, sizeof(struct why)));
    struct why why;

    why_write(&why, "the relay refused: %s", text);
    refuse(s, refusals[code].final, refusals[code].reason ? refusals[code].reason : why.text);
    free(text);
}

static void take_welcome(struct sealed *s, const struct relay_message *message)
{
    struct reader r = reader_over(message->body);
    uint32_t message_max = reader_u32(&r);

    s->stage = WELCOMED;
    s->message_max = r.failed ? RELAY_MESSAGE_MAX : message_max;
    s->may_lack_history |= !id_equal(s->instance, message->id);
    s->opened_room = message->code & RELAY_WELCOME_OPENED;
    s->instance = message->id;
    s->own_in_history = 0;
}

/* What this sends can be lost with the connection, so the next entering looks again. */
static void rebuild_history(struct sealed *s)
{
    s->may_lack_history = false;
    for (const struct kept_frame *frame = s->kept.oldest; frame; frame = frame->next) {
        struct span body = span_of(frame->body, frame->len);
        if (1 + ID_SIZE + body.len > s->message_max)
            continue;
        bool is_missing =
            id_equal(frame->author, s->self.id) && post_number(body) > s->own_in_history;
        s->may_lack_history |= is_missing;
        if (s->opened_room)
            tell_relay(s, (struct relay_message){RELAY_RESTORE, .id = frame->author, .body = body});
        else if (is_missing)
            tell_relay(s, (struct relay_message){RELAY_POST, .code = CLASS_CHAT, .body = body});
    }
}

static void take_ready(struct sealed *s)
{
    s->stage = INSIDE;
    if (s->may_lack_history)
        rebuild_history(s);
    s->may_open = s->has_entered = true;
    s->envelope.sink.entered(s->envelope.sink.context, &s->self);
}

static void take_left(struct sealed *s, struct id id, int64_t now)
{
    struct peer *peer = find_peer(s, id);

    if (!peer || !peer->present)
        return;
    set_present(peer, false, now);
    s->envelope.sink.left(s->envelope.sink.context, id, false);
}

static void take_joined(struct sealed *s, const struct relay_message *message, int64_t now)
{
    struct card card;

    if (id_equal(message->id, s->self.id) || card_open(message->body, &s->keys, message->id, &card))
        return;
    struct peer *peer = remember_peer(s, &card);
    if (!peer || peer->present)
        return;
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
    struct peer *peer = find_peer(s, head.sender);
    bool is_chat = head.class == CLASS_CHAT, is_own = id_equal(head.sender, s->self.id);
    struct card author = peer ? peer->card : (struct card){0};
    struct buf plain = {0};
    struct span frame;

    if (is_chat && is_own && s->stage == WELCOMED)
        s->own_in_history = MAX(s->own_in_history, head.number);
    if (!is_chat && !(peer && peer->present))
        return;
    if (peer && head.number <= peer->last_seen[head.class])
        return;
    if (!post_open(&head, message->body, &s->keys, &author, &plain, &frame) &&
        (peer = remember_peer(s, &author))) {
        peer->last_seen[head.class] = head.number;
        if (is_chat)
            kept_add(&s->kept, head.sender, message->body);
        /* A kept identity on a machine whose clock went back must still number upwards. */
        for (int class = 0; is_own && !s->has_entered && class < CLASS_COUNT; class ++)
            s->last_sent[class] = MAX(s->last_sent[class], head.number);
        deliver(s, (struct delivery){&author.person, .history = !s->has_entered, head.number},
                frame, (enum frame_route)head.class);
    }
    buf_free(&plain);
}

static void take_direct(struct sealed *s, const struct relay_message *message)
{
    struct peer *peer = find_peer(s, message->id);
    struct buf frame = {0};

    if (peer && link_receive(peer->link, message->body, &frame))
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
    else if (message.type == RELAY_POSTED &&
             s->stage >= (message.code == CLASS_CHAT ? WELCOMED : INSIDE))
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

static enum err post(struct envelope *envelope, const struct frame *frame, uint64_t *number,
                     struct why *why)
{
    struct sealed *s = sealed_of(envelope);
    struct post_head head = {s->self.id, (enum relay_class)frame_route(frame->kind)};
    struct buf bytes = {0}, body = {0};
    enum err err = encode(s, frame, &bytes, why);

    if (!err) {
        head.number = number && *number ? *number : ++s->last_sent[head.class];
        if (number)
            *number = head.number;
        post_seal(&head, buf_span(&s->card), buf_span(&bytes), &s->keys, &s->identity, &body);
        tell_relay(s, (struct relay_message){RELAY_POST, .code = head.class, buf_span(&body)});
    }
    buf_free(&body);
    buf_free(&bytes);
    return err;
}

static enum err send_to(struct envelope *envelope, struct id to, const struct frame *frame,
                        int64_t now, struct why *why)
{
    struct peer *peer = find_peer(sealed_of(envelope), to);
    struct buf bytes = {0};

    if (!peer)
        return fail_with(why, ERR_MISSING, "that member is not in the room");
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

static char *invite(const struct envelope *envelope, bool web)
{
    return invite_format(&((const struct sealed *)envelope)->invite, web);
}

static void set_address(struct envelope *envelope, const char *relay, bool tls, const uint8_t *pin)
{
    struct invite *own = &sealed_of(envelope)->invite;

    snprintf(own->relay, sizeof own->relay, "%s", relay);
    own->transport = !tls ? INVITE_NO_TLS : pin ? INVITE_TLS_PINNED : INVITE_TLS_CA;
    if (pin)
        memcpy(own->pin, pin, sizeof own->pin);
}

static void new_secret(struct envelope *envelope UNUSED, struct buf *secret, struct id *room)
{
    struct room_keys keys;
    uint8_t *bytes = buf_extend(secret, SECRET_SIZE);

    randombytes_buf(bytes, SECRET_SIZE);
    room_keys_from_secret(bytes, &keys);
    *room = keys.room;
    sodium_memzero(&keys, sizeof keys);
}

static void derive_from_invite(struct sealed *s)
{
    room_keys_from_secret(s->invite.secret, &s->keys);
    s->card.len = 0;
    card_write(&s->self, &s->identity, s->keys.room, &s->card);
}

static enum err move(struct envelope *envelope, struct span secret)
{
    struct sealed *s = sealed_of(envelope);

    if (secret.len != SECRET_SIZE)
        return ERR_MALFORMED;
    memcpy(s->invite.secret, secret.data, SECRET_SIZE);
    derive_from_invite(s);
    kept_clear(&s->kept);
    return ERR_OK;
}

static void sealed_free(struct envelope *envelope)
{
    struct sealed *s = sealed_of(envelope);

    while (s->peer_count)
        forget_peer(s, s->peer_count - 1);
    kept_clear(&s->kept);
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
    .new_secret = new_secret,
    .move = move,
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
    };
    s->invite = *options->invite;
    s->identity = *options->identity;
    s->self = *options->self;
    s->self.id = s->identity.id;
    s->may_open = options->opens_room;
    s->message_max = RELAY_MESSAGE_MAX;
    s->relay_token = xstrdup(options->relay_token ? options->relay_token : "");
    for (int class = 0; class < CLASS_COUNT; class ++)
        s->last_sent[class] = options->first_number;
    s->links = (struct link_owner){
        .identity = &s->identity,
        .keys = &s->keys,
        .last_hello = options->first_number,
        .context = s,
        .transmit = transmit_direct,
        .lost = report_link_lost,
    };
    derive_from_invite(s);

    struct card own = {.person = s->self};
    memcpy(own.public_key, s->identity.key.public_key, KEY_SIZE);
    remember_peer(s, &own);
    return &s->envelope;
}
