/* Events do not depend on where reads end, nothing stays stuck, and a paste cannot end itself. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "base/text.h"
#include "term/keys.h"

static void take_events(struct keys *keys, struct buf *log)
{
    struct term_modes modes = {.bracketed_paste = true,
                               .focus_events = true,
                               .mouse = MOUSE_MODE_MOTION,
                               .mouse_encoding = MOUSE_ENCODING_SGR};
    char name[KEY_NAME_MAX];

    for (struct input input; keys_next(keys, &input);) {
        buf_printf(log, "\n%d %s ", input.kind, key_name(input.key, name));

        color_take_report(&(struct screen_colors){0}, input.text.len ? input.text : span_text(""));
        modes.key_flags = (unsigned)log->len & KEY_FLAGS_ALL;
        modes.other_keys = (int)(log->len % 3);

        size_t start = log->len;
        keys_encode(&input, modes, log);

        size_t escapes = 0;
        for (size_t i = start; i < log->len; i++)
            escapes += log->data[i] == '\033';
        if (escapes > 2 || (input.kind == INPUT_REPORT && log->len > start))
            abort();
    }
}

static void decode(struct span bytes, size_t piece, struct buf *log)
{
    struct keys *keys = keys_new();

    for (; bytes.len; bytes = span_skip(bytes, piece)) {
        keys_feed(keys, span_head(bytes, piece));
        take_events(keys, log);
    }
    keys_expire(keys);
    take_events(keys, log);
    if (keys_wait(keys) != -1)
        abort();
    keys_free(keys);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf whole = {0};
    struct buf split = {0};
    struct key key;

    decode(span_of(data, size), size, &whole);
    decode(span_of(data, size), 1 + size % 3, &split);
    if (!span_equal(buf_span(&whole), buf_span(&split)) || !utf8_is_valid(buf_span(&whole)))
        abort();

    whole.len = 0;
    buf_put(&whole, data, size);
    if (key_from_name(buf_text(&whole), &key) && !key.code)
        abort();
    buf_free(&whole);
    buf_free(&split);
    return 0;
}
