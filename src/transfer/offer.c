#include "transfer/offer.h"

#include <sodium.h>
#include <stdio.h>

#include "transfer/name.h"

bool offer_parse(const struct file_message *message, struct offer *out)
{
    const char *id = message->id, *hex = message->sha256;
    bool has_time = message->modified_ns >= 0 && message->modified_ns < 1000000000;
    mode_t mode = message->mode >= 0       ? (mode_t)(message->mode & 0777)
                  : message->is_executable ? 0777
                                           : 0666;

    *out = (struct offer){
        .size = (uint64_t)message->size,
        .files = (uint64_t)MAX(message->files, 0),
        .hash_follows = message->hash_follows,
        .offers_gmac = message->hash_follows && message->offers_gmac,
        .is_folder = message->is_folder,
        .is_executable = mode & 0111, /* the offer must show what will arrive */
        .mode = mode,
        .modified = {(time_t)message->modified, has_time ? (long)message->modified_ns : UTIME_OMIT},
    };
    bool has_hash =
        strlen(hex) == 2 * sizeof out->hash &&
        !sodium_hex2bin(out->hash, sizeof out->hash, hex, strlen(hex), NULL, NULL, NULL);

    if (!*id || strlen(id) > OFFER_ID_MAX || message->size < 0 || has_hash == out->hash_follows)
        return false;
    snprintf(out->id, sizeof out->id, "%s", id);
    out->name = name_make_safe(message->name);
    return true;
}

struct frame offer_frame(const struct offer *offer, bool to_room)
{
    char hex[2 * sizeof offer->hash + 1];

    return file_frame(&(struct file_message){
        .op = FILE_OFFER,
        .id = offer->id,
        .name = offer->name,
        .sha256 = sodium_bin2hex(hex, sizeof hex, offer->hash, sizeof offer->hash),
        .size = (int64_t)offer->size,
        .files = (int64_t)offer->files,
        .to_room = to_room,
        .is_folder = offer->is_folder,
        .is_executable = offer->is_executable,
        .hash_follows = offer->hash_follows,
        .offers_gmac = offer->offers_gmac,
        .mode = offer->is_folder ? -1 : (int64_t)offer->mode,
        .modified = offer->modified.tv_sec,
        .modified_ns = offer->modified.tv_nsec,
    });
}

void offer_answer(struct room *room, struct id to, enum file_op op, const char *id,
                  const char *reason)
{
    room_send(room, to, file_frame(&(struct file_message){op, id, span_text(reason)}), NULL);
}
