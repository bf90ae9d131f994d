/* internal.h: what the files of the sealed envelope share. */
#pragma once
#include "wire/sealed/kept.h"
#include "wire/sealed/link.h"
#include "wire/sealed/post.h"
#include "wire/sealed/sealed.h"

struct sealed_peer {
    struct card card;
    struct link *link;
    uint64_t last_seen[CLASS_COUNT];
    bool present;
};

enum sealed_stage {
    AWAITING_CHALLENGE,
    KNOCKED,
    WELCOMED,
    INSIDE
};

/* A porch shares its room's, because a member goes from one to the other with what it last saw. */
struct numbers {
    uint64_t last_sent[CLASS_COUNT];
    uint64_t last_hello;
};

struct history {
    struct kept kept;
    struct buf restored; /* from sealed_restore_chat, until the first entering */
    struct buf replayed; /* what the relay gave before `ready` */
    uint64_t connection; /* counts them */
    struct id instance;
    bool opened_room;
    bool had_lines;     /* when this connection began */
    bool may_lack;      /* the room formed anew, and we have not yet seen it whole */
    uint64_t forgotten; /* how much chat the relay had let go when we came */
    uint64_t position;  /* how much of this instance's chat has passed us; at first UINT64_MAX */
    uint64_t replayed_count;
    uint64_t missed;  /* and the member has yet to be told */
    bool has_carried; /* lines from an earlier room were news */
};

struct sealed {
    struct envelope envelope;
    struct invite invite; /* with the secret of the room that we are in, or on the way to */
    struct room_secrets secrets;
    struct room_keys keys;
    struct identity identity;
    struct person self;
    struct buf card;
    char *relay_token;

    enum sealed_stage stage;
    bool may_open, has_entered;
    uint32_t message_max;

    struct numbers *numbers, own_numbers;
    struct link_owner links;
    struct sealed_peer *peers[SEALED_PEERS_MAX];
    size_t peer_count;
    struct history history;
};

/* sealed.c */
void sealed_tell_relay(struct sealed *s, struct relay_message message);
struct sealed_peer *sealed_find_peer(const struct sealed *s, struct id id);
/* NULL when every place is taken by someone present. */
struct sealed_peer *sealed_remember_peer(struct sealed *s, const struct card *card);
enum err sealed_post(struct sealed *s, const struct post_head *head, const struct frame *frame,
                     struct why *why);

/* history.c */
/* Strangers can post there, so its chat is not the room's. */
bool history_is_in_porch(const struct sealed *s);
/* `rest` is what follows the longest message's size. */
void history_welcomed(struct sealed *s, const struct relay_message *welcome, struct span rest);
void history_take(struct sealed *s, struct id poster, struct span body);
void history_ready(struct sealed *s);
void history_recall(struct sealed *s);
void history_moved(struct history *history);
void history_free(struct history *history);
