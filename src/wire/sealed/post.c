#include "wire/sealed/post.h"

#include "base/reader.h"

#define NUMBER_SIZE 8

static struct buf transcript_of(const struct post_head *head, struct id room, struct span content)
{
    struct buf transcript = sealing_transcript("room frame", &room);

    buf_put_span(&transcript, id_span(&head->sender));
    buf_put_u8(&transcript, head->class);
    buf_put_u64(&transcript, head->number);
    buf_put_span(&transcript, content);
    return transcript;
}

void post_seal(const struct post_head *head, struct span card, struct span frame,
               const struct room_keys *keys, const struct identity *identity, struct buf *out)
{
    struct buf plain = {0};

    buf_extend(&plain, SIGNATURE_SIZE);
    if (head->class == CLASS_CHAT)
        buf_put_sized(&plain, card);
    buf_put_span(&plain, frame);
    struct buf text = transcript_of(head, keys->room, span_skip(buf_span(&plain), SIGNATURE_SIZE));
    sealing_sign(&text, &identity->key, plain.data);

    struct buf associated = transcript_of(head, keys->room, SPAN_EMPTY);
    buf_put_u64(out, head->number);
    sealing_encrypt(keys, buf_span(&plain), buf_span(&associated), out);
    buf_free(&associated);
    buf_free(&plain);
}

uint64_t post_number(struct span body)
{
    struct reader r = reader_over(body);

    return reader_u64(&r);
}

enum err post_open(const struct post_head *head, struct span body, const struct room_keys *keys,
                   struct card *author, struct buf *plain, struct span *frame)
{
    struct buf associated = transcript_of(head, keys->room, SPAN_EMPTY);
    enum err err =
        sealing_decrypt(keys, span_skip(body, NUMBER_SIZE), buf_span(&associated), plain);

    buf_free(&associated);
    return err ? err : post_verify(head, keys->room, buf_span(plain), author, frame);
}

enum err post_verify(const struct post_head *head, struct id room, struct span plain,
                     struct card *author, struct span *frame)
{
    enum err err = ERR_OK;
    struct reader r = reader_over(plain);
    struct span signature = reader_span(&r, SIGNATURE_SIZE);
    struct span content = r.left;
    if (head->class == CLASS_CHAT)
        err = card_parse(reader_sized(&r, CARD_MAX), room, head->sender, author);
    *frame = reader_rest(&r);
    if (err || reader_finish(&r))
        return err ? err : ERR_MALFORMED;

    struct buf text = transcript_of(head, room, content);
    return sealing_verify(&text, author->public_key, signature) ? ERR_OK : ERR_FORGED;
}
