/* card.h: what a member says about itself, signed for one room. */
#pragma once
#include "wire/person.h"
#include "wire/sealed/sealing.h"

#define CARD_MAX (KEY_SIZE + 1 + 4 + NAME_BYTES_MAX + SIGNATURE_SIZE)

struct card {
    struct person person;
    uint8_t public_key[KEY_SIZE];
};

/* The signed form, which chat carries inside its own encryption. */
void card_write(const struct person *self, const struct identity *identity, struct id room,
                struct buf *out);
/* ERR_FORGED unless it is `member`'s own card for this room. */
enum err card_parse(struct span in, struct id room, struct id member, struct card *out);

/* The encrypted form, which the relay holds. */
void card_seal(struct span signed_card, const struct room_keys *keys, struct id member,
               struct buf *out);
enum err card_open(struct span sealed, const struct room_keys *keys, struct id member,
                   struct card *out);
