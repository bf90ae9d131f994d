#include "relay/metrics.h"

void metrics_describe(struct buf *out, const char *name, const char *help)
{
    const char *last_word = strrchr(name, '_');
    bool is_counter = last_word && strcmp(last_word, "_total") == 0;

    buf_printf(out, "# HELP hackhouse_%s %s\n# TYPE hackhouse_%s %s\n", name, help, name,
               is_counter ? "counter" : "gauge");
}

void metrics_put(struct buf *out, const char *name, const char *help, uint64_t value)
{
    metrics_describe(out, name, help);
    buf_printf(out, "hackhouse_%s %ju\n", name, (uintmax_t)value);
}
