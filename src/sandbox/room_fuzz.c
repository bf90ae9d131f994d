/* A member with real keys sends any frames to an owner and a viewer, and the relay any messages.
 * The input is a run of: who sends and how (1 byte), a length (2), and that many bytes. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "base/reader.h"
#include "room/custody.h"
#include "room/testbed.h"
#include "sandbox/screen_sender.h"
#include "sandbox/viewer.h"

#define STEPS_MAX 12

static void send_frame(struct bed_member *from, struct id to, struct span bytes)
{
    struct frame frame;

    if (frame_parse(bytes, &frame))
        return;
    if (frame_route(frame.kind) == ROUTE_LINK)
        room_send(from->room, to, frame, NULL);
    else
        room_post(from->room, frame, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct testbed *bed = bed_new();
    struct bed_member *owner = bed_enter(bed, "owner", false), *guest = bed_enter(bed, "g", false);
    struct viewer *viewer = viewer_new(guest->room, SHELL_MAIN);
    struct reader r = reader_over(span_of(data, size));

    custody_claim(owner->room, (struct id){0}, "local", false);
    struct term *term = term_new(20, 5, TERM_SCROLLBACK_DEFAULT);
    struct screen_sender *screen_sender =
        screen_sender_new(owner->room, (struct shell_id){0}, term);
    custody_set_phase(owner->room, SANDBOX_READY);
    for (int step = 0; step < STEPS_MAX && r.left.len && !r.failed; step++) {
        uint8_t how = reader_u8(&r);
        size_t len = reader_u16(&r);
        struct span bytes = reader_span(&r, MIN(len, r.left.len));
        struct bed_member *from = how & 1 ? owner : guest, *to = how & 1 ? guest : owner;
        bed_run(bed, how >> 2 << 6);
        if (how & 2)
            parcel_push(&to->down, bytes);
        else
            send_frame(from, to->id, bytes);
    }
    bed_settle(bed);
    if (custody_is_ours(owner->room) && custody_grant(owner->room, guest->id).drive)
        abort();
    screen_sender_free(screen_sender);
    term_free(term);
    viewer_free(viewer);
    bed_free(bed);
    return 0;
}
