/* What a sandbox says before a pull. Its ids become arguments of git on this machine. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "base/text.h"
#include "project/git.h"
#include "project/header.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct header header = {0};
    struct why why;

    if (!header_parse(span_of(data, size), &header, &why)) {
        for (struct span rest = buf_span(&header.shallow); rest.len;) {
            if (!git_is_object_id(span_take(&rest, '\n')))
                abort();
        }
        if (!git_is_object_id(span_text(header.tip)) || !utf8_is_valid(buf_span(&header.stays)) ||
            strchr(buf_text(&header.stays), '\033'))
            abort();
    }
    header_free(&header);
    return 0;
}
