/* door_frames.h: the frames by which the founder says who belongs in the room. docs/protocol.md has
 * their fields. */
#pragma once
#include "wire/envelope.h"

#define MEMBERS_MAX 1024
#define PROVEN_KEY_SIZE 128
#define PROOF_MAX 16384

enum role {
    ROLE_VIEW = 1 << 0,
    ROLE_MUTED = 1 << 1,
    ROLE_MAY_OWN = 1 << 2, /* counts where the list says `few_may_own` */
};

struct listing {
    struct id id;
    unsigned roles;
    char key[PROVEN_KEY_SIZE]; /* a line that names the key that they proved, or empty */
};

/* Start from {0}. In an open room it leaves out those with no role and no key. */
struct member_list {
    uint64_t version; /* rises with each change; 0 for no list */
    bool guarded;     /* nobody else belongs */
    bool few_may_own;
    struct listing *listings;
    size_t count;
};

/* The bytes of `members`, and of an `answer` that says `in`. */
void member_list_write(const struct member_list *list, struct buf *out);
/* On success the caller clears it. */
bool member_list_parse(struct span in, struct member_list *out);
void member_list_clear(struct member_list *list);
const struct listing *member_list_find(const struct member_list *list, struct id id);

/* What the founder answers to a knock, unless it answers with `move`. */
enum answer {
    ANSWER_IN,
    ANSWER_WAITING,
    ANSWER_DENIED,
    ANSWER_REMOVED,
    ANSWER_STALE,
    ANSWER_USED,
    ANSWER_EXPIRED,
    ANSWER_WITHDRAWN,
    ANSWER_FULL,
    ANSWER_UNKNOWN
};

struct frame answer_frame(enum answer answer, struct span list);
enum answer answer_parse(const struct frame *frame);

enum move_cause {
    MOVE_KICK,
    MOVE_NEW_INVITE,
    MOVE_LOCK,
    MOVE_UNLOCK,
    MOVE_STRANGER, /* someone who is not on the list had the secret */
    MOVE_ADMIT,    /* from a porch, as is the next */
    MOVE_FOLLOW,
    MOVE_UNKNOWN
};

struct move_message {
    enum move_cause cause;
    struct id kicked; /* for MOVE_KICK */
    json_t *members;  /* borrowed: the ids that stay */
    struct room_secrets secrets;
};

/* It borrows the secret. */
struct frame move_message_frame(const struct move_message *message);
/* Wipe it when done. */
bool move_message_parse(const struct frame *frame, struct move_message *out);
bool move_message_keeps(const struct move_message *message, struct id member);
