#include "transfer/notes.h"

#include <stdlib.h>

#include "base/text.h"
#include "room/room.h"

#define LINES_MAX 50
/* Fewer, so that a folder full of good links leaves room for what was lost. */
#define KEPT_LINES_MAX 25

static void add(struct notes *notes, const char *path, const char *fate, const char *cause)
{
    char *clean = text_clean_line(span_text(path));

    buf_printf(&notes->lines, "\n%s: %s%s", clean, fate, cause);
    notes->shown++;
    free(clean);
}

void notes_kept_link(struct notes *notes, const char *path)
{
    if (notes->shown < KEPT_LINES_MAX)
        add(notes, path, "kept as a link", "");
    else
        notes->more_kept++;
}

void notes_left_out(struct notes *notes, const char *path, const char *cause)
{
    if (notes->shown < LINES_MAX)
        add(notes, path, "left out: ", cause);
    else
        notes->more_left_out++;
}

void notes_tell(const struct notes *notes, struct room *room, const char *name)
{
    struct buf text = {0};

    buf_put_span(&text, buf_span(&notes->lines));
    if (notes->more_kept)
        buf_printf(&text, "\n%zu more kept as links", notes->more_kept);
    if (notes->more_left_out)
        buf_printf(&text, "\n%zu more left out", notes->more_left_out);
    if (text.len)
        room_notice(room, "in %s:%s", name, buf_text(&text));
    buf_free(&text);
}

void notes_free(struct notes *notes)
{
    buf_free(&notes->lines);
}
