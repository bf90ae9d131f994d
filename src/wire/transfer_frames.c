#include "wire/transfer_frames.h"
#include "base/json_field.h"

static const char *const file_ops[] = {[FILE_OFFER] = "offer",
                                       [FILE_WITHDRAW] = "withdraw",
                                       [FILE_REJECT] = "reject",
                                       [FILE_DONE] = "done"};
static const char *const copy_ops[] = {[COPY_PUT] = "put", [COPY_GET] = "get"};

static json_t *offer_fields(const struct file_message *offer)
{
    json_t *fields = json_pack("{sssIsbsbsI}", "name", offer->name, "size", (json_int_t)offer->size,
                               "folder", offer->is_folder, "executable", offer->is_executable,
                               "files", (json_int_t)offer->files);

    if (offer->mode >= 0)
        json_object_update_new(fields, json_pack("{sIsIsI}", "mode", (json_int_t)offer->mode,
                                                 "modified", (json_int_t)offer->modified,
                                                 "modified_ns", (json_int_t)offer->modified_ns));
    if (offer->hash_follows)
        json_object_set_new(fields, "hash_follows", json_true());
    else
        json_object_set_new(fields, "sha256", json_string(offer->sha256));
    if (offer->offers_gmac)
        json_object_set_new(fields, "gmac", json_true());
    return fields;
}

struct frame file_frame(const struct file_message *message)
{
    json_t *fields = json_pack("{ss*ss}", "op", message->to_room ? NULL : file_ops[message->op],
                               "id", message->id);

    if (message->op == FILE_OFFER)
        json_object_update_new(fields, offer_fields(message));
    return (struct frame){message->to_room ? FRAME_OFFER : FRAME_FILE, fields, message->reason};
}

struct file_message file_parse(const struct frame *frame)
{
    if (frame->kind != FRAME_OFFER && frame->kind != FRAME_FILE)
        return (struct file_message){.op = FILE_UNKNOWN, .id = ""};
    return (struct file_message){
        .op = frame->kind == FRAME_OFFER
                  ? FILE_OFFER
                  : (enum file_op)frame_choice(frame, "op", file_ops, COUNT(file_ops)),
        .id = frame_text(frame, "id"),
        .reason = frame->bytes,
        .name = frame_text(frame, "name"),
        .sha256 = frame_text(frame, "sha256"),
        .size = frame_number(frame, "size", -1),
        .files = frame_number(frame, "files", 0),
        .to_room = frame->kind == FRAME_OFFER,
        .is_folder = frame_flag(frame, "folder"),
        .is_executable = frame_flag(frame, "executable"),
        .hash_follows = frame_flag(frame, "hash_follows"),
        .mode = frame_number(frame, "mode", -1),
        .modified = frame_number(frame, "modified", 0),
        .modified_ns = frame_number(frame, "modified_ns", -1),
        .offers_gmac = frame_flag(frame, "gmac"),
    };
}

json_t *file_fetch_params(struct file_fetch fetch)
{
    return json_pack("{sssIso*}", "id", fetch.id, "offset", (json_int_t)fetch.offset, "gmac",
                     fetch.wants_gmac ? json_true() : NULL);
}

struct file_fetch file_fetch_parse(const json_t *params)
{
    return (struct file_fetch){json_text_at(params, "id"),
                               (uint64_t)json_integer_value(json_object_get(params, "offset")),
                               json_is_true(json_object_get(params, "gmac"))};
}

json_t *copy_params_pack(const struct copy_params *copy)
{
    if (copy->op == COPY_GET)
        return json_pack("{sss[ss*]ss*}", "op", copy_ops[copy->op], "paths", copy->paths[0],
                         copy->paths[1], "sandbox", copy->sandbox);
    return json_pack("{sssssbsisIsiss*so*}", "op", copy_ops[copy->op], "name", copy->name, "folder",
                     copy->is_folder, "mode", copy->mode, "modified", copy->modified, "modified_ns",
                     copy->modified_ns, "sandbox", copy->sandbox, "home_of",
                     copy->home_of ? json_integer(copy->home_of) : NULL);
}

bool copy_params_parse(const json_t *params, struct copy_params *out)
{
    const char *op = json_text_at(params, "op");
    const json_t *paths = json_object_get(params, "paths");

    *out = (struct copy_params){
        .op = !strcmp(op, copy_ops[COPY_PUT])   ? COPY_PUT
              : !strcmp(op, copy_ops[COPY_GET]) ? COPY_GET
                                                : COPY_UNKNOWN,
        .sandbox = json_string_value(json_object_get(params, "sandbox")),
        .is_folder = json_is_true(json_object_get(params, "folder")),
        .home_of = (unsigned)json_integer_value(json_object_get(params, "home_of")),
    };
    if (out->op == COPY_PUT)
        return !json_unpack((json_t *)params, "{sssbsisIsi}", "name", &out->name, "folder",
                            &(int){0}, "mode", &out->mode, "modified", &out->modified,
                            "modified_ns", &out->modified_ns);
    for (size_t i = 0; i < MIN(json_array_size(paths), COPY_PATHS_MAX); i++) {
        if (!(out->paths[i] = json_string_value(json_array_get(paths, i))))
            return false;
    }
    return out->op == COPY_GET && out->paths[0];
}
