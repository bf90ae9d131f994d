#include "wire/door_frames.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/reader.h"
#include "base/text.h"

#define IS_GUARDED 1
#define FEW_MAY_OWN 2

_Static_assert(ROOM_SECRET_SIZE == ID_SIZE, "a porch's secret is written as an id is");

void member_list_write(const struct member_list *list, struct buf *out)
{
    buf_put_u64(out, list->version);
    buf_put_u8(out, (list->guarded ? IS_GUARDED : 0) | (list->few_may_own ? FEW_MAY_OWN : 0));
    buf_put_u16(out, (uint16_t)list->count);
    for (size_t i = 0; i < list->count; i++) {
        buf_put_span(out, id_span(&list->listings[i].id));
        buf_put_u8(out, (uint8_t)list->listings[i].roles);
        buf_put_sized(out, span_text(list->listings[i].key));
    }
}

bool member_list_parse(struct span in, struct member_list *out)
{
    struct reader r = reader_over(in);
    uint64_t version = reader_u64(&r);
    uint8_t flags = reader_u8(&r);
    size_t count = reader_u16(&r);

    *out = (struct member_list){0};
    if (!version || count > MEMBERS_MAX)
        return false;
    *out = (struct member_list){version, flags & IS_GUARDED, flags & FEW_MAY_OWN,
                                xcalloc(count + 1, sizeof *out->listings), count};
    for (struct listing *listing = out->listings; listing < out->listings + count; listing++) {
        reader_bytes(&r, listing->id.bytes, ID_SIZE);
        listing->roles = reader_u8(&r);
        char *key = text_clean_line(reader_sized(&r, PROVEN_KEY_SIZE - 1));
        memcpy(listing->key, key, utf8_prefix(span_text(key), PROVEN_KEY_SIZE - 1).len);
        free(key);
    }
    if (!reader_finish(&r))
        return true;
    member_list_clear(out);
    return false;
}

void member_list_clear(struct member_list *list)
{
    free(list->listings);
    *list = (struct member_list){0};
}

const struct listing *member_list_find(const struct member_list *list, struct id id)
{
    for (size_t i = 0; i < list->count; i++) {
        if (id_equal(list->listings[i].id, id))
            return &list->listings[i];
    }
    return NULL;
}

static const char *const answers[ANSWER_UNKNOWN] = {
    [ANSWER_IN] = "in",           [ANSWER_WAITING] = "waiting",     [ANSWER_DENIED] = "denied",
    [ANSWER_REMOVED] = "removed", [ANSWER_STALE] = "stale",         [ANSWER_USED] = "used",
    [ANSWER_EXPIRED] = "expired", [ANSWER_WITHDRAWN] = "withdrawn", [ANSWER_FULL] = "full",
};

struct frame answer_frame(enum answer answer, struct span list)
{
    return (struct frame){FRAME_ANSWER, json_pack("{ss}", "state", answers[answer]), list};
}

enum answer answer_parse(const struct frame *frame)
{
    return frame_choice(frame, "state", answers, ANSWER_UNKNOWN);
}

static const char *const causes[MOVE_UNKNOWN] = {
    [MOVE_KICK] = "kick",     [MOVE_NEW_INVITE] = "new",    [MOVE_LOCK] = "lock",
    [MOVE_UNLOCK] = "unlock", [MOVE_STRANGER] = "stranger", [MOVE_ADMIT] = "admit",
    [MOVE_FOLLOW] = "follow",
};

struct frame move_message_frame(const struct move_message *message)
{
    const struct room_secrets *secrets = &message->secrets;
    struct id porch;

    memcpy(porch.bytes, secrets->porch.bytes, ID_SIZE);
    json_t *fields =
        json_pack("{sssOso*so*}", "cause", causes[message->cause], "members", message->members,
                  "kicked", message->cause == MOVE_KICK ? json_id(message->kicked) : NULL, "porch",
                  secrets->guarded ? json_id(porch) : NULL);
    return (struct frame){FRAME_MOVE, fields, span_of(secrets->room.bytes, ROOM_SECRET_SIZE)};
}

bool move_message_parse(const struct frame *frame, struct move_message *out)
{
    struct id porch = {0};

    if (frame->bytes.len != ROOM_SECRET_SIZE)
        return false;
    *out = (struct move_message){
        .cause = frame_choice(frame, "cause", causes, MOVE_UNKNOWN),
        .members = json_object_get(frame->fields, "members"),
        .secrets.guarded = frame_id(frame, "porch", &porch),
    };
    if (frame_id(frame, "kicked", &out->kicked))
        out->cause = MOVE_KICK;
    memcpy(out->secrets.room.bytes, frame->bytes.data, ROOM_SECRET_SIZE);
    memcpy(out->secrets.porch.bytes, porch.bytes, ID_SIZE);
    return true;
}

bool move_message_keeps(const struct move_message *message, struct id member)
{
    struct id_text hex = id_hex(member);

    for (size_t i = 0; i < json_array_size(message->members); i++) {
        const char *listed = json_string_value(json_array_get(message->members, i));
        if (listed && strcmp(listed, hex.text) == 0)
            return true;
    }
    return false;
}
