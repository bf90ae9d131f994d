#include "term/enclose.h"

#include "term/control.h"

#define PART_BYTES (PARSER_PARAMS_MAX - 2)
#define STRING_MAX ((size_t)2 * TERM_LINK_MAX)

void enclose_key_modes(struct buf *out, struct term_modes modes)
{
    buf_printf(out, "\033[%d;%u;%dK", ENCLOSED_KEY_MODES, modes.key_flags, modes.other_keys);
}

void enclose_string(struct buf *out, const char *head, const char *text)
{
    size_t head_len = strlen(head), len = head_len + strlen(text);

    for (size_t at = 0; at < len;) {
        size_t end = MIN(at + PART_BYTES, len);
        buf_printf(out, "\033[%d", end < len ? ENCLOSED_STRING_PART : ENCLOSED_STRING_END);
        for (; at < end; at++)
            buf_printf(out, ";%u", (uint8_t)(at < head_len ? head[at] : text[at - head_len]));
        buf_put_u8(out, 'K');
    }
}

void enclosed_take(struct term *term, const struct sequence *sequence)
{
    int kind = sequence->params[0];

    if (kind == ENCLOSED_KEY_MODES) {
        term->modes.key_flags = (unsigned)sequence_param(sequence, 1, 0) & KEY_FLAGS_ALL;
        term->screen->key_flags = term->modes.key_flags;
        term->modes.other_keys = MIN(sequence_param(sequence, 2, 0), 2);
    }
    if (kind != ENCLOSED_STRING_PART && kind != ENCLOSED_STRING_END)
        return;
    for (int i = 1; i < sequence->count && term->enclosed.len < STRING_MAX; i++)
        buf_put_u8(&term->enclosed, (uint8_t)sequence->params[i]);
    if (kind == ENCLOSED_STRING_END) {
        osc_run(term, buf_span(&term->enclosed), false, false);
        term->enclosed.len = 0;
    }
}
