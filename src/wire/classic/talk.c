/* Chat shares its channel with control frames. A line that starts like one, after any spaces, goes
 * out with one more space in front, which we take off again. */
#include <stdlib.h>

#include "base/text.h"
#include "wire/classic/private.h"

static bool needs_escape(struct span text)
{
    while (span_starts(text, " "))
        text = span_skip(text, 1);
    /* hack-house's agent reads anything that starts so as a control frame, whatever its kind. */
    return span_starts(text, "{\"_");
}

enum err talk_give(struct classic *c, struct span text, uint64_t *number, struct why *why)
{
    /* Python would drop the whole line for one bad byte. */
    char *repaired = utf8_is_valid(text) ? NULL : text_clean(text);
    struct buf line = {0};

    if (number && !*number)
        *number = ++c->last_chat;
    buf_put_text(&line, needs_escape(text) ? " " : "");
    buf_put_span(&line, repaired ? span_text(repaired) : text);
    enum err err = classic_say(c, buf_span(&line),
                               &(struct echo){.kind = ECHO_CHAT, number ? *number : 0}, why);
    buf_free(&line);
    free(repaired);
    return err;
}

void talk_show(struct classic *c, const struct person *from, struct span text, uint64_t time,
               uint64_t number)
{
    bool is_escaped = span_starts(text, " ") && needs_escape(text);
    struct frame frame = {FRAME_CHAT, json_pack("{sI}", "time", (json_int_t)time),
                          span_skip(text, is_escaped)};

    c->envelope.sink.deliver(c->envelope.sink.context,
                             &(struct delivery){from, frame, !c->has_entered, number});
    frame_clear(&frame);
}
