#include "net/http.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

#define LENGTH_DIGITS_MAX 15

static const struct {
    int status;
    const char *text;
} statuses[] = {
    {101, "Switching Protocols"},
    {200, "OK"},
    {204, "No Content"},
    {301, "Moved Permanently"},
    {302, "Found"},
    {304, "Not Modified"},
    {308, "Permanent Redirect"},
    {400, "Bad Request"},
    {401, "Unauthorized"},
    {403, "Forbidden"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {408, "Request Timeout"},
    {409, "Conflict"},
    {411, "Length Required"},
    {413, "Content Too Large"},
    {421, "Misdirected Request"},
    {426, "Upgrade Required"},
    {429, "Too Many Requests"},
    {431, "Request Header Fields Too Large"},
    {500, "Internal Server Error"},
    {501, "Not Implemented"},
    {503, "Service Unavailable"},
};

const char *http_status_text(int status)
{
    for (size_t i = 0; i < COUNT(statuses); i++) {
        if (statuses[i].status == status)
            return statuses[i].text;
    }
    return "";
}

void http_put_response_head(struct buf *out, int status, const char *type, size_t body_len,
                            const char *headers)
{
    buf_printf(out, "HTTP/1.1 %d %s\r\nConnection: close\r\nX-Content-Type-Options: nosniff\r\n",
               status, http_status_text(status));
    if (type)
        buf_printf(out, "Content-Type: %s\r\n", type);
    if (status != 204 && status != 304)
        buf_printf(out, "Content-Length: %zu\r\n", body_len);
    buf_printf(out, "%s\r\n", headers ? headers : "");
}

bool http_equal_nocase(struct span text, const char *word)
{
    return text.len == strlen(word) &&
           (!text.len || strncasecmp((const char *)text.data, word, text.len) == 0);
}

/* False until the line is whole. */
static bool take_line(struct span *rest, struct span *line)
{
    size_t before = rest->len;

    *line = span_take(rest, '\n');
    if (line->len == before)
        return false;
    if (line->len && line->data[line->len - 1] == '\r')
        line->len--;
    return true;
}

static bool is_token(struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!isalnum(text.data[i]) && (!text.data[i] || !strchr("!#$%&'*+-.^_`|~", text.data[i])))
            return false;
    }
    return text.len > 0;
}

static bool has_control(struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        if ((text.data[i] < ' ' && text.data[i] != '\t') || text.data[i] == 0x7f)
            return true;
    }
    return false;
}

static bool parse_number(struct span digits, unsigned base, uint64_t *out)
{
    *out = 0;
    for (size_t i = 0; i < digits.len && i < LENGTH_DIGITS_MAX; i++) {
        int digit = tolower(digits.data[i]);

        if (!(base == 16 ? isxdigit(digit) : isdigit(digit)))
            return false;
        *out = *out * base + (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return digits.len > 0 && digits.len <= LENGTH_DIGITS_MAX;
}

static bool is_version(struct span word)
{
    return span_equal(word, span_text("HTTP/1.1")) || span_equal(word, span_text("HTTP/1.0"));
}

static bool parse_request_line(struct span line, struct http_head *head)
{
    head->method = span_take(&line, ' ');
    head->target = span_take(&line, ' ');
    return is_token(head->method) && head->target.len && is_version(line);
}

static bool parse_status_line(struct span line, struct http_head *head)
{
    struct span version = span_take(&line, ' ');
    struct span digits = span_take(&line, ' ');
    uint64_t status;

    if (!is_version(version) || digits.len != 3 || !parse_number(digits, 10, &status))
        return false;
    head->status = (int)status;
    return true;
}

static enum err parse_head(struct span in, bool (*parse_first)(struct span, struct http_head *),
                           struct http_head *head)
{
    struct span allowed = span_head(in, HTTP_HEAD_MAX), rest = allowed, line;

    head->method = head->target = SPAN_EMPTY;
    head->status = 0;
    head->size = head->header_count = 0;
    for (bool first = true; take_line(&rest, &line); first = false) {
        if (has_control(line) || (first && !parse_first(line, head)))
            return ERR_MALFORMED;
        if (first)
            continue;
        if (!line.len) {
            head->size = allowed.len - rest.len;
            return ERR_OK;
        }
        struct span value = line, name = span_take(&value, ':');

        if (name.len == line.len || !is_token(name))
            return ERR_MALFORMED;
        if (head->header_count == HTTP_HEADERS_MAX)
            return ERR_LIMIT;
        head->headers[head->header_count++] = (struct http_header){name, text_trim(value)};
    }
    return in.len >= HTTP_HEAD_MAX ? ERR_LIMIT : ERR_INCOMPLETE;
}

enum err http_parse_request(struct span in, struct http_head *out)
{
    if (in.len && !is_token(span_head(in, 1)))
        return ERR_MALFORMED;
    return parse_head(in, parse_request_line, out);
}

enum err http_parse_response(struct span in, struct http_head *out)
{
    if (!span_equal(span_head(in, 5), span_head(span_text("HTTP/"), in.len)))
        return ERR_MALFORMED;
    return parse_head(in, parse_status_line, out);
}

struct span http_header(const struct http_head *head, const char *name)
{
    for (size_t i = 0; i < head->header_count; i++) {
        if (http_equal_nocase(head->headers[i].name, name))
            return head->headers[i].value;
    }
    return SPAN_EMPTY;
}

bool http_header_lists(const struct http_head *head, const char *name, const char *token)
{
    for (size_t i = 0; i < head->header_count; i++) {
        struct span rest = head->headers[i].value;

        while (rest.len && http_equal_nocase(head->headers[i].name, name)) {
            if (http_equal_nocase(text_trim(span_take(&rest, ',')), token))
                return true;
        }
    }
    return false;
}

enum err http_content_length(const struct http_head *head, uint64_t *out)
{
    enum err err = ERR_MISSING;

    *out = 0;
    for (size_t i = 0; i < head->header_count; i++) {
        if (!http_equal_nocase(head->headers[i].name, "Content-Length"))
            continue;
        if (err != ERR_MISSING || !parse_number(head->headers[i].value, 10, out))
            return ERR_MALFORMED;
        err = ERR_OK;
    }
    return err;
}

static enum err join_chunks(struct span rest, struct buf *out)
{
    struct span line;
    uint64_t size;

    while (take_line(&rest, &line)) {
        if (!parse_number(text_trim(span_take(&line, ';')), 16, &size))
            return ERR_MALFORMED;
        if (size == 0)
            return ERR_OK;
        if (size > rest.len)
            break;
        buf_put_span(out, span_head(rest, size));
        rest = span_skip(rest, size);
        if (take_line(&rest, &line) && line.len)
            return ERR_MALFORMED;
    }
    return ERR_INCOMPLETE;
}

enum err http_response_body(const struct http_head *head, struct span rest, bool ended,
                            struct buf *out)
{
    uint64_t length;
    enum err err = http_content_length(head, &length);

    if (http_header_lists(head, "Transfer-Encoding", "chunked"))
        return join_chunks(rest, out);
    if (err == ERR_MALFORMED)
        return err;
    if (err ? !ended : rest.len < length)
        return ERR_INCOMPLETE;
    buf_put_span(out, err ? rest : span_head(rest, length));
    return ERR_OK;
}
