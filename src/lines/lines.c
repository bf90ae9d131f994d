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
    size_t dropped; /* reports, since the last one that was written */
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

    if (lines->options.ended)
        lines->options.ended(lines->options.context);
    else if (!lines->options.stays)
        client_leave(lines->client, LEAVE_WHEN_DONE);
}

static void on_broken(void *context)
{
    struct lines *lines = context;

    if (lines->options.ended)
        lines->options.ended(lines->options.context);
    else
        client_leave(lines->client, LEAVE_NOW);
}

static void format(const struct lines *lines, const struct report *report, struct buf *out)
{
    (lines->options.json ? format_json : format_plain)(lines->client, report, out);
}

static void format_gap(const struct lines *lines, struct buf *out)
{
    if (!lines->dropped)
        return;
    char *text =
        xasprintf("%zu event%s left out here, as %d MiB of output had not been read",
                  lines->dropped, lines->dropped == 1 ? " was" : "s were", STDIO_OUTPUT_MAX >> 20);
    format(lines, &(struct report){REPORT_ERROR, .text = text}, out);
    free(text);
}

/* Others count on this member, as their relay or for the sandbox, so it cannot wait for a reader.
 * What there is no room for is dropped, and an error stands in its place. Frees `text`. */
static void write_or_drop(struct lines *lines, struct buf *text)
{
    struct buf gap = {0};

    format_gap(lines, &gap);
    if (gap.len + text->len > stdio_lines_space(lines->stdio)) {
        lines->dropped += text->len > 0;
    } else {
        lines->dropped = 0;
        stdio_lines_write(lines->stdio, buf_span(&gap));
        stdio_lines_write(lines->stdio, buf_span(text));
    }
    buf_free(&gap);
    buf_free(text);
}

static void on_report(void *context, const struct report *report)
{
    struct buf text = {0};

    format(context, report, &text);
    if (text.len)
        write_or_drop(context, &text);
}

static void on_caught_up(void *context)
{
    write_or_drop(context, &(struct buf){0});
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
    struct stdio_events events = {.context = lines,
                                  .line = on_line,
                                  .overlong = on_overlong,
                                  .end = on_end,
                                  .broken = on_broken,
                                  .caught_up = on_caught_up};

    lines->client = client;
    lines->options = *options;
    lines->stdio = stdio_lines_new(client_base(client), INPUT_LINE_MAX, &events);
    client_set_front_end(client, &(struct front_end){.context = lines,
                                                     .report = on_report,
                                                     .idle = on_idle,
                                                     .lend_terminal = on_lend_terminal});
    return lines;
}

void lines_free(struct lines *lines)
{
    if (!lines)
        return;
    client_set_front_end(lines->client, NULL);
    struct buf gap = {0};
    format_gap(lines, &gap);
    stdio_lines_write(lines->stdio, buf_span(&gap));
    buf_free(&gap);
    stdio_lines_free(lines->stdio);
    free(lines);
}

void lines_write(struct lines *lines, struct span text)
{
    stdio_lines_write(lines->stdio, text);
}

bool lines_is_behind(const struct lines *lines)
{
    return stdio_lines_space(lines->stdio) < STDIO_OUTPUT_MAX;
}

void lines_abandon(struct lines *lines)
{
    if (lines)
        stdio_lines_abandon(lines->stdio);
}
