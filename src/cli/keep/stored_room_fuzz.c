/* A stored room: as a file, and as the content that a matching hash would let through. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "cli/keep/stored_room.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stored_room room = {0}, again = {0};
    struct buf file = {0};

    if (stored_room_parse(span_of(data, size), &room, NULL) &&
        stored_room_parse_content(span_of(data, size), &room, NULL))
        return 0;
    stored_room_write(&room, &file);
    if (stored_room_parse(buf_span(&file), &again, NULL) ||
        !json_equal(room.fields, again.fields) ||
        !span_equal(buf_span(&room.chat), buf_span(&again.chat)))
        abort();
    stored_room_clear(&again);
    /* No part of a file passes for the whole. */
    if (!stored_room_parse(span_head(buf_span(&file), size % file.len), &again, NULL))
        abort();
    stored_room_clear(&room);
    buf_free(&file);
    return 0;
}
