/* connection.h: gives a room its socket and its timer, and brings it back when the relay is lost.
 */
#pragma once
#include "net/url.h"
#include "room/host.h"

struct client;
struct event_base;
struct connection;

struct connection_events {
    void *context;
    /* It is over: closed as asked (ERR_OK), never got in, or was turned away for good. */
    void (*ended)(void *context, enum err err, const struct why *why);
};

/* Makes a room around the envelope, and starts to enter it. `endpoint->ca_file` must outlive it. */
struct connection *connection_new(struct event_base *base, struct envelope *envelope,
                                  const struct endpoint *endpoint,
                                  const struct connection_events *events);
/* Frees the room too. */
void connection_free(struct connection *connection);

struct room *connection_room(const struct connection *connection);
/* Drops the link, if there is one, and tries again at once. */
void connection_retry(struct connection *connection);
/* Sends what is queued; `ended` follows. */
void connection_close(struct connection *connection);

/* Before the loop runs: puts the first entering off until connection_retry or connection_fail. */
void connection_hold(struct connection *connection);
void connection_fail(struct connection *connection, enum err err, const struct why *why);

/* The relay's address as the invite gives it. A host keeps its direct way to its own relay. */
const struct url *connection_address(const struct connection *connection);
void connection_set_address(struct connection *connection, const struct url *url);
/* The addresses to try in turn when the relay is lost. If the present one is not among them, the
 * first takes its place. Copied. */
void connection_set_choices(struct connection *connection, const struct url *urls, size_t count);

/* In client.c. */
struct connection *client_connection(const struct client *client);
