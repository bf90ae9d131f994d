/* private.h: what classic_relay.c (the room), door.c (logins) and members.c (messages) share. */
#pragma once
#include "relay/chat_log.h"
#include "relay/classic/classic_relay.h"
#include "relay/classic/login_rate.h"
#include "wire/classic/fields.h"
#include "wire/classic/srp.h"

#define SALT_SIZE 4
#define USER_ID_SIZE 37
#define TOKEN_SIZE 65
#define TIMESTAMP_SIZE 40

/* One login, from its first request to the end of its WebSocket. */
struct session {
    TAILQ_ENTRY(session) link;
    struct classic_relay *relay;
    char user_id[USER_ID_SIZE];
    char *name;
    struct srp_proofs proofs;
    int64_t deadline; /* for its next step, until it has a peer */

    struct peer *peer;
    struct buf stamp; /* its name as JSON */
    bool held;        /* not read, until a slow member has caught up */
    uint64_t sent, taken;
    int64_t last_took;
};

TAILQ_HEAD(sessions, session);

struct classic_relay {
    struct server *server;
    struct classic_relay_options options;
    uint8_t salt[SALT_SIZE], room_salt[CLASSIC_ROOM_SALT_SIZE], token_key[32];
    struct srp_number verifier;
    char admin_token[TOKEN_SIZE];
    struct login_rate *login_rate;

    /* Oldest first: challenged; verified, and so holding a place and a name; in the room. */
    struct sessions challenged, verified, members;
    size_t challenged_count, place_count;
    struct chat_log history; /* of JSON objects */
    struct event *release_timer;
};

/* classic_relay.c */
void session_free(struct sessions *list, struct session *session);
/* Logins that are under way were for the old one, and lapse. The history goes too. */
void change_password(struct classic_relay *relay, const char *password);
/* Takes over `body`. */
void respond_json(struct request *request, int status, json_t *body);
void respond_error(struct request *request, int status, const char *error);
const char *timestamp_now(char text[TIMESTAMP_SIZE]);

/* door.c */
void door_add_routes(struct classic_relay *relay);
void door_drop_lapsed(struct classic_relay *relay);

/* members.c */
extern const struct peer_events member_events;
void members_add(struct session *session, struct peer *peer);
void members_release(int fd, short what, void *context);
