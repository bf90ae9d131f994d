/* The guest who has waited longest, whom one key lets in or turns away. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/door.h"
#include "tui/internal.h"

/* A key that was meant for a guest who has just left must not let in the next. */
#define READING_MS 1000

void knocks_follow(struct tui *tui)
{
    const struct person *first = door_next_waiting(tui->room, &(size_t){0});

    if (*tui->knocker.name && !(first && id_equal(first->id, tui->knocker.id)))
        tui->knocker_since = clock_now();
    tui->knocker = first ? *first : (struct person){0};
}

bool knocks_are_shown(const struct tui *tui)
{
    return *tui->knocker.name && !tui->toast_until && !tui->programs.copy &&
           !client_question(tui->client) && !client_awaits(tui->client);
}

void knocks_answer(struct tui *tui, bool admits)
{
    struct why why;

    if (clock_now() - tui->knocker_since < READING_MS)
        return;
    char *line = xasprintf("/%s %s", admits ? "admit" : "deny", id_hex(tui->knocker.id).text);
    if (client_run(tui->client, line, &why))
        tui_toast(tui, "%s", why.text);
    tui->knocker_since = 0;
    free(line);
}
