#include "wire/sealed/kept.h"

#include <stdlib.h>

#include "base/alloc.h"

static void drop_oldest(struct kept *kept)
{
    struct kept_frame *frame = kept->oldest;

    kept->oldest = frame->next;
    kept->count--;
    kept->bytes -= frame->len;
    free(frame);
}

void kept_add(struct kept *kept, struct id author, struct span body)
{
    struct kept_frame *frame = xmalloc(sizeof *frame + body.len);

    *frame = (struct kept_frame){.author = author, .len = body.len};
    memcpy(frame->body, body.data, body.len);
    while (kept->oldest &&
           (kept->count >= KEPT_FRAMES_MAX || kept->bytes + body.len > KEPT_BYTES_MAX))
        drop_oldest(kept);
    *(kept->oldest ? &kept->newest->next : &kept->oldest) = frame;
    kept->newest = frame;
    kept->count++;
    kept->bytes += body.len;
}

void kept_clear(struct kept *kept)
{
    while (kept->oldest)
        drop_oldest(kept);
}
