/* A repository's settings, and the steps of its rebase. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "transfer/git_config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf out = {0}, names = {0};

    git_config_filter(span_of(data, size), 2, &out, &names);
    /* Whatever changes is named; only a byte order mark may go without a word. */
    if (out.len + 3 < size || (out.len > size && !names.len))
        abort();
    git_todo_filter(span_of(data, size), 2, &out, &names);
    buf_free(&out);
    buf_free(&names);
    return 0;
}
