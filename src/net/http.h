/* http.h: the head of an HTTP/1.1 request or response, and a response's body. No I/O. Every span
 * borrows from the input. */
#pragma once
#include "base/buf.h"
#include "base/err.h"

#define HTTP_HEAD_MAX 16384 /* with room for the cookies of other sites under the same name */
#define HTTP_HEADERS_MAX 100

struct http_header {
    struct span name, value;
};

struct http_head {
    struct span method, target; /* of a request */
    int status;                 /* of a response */
    size_t size;                /* up to the end of the blank line */
    size_t header_count;
    struct http_header headers[HTTP_HEADERS_MAX];
};

/* ERR_INCOMPLETE until the blank line; ERR_LIMIT; ERR_MALFORMED as soon as a line, or the start of
 * the first, cannot be HTTP. */
enum err http_parse_request(struct span in, struct http_head *out);
enum err http_parse_response(struct span in, struct http_head *out);

bool http_equal_nocase(struct span text, const char *word);
/* The first of that name; empty if there is none. */
struct span http_header(const struct http_head *head, const char *name);
/* Whether a comma-separated header lists `token`, in any case. */
bool http_header_lists(const struct http_head *head, const char *name, const char *token);

/* ERR_MISSING if there is none; ERR_MALFORMED unless it is one plain number. */
enum err http_content_length(const struct http_head *head, uint64_t *out);
/* Appends a response's body from the bytes after its head, whether it is counted, chunked or runs
 * to the end of the connection, which `ended` reports. ERR_INCOMPLETE, ERR_MALFORMED. */
enum err http_response_body(const struct http_head *head, struct span rest, bool ended,
                            struct buf *out);

const char *http_status_text(int status);
/* The head of a connection's only response. `type` and `headers`, more lines that each end in
 * \r\n, may be NULL. */
void http_put_response_head(struct buf *out, int status, const char *type, size_t body_len,
                            const char *headers);
