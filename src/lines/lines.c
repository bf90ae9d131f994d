#include "lines/lines.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/stdio_lines.h"
#include "lines/format.h"

/* Above the longest chat line, so that the room's own limit is the one that people meet. */
#define INPUT_LINE_MAX (4 * 1024 * 1024)

struct lines {
    struct client *client;
    struct lines_options options;
    struct stdio_lines *stdio;
    bool lent;
};

static void on_line(void *context, struct span line)
{
    struct lines *lines = context;

    client_line(lines->client, line);
    stdio_lines_pause(lines->stdio, client_has_lines(lines->client));
}

static void on_overlong(void *context)
{
    struct lines *lines = context;
    struct room *room = client_room(lines->client);

    room_error(room, "not sent: a line is longer than the limit of %zu bytes; send it as a file",
               room_chat_max(room));
}

static void on_end(void *context)
{
    struct lines *lines = context;

    if (!lines->options.stays)
        client_leave(lines->client, LEAVE_WHEN_DONE);
}

static void on_broken(void *context)
{
    struct lines *lines = context;

    client_leave(lines->client, LEAVE_NOW);
}

static void on_report(void *context, const struct report *report)
{
    struct lines *lines = context;
    struct buf text = {0};

    (lines->options.json ? format_json : format_plain)(lines->client, report, &text);
    stdio_lines_write(lines->stdio, buf_span(&text));
    buf_free(&text);
}

static void on_idle(void *context)
{
    struct lines *lines = context;

    stdio_lines_pause(lines->stdio, lines->lent);
}

static void on_lend_terminal(void *context, bool lent)
{
    struct lines *lines = context;

    stdio_lines_pause(lines->stdio, lent);
    lines->lent = lent;
}

struct lines *lines_new(struct client *client, const struct lines_options *options)
{
    struct lines *lines = xcalloc(1, sizeof *lines);
    struct stdio_events events = {lines, on_line, on_overlong, on_end, on_broken};

    lines->client = client;
    lines->options = *options;
    lines->stdio = stdio_lines_new(client_base(client), INPUT_LINE_MAX, &events);
    client_set_front_end(
        client, &(struct front_end){lines, on_report, on_idle, .lend_terminal = on_lend_terminal});
    return lines;
}

void lines_free(struct lines *lines)
{
    if (!lines)
        return;
    client_set_front_end(lines->client, NULL);
    stdio_lines_free(lines->stdio);
    free(lines);
}
