#include "cli/keep/stored_room.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/json_field.h"
#include "base/reader.h"
#include "base/text.h"
#include "sandbox/engine/names.h"
#include "wire/sealed/invite.h"

#define MAGIC "hackhouse-room-"
#define FORMAT 1
#define HASH_SIZE crypto_generichash_BYTES

void stored_room_write(const struct stored_room *room, struct buf *out)
{
    char *fields = json_dumps(room->fields, JSON_COMPACT);

    /* So that growing leaves no copy of a secret behind. */
    buf_reserve(out, 2 * sizeof MAGIC + HASH_SIZE + KEY_SIZE + strlen(fields) + room->chat.len);
    buf_printf(out, MAGIC "%d\n", FORMAT);
    buf_extend(out, HASH_SIZE);
    size_t start = out->len;
    buf_put_span(out, span_of(room->seed, KEY_SIZE));
    buf_put_sized(out, span_text(fields));
    buf_put_sized(out, buf_span(&room->chat));
    crypto_generichash(out->data + start - HASH_SIZE, HASH_SIZE, out->data + start,
                       out->len - start, NULL, 0);
    free_wiped(fields, strlen(fields));
}

static bool has_sound_fields(const struct stored_room *room)
{
    const char *snapshot = json_text_at(room->fields, "snapshot");
    struct identity identity;
    struct invite invite;

    identity_from_seed(room->seed, &identity);
    bool is_sound = !invite_parse(json_text_at(room->fields, "invite"), &invite, NULL) &&
                    id_equal(invite.founder, identity.id) &&
                    (!*snapshot || !snapshot_label_check(snapshot, NULL));
    sodium_memzero(&identity, sizeof identity);
    sodium_memzero(&invite, sizeof invite);
    return is_sound;
}

enum err stored_room_parse_content(struct span content, struct stored_room *out, struct why *why)
{
    struct reader r = reader_over(content);

    reader_bytes(&r, out->seed, KEY_SIZE);
    struct span fields = reader_sized(&r, STORED_ROOM_MAX);
    buf_put_span(&out->chat, reader_sized(&r, STORED_ROOM_MAX));
    if (!reader_finish(&r))
        out->fields = json_loadb((const char *)fields.data, fields.len, 0, NULL);
    if (has_sound_fields(out))
        return ERR_OK;
    stored_room_clear(out);
    return fail_with(why, ERR_MALFORMED, "does not describe a room");
}

enum err stored_room_parse(struct span file, struct stored_room *out, struct why *why)
{
    struct span line = span_take(&file, '\n'),
                digits = span_skip(line, MIN(line.len, strlen(MAGIC)));
    char *number = xstrndup((const char *)digits.data, digits.len);
    uint8_t hash[HASH_SIZE];
    uint64_t format;
    bool has_format = span_starts(line, MAGIC) && text_to_number(number, 1, UINT16_MAX, &format);

    free(number);
    if (!has_format)
        return fail_with(why, ERR_MALFORMED, "does not start as a stored room does");
    if (format != FORMAT)
        return fail_with(why, ERR_UNSUPPORTED, "is from a newer hackhouse");
    if (file.len < HASH_SIZE)
        return fail_with(why, ERR_MALFORMED, "is cut short");
    struct span content = span_skip(file, HASH_SIZE);
    crypto_generichash(hash, sizeof hash, content.data, content.len, NULL, 0);
    if (memcmp(hash, file.data, sizeof hash) != 0)
        return fail_with(why, ERR_MALFORMED, "is cut short, or has been changed");
    return stored_room_parse_content(content, out, why);
}

void stored_room_clear(struct stored_room *room)
{
    json_decref(room->fields);
    buf_free_wiped(&room->chat);
    sodium_memzero(room, sizeof *room);
}
