#include "transfer/offer.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "transfer/name.h"

static void parse_attributes(const struct frame *frame, struct offer *offer)
{
    int64_t mode = frame_number(frame, "mode", -1);
    int64_t nanoseconds = frame_number(frame, "modified_ns", -1);

    offer->mode = mode >= 0 ? (mode_t)(mode & 0777) : offer->is_executable ? 0777 : 0666;
    /* The offer must show what will arrive. */
    offer->is_executable = offer->mode & 0111;
    offer->modified.tv_sec = (time_t)frame_number(frame, "modified", 0);
    offer->modified.tv_nsec =
        nanoseconds >= 0 && nanoseconds < 1000000000 ? (long)nanoseconds : UTIME_OMIT;
}

bool offer_parse(const struct frame *frame, struct offer *out)
{
    const char *id = frame_text(frame, "id"), *hex = frame_text(frame, "sha256");
    int64_t size = frame_number(frame, "size", -1);

    *out = (struct offer){
        .size = (uint64_t)size,
        .files = (uint64_t)MAX(frame_number(frame, "files", 0), 0),
        .hash_follows = frame_flag(frame, "hash_follows"),
        .is_folder = frame_flag(frame, "folder"),
        .is_executable = frame_flag(frame, "executable"),
    };
    bool has_hash =
        strlen(hex) == 2 * sizeof out->hash &&
        !sodium_hex2bin(out->hash, sizeof out->hash, hex, strlen(hex), NULL, NULL, NULL);

    if (!*id || strlen(id) > OFFER_ID_MAX || size < 0 || has_hash == out->hash_follows)
        return false;
    snprintf(out->id, sizeof out->id, "%s", id);
    parse_attributes(frame, out);
    out->name = name_make_safe(frame_text(frame, "name"));
    return true;
}

struct frame offer_frame(const struct offer *offer, bool to_room)
{
    char hex[2 * sizeof offer->hash + 1];

    sodium_bin2hex(hex, sizeof hex, offer->hash, sizeof offer->hash);
    json_t *fields =
        json_pack("{ss*sssssIsbsbsI}", "op", to_room ? NULL : "offer", "id", offer->id, "name",
                  offer->name, "size", (json_int_t)offer->size, "folder", offer->is_folder,
                  "executable", offer->is_executable, "files", (json_int_t)offer->files);

    if (!offer->is_folder)
        json_object_update_new(fields, json_pack("{sisIsI}", "mode", (int)offer->mode, "modified",
                                                 (json_int_t)offer->modified.tv_sec, "modified_ns",
                                                 (json_int_t)offer->modified.tv_nsec));
    if (offer->hash_follows)
        json_object_set_new(fields, "hash_follows", json_true());
    else
        json_object_set_new(fields, "sha256", json_string(hex));
    return (struct frame){to_room ? FRAME_OFFER : FRAME_FILE, fields};
}

void offer_answer(struct room *room, struct id to, const char *op, const char *id,
                  const char *reason)
{
    json_t *fields = json_pack("{ssss}", "op", op, "id", id);

    room_send(room, to, (struct frame){FRAME_FILE, fields, span_text(reason)}, NULL);
}

EVP_MD_CTX *offer_start_hash(void)
{
    EVP_MD_CTX *hash = EVP_MD_CTX_new();

    if (!hash || !EVP_DigestInit_ex(hash, EVP_sha256(), NULL))
        abort();
    return hash;
}
