/* field.h: reading the text fields of a frame. */
#pragma once
#include "base/text.h"
#include "wire/frame.h"

/* Which of `names` the field is, or `count` if none. */
static inline unsigned field_choice(const struct frame *frame, const char *name,
                                    const char *const *names, unsigned count)
{
    unsigned index = 0;

    while (index < count && strcmp(names[index], frame_text(frame, name)) != 0)
        index++;
    return index;
}

/* At most `max` bytes of its text, as one line that is safe to print. The caller frees it. */
static inline char *field_line(const char *text, size_t max)
{
    return text_clean_line(utf8_prefix(span_text(text), max));
}
