#include "cli/background/missed.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "lines/format.h"
#include "room/custody.h"

/* Kept in both formats, since a report lasts only for its call. */
struct missed_event {
    struct missed_event *next;
    struct buf json, plain;
    bool is_chat, is_seen;
};

static void drop(struct missed *missed, struct missed_event **at)
{
    struct missed_event *event = *at;

    *at = event->next;
    missed->count--;
    missed->bytes -= event->json.len + event->plain.len;
    buf_free_wiped(&event->json);
    buf_free_wiped(&event->plain);
    free(event);
}

/* What is read afresh from the room, or is of no use later. */
static bool is_passing(enum report_kind kind)
{
    return kind == REPORT_READY || kind == REPORT_ROSTER || kind == REPORT_SANDBOX ||
           kind == REPORT_CONNECTION || kind == REPORT_PAINT || kind == REPORT_PROGRESS ||
           kind == REPORT_PREVIEW || kind == REPORT_SHELLS;
}

void missed_take(struct missed *missed, const struct client *client, const struct report *report,
                 bool is_seen)
{
    bool is_chat = report->kind == REPORT_CHAT;

    missed->is_ready |= report->kind == REPORT_READY;
    if (is_passing(report->kind) || (is_seen && !is_chat))
        return;
    struct missed_event *event = xcalloc(1, sizeof *event);
    struct report earlier = *report;

    earlier.chat.history = is_chat;
    event->is_chat = is_chat;
    event->is_seen = is_seen;
    format_json(client, &earlier, &event->json);
    format_plain(client, &earlier, &event->plain);
    *(missed->first ? &missed->last->next : &missed->first) = event;
    missed->last = event;
    missed->count++;
    missed->bytes += event->json.len + event->plain.len;
    while (missed->first &&
           (missed->count > MISSED_EVENTS_MAX || missed->bytes > MISSED_BYTES_MAX)) {
        missed->dropped += !missed->first->is_seen;
        drop(missed, &missed->first);
    }
}

static void format_present(const struct client *client, bool json, struct buf *out)
{
    const struct room *room = client_room(client);
    const struct sandbox_status *sandbox = custody_sandbox(room);
    char *invite = room_invite(room, false);
    format_function *format = json ? format_json : format_plain;

    format(client, &(struct report){REPORT_READY, .text = invite}, out);
    free_wiped(invite, invite ? strlen(invite) : 0);
    if (!room_is_connected(room))
        format(client, &(struct report){REPORT_CONNECTION, .text = "it was lost earlier"}, out);
    format(client, &(struct report){REPORT_ROSTER}, out);
    if (!sandbox)
        return;
    const char *state = custody_is_away(room)             ? "away"
                        : sandbox->phase == SANDBOX_READY ? "ready"
                                                          : "starting";
    format(client,
           &(struct report){REPORT_SANDBOX, .who = room_name(room, sandbox->owner),
                            .text = sandbox->engine, .state = state},
           out);
    format(client, &(struct report){REPORT_SHELLS, .on = true}, out);
}

void missed_format(const struct missed *missed, const struct client *client, bool json,
                   struct buf *out)
{
    if (!missed->is_ready)
        return;
    format_present(client, json, out);
    if (missed->dropped) {
        char *text = xasprintf("%zu earlier events were left out here, as only the last %d or %zu "
                               "MiB are kept for a line mode",
                               missed->dropped, MISSED_EVENTS_MAX, MISSED_BYTES_MAX >> 20);
        (json ? format_json : format_plain)(client, &(struct report){REPORT_ERROR, .text = text},
                                            out);
        free(text);
    }
    for (const struct missed_event *event = missed->first; event; event = event->next)
        buf_put_span(out, buf_span(json ? &event->json : &event->plain));
}

void missed_mark_seen(struct missed *missed)
{
    missed->dropped = 0;
    for (struct missed_event **at = &missed->first; *at;) {
        if (!(*at)->is_chat) {
            drop(missed, at);
            continue;
        }
        missed->last = *at;
        missed->last->is_seen = true;
        at = &missed->last->next;
    }
}

void missed_clear(struct missed *missed)
{
    while (missed->first)
        drop(missed, &missed->first);
}
