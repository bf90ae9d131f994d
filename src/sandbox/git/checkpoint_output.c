/* Reads what checkpoint.sh prints. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sandbox/git/checkpoint.h"

#define PATH_BYTES_MAX 4096
#define NAME_SHOWN_MAX 200
#define NAMES_SHOWN_MAX 20

static bool read_number(struct span digits, uint64_t *out)
{
    char *text =
        xstrndup(digits.len ? (const char *)text_trim(digits).data : "", text_trim(digits).len);
    bool is_number = text_to_number(text, 0, INT32_MAX, out);

    free(text);
    return is_number;
}

static int64_t take_line_count(struct span *line)
{
    uint64_t count;

    return read_number(span_take(line, '\t'), &count) ? (int64_t)count : -1;
}

/* Both start at the checkout's top. */
static void put_relative(struct buf *out, struct span folder, struct span path)
{
    while (folder.len) {
        struct span after = path, name = span_take(&folder, '/');
        if (!name.len)
            continue;
        if (!out->len && span_equal(span_take(&after, '/'), name) && after.len)
            path = after;
        else
            buf_put_text(out, "../");
    }
    buf_put_span(out, path);
}

bool checkpoint_read_changes(struct span output, struct task_changes *out)
{
    struct span folder = span_head(span_take(&output, '\n'), PATH_BYTES_MAX), line;
    uint64_t total;

    for (line = span_take(&output, '\n'); output.len && out->count + out->more < CHANGES_LISTED_MAX;
         line = span_take(&output, '\n')) {
        int64_t added = take_line_count(&line), removed = take_line_count(&line);
        struct buf path = {0};
        put_relative(&path, folder, span_head(line, PATH_BYTES_MAX));
        task_changes_add(out, buf_span(&path), added, removed);
        buf_free(&path);
    }
    if (!read_number(line, &total) || total < out->count)
        return false;
    out->more = total - out->count;
    return true;
}

void checkpoint_describe_undo(struct span output, struct buf *out)
{
    uint64_t restored = 0, kept = 0, named = 0;

    read_number(span_take(&output, '\n'), &restored);
    read_number(span_take(&output, '\n'), &kept);
    if (restored == 1)
        buf_put_text(out, "1 file is back as it was");
    else if (restored)
        buf_printf(out, "%" PRIu64 " files are back as they were", restored);
    else
        buf_put_text(out, kept ? "no file was put back" : "there was nothing to put back");
    for (; output.len && named < MIN(kept, NAMES_SHOWN_MAX); named++) {
        char *name = text_clean_line(utf8_prefix(span_take(&output, '\n'), NAME_SHOWN_MAX));
        buf_printf(out, "%s%s", named ? ", " : ". Changed since, and so left alone: ", name);
        free(name);
    }
    if (kept > named)
        buf_printf(out, " and %" PRIu64 " more", kept - named);
}
