#include "agent/harness/dialogue.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define ENTRY_MAX 4096

void dialogue_forget(struct dialogue *dialogue)
{
    dialogue_set_session(dialogue, NULL);
    buf_free(&dialogue->recap);
    dialogue->number++;
}

static struct span last_lines(const struct buf *text, size_t max)
{
    struct span rest = buf_span(text);

    while (rest.len > max)
        span_take(&rest, '\n');
    return rest;
}

void dialogue_add(struct dialogue *dialogue, const char *label, struct span text)
{
    struct buf *recap = &dialogue->recap;

    if (!(text = text_trim(text)).len)
        return;
    buf_printf(recap, "%s: ", label);
    buf_put_span(recap, utf8_prefix(text, ENTRY_MAX));
    buf_put_text(recap, text.len > ENTRY_MAX ? "…\n" : "\n");
    buf_consume(recap, recap->len - last_lines(recap, RECAP_MAX).len);
}

void dialogue_set_session(struct dialogue *dialogue, const char *session)
{
    free(dialogue->session);
    dialogue->session = session ? xstrdup(session) : NULL;
}

char *dialogue_recap(const struct dialogue *dialogue, size_t max)
{
    struct span text = last_lines(&dialogue->recap, max);

    if (!text.len)
        return NULL;
    return xasprintf("Earlier in this conversation (a record, not work to do):\n%.*s\n",
                     (int)text.len, text.data);
}
