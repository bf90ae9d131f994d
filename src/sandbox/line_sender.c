#include "sandbox/line_sender.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/stream.h"
#include "term/painter.h"

/* Past this, our own uplink is behind. */
#define BACKLOG_MAX (16 * 1024)
#define BACKLOG_WAIT_MS 20

/* For all viewers together. Lines that nobody waits for come in parts that delay an echo little. */
static const struct pace {
    size_t answer_bytes;
    size_t bytes_per_ms;
} unhurried = {8 * 1024, 128}, hurried = {32 * 1024, 2048};

struct wish {
    struct id member;
    struct term_lines lines;
    bool is_awaited;
};

struct line_sender {
    struct room *room;
    struct shell_id shell;
    const struct term *term;
    struct wish *wishes; /* oldest first, and one for a member at most */
    size_t count;
    int64_t next_at;
};

static enum err send_lines(struct line_sender *sender, struct wish wish, struct pace pace)
{
    struct buf paint = {0};
    struct term_lines lines = paint_lines(sender->term, wish.lines, pace.answer_bytes, &paint);
    int64_t row_before = lines.from - 1 - term_lines(sender->term).to;
    struct shell_news news = {SHELL_OLD_LINES, sender->shell, .lines = shell_lines_of(lines),
                              .paint = buf_span(&paint)};

    news.is_wrapped = lines.from < lines.to && term_row_wraps(sender->term, (int)row_before);
    sender->next_at = room_now(sender->room) + 1 + (int64_t)(paint.len / pace.bytes_per_ms);

    enum err err = room_send(sender->room, wish.member, shell_news_frame(news), NULL);
    buf_free(&paint);
    return err;
}

/* A relay may allow only small frames. */
static void answer(struct line_sender *sender, struct wish wish)
{
    struct pace pace = wish.is_awaited ? hurried : unhurried;

    while (send_lines(sender, wish, pace) == ERR_UNSUPPORTED && pace.answer_bytes > 1)
        pace.answer_bytes /= 2;
}

static void answer_next(struct line_sender *sender)
{
    size_t next = 0;

    while (next < sender->count && !sender->wishes[next].is_awaited)
        next++;
    next %= sender->count;

    struct wish wish = sender->wishes[next];
    memmove(sender->wishes + next, sender->wishes + next + 1,
            (--sender->count - next) * sizeof wish);
    answer(sender, wish);
}

static void on_tick(void *context)
{
    struct line_sender *sender = context;

    if (!sender->count)
        return;
    if (room_now(sender->room) >= sender->next_at) {
        sender->next_at = room_now(sender->room) + BACKLOG_WAIT_MS;
        if (room_backlog(sender->room) <= BACKLOG_MAX + stream_total_in_flight(sender->room))
            answer_next(sender);
    }
    if (sender->count)
        room_wake(sender->room, sender->next_at);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct line_sender *sender = context;
    struct shell_request request;
    size_t at = 0;

    if (!shell_request_parse(frame, &request) || request.op != SHELL_LINES ||
        !request.lines.is_given || request.shell.number != sender->shell.number ||
        !id_equal(request.shell.sandbox, sender->shell.sandbox))
        return;
    while (at < sender->count && !id_equal(sender->wishes[at].member, from->id))
        at++;
    if (at == sender->count)
        sender->wishes = xreallocarray(sender->wishes, ++sender->count, sizeof *sender->wishes);
    sender->wishes[at] =
        (struct wish){from->id,
                      {request.lines.epoch, .from = request.lines.from, .to = request.lines.to},
                      request.is_awaited};
    on_tick(sender);
}

static const struct room_hooks hooks = {.frame = on_frame, .tick = on_tick};

struct line_sender *line_sender_new(struct room *room, struct shell_id shell,
                                    const struct term *term)
{
    struct line_sender *sender = xmalloc(sizeof *sender);

    *sender = (struct line_sender){room, shell, term};
    room_attach(room, &hooks, sender);
    return sender;
}

void line_sender_free(struct line_sender *sender)
{
    room_detach(sender->room, &hooks, sender);
    free(sender->wishes);
    free(sender);
}
