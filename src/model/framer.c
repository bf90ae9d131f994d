#include "model/framer.h"

#include "base/text.h"

void framer_clear(struct framer *framer)
{
    buf_free(&framer->line);
    buf_free(&framer->event);
    buf_free(&framer->stray);
}

/* Moves bytes into the line. True if they finish it. */
static bool take_line(struct framer *framer, struct span *input)
{
    size_t len = 0;

    if (framer->after_cr && span_starts(*input, "\n"))
        *input = span_skip(*input, 1);
    while (len < input->len && input->data[len] != '\n' && input->data[len] != '\r')
        len++;
    bool finished = len < input->len;
    framer->after_cr = finished && input->data[len] == '\r';
    buf_put_span(&framer->line, span_head(*input, len));
    *input = span_skip(*input, len + 1);
    return finished;
}

/* Some servers leave out the blank line between events. JSON never goes on so after a brace. */
static bool starts_another(const struct framer *framer, struct span line)
{
    struct span event = text_trim(buf_span(&framer->event)), value = text_trim(span_skip(line, 5));

    return event.len && event.data[event.len - 1] == '}' && span_starts(line, "data:") &&
           (span_starts(value, "{") || span_starts(value, "[DONE]") || span_starts(value, ":"));
}

/* True if the line ends an event. */
static bool read_field(struct framer *framer, struct span line)
{
    struct buf *event = &framer->event;

    /* A proxy may wrap the lines of the server behind it, comments too, as its own data. */
    while (span_starts(line, "data: data:") || span_starts(line, "data: :"))
        line = span_skip(line, 6);
    if (span_starts(line, "data:")) {
        buf_put_span(event, span_skip(line, span_starts(line, "data: ") ? 6 : 5));
        buf_put_u8(event, '\n');
    } else if (span_starts(line, "error:")) {
        /* Not SSE, but what llama.cpp sent until late 2025. */
        buf_put_text(event, "{\"error\":");
        buf_put_span(event, span_skip(line, 6));
        buf_put_text(event, "}");
    } else if (!span_starts(line, ":") && !span_starts(line, "event:") &&
               !span_starts(line, "id:") && !span_starts(line, "retry:")) {
        buf_put_span(&framer->stray, line);
    }
    return line.len == 0;
}

enum err framer_next(struct framer *framer, struct span *input, struct span *event)
{
    if (framer->handed_out)
        framer->event.len = 0;
    framer->handed_out = false;

    while (input->len || framer->has_line) {
        bool finished = framer->has_line || take_line(framer, input);
        if (framer->line.len + framer->event.len + framer->stray.len > FRAMER_EVENT_MAX)
            return ERR_LIMIT;
        if (!finished)
            break;
        struct span line = text_skip_bom(buf_span(&framer->line));
        if (!framer->is_sse)
            buf_put_span(&framer->event, line);
        framer->has_line = framer->is_sse && starts_another(framer, line);
        bool ends_event = !framer->is_sse || framer->has_line || read_field(framer, line);
        if (!framer->has_line)
            framer->line.len = 0;
        if (!ends_event)
            continue;
        *event = text_trim(buf_span(&framer->event));
        if (event->len) {
            framer->handed_out = true;
            return ERR_OK;
        }
        framer->event.len = 0;
    }
    return ERR_INCOMPLETE;
}
