/* The input as a list of members, a stored door, and a frame from a guest in the porch, from a
 * member, and from the founder. The guest must stay outside. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "room/internal.h"
#include "room/testbed.h"

static void try_list(struct span in)
{
    struct member_list list, again;
    struct buf written = {0};

    if (!member_list_parse(in, &list))
        return;
    member_list_write(&list, &written);
    if (!member_list_parse(buf_span(&written), &again) || again.count != list.count)
        abort();
    member_list_clear(&again);
    member_list_clear(&list);
    buf_free(&written);
}

static void try_stored(struct span in)
{
    json_t *saved = json_loadb((const char *)in.data, in.len, 0, NULL);

    if (!saved)
        return;
    struct testbed *bed = bed_new();
    struct bed_member *founder = bed_add(bed, "ann", false);
    bed_restart(founder, NULL, 0);
    if (!door_restore(founder->room, saved, NULL)) {
        bed_connect(founder);
        bed_enter(bed, "bob", false);
        door_change_invite(founder->room, NULL);
        bed_run(bed, 10000);
    }
    bed_free(bed);
    json_decref(saved);
}

static void try_frame(const struct frame *frame)
{
    struct testbed *bed = bed_new();

    bed->guarded = true;
    struct bed_member *founder = bed_enter(bed, "ann", false);
    struct bed_member *member = bed_enter(bed, "bob", false), *guest = bed_enter(bed, "eve", false);
    door_admit(founder->room, member->id, 0, NULL, NULL);
    for (size_t i = bed->count; i-- > 0;) {
        bed_settle(bed);
        bed_send_unchecked(&bed->members[i], frame);
    }
    bed_run(bed, 20000);
    if (!guest->room->envelope->awaits_admission)
        abort();
    bed_free(bed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span in = span_of(data, size);
    struct frame frame;

    try_list(in);
    try_stored(in);
    if (!frame_parse(in, &frame))
        try_frame(&frame);
    frame_clear(&frame);
    return 0;
}
