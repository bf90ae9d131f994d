#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/project/private.h"
#include "room/custody.h"
#include "room/stream.h"

struct review {
    struct projects *projects;
    const char *subject; /* NULL for an undo, which the owner announces */
    struct stream *stream;
    struct buf diff;
};

void review_cancel(struct review *review)
{
    review->projects->review = NULL;
    client_hold_lines(review->projects->client, false);
    stream_reset(review->stream, "it is no longer wanted");
    buf_free(&review->diff);
    free(review);
}

static void on_data(void *context, struct span bytes)
{
    struct review *review = context;

    buf_put_span(&review->diff, bytes);
    stream_consumed(review->stream, bytes.len);
    if (review->diff.len > DIFF_MAX) {
        room_error(review->projects->room, "the owner sent more than a diff may hold");
        review_cancel(review);
    }
}

static void on_closed(void *context, enum err err, const char *reason)
{
    struct review *review = context;
    struct room *room = review->projects->room;

    review->stream = NULL;
    if (err) {
        room_error(room, "cannot %s: %s", review->subject ? "show a diff" : "undo",
                   projects_explain(reason));
    } else if (review->subject) {
        char *text = text_clean(buf_span(&review->diff));
        room_report(room, &(struct report){REPORT_DIFF, .text = text, .detail = review->subject});
        free(text);
    }
    review_cancel(review);
}

enum err review_start(struct projects *projects, const char *service, json_t *params,
                      const char *subject, struct why *why)
{
    static const struct stream_hooks hooks = {.data = on_data, .closed = on_closed};
    struct review *review = xmalloc(sizeof *review);

    *review = (struct review){.projects = projects, .subject = subject};
    enum err err = stream_open(projects->room, custody_sandbox(projects->room)->owner, service,
                               params, &hooks, review, &review->stream, why);
    if (err) {
        free(review);
        return err;
    }
    projects->review = review;
    stream_end(review->stream);
    client_hold_lines(projects->client, true);
    return ERR_OK;
}
