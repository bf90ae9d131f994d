#include "wire/sealed/card.h"

#include "base/reader.h"

#define IS_AGENT 1
#define KNOCKS 2
#define IN_PORCH 4
#define CARRIES 8

static struct buf transcript_of(struct id room, struct span rest)
{
    struct buf transcript = sealing_transcript("card", &room);

    buf_put_span(&transcript, rest);
    return transcript;
}

void card_write(const struct person *self, const struct identity *identity, struct id room,
                struct buf *out)
{
    size_t start = out->len;

    buf_put(out, identity->key.public_key, KEY_SIZE);
    buf_put_u8(out, (self->agent ? IS_AGENT : 0) | (self->knocks ? KNOCKS : 0) |
                        (self->in_porch ? IN_PORCH : 0) | (self->carries ? CARRIES : 0));
    buf_put_sized(out, span_text(self->name));
    struct buf transcript = transcript_of(room, span_skip(buf_span(out), start));
    sealing_sign(&transcript, &identity->key, buf_extend(out, SIGNATURE_SIZE));
}

enum err card_parse(struct span in, struct id room, struct id member, struct card *out)
{
    struct reader r = reader_over(in);

    *out = (struct card){.person.id = member};
    reader_bytes(&r, out->public_key, KEY_SIZE);
    uint8_t flags = reader_u8(&r);
    out->person.agent = flags & IS_AGENT;
    out->person.knocks = flags & KNOCKS;
    out->person.in_porch = flags & IN_PORCH;
    out->person.carries = flags & CARRIES;
    struct span name = reader_sized(&r, NAME_BYTES_MAX);
    struct span signature = reader_span(&r, SIGNATURE_SIZE);
    if (reader_finish(&r) || person_set_name(&out->person, name, NULL))
        return ERR_MALFORMED;
    if (!id_equal(sealing_member_id(out->public_key), member))
        return ERR_FORGED;

    struct buf transcript = transcript_of(room, span_head(in, in.len - SIGNATURE_SIZE));
    return sealing_verify(&transcript, out->public_key, signature) ? ERR_OK : ERR_FORGED;
}

void card_seal(struct span signed_card, const struct room_keys *keys, struct id member,
               struct buf *out)
{
    struct buf associated = transcript_of(keys->room, id_span(&member));

    sealing_encrypt(keys, signed_card, buf_span(&associated), out);
    buf_free(&associated);
}

enum err card_open(struct span sealed, const struct room_keys *keys, struct id member,
                   struct card *out)
{
    struct buf associated = transcript_of(keys->room, id_span(&member)), plain = {0};
    enum err err = sealing_decrypt(keys, sealed, buf_span(&associated), &plain);

    if (!err)
        err = card_parse(buf_span(&plain), keys->room, member, out);
    buf_free(&plain);
    buf_free(&associated);
    return err;
}
