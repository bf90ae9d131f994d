/* The strings by which a program reaches past its cells: titles, links, notifications and the
 * clipboard. Each is checked and kept as plain data. */
#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "term/control.h"

static bool is(struct span field, const char *text)
{
    return span_equal(field, span_text(text));
}

static void keep_line(char line[TERM_LINE_MAX + 1], struct span raw)
{
    char *clean = text_clean_line(utf8_prefix(raw, TERM_LINE_MAX));
    struct span kept = text_trim(utf8_prefix(span_text(clean), TERM_LINE_MAX));

    memset(line, 0, TERM_LINE_MAX + 1);
    if (kept.len)
        memcpy(line, kept.data, kept.len);
    free(clean);
}

/* `base64` wraps its lines, and some programs leave the padding out. */
static bool put_decoded(struct buf *out, struct span base64)
{
    size_t len;

    if (!base64.len || sodium_base642bin(buf_reserve(out, base64.len), base64.len,
                                         (const char *)base64.data, base64.len, "\r\n =", &len,
                                         NULL, sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
        return false;
    out->len += len;
    return true;
}

void osc_stack_title(struct term *term, bool pushes)
{
    char(*titles)[TERM_LINE_MAX + 1] = term->titles;
    size_t moved = sizeof term->titles - sizeof *titles;

    if (pushes) {
        memmove(titles + 1, titles, moved);
        term->pushed_titles = MIN(term->pushed_titles + 1, (int)COUNT(term->titles) - 1);
    } else if (term->pushed_titles) {
        memmove(titles, titles + 1, moved);
        term->pushed_titles--;
    }
}

/* A file: link would name a file of the viewer's, and other schemes start programs there. */
static bool has_safe_scheme(struct span link)
{
    static const char *const schemes[] = {"https://", "http://", "mailto:"};

    for (size_t i = 0; i < COUNT(schemes); i++) {
        size_t len = strlen(schemes[i]);
        if (link.len > len && strncasecmp((const char *)link.data, schemes[i], len) == 0)
            return true;
    }
    return false;
}

static void set_link(struct term *term, struct span link)
{
    struct extra extra = {extras_find(&term->extras, term->pen.style.attrs).underline_color};
    struct buf escaped = {0};

    if (link.len <= TERM_LINK_MAX && has_safe_scheme(link)) {
        for (size_t i = 0; i < link.len; i++) {
            if (link.data[i] > ' ' && link.data[i] < 0x7F)
                buf_put_u8(&escaped, link.data[i]);
            else
                buf_printf(&escaped, "%%%02X", link.data[i]);
        }
        extra.link = escaped.len <= TERM_LINK_MAX ? buf_text(&escaped) : NULL;
    }
    term->pen.link = extras_add(&term->extras, (struct extra){.link = extra.link});
    screen_set_extra(term, extra);
    buf_free(&escaped);
}

static void add_to_notice(struct term *term, struct span text, bool is_new_part)
{
    struct buf *draft = &term->notice_draft;

    if (draft->len > TERM_LINE_MAX || !text.len)
        return;
    if (draft->len && is_new_part)
        buf_put_text(draft, ": ");
    buf_put_span(draft, span_head(text, (size_t)2 * TERM_LINE_MAX));
}

static void end_notice(struct term *term)
{
    if (text_trim(buf_span(&term->notice_draft)).len) {
        keep_line(term->notice, text_trim(buf_span(&term->notice_draft)));
        term->notices++;
    }
    term->notice_draft.len = 0;
    term->notice_has_body = false;
}

static void notify(struct term *term, struct span title, struct span body)
{
    term->notice_draft.len = 0;
    add_to_notice(term, title, true);
    add_to_notice(term, body, true);
    end_notice(term);
}

/* kitty's form: KEY=VALUE:…;PAYLOAD, in as many pieces as the program likes. */
static void notify_in_pieces(struct term *term, struct span payload)
{
    struct span id = span_text("0"), part = span_text("title");
    bool is_done = true, is_encoded = false;
    struct buf decoded = {0};

    for (struct span keys = span_take(&payload, ';'); keys.len;) {
        struct span value = span_take(&keys, ':');
        struct span key = span_take(&value, '=');
        id = is(key, "i") ? value : id;
        part = is(key, "p") ? value : part;
        is_done &= !is(key, "d") || !is(value, "0");
        is_encoded |= is(key, "e") && is(value, "1");
    }
    if (is(part, "?")) {
        query_notifications(term, id);
        return;
    }
    if (is(part, "title") || is(part, "body")) {
        if (is_encoded)
            payload = put_decoded(&decoded, payload) ? buf_span(&decoded) : SPAN_EMPTY;
        add_to_notice(term, payload, is(part, "body") != term->notice_has_body);
        term->notice_has_body = is(part, "body");
    }
    if (is_done)
        end_notice(term);
    buf_free(&decoded);
}

/* After OSC 9, a number and a semicolon are one of ConEmu's commands, such as a progress bar. */
static bool starts_with_number(struct span text)
{
    struct span first = span_take(&text, ';');

    while (first.len && first.data[0] >= '0' && first.data[0] <= '9')
        first = span_skip(first, 1);
    return !first.len;
}

/* A read is "?", which is no base64, and so is never answered. */
static void copy(struct term *term, struct span base64, bool is_cut)
{
    struct buf text = {0};

    if (!is_cut && (!put_decoded(&text, base64) || !text.len)) {
        buf_free(&text);
        return;
    }
    buf_free(&term->copied);
    term->copied = text;
    term->copy = is_cut || text.len > TERM_COPY_MAX ? COPY_TOO_LARGE : COPY_TEXT;
}

void osc_run(struct term *term, struct span text, bool rang, bool is_cut)
{
    struct span rest = text;
    struct span command = span_take(&rest, ';');

    if (is(command, "52")) {
        span_take(&rest, ';');
        copy(term, rest, is_cut);
    } else if (is(command, "8")) {
        span_take(&rest, ';');
        set_link(term, rest);
    } else if (is(command, "0") || is(command, "2")) {
        keep_line(term->titles[0], rest);
    } else if (is(command, "9") && !starts_with_number(rest)) {
        notify(term, SPAN_EMPTY, rest);
    } else if (is(command, "777") && is(span_take(&rest, ';'), "notify")) {
        struct span title = span_take(&rest, ';');
        notify(term, title, rest);
    } else if (is(command, "99")) {
        notify_in_pieces(term, rest);
    } else if (!is_cut) {
        query_colors(term, text, rang);
    }
}
