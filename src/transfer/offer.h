/* offer.h: what a sender says about a file or folder, and the frames that speak of an offer. */
#pragma once
#include <openssl/sha.h>
#include <sys/stat.h>

#include "room/room.h"
#include "wire/transfer_frames.h"

#define OFFER_ID_MAX 64
#define OFFER_LIFE_MS (60 * 60 * 1000)
#define OFFERS_PER_SENDER 256

struct offer {
    char id[OFFER_ID_MAX + 1];
    char *name; /* from name_make_safe; its holder frees it */
    uint64_t size, files;
    uint8_t hash[SHA256_DIGEST_LENGTH];
    bool hash_follows; /* after the content, and the offer has none */
    bool offers_gmac;  /* to follow in its place */
    bool is_folder, is_executable;
    /* Of a file. If the sender did not say, the usual mode, and a tv_nsec of UTIME_OMIT. */
    mode_t mode;
    struct timespec modified;
};

/* False if a field is missing or wrong. */
bool offer_parse(const struct file_message *message, struct offer *out);
/* For one member, or with `to_room`, for everyone. */
struct frame offer_frame(const struct offer *offer, bool to_room);
/* Sends the `file` frame `op`. If it cannot go, the offer's repeating makes up for it. */
void offer_answer(struct room *room, struct id to, enum file_op op, const char *id,
                  const char *reason);
