#include "sandbox/silence.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"
#include "wire/shell_frames.h"

struct silence {
    struct room *room;
    struct id owner;
    enum {
        ANSWERED,
        WAITING,
        ASKED,
        TOLD
    } state;
    int64_t until;
};

static void wait_for(struct silence *silence, int64_t delay)
{
    silence->until = room_now(silence->room) + delay;
    room_wake(silence->room, silence->until);
}

void silence_expect(struct silence *silence, struct id owner)
{
    /* A hack-house owner answers no request. */
    if (room_is_self(silence->room, owner) ||
        room_need(silence->room, CAN_KEEP_PRIVATE, "", NULL) ||
        (silence->state != ANSWERED && id_equal(owner, silence->owner)))
        return;
    silence->owner = owner;
    silence->state = WAITING;
    wait_for(silence, SILENCE_ASK_MS);
}

static void on_tick(void *context)
{
    struct silence *silence = context;

    if (silence->state == ANSWERED || silence->state == TOLD)
        return;
    if (!custody_sandbox(silence->room)) {
        silence->state = ANSWERED;
    } else if (room_now(silence->room) < silence->until) {
        room_wake(silence->room, silence->until);
    } else if (silence->state == WAITING) {
        silence->state = ASKED;
        room_send(silence->room, silence->owner,
                  screen_request_frame((struct screen_request){.gives_receipts = true}), NULL);
        wait_for(silence, SILENCE_TELL_MS - SILENCE_ASK_MS);
    } else {
        silence->state = TOLD;
        room_notice(silence->room,
                    "warning: %s does not answer, so your keys may be late or lost; their link or "
                    "yours may be down",
                    room_name(silence->room, silence->owner));
    }
}

static void on_frame(void *context, const struct member *from, const struct frame *frame UNUSED)
{
    struct silence *silence = context;

    if (!id_equal(from->id, silence->owner))
        return;
    if (silence->state == TOLD)
        room_notice(silence->room, "%s answers again; see which of your keys arrived", from->name);
    silence->state = ANSWERED;
}

static const struct room_hooks hooks = {.frame = on_frame, .tick = on_tick};

struct silence *silence_new(struct room *room)
{
    struct silence *silence = xcalloc(1, sizeof *silence);

    silence->room = room;
    room_attach(room, &hooks, silence);
    return silence;
}

void silence_free(struct silence *silence)
{
    room_detach(silence->room, &hooks, silence);
    free(silence);
}
