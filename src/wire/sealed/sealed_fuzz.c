/* What a stranger can put before us without a key: an invite, an entry, a card, a frame. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "wire/frame.h"
#include "wire/sealed/card.h"
#include "wire/sealed/door.h"
#include "wire/sealed/invite.h"
#include "wire/sealed/relay_message.h"

static void try_invite(struct span in)
{
    struct buf text = {0};
    struct invite invite, again;
    struct why why;

    buf_put_span(&text, in);
    if (!invite_parse(buf_text(&text), &invite, &why)) {
        char *line = invite_format(&invite, false);
        if (!invite_parse(line, &again, &why) &&
            memcmp(invite.secret, again.secret, SECRET_SIZE) != 0)
            abort();
        free(line);
    }
    buf_free(&text);
}

static void try_relay_message(struct span in)
{
    struct relay_message message;
    struct buf again = {0};

    if (relay_message_parse(in, &message))
        return;
    relay_message_write(&message, &again);
    if (!span_equal(in, buf_span(&again)))
        abort();
    buf_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span in = span_of(data, size);
    struct door_entry entry;
    struct frame frame;
    struct card card;
    struct id member;

    try_invite(in);
    try_relay_message(in);
    if (!door_check(in, SPAN_EMPTY, (struct id){0}, &entry, &member) ||
        !card_parse(in, (struct id){0}, (struct id){0}, &card))
        abort();
    person_set_name(&card.person, in, NULL);
    if (!frame_parse(in, &frame))
        frame_clear(&frame);
    return 0;
}
