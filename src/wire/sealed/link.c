#include "wire/sealed/link.h"

#include <sodium.h>

#include "base/alloc.h"
#include "base/reader.h"
#include "wire/sealed/bulk_cipher.h"

#define TAG_SIZE 8
#define HEADER_SIZE crypto_secretstream_xchacha20poly1305_HEADERBYTES
#define OVERHEAD crypto_secretstream_xchacha20poly1305_ABYTES
/* A frame so long makes its receiver ask for the bulk cipher. */
#define BULK_FRAME_MIN 16384

enum message {
    HELLO = 1,
    ACCEPT,
    DATA,
    RESET,
    BULK_WANTED,
    BULK_DATA
};
enum state {
    IDLE,
    CALLING,
    OPEN
};

/* Everything that is wiped when a link ends. */
struct session {
    enum state state;
    uint64_t hello_number;
    uint8_t caller_key[KEY_SIZE]; /* its start is the link's tag */
    uint8_t answer_key[KEY_SIZE];
    bool is_caller;
    uint8_t secret[KEY_SIZE];
    uint8_t receive_key[KEY_SIZE];
    uint8_t header[HEADER_SIZE];
    crypto_secretstream_xchacha20poly1305_state sending, receiving;
    uint64_t sent, received;
    /* A direction changes cipher once, and never back. The first cipher does not cover the counter,
     * so in a mixture of the two a relay could hide a gap. */
    struct bulk_cipher bulk_sending, bulk_receiving;
    bool sends_bulk, wants_bulk, receives_bulk;
};

struct link {
    struct link_owner *owner;
    struct card peer;
    bool reachable;
    uint64_t last_hello_seen;
    struct buf queue; /* sized frames */
    int64_t waiting_since;
    struct session session;
};

struct link *link_new(struct link_owner *owner, const struct card *peer)
{
    struct link *link = xcalloc(1, sizeof *link);

    link->owner = owner;
    link->peer = *peer;
    return link;
}

static void wipe(struct link *link)
{
    bulk_cipher_clear(&link->session.bulk_sending);
    bulk_cipher_clear(&link->session.bulk_receiving);
    sodium_memzero(&link->session, sizeof link->session);
    buf_free_wiped(&link->queue);
}

void link_free(struct link *link)
{
    if (link)
        wipe(link);
    free_wiped(link, sizeof *link);
}

static void end(struct link *link)
{
    bool was_in_use = link->session.state != IDLE || link->queue.len;

    wipe(link);
    if (was_in_use)
        link->owner->lost(link->owner->context, link->peer.person.id);
}

static void transmit(struct link *link, struct buf *body)
{
    link->owner->transmit(link->owner->context, link->peer.person.id, buf_span(body));
    buf_free(body);
}

static struct buf transcript_of(const struct link *link, const char *label, bool outgoing,
                                struct span first, struct span second)
{
    const struct id *self = &link->owner->identity->id, *peer = &link->peer.person.id;
    struct buf transcript = sealing_transcript(label, &link->owner->keys->room);

    buf_put_span(&transcript, id_span(outgoing ? self : peer));
    buf_put_span(&transcript, id_span(outgoing ? peer : self));
    buf_put_span(&transcript, first);
    buf_put_span(&transcript, second);
    return transcript;
}

static struct span caller_key(const struct link *link)
{
    return span_of(link->session.caller_key, KEY_SIZE);
}

static void make_key(struct link *link, uint8_t public_key[KEY_SIZE])
{
    randombytes_buf(link->session.secret, KEY_SIZE);
    crypto_scalarmult_base(public_key, link->session.secret);
}

static void send_hello(struct link *link)
{
    struct buf body = {0};

    buf_put_u8(&body, HELLO);
    buf_put_u64(&body, link->session.hello_number);
    buf_put_span(&body, caller_key(link));
    struct buf text =
        transcript_of(link, "link hello", true, span_skip(buf_span(&body), 1), SPAN_EMPTY);
    sealing_sign(&text, &link->owner->identity->key, buf_extend(&body, SIGNATURE_SIZE));
    transmit(link, &body);
}

static void call_if_needed(struct link *link, int64_t now)
{
    if (!link->reachable || link->session.state != IDLE || !link->queue.len)
        return;
    link->session.state = CALLING;
    link->session.hello_number = ++*link->owner->last_hello;
    link->waiting_since = now;
    make_key(link, link->session.caller_key);
    send_hello(link);
}

static void send_data(struct link *link, struct span frame)
{
    struct session *session = &link->session;
    struct buf body = {0};

    buf_reserve(&body, 1 + TAG_SIZE + sizeof session->sent + HEADER_SIZE + frame.len + OVERHEAD);
    buf_put_u8(&body, session->sends_bulk ? BULK_DATA : DATA);
    buf_put(&body, session->caller_key, TAG_SIZE);
    buf_put_u64(&body, session->sent);
    if (session->sends_bulk) {
        bulk_cipher_seal(&session->bulk_sending, session->sent, frame, &body);
    } else {
        buf_put(&body, session->header, session->sent == 0 ? HEADER_SIZE : 0);
        crypto_secretstream_xchacha20poly1305_push(&session->sending,
                                                   buf_extend(&body, frame.len + OVERHEAD), NULL,
                                                   frame.data, frame.len, NULL, 0, 0);
    }
    session->sent++;
    transmit(link, &body);
}

static void send_signal(struct link *link, enum message type, struct span tag)
{
    struct buf body = {0};

    buf_put_u8(&body, type);
    buf_put_span(&body, tag);
    transmit(link, &body);
}

static void derive_key(const struct link *link, const char *label, bool outgoing,
                       struct span answer_key, const uint8_t shared[KEY_SIZE],
                       uint8_t out[KEY_SIZE])
{
    struct buf text = transcript_of(link, label, outgoing, caller_key(link), answer_key);

    buf_put(&text, shared, KEY_SIZE);
    sealing_hash(&text, out, KEY_SIZE);
}

static void open_session(struct link *link, struct span their_key, struct span answer_key)
{
    struct session *session = &link->session;
    uint8_t shared[KEY_SIZE], send_key[KEY_SIZE];

    if (crypto_scalarmult(shared, session->secret, their_key.data) != 0) {
        end(link);
        return;
    }
    derive_key(link, "link key", true, answer_key, shared, send_key);
    derive_key(link, "link key", false, answer_key, shared, session->receive_key);
    derive_key(link, "link bulk key", true, answer_key, shared, session->bulk_sending.key);
    derive_key(link, "link bulk key", false, answer_key, shared, session->bulk_receiving.key);
    crypto_secretstream_xchacha20poly1305_init_push(&session->sending, session->header, send_key);
    sodium_memzero(shared, sizeof shared);
    sodium_memzero(send_key, sizeof send_key);
    sodium_memzero(session->secret, KEY_SIZE);
    session->state = OPEN;
    session->is_caller = span_equal(their_key, answer_key);
    memcpy(session->answer_key, answer_key.data, KEY_SIZE);

    for (struct reader r = reader_over(buf_span(&link->queue)); r.left.len;)
        send_data(link, reader_sized(&r, LINK_QUEUE_MAX));
    buf_free_wiped(&link->queue);
}

static void take_hello(struct link *link, struct reader *r)
{
    struct span content = span_head(r->left, sizeof(uint64_t) + KEY_SIZE);
    uint64_t number = reader_u64(r);
    struct span key = reader_span(r, KEY_SIZE), signature = reader_span(r, SIGNATURE_SIZE);

    if (reader_finish(r) || number <= link->last_hello_seen)
        return;
    struct buf text = transcript_of(link, "link hello", false, content, SPAN_EMPTY);
    if (!sealing_verify(&text, link->peer.public_key, signature))
        return;
    link->last_hello_seen = number;

    if (link->session.state == CALLING &&
        memcmp(link->owner->identity->id.bytes, link->peer.person.id.bytes, ID_SIZE) < 0) {
        send_hello(link);
        return;
    }
    if (link->session.state == OPEN)
        end(link);

    uint8_t answer[KEY_SIZE];
    struct buf body = {0};
    memcpy(link->session.caller_key, key.data, KEY_SIZE);
    make_key(link, answer);
    buf_put_u8(&body, ACCEPT);
    buf_put(&body, answer, KEY_SIZE);
    text = transcript_of(link, "link accept", true, key, span_of(answer, KEY_SIZE));
    sealing_sign(&text, &link->owner->identity->key, buf_extend(&body, SIGNATURE_SIZE));
    transmit(link, &body);
    open_session(link, key, span_of(answer, KEY_SIZE));
}

static void take_accept(struct link *link, struct reader *r)
{
    struct span key = reader_span(r, KEY_SIZE), signature = reader_span(r, SIGNATURE_SIZE);

    if (reader_finish(r) || link->session.state != CALLING)
        return;
    struct buf text = transcript_of(link, "link accept", false, caller_key(link), key);
    if (sealing_verify(&text, link->peer.public_key, signature))
        open_session(link, key, key);
}

static bool is_ours(const struct link *link, struct span tag)
{
    return link->session.state != IDLE && span_equal(tag, span_head(caller_key(link), TAG_SIZE));
}

static bool open_data(struct session *session, struct span header, struct span cipher,
                      struct buf *frame)
{
    bool good = !session->receives_bulk;

    if (good && header.len) {
        good = crypto_secretstream_xchacha20poly1305_init_pull(&session->receiving, header.data,
                                                               session->receive_key) == 0;
        sodium_memzero(session->receive_key, KEY_SIZE);
    }
    if (!good || crypto_secretstream_xchacha20poly1305_pull(
                     &session->receiving, buf_reserve(frame, cipher.len), NULL, NULL, cipher.data,
                     cipher.len, NULL, 0) != 0)
        return false;
    frame->len += cipher.len - OVERHEAD;
    return true;
}

static bool open_bulk_data(struct session *session, struct span cipher, struct buf *frame)
{
    session->receives_bulk = true;
    return session->wants_bulk &&
           bulk_cipher_open(&session->bulk_receiving, session->received, cipher, frame);
}

static bool take_data(struct link *link, bool is_bulk, struct reader *r, struct buf *frame)
{
    struct session *session = &link->session;
    struct span tag = reader_span(r, TAG_SIZE);
    uint64_t counter = reader_u64(r);
    struct span header = reader_span(r, counter == 0 && !is_bulk ? HEADER_SIZE : 0);
    struct span cipher = reader_rest(r);

    if (reader_finish(r) || cipher.len < (is_bulk ? BULK_OVERHEAD : OVERHEAD))
        return false;
    if (!is_ours(link, tag)) {
        send_signal(link, RESET, tag);
        return false;
    }
    if (counter < session->received)
        return false;

    if (session->state != OPEN || counter != session->received ||
        !(is_bulk ? open_bulk_data(session, cipher, frame)
                  : open_data(session, header, cipher, frame))) {
        send_signal(link, RESET, tag);
        end(link);
        return false;
    }
    session->received++;
    if (!session->wants_bulk && frame->len >= BULK_FRAME_MIN && bulk_cipher_is_available()) {
        session->wants_bulk = true;
        send_signal(link, BULK_WANTED, tag);
    }
    return true;
}

bool link_receive(struct link *link, struct span body, struct buf *frame)
{
    struct reader r = reader_over(body);

    switch (link->reachable ? reader_u8(&r) : 0) {
    case HELLO:
        take_hello(link, &r);
        break;
    case ACCEPT:
        take_accept(link, &r);
        break;
    case DATA:
        return take_data(link, false, &r, frame);
    case BULK_DATA:
        return take_data(link, true, &r, frame);
    case BULK_WANTED:
        if (link->session.state == OPEN && is_ours(link, reader_rest(&r)))
            link->session.sends_bulk = bulk_cipher_is_available();
        break;
    case RESET:
        if (is_ours(link, reader_rest(&r)))
            end(link);
        break;
    default:
        break;
    }
    return false;
}

static void give_up_if_late(struct link *link, int64_t now)
{
    if (link->queue.len && now - link->waiting_since >= LINK_HANDSHAKE_MS)
        end(link);
}

void link_set_reachable(struct link *link, bool reachable, int64_t now)
{
    if (!reachable)
        end(link);
    give_up_if_late(link, now);
    link->reachable = reachable;
    call_if_needed(link, now);
}

enum err link_send(struct link *link, struct span frame, int64_t now)
{
    if (link->session.state == OPEN) {
        send_data(link, frame);
        return ERR_OK;
    }
    give_up_if_late(link, now);
    if (link->queue.len + frame.len > LINK_QUEUE_MAX)
        return ERR_LIMIT;
    if (!link->queue.len)
        link->waiting_since = now;
    buf_put_sized(&link->queue, frame);
    call_if_needed(link, now);
    return ERR_OK;
}

void link_reset(struct link *link)
{
    if (link->session.state != IDLE)
        send_signal(link, RESET, span_head(caller_key(link), TAG_SIZE));
    end(link);
}

bool link_binding(const struct link *link, uint8_t out[KEY_SIZE])
{
    if (link->session.state != OPEN)
        return false;
    struct buf text = transcript_of(link, "link binding", link->session.is_caller, caller_key(link),
                                    span_of(link->session.answer_key, KEY_SIZE));
    sealing_hash(&text, out, KEY_SIZE);
    return true;
}

bool link_is_holding(const struct link *link)
{
    return link->queue.len > 0;
}
