/* Attaching features to a room, and telling them things. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/internal.h"

static struct attachment *find(struct room *room, const struct room_hooks *hooks, void *context)
{
    for (size_t i = 0; i < room->attachment_count; i++) {
        if (room->attachments[i].hooks == hooks && room->attachments[i].context == context)
            return &room->attachments[i];
    }
    return NULL;
}

void room_attach(struct room *room, const struct room_hooks *hooks, void *context)
{
    struct attachment *vacant = find(room, NULL, NULL);

    if (!vacant) {
        room->attachments =
            xreallocarray(room->attachments, room->attachment_count + 1, sizeof *vacant);
        vacant = &room->attachments[room->attachment_count++];
    }
    *vacant = (struct attachment){hooks, context};
}

void room_detach(struct room *room, const struct room_hooks *hooks, void *context)
{
    struct attachment *attachment = find(room, hooks, context);

    if (attachment)
        *attachment = (struct attachment){0};
}

void room_report(struct room *room, const struct report *report)
{
    ROOM_CALL(room, report, report);
}

/* Frees `raw`. */
static void report_text(struct room *room, enum report_kind kind, char *raw)
{
    char *text = text_clean(span_text(raw));

    room_report(room, &(struct report){kind, .text = text});
    free(text);
    free(raw);
}

void room_notice(struct room *room, const char *format, ...)
{
    report_text(room, REPORT_NOTICE, FORMAT_ARGUMENTS(format));
}

void room_error(struct room *room, const char *format, ...)
{
    report_text(room, REPORT_ERROR, FORMAT_ARGUMENTS(format));
}

void room_announce(struct room *room, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    room_post(room, (struct frame){FRAME_NOTICE, .bytes = span_text(text)}, NULL);
    room_notice(room, "%s: %s", room->self ? room->self->member.name : "you", text);
    free(text);
}
