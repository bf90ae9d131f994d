/* private.h: what the files of the classic envelope share. A `take` function handles something from
 * the room, and a `give` function one of our frames, for which `to` is NULL if it is to the room.
 */
#pragma once
#include "wire/classic/classic.h"
#include "wire/classic/fields.h"
#include "wire/classic/login.h"
#include "wire/transfer_frames.h"

/* Raw bytes in one control frame, which base64 twice over keeps within a token. */
#define PART_MAX ((size_t)128 * 1024)
#define TAGS_REMEMBERED 8192

/* A piece of a token's HMAC, which tells it from any other. */
struct tag {
    uint8_t bytes[16];
};

/* What a member has said of a sandbox of its own. The room decides whom to believe. */
struct claim {
    bool running, has_size;
    struct id sandbox;
    char engine[32];
    json_t *grants;
    json_int_t cols, rows, number;
    bool has_screen; /* our viewer has been given one */
    bool was_asked, owes_screen;
};

struct participant {
    struct person person;
    char *username; /* as the relay has it */
    bool listed;    /* on this connection */
    struct claim claim;
    struct buf parts; /* of a carried frame */
};

/* Our own sandbox, as the room has been told of it. */
struct cast {
    json_t *status, *acl; /* the last of each */
    bool announced, owes_screen;
    json_int_t cols, rows;
};

struct offer {
    uint64_t serial; /* 0 for a free place */
    char *wire_id;
    char *our_id;    /* in our own frames */
    struct id other; /* its sender; or whoever ours is for, or went to */
    bool direct;
    bool accepted; /* the relay has passed on an accept */
    bool flowing;  /* and a chunk */
    bool has_stream;
    json_int_t stream, seq;
    uint64_t size, moved;
    struct buf chunk;  /* of ours, still filling */
    struct buf riders; /* of ours to the room: the ids of others who accepted in time */
};

/* A message of ours, and what to do when the relay passes it on. */
struct echo {
    struct tag tag;
    enum {
        ECHO_CHAT,
        ECHO_ACCEPT,
        ECHO_CHUNK,
        ECHO_DONE
    } kind;
    uint64_t number; /* of the chat line, or the offer's serial */
    size_t token_len;
    uint64_t total; /* bytes of the file so far */
};

struct classic {
    struct envelope envelope;
    struct login login;
    struct person self;
    char *password, *model;
    void (*password_changed)(void *context, const char *password);
    void *context;
    bool inside, has_entered;
    bool relay_kicks; /* its roster names a host */

    struct participant *others[CLASSIC_MEMBERS_MAX]; /* in order of arrival */
    size_t other_count;

    struct buf echoes; /* of struct echo, oldest first */
    uint64_t last_chat;
    struct tag shown[TAGS_REMEMBERED]; /* a ring */
    size_t shown_count;

    struct cast cast;
    bool previewing;
    struct offer incoming[CLASSIC_OFFERS_MAX], outgoing[CLASSIC_OFFERS_MAX];
    uint64_t last_offer;
};

typedef enum err giver(struct classic *c, struct participant *to, const struct frame *frame,
                       struct why *why);
typedef void taker(struct classic *c, struct participant *from, const json_t *control);

/* classic.c. With an `echo`, whose tag is filled in, the message is watched for. */
enum err classic_say(struct classic *c, struct span text, const struct echo *echo, struct why *why);
/* Takes over `control`, whose first field must be its kind. */
void classic_control(struct classic *c, json_t *control, const struct echo *echo);
/* Takes over `frame.fields`. */
void classic_deliver(struct classic *c, const struct person *from, struct frame frame);
PRINTF(2, 3) void classic_warn(struct classic *c, const char *format, ...);

/* inbox.c */
void inbox_take(struct classic *c, const json_t *message);
struct tag inbox_tag(struct span token);

/* kick.c */
giver kick_give;
void kick_take_notice(struct classic *c, const json_t *message);
void kick_take_password(struct classic *c, const json_t *message);
void kick_take_denial(struct classic *c, const json_t *message);

/* people.c */
struct id people_id(const char *user_id);
struct participant *people_find(const struct classic *c, struct id id);
/* NULL unless exactly one member has this name, and it is not this one. */
struct participant *people_named(const struct classic *c, const char *username);
size_t people_count_named(const struct classic *c, const char *username);
/* Stands for an author who has left, or cannot be told from a twin. */
struct person people_unlisted(const char *username);
void people_take_user(struct classic *c, const json_t *user);
void people_take_list(struct classic *c, const json_t *users);
void people_take_left(struct classic *c, struct id id);
void people_learn(struct classic *c, struct participant *who, bool agent, bool keys_only);
void people_disconnected(struct classic *c);
void people_free(struct classic *c);

/* talk.c */
enum err talk_give(struct classic *c, struct span text, uint64_t *number, struct why *why);
void talk_show(struct classic *c, const struct person *from, struct span text, uint64_t time,
               uint64_t number);

/* watch.c: someone else's sandbox. */
taker watch_take_status, watch_take_resize, watch_take_data, watch_take_acl, watch_take_vm;
giver watch_give_keys, watch_give_screen_request, watch_give_drive_request;
void watch_take_carried_status(struct participant *from, const struct frame *status);
void watch_flush(struct classic *c);

/* cast.c: our own. */
taker cast_take_input;
giver cast_give_status, cast_give_paint, cast_give_screen;
/* Someone may lack the status, the screen or the grants, or have believed another member's. */
void cast_repeat(struct classic *c);
void cast_flush(struct classic *c);

/* agents.c */
taker agents_take_hello, agents_take_typing, agents_take_stream;
giver agents_give_typing, agents_give_preview;
void agents_say_hello(struct classic *c);
void agents_announce(struct classic *c);
void agents_take_chat(struct classic *c, struct participant *from, struct span text);

/* carry.c: frames that hack-house has no word for. */
taker carry_take;
giver carry_give;
/* classic.c: whether frames of this kind may arrive that way. */
bool classic_is_carried(enum frame_kind kind);

/* offers.c, offers_in.c and offers_out.c */
struct offer *offer_new(struct classic *c, struct offer *table);
struct offer *offer_by_serial(struct offer *table, uint64_t serial);
struct offer *offer_by_our_id(struct offer *table, const char *our_id);
void offer_free(struct offer *offer);
void offer_say(struct classic *c, const struct offer *offer, const char *verb,
               const struct echo *echo);
/* Delivers a frame of the offer's stream, or of the offer, as if from the other side. The first
 * takes over `extra`. */
void offer_deliver_stream(struct classic *c, const struct offer *offer, const char *op,
                          json_t *extra, struct span bytes);
void offer_deliver_end(struct classic *c, struct offer *offer, enum file_op op, const char *reason);
/* The same for one member's answer to an offer of ours that goes on. */
void offer_deliver_answer(struct classic *c, const struct offer *offer,
                          const struct participant *from, enum file_op op);
taker offers_take_accept, offers_take_reject;
giver offers_give_file, offers_give_stream;
void offers_take_echo(struct classic *c, const struct echo *echo);
/* Those with `member`; with NULL, all. */
void offers_forget(struct classic *c, const struct id *member);

taker offers_in_take_offer, offers_in_take_chunk, offers_in_take_done;
void offers_in_take_reject(struct classic *c, const struct participant *from, struct offer *offer);
enum err offers_in_accept(struct classic *c, const struct participant *to, const struct frame *open,
                          struct why *why);
void offers_in_decline(struct classic *c, struct offer *offer, bool by_hand);

giver offers_out_give;
void offers_out_take_accept(struct classic *c, const struct participant *from, struct offer *offer);
void offers_out_write(struct classic *c, struct offer *offer, struct span bytes);
void offers_out_finish(struct classic *c, struct offer *offer);
void offers_out_withdraw(struct classic *c, struct offer *offer);
void offers_out_take_echo(struct classic *c, struct offer *offer, const struct echo *echo);
void offers_out_take_refusal(struct classic *c, uint64_t serial, const char *reason);
void offers_out_flush(struct classic *c);
bool offers_out_is_holding(const struct classic *c);
