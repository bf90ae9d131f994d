#include "agent/voice.h"

#include <event2/event.h>
#include <stdlib.h>

#include "agent/request.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define PREVIEW_GAP_MS 210
#define NOTICED_WAIT_MS 3000
#define PREVIEW_MAX 16384
#define CUT_MARK "\n[cut here: that is all that one chat line holds]"

struct voice {
    struct room *room;
    int replies; /* under way */
    struct buf preview;
    struct event *timer;
    int64_t previewed_at;
};

static void on_preview_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct voice *voice = context;

    voice->previewed_at = clock_now();
    room_post(voice->room, (struct frame){FRAME_PREVIEW, NULL, buf_span(&voice->preview)}, NULL);
}

struct voice *voice_new(struct event_base *base, struct room *room)
{
    struct voice *voice = xmalloc(sizeof *voice);

    *voice = (struct voice){room, .timer = evtimer_new(base, on_preview_due, voice)};
    return voice;
}

void voice_free(struct voice *voice)
{
    if (!voice)
        return;
    event_free(voice->timer);
    buf_free(&voice->preview);
    free(voice);
}

void voice_begin(struct voice *voice)
{
    if (!voice->replies++)
        room_post(voice->room, typing_frame((struct typing){true}), NULL);
}

void voice_end(struct voice *voice)
{
    voice->replies--;
    evtimer_del(voice->timer);
    room_post(voice->room, typing_frame((struct typing){voice->replies > 0}), NULL);
}

void voice_preview(struct voice *voice, struct span so_far)
{
    if (so_far.len > PREVIEW_MAX) {
        so_far = span_skip(so_far, so_far.len - PREVIEW_MAX);
        while (so_far.len && (so_far.data[0] & 0xC0) == 0x80)
            so_far = span_skip(so_far, 1);
    }
    voice->preview.len = 0;
    buf_put_span(&voice->preview, so_far);
    if (!evtimer_pending(voice->timer, NULL))
        timer_start(voice->timer, voice->previewed_at + PREVIEW_GAP_MS - clock_now());
}

void voice_say(struct voice *voice, const char *text)
{
    char *clean = text_clean(text_trim(span_text(text)));
    size_t max = room_chat_max(voice->room);
    struct buf line = {0};
    struct why why;

    evtimer_del(voice->timer);
    if (strlen(clean) > max) {
        buf_put_span(&line, utf8_prefix(span_text(clean), max - strlen(CUT_MARK)));
        buf_put_text(&line, CUT_MARK);
    } else {
        buf_put_text(&line, clean);
    }
    if (line.len && room_chat(voice->room, buf_span(&line), &why))
        room_error(voice->room, "%s", why.text);
    buf_free(&line);
    free(clean);
}

void voice_wait(struct voice *voice, const char *reason, int64_t delay_ms)
{
    if (delay_ms >= NOTICED_WAIT_MS)
        room_announce(voice->room, "trying again in %d s: %s", (int)(delay_ms / 1000), reason);
}

void voice_fail(struct voice *voice, struct id asker, const char *reason)
{
    char *line = xasprintf("cannot answer %s: %s", room_name(voice->room, asker), reason);

    room_error(voice->room, "%s", line);
    if (request_travels_as_chat(voice->room))
        voice_say(voice, line);
    else
        room_post(voice->room, typing_frame((struct typing){voice->replies > 0, reason, asker}),
                  NULL);
    free(line);
}
