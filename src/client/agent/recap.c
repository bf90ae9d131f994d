#include "client/agent/recap.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"

#define TASKS_MAX 16

struct recap {
    struct room *room;
    /* The last word on each task, the oldest first. */
    struct word {
        struct id task;
        json_t *fields;
        struct buf commands;
    } words[TASKS_MAX];
    size_t count;
};

static void forget(struct recap *recap, size_t index)
{
    struct word *word = &recap->words[index];

    json_decref(word->fields);
    buf_free(&word->commands);
    memmove(word, word + 1, (--recap->count - index) * sizeof *word);
}

void recap_remember(struct recap *recap, const struct frame *frame)
{
    size_t index = 0;
    struct id task;

    if (!frame_id(frame, "task", &task))
        return;
    while (index < recap->count && !id_equal(recap->words[index].task, task))
        index++;
    if (index < recap->count)
        forget(recap, index);
    else if (strcmp(frame_text(frame, "op"), "held") != 0)
        return;
    else if (recap->count == TASKS_MAX)
        forget(recap, 0);

    struct word *word = &recap->words[recap->count++];
    *word = (struct word){task, json_copy(frame->fields)};
    json_object_del(word->fields, "changed");
    json_object_del(word->fields, "output");
    buf_put_span(&word->commands, frame->bytes);
}

/* The fields are nested, since to older clients any frame that names a task ends its holding. */
static void on_arrived(void *context, const struct member *member)
{
    struct recap *recap = context;

    if (member->agent || !custody_is_ours(recap->room) ||
        room_need(recap->room, CAN_KEEP_PRIVATE, "", NULL) != ERR_OK)
        return;
    for (size_t i = 0; i < recap->count; i++) {
        const struct word *word = &recap->words[i];
        json_t *fields = json_pack("{ss sO}", "op", "recap", "of", word->fields);

        room_post(recap->room, (struct frame){FRAME_TASK, fields, buf_span(&word->commands)}, NULL);
    }
}

bool recap_unwrap(const struct frame *frame, struct frame *out)
{
    *out = (struct frame){FRAME_TASK, json_object_get(frame->fields, "of"), frame->bytes};
    return frame->kind == FRAME_TASK && strcmp(frame_text(frame, "op"), "recap") == 0;
}

static const struct room_hooks hooks = {.arrived = on_arrived};

struct recap *recap_new(struct room *room)
{
    struct recap *recap = xcalloc(1, sizeof *recap);

    recap->room = room;
    room_attach(room, &hooks, recap);
    return recap;
}

void recap_free(struct recap *recap)
{
    if (!recap)
        return;
    room_detach(recap->room, &hooks, recap);
    while (recap->count)
        forget(recap, 0);
    free(recap);
}
