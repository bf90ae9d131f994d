#include "client/pins/conversation.h"

#include <time.h>

static void drop_oldest(struct conversation *conversation)
{
    struct span rest = buf_span(&conversation->text);

    while (rest.len && (rest.len > CONVERSATION_BYTES_MAX / 4 * 3 || rest.data[0] == ' ')) {
        conversation->dropped += rest.data[0] != ' ';
        conversation->count -= rest.data[0] != ' ';
        span_take(&rest, '\n');
    }
    buf_consume(&conversation->text, conversation->text.len - rest.len);
}

void conversation_add(struct conversation *conversation, const struct report *chat, int64_t time)
{
    struct buf *out = &conversation->text;
    time_t seconds = (time_t)(time / 1000);
    char stamp[64] = "(earlier)";
    struct tm local;

    if (time && localtime_r(&seconds, &local))
        strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M:%S", &local);
    buf_printf(out, "%s <%s%s%s> ", stamp, chat->who, chat->chat.to ? ", in private to " : "",
               chat->chat.to ? chat->chat.to : "");
    struct span rest = span_text(chat->text);
    do {
        buf_put_span(out, span_take(&rest, '\n'));
        buf_put_text(out, rest.len ? "\n    " : "\n");
    } while (rest.len);
    conversation->count++;
    conversation->has_private |= chat->chat.to != NULL;
    if (out->len > CONVERSATION_BYTES_MAX)
        drop_oldest(conversation);
}
