#include "client/work_list.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define NAMED_MAX 3

void work_list_add(struct work_list *list, unsigned needs, const char *format, ...)
{
    if (!list->is_wanted(list->context, needs) || list->count++ >= NAMED_MAX)
        return;
    char *raw = FORMAT_ARGUMENTS(format), *clean = text_clean_line(span_text(raw));
    buf_printf(&list->text, "%s%s", list->text.len ? " and " : "", clean);
    free(clean);
    free(raw);
}

void work_list_fill(struct work_list *list, const struct client *client)
{
    const struct feature *feature;

    for (size_t i = 0; (feature = feature_at(i)); i++) {
        if (feature->list_work)
            feature->list_work(client_feature(client, feature), list);
    }
    if (list->count > NAMED_MAX)
        buf_printf(&list->text, " and %zu more", list->count - NAMED_MAX);
}
