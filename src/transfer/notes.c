#include "transfer/notes.h"

#include <stdlib.h>

#include "base/text.h"
#include "room/room.h"

#define PATH_SHOWN_MAX 1024

static const struct {
    const char *one, *many;
    size_t lines_max;
} fates[FATE_COUNT] = {
    [FATE_LEFT_OUT] = {.one = "left out", .many = "left out", .lines_max = 50},
    [FATE_SWITCHED_OFF] = {.one = "switched off", .many = "switched off", .lines_max = 50},
    [FATE_CHANGED] = {.one = "copied", .many = "copied with a remark", .lines_max = 25},
    [FATE_KEPT_LINK] = {.one = "kept as a link", .many = "kept as links", .lines_max = 25},
};

void notes_add(struct notes *notes, enum fate fate, const char *path, const char *cause)
{
    if (++notes->counts[fate] > fates[fate].lines_max)
        return;
    char *clean_path = text_clean_line(utf8_prefix(span_text(path), PATH_SHOWN_MAX));
    char *clean_cause = text_clean_line(utf8_prefix(span_text(cause ? cause : ""), PATH_SHOWN_MAX));
    buf_printf(&notes->lines[fate], "\n%s: %s%s%s", clean_path, fates[fate].one, cause ? ": " : "",
               clean_cause);
    free(clean_path);
    free(clean_cause);
}

void notes_tell(const struct notes *notes, struct room *room, const char *name)
{
    struct buf text = {0};

    for (size_t fate = 0; fate < FATE_COUNT; fate++) {
        buf_put_span(&text, buf_span(&notes->lines[fate]));
        if (notes->counts[fate] > fates[fate].lines_max)
            buf_printf(&text, "\n%zu more %s", notes->counts[fate] - fates[fate].lines_max,
                       fates[fate].many);
    }
    if (text.len)
        room_notice(room, "in %s:%s", name, buf_text(&text));
    buf_free(&text);
}

void notes_free(struct notes *notes)
{
    for (size_t fate = 0; fate < FATE_COUNT; fate++)
        buf_free(&notes->lines[fate]);
}
