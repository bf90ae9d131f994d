#include "relay/chat_log.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/macros.h"

/* Of the oldest lines, when looking for a flood. */
#define SEARCHED_MAX 1000

void chat_log_init(struct chat_log *log, size_t count_max, size_t bytes_max)
{
    *log = (struct chat_log){.count_max = count_max, .bytes_max = bytes_max};
    STAILQ_INIT(&log->lines);
}

static void drop(struct chat_log *log, struct chat_log_line *line)
{
    STAILQ_REMOVE(&log->lines, line, chat_log_line, link);
    if (log->last_restored == line)
        log->last_restored = NULL;
    log->count--;
    log->bytes -= line->frame->len;
    packet_release(line->frame);
    free(line);
}

void chat_log_clear(struct chat_log *log)
{
    while (log->count)
        drop(log, STAILQ_FIRST(&log->lines));
}

static struct chat_log_line *new_line(struct chat_log *log, struct id poster, struct packet *frame)
{
    struct chat_log_line *line = xmalloc(sizeof *line);

    line->frame = packet_hold(frame);
    line->poster = poster;
    log->count++;
    log->bytes += frame->len;
    return line;
}

/* The poster's oldest line, once the others are down to their quarter. */
static struct chat_log_line *oldest_or_flooding(const struct chat_log *log, struct id poster)
{
    struct chat_log_line *oldest = STAILQ_FIRST(&log->lines), *line = oldest, *own = NULL;
    bool by_count = log->count > log->count_max;
    size_t spared = (by_count ? MIN(log->count_max, SEARCHED_MAX) : log->bytes_max) / 4, others = 0;

    for (size_t i = 0; STAILQ_NEXT(line, link) && own != oldest && i < SEARCHED_MAX; i++) {
        if (!id_equal(line->poster, poster))
            others += by_count ? 1 : line->frame->len;
        else if (!own)
            own = line;
        if (others > spared)
            return oldest;
        line = STAILQ_NEXT(line, link);
    }
    return own ? own : oldest;
}

static struct chat_log_line *next_to_go(const struct chat_log *log, struct id poster)
{
    struct chat_log_line *oldest = STAILQ_FIRST(&log->lines);

    if (!log->bulk_min || log->count > log->count_max)
        return oldest_or_flooding(log, poster);
    for (struct chat_log_line *line = oldest; STAILQ_NEXT(line, link);
         line = STAILQ_NEXT(line, link)) {
        if (line->frame->len >= log->bulk_min)
            return line;
    }
    return oldest;
}

static void trim(struct chat_log *log, struct id poster)
{
    while (log->count > log->count_max || log->bytes > log->bytes_max)
        drop(log, next_to_go(log, poster));
}

void chat_log_add(struct chat_log *log, struct id poster, struct packet *frame)
{
    if (frame->len > log->bytes_max)
        return;
    struct chat_log_line *line = new_line(log, poster, frame);

    STAILQ_INSERT_TAIL(&log->lines, line, link);
    trim(log, poster);
}

void chat_log_restore(struct chat_log *log, struct id poster, struct packet *frame)
{
    if (frame->len > log->bytes_max)
        return;
    struct chat_log_line *line = new_line(log, poster, frame);

    if (log->last_restored)
        STAILQ_INSERT_AFTER(&log->lines, log->last_restored, line, link);
    else
        STAILQ_INSERT_HEAD(&log->lines, line, link);
    log->last_restored = line;
    trim(log, poster);
}
