#include "wire/sealed/door.h"

#include "base/reader.h"

#define MAY_OPEN 1

static struct buf transcript_of(const char *label, struct id room, struct id member,
                                struct span challenge, struct span relay_name)
{
    struct buf transcript = sealing_transcript(label, &room);

    buf_put_span(&transcript, id_span(&member));
    buf_put_span(&transcript, challenge);
    buf_put_sized(&transcript, relay_name);
    return transcript;
}

void door_write(const struct door_entry *entry, struct span challenge, const struct room_keys *keys,
                const struct identity *identity, struct buf *out)
{
    buf_put_u8(out, PROTOCOL_VERSION);
    buf_put_u8(out, entry->may_open ? MAY_OPEN : 0);
    buf_put(out, keys->door.public_key, KEY_SIZE);
    buf_put(out, identity->key.public_key, KEY_SIZE);

    struct buf text = transcript_of("door", keys->room, identity->id, challenge, entry->relay_name);
    sealing_sign(&text, &keys->door, buf_extend(out, SIGNATURE_SIZE));
    text = transcript_of("enter", keys->room, identity->id, challenge, entry->relay_name);
    sealing_sign(&text, &identity->key, buf_extend(out, SIGNATURE_SIZE));

    buf_put_sized(out, entry->relay_name);
    buf_put_sized(out, entry->token);
    buf_put_sized(out, entry->card);
}

enum err door_check(struct span body, struct span challenge, struct id room,
                    struct door_entry *entry, struct id *member)
{
    struct reader r = reader_over(body);
    uint8_t door_key[KEY_SIZE], member_key[KEY_SIZE];

    if (reader_u8(&r) != PROTOCOL_VERSION)
        return ERR_UNSUPPORTED;
    entry->may_open = reader_u8(&r) & MAY_OPEN;
    reader_bytes(&r, door_key, KEY_SIZE);
    reader_bytes(&r, member_key, KEY_SIZE);
    struct span door_signature = reader_span(&r, SIGNATURE_SIZE);
    struct span member_signature = reader_span(&r, SIGNATURE_SIZE);
    entry->relay_name = reader_sized(&r, DOOR_NAME_MAX);
    entry->token = reader_sized(&r, DOOR_TOKEN_MAX);
    entry->card = reader_sized(&r, DOOR_CARD_MAX);
    if (reader_finish(&r))
        return ERR_MALFORMED;
    if (!id_equal(sealing_room_id(door_key), room))
        return ERR_FORGED;

    *member = sealing_member_id(member_key);
    struct buf text = transcript_of("door", room, *member, challenge, entry->relay_name);
    if (!sealing_verify(&text, door_key, door_signature))
        return ERR_FORGED;
    text = transcript_of("enter", room, *member, challenge, entry->relay_name);
    return sealing_verify(&text, member_key, member_signature) ? ERR_OK : ERR_FORGED;
}
