/* relay.h: the sealed relay. It checks who enters a room, passes ciphertext between the members
 * and keeps recent chat; docs/protocol.md lists its duties. Embedding one takes:
 *
 *     tls_server_generate(NULL, &tls, why);
 *     server = server_new(base, &(struct server_options){limits_embedded(), tls});
 *     server_listen(server, ":0", why);
 *     relay = relay_new(base, server, &(struct relay_options){.only_allowed_rooms = true});
 *     relay_allow_room(relay, room_id);
 *     url = server_url(server);
 *     …
 *     relay_shut_down(relay, RELAY_HOST_LEFT, done, ctx);
 *     server_free(server), relay_free(relay), tls_server_free(tls);
 */
#pragma once
#include "relay/server.h"

struct relay;

struct relay_options {
    bool only_allowed_rooms; /* no room exists but those given to relay_allow_room */
    const char *token;       /* needed to open a room; copied; NULL if anyone may */
    /* The hosts and ports that members may have signed for; copied. With none, any will do. */
    const struct url *names;
    size_t name_count;
};

enum relay_ending {
    RELAY_HOST_LEFT,  /* members are told that the host closed the room */
    RELAY_RESTARTING, /* members are told to come back */
};

/* Adds its routes to `server`. Free the server first. */
struct relay *relay_new(struct event_base *base, struct server *server,
                        const struct relay_options *options);
void relay_free(struct relay *relay);

/* `room_id` is the id's raw bytes. An allowed room keeps its history while it is empty. */
void relay_allow_room(struct relay *relay, const uint8_t *room_id);
void relay_forget_chat(struct relay *relay, const uint8_t *room_id);
/* Its members get what is queued for them, then are told that the room is closed. */
void relay_close_room(struct relay *relay, const uint8_t *room_id);

/* Drains the server for a second or two at most, then calls `done` from the loop. */
void relay_shut_down(struct relay *relay, enum relay_ending ending, void (*done)(void *context),
                     void *context);

/* Appends the relay's figures in Prometheus's text format. */
void relay_write_metrics(const struct relay *relay, struct buf *out);
