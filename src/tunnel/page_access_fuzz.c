/* Requests to the desktop's page. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "tunnel/page_access.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct http_head head;
    struct span file;

    if (http_parse_request(span_of(data, size), &head) ||
        page_access_check(&head, "secret", &file, NULL) != 200)
        return 0;
    if (!span_equal(span_head(head.target, 8), span_text("/secret/")) ||
        !span_equal(span_head(span_skip(head.target, 8), file.len), file))
        abort();
    return 0;
}
