/* What a tunnel service prints. An address from it is dialled, and may go into an invite. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "base/process/split.h"
#include "route/banner.h"

static void take_line(void *context UNUSED, const char *raw)
{
    static const char *const schemes[] = {"https://", "tcp://"};
    char *line = banner_plain(raw);
    struct url url, again;

    banner_cause(line);
    for (size_t i = 0; i < COUNT(schemes); i++) {
        for (const char *rest = line; banner_next_address(&rest, schemes[i], &url);) {
            char *text = url_format(&url);

            if (url_parse(text, &again, NULL) || !url_equal(&url, &again))
                abort();
            free(text);
        }
    }
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf partial = {0};

    split_lines(&partial, span_of(data, size), take_line, NULL);
    buf_free(&partial);
    return 0;
}
