/* What the checkpoint script prints, and the same after a trip through a frame. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "base/text.h"
#include "sandbox/git/checkpoint.h"
#include "wire/frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct task_changes read = {0}, taken = {0};
    json_t *fields = json_object();
    struct buf outcome = {0};

    checkpoint_read_changes(span_of(data, size), &read);
    task_changes_put(&read, fields);
    if (json_dumpb(fields, NULL, 0, JSON_COMPACT) > FRAME_FIELDS_MAX ||
        !task_changes_take(fields, &taken) || taken.count != read.count || taken.more != read.more)
        abort();
    checkpoint_describe_undo(span_of(data, size), &outcome);
    if (!utf8_is_valid(buf_span(&outcome)) || strpbrk(buf_text(&outcome), "\033\n"))
        abort();
    buf_free(&outcome);
    json_decref(fields);
    task_changes_free(&read);
    task_changes_free(&taken);
    return 0;
}
