/* The door: which rooms exist, and who gets into them. */
#include "relay/relay.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "relay/metrics.h"
#include "relay/page/page.h"
#include "relay/relay_room.h"
#include "relay/table.h"
#include "wire/sealed/door.h"

#define SHUT_DOWN_MS 2000
#define HTTPS_PORT 443

struct listed_room {
    struct table_entry entry;
    struct relay_room *room;
    bool allowed; /* it stays when it is empty */
};

struct visitor {
    LIST_ENTRY(visitor) link;
    struct relay *relay;
    struct id room_id;
    struct listed_room *inside; /* NULL at the door */
    struct relay_seat seat;
    uint8_t challenge[RELAY_CHALLENGE_SIZE];
};

struct relay {
    struct server *server;
    bool only_allowed_rooms, needs_token;
    uint8_t token_hash[crypto_generichash_BYTES];
    struct url *names;
    size_t name_count;

    struct table rooms;
    LIST_HEAD(, visitor) visitors;
    struct relay_traffic traffic;
    uint64_t rooms_opened, refusals;
};

static struct visitor *visitor_of(struct relay_seat *seat)
{
    return (struct visitor *)((char *)seat - offsetof(struct visitor, seat));
}

static struct listed_room *find_room(const struct relay *relay, const uint8_t *id)
{
    return (struct listed_room *)table_find(&relay->rooms, id);
}

static struct listed_room *open_room(struct relay *relay, const uint8_t *id)
{
    struct listed_room *listed = xcalloc(1, sizeof *listed);

    memcpy(listed->entry.key, id, ID_SIZE);
    listed->room = relay_room_new(server_limits(relay->server), &relay->traffic);
    table_add(&relay->rooms, &listed->entry);
    relay->rooms_opened++;
    return listed;
}

static void free_room(struct relay *relay, struct listed_room *listed)
{
    table_remove(&relay->rooms, &listed->entry);
    relay_room_free(listed->room);
    free(listed);
}

static void free_visitor(struct visitor *visitor)
{
    LIST_REMOVE(visitor, link);
    free(visitor);
}

static void send_away(struct peer *peer, enum relay_refusal refusal, const char *text)
{
    relay_send(peer, &(struct relay_message){RELAY_REFUSED, .code = refusal, span_text(text)});
    peer_close(peer, refusal == REFUSED_DRAINING ? WS_CLOSE_RESTART : WS_CLOSE_NORMAL, text);
}

/* Frees the room too. Nobody is shown leaving, since all go at once. */
static void empty_room(struct relay *relay, struct listed_room *listed, enum relay_refusal refusal,
                       const char *text)
{
    size_t count = relay_room_count(listed->room);
    struct visitor **visitors = xcalloc(count + 1, sizeof *visitors);

    for (size_t i = 0; i < count; i++)
        visitors[i] = visitor_of(relay_room_seat(listed->room, i));
    free_room(relay, listed);
    for (size_t i = 0; i < count; i++) {
        if (text)
            send_away(visitors[i]->seat.peer, refusal, text);
        free_visitor(visitors[i]);
    }
    free(visitors);
}

static bool is_own_name(const struct relay *relay, struct span name)
{
    struct url given = {.port = HTTPS_PORT};

    if (!relay->name_count)
        return true;
    if (url_parse_authority(name, &given, NULL))
        return false;
    for (size_t i = 0; i < relay->name_count; i++) {
        if (strcmp(relay->names[i].host, given.host) == 0 && relay->names[i].port == given.port)
            return true;
    }
    return false;
}

/* Hashing first hides the token's length from the comparison's timing. */
static bool is_own_token(const struct relay *relay, struct span token)
{
    uint8_t hash[sizeof relay->token_hash];

    crypto_generichash(hash, sizeof hash, token.data, token.len, NULL, 0);
    return sodium_memcmp(hash, relay->token_hash, sizeof hash) == 0;
}

static enum relay_refusal past_limit(const struct visitor *visitor, enum limit limit,
                                     struct why *why)
{
    server_note_limit(visitor->relay->server, limit, peer_address(visitor->seat.peer), why);
    return REFUSED_LIMIT;
}

/* The judge_ functions return 0 to let the visitor in. */
static enum relay_refusal judge_opening(const struct visitor *visitor,
                                        const struct door_entry *entry, struct why *why)
{
    const struct relay *relay = visitor->relay;

    if (relay->only_allowed_rooms || !entry->may_open)
        return fail_with(why, REFUSED_NO_ROOM, "there is no such room; ask for a new invite");
    if (relay->needs_token && !is_own_token(relay, entry->token))
        return fail_with(why, REFUSED_TOKEN,
                         "%s; ask whoever runs it, and put the token in HACKHOUSE_RELAY_TOKEN",
                         entry->token.len ? "that is not this relay's token"
                                          : "opening a room on this relay takes a token");
    if (relay->rooms.count >= server_limits(relay->server)->of[LIMIT_ROOMS])
        return past_limit(visitor, LIMIT_ROOMS, why);
    return 0;
}

static enum relay_refusal judge_entry(struct visitor *visitor, struct span body,
                                      struct door_entry *entry, struct why *why)
{
    const struct relay *relay = visitor->relay;
    const struct listed_room *listed = find_room(relay, visitor->room_id.bytes);
    enum err err = door_check(body, span_of(visitor->challenge, sizeof visitor->challenge),
                              visitor->room_id, entry, &visitor->seat.id);

    if (err == ERR_UNSUPPORTED)
        return fail_with(why, REFUSED_VERSION,
                         "this relay speaks protocol version %d alone; update the older side",
                         PROTOCOL_VERSION);
    if (err)
        return fail_with(why, REFUSED_DOOR, "that is not this room's key; ask for a new invite");
    if (!is_own_name(relay, entry->relay_name))
        return fail_with(why, REFUSED_DOOR, "it was called by a name that is not its own; use %s",
                         relay->names[0].host);
    if (!listed)
        return judge_opening(visitor, entry, why);
    if (relay_room_count(listed->room) >= server_limits(relay->server)->of[LIMIT_MEMBERS] &&
        !relay_room_find(listed->room, visitor->seat.id))
        return past_limit(visitor, LIMIT_MEMBERS, why);
    return 0;
}

static void let_in(struct visitor *visitor, struct span card)
{
    struct relay *relay = visitor->relay;
    struct listed_room *listed = find_room(relay, visitor->room_id.bytes);

    if (!listed)
        listed = open_room(relay, visitor->room_id.bytes);
    struct relay_seat *old = relay_room_find(listed->room, visitor->seat.id);

    if (old) {
        relay_room_leave(listed->room, old);
        send_away(old->peer, REFUSED_REPLACED, "this identity has entered from somewhere else");
        free_visitor(visitor_of(old));
    }
    visitor->inside = listed;
    peer_admit(visitor->seat.peer);
    relay_room_enter(listed->room, &visitor->seat, card);
}

static void knock(struct visitor *visitor, const struct relay_message *message)
{
    struct door_entry entry = {0};
    struct why why;
    enum relay_refusal refusal =
        message && message->type == RELAY_ENTER
            ? judge_entry(visitor, message->body, &entry, &why)
            : fail_with(&why, REFUSED_DOOR, "the first message must be 'enter'");

    if (!refusal) {
        let_in(visitor, entry.card);
        return;
    }
    visitor->relay->refusals++;
    send_away(visitor->seat.peer, refusal, why.text);
    free_visitor(visitor);
}

static void on_message(void *context, struct span bytes, bool is_text)
{
    struct visitor *visitor = context;
    struct relay_message message;
    bool understood = !is_text && !relay_message_parse(bytes, &message);

    if (!visitor->inside)
        knock(visitor, understood ? &message : NULL);
    else if (understood)
        relay_room_take(visitor->inside->room, &visitor->seat, &message);
}

static void on_closed(void *context)
{
    struct visitor *visitor = context;
    struct listed_room *listed = visitor->inside;

    if (listed) {
        relay_room_leave(listed->room, &visitor->seat);
        if (!relay_room_count(listed->room) && !listed->allowed)
            free_room(visitor->relay, listed);
    }
    free_visitor(visitor);
}

static const struct peer_events peer_events = {.message = on_message, .closed = on_closed};

static void on_room_request(void *context, struct request *request)
{
    struct span hex = request_last_segment(request);
    struct visitor *visitor = xcalloc(1, sizeof *visitor);
    struct id_text id = {0};

    if (hex.len == sizeof id.text - 1)
        memcpy(id.text, hex.data, hex.len);
    if (id_parse(id.text, &visitor->room_id))
        visitor->seat.peer = request_upgrade(request, &peer_events, visitor);
    else
        request_refuse(request, 404, "a room's id is %d hex digits", 2 * ID_SIZE);
    if (!visitor->seat.peer) {
        free(visitor);
        return;
    }
    visitor->relay = context;
    LIST_INSERT_HEAD(&visitor->relay->visitors, visitor, link);
    randombytes_buf(visitor->challenge, sizeof visitor->challenge);
    relay_send(visitor->seat.peer,
               &(struct relay_message){RELAY_CHALLENGE, .code = PROTOCOL_VERSION,
                                       span_of(visitor->challenge, sizeof visitor->challenge)});
}

struct relay *relay_new(struct event_base *base UNUSED, struct server *server,
                        const struct relay_options *options)
{
    struct relay *relay = xcalloc(1, sizeof *relay);

    relay->server = server;
    relay->only_allowed_rooms = options->only_allowed_rooms;
    relay->needs_token = options->token != NULL;
    if (options->token)
        crypto_generichash(relay->token_hash, sizeof relay->token_hash,
                           (const uint8_t *)options->token, strlen(options->token), NULL, 0);
    relay->name_count = options->name_count;
    if (options->name_count)
        relay->names = xmemdup(options->names, options->name_count * sizeof *options->names);
    server_route(server, "GET", RELAY_ROOM_PATH "*", on_room_request, relay);
    page_add_routes(server);
    return relay;
}

/* With no `text`, the peers are gone already. */
static void empty_all(struct relay *relay, enum relay_refusal refusal, const char *text)
{
    for (size_t i = 0; i < relay->rooms.size; i++) {
        while (relay->rooms.buckets[i])
            empty_room(relay, (struct listed_room *)relay->rooms.buckets[i], refusal, text);
    }
    for (struct visitor *visitor = LIST_FIRST(&relay->visitors), *next; visitor; visitor = next) {
        next = LIST_NEXT(visitor, link);
        if (text)
            send_away(visitor->seat.peer, refusal, text);
        free_visitor(visitor);
    }
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    empty_all(relay, 0, NULL);
    table_clear(&relay->rooms);
    free(relay->names);
    free_wiped(relay, sizeof *relay);
}

void relay_allow_room(struct relay *relay, const uint8_t *room_id)
{
    struct listed_room *listed = find_room(relay, room_id);

    (listed ? listed : open_room(relay, room_id))->allowed = true;
}

void relay_forget_chat(struct relay *relay, const uint8_t *room_id)
{
    struct listed_room *listed = find_room(relay, room_id);

    if (listed)
        relay_room_forget_chat(listed->room);
}

void relay_close_room(struct relay *relay, const uint8_t *room_id)
{
    struct listed_room *listed = find_room(relay, room_id);

    if (listed)
        empty_room(relay, listed, REFUSED_CLOSED, "the host has closed the room");
}

void relay_shut_down(struct relay *relay, enum relay_ending ending, void (*done)(void *context),
                     void *context)
{
    if (ending == RELAY_HOST_LEFT)
        empty_all(relay, REFUSED_CLOSED, "the host has closed the room");
    else
        empty_all(relay, REFUSED_DRAINING, "the relay is restarting");
    server_drain(relay->server, WS_CLOSE_GOING_AWAY, NULL, SHUT_DOWN_MS, done, context);
}

void relay_write_metrics(const struct relay *relay, struct buf *out)
{
    const struct relay_traffic *traffic = &relay->traffic;

    metrics_put(out, "rooms", "Open rooms.", relay->rooms.count);
    metrics_put(out, "members", "Members in all rooms.", traffic->members);
    metrics_put(out, "history_bytes", "Chat kept for all rooms.", traffic->history_bytes);
    metrics_put(out, "rooms_opened_total", "Rooms opened.", relay->rooms_opened);
    metrics_put(out, "door_refusals_total", "Members turned away at the door.", relay->refusals);
    metrics_put(out, "deliveries_total", "Frames queued for a member.", traffic->deliveries);
    metrics_put(out, "paints_dropped_total", "Paint withheld from a member with a backlog.",
                traffic->paints_dropped);
}
