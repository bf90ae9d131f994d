/* A member posts anything as its pins. What is kept must be safe to show, and must store whole. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "base/text.h"
#include "room/pins.h"
#include "room/testbed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct testbed *bed = bed_new();
    struct bed_member *ann = bed_enter(bed, "ann", false), *eve = bed_enter(bed, "eve", false);
    struct pins *heard = pins_new(ann->room), *restored = pins_new(eve->room);
    struct buf text = {0};

    for (struct span rest = span_of(data, size); rest.len;)
        room_post(eve->room, (struct frame){FRAME_PINS, .bytes = span_take(&rest, '\n')}, NULL);
    bed_settle(bed);
    pins_describe(heard, &text);
    json_t *saved = pins_save(heard);
    if (strchr(buf_text(&text), '\033') || !utf8_is_valid(buf_span(&text)) ||
        pins_restore(restored, saved, NULL))
        abort();
    json_decref(saved);
    buf_free(&text);
    pins_free(heard);
    pins_free(restored);
    bed_free(bed);
    return 0;
}
