/* How a program asks for keys that xterm's usual bytes cannot tell apart: the kitty keyboard
 * protocol, which has a stack of flags for each screen, and xterm's modifyOtherKeys. */
#include "term/control.h"

#define OTHER_KEYS 4

static void set_flags(struct term *term, unsigned flags)
{
    term->modes.key_flags = term->screen->key_flags = flags & KEY_FLAGS_ALL;
}

void key_modes_set(struct term *term, const struct sequence *sequence)
{
    unsigned flags = (unsigned)sequence->params[0];
    int how = sequence_param(sequence, 1, 1);

    if (how == 1)
        set_flags(term, flags);
    else if (how == 2)
        set_flags(term, term->modes.key_flags | flags);
    else if (how == 3)
        set_flags(term, term->modes.key_flags & ~flags);
}

/* The stack is a byte for each entry, so the oldest falls off its far end. */
void key_modes_push(struct term *term, const struct sequence *sequence)
{
    term->screen->pushed_key_flags = term->screen->pushed_key_flags << 8 | term->modes.key_flags;
    set_flags(term, (unsigned)sequence->params[0]);
}

void key_modes_pop(struct term *term, const struct sequence *sequence)
{
    uint64_t *stack = &term->screen->pushed_key_flags;

    for (int count = MIN(sequence_param(sequence, 0, 1), (int)sizeof *stack + 1); count--;) {
        set_flags(term, *stack & 0xFF);
        *stack >>= 8;
    }
}

void key_modes_set_other_keys(struct term *term, const struct sequence *sequence)
{
    if (sequence->params[0] == OTHER_KEYS || (sequence->count == 1 && !sequence->params[0]))
        term->modes.other_keys = MIN(sequence_param(sequence, 1, 0), 2);
}

void key_modes_end_other_keys(struct term *term, const struct sequence *sequence)
{
    if (sequence->params[0] == OTHER_KEYS)
        term->modes.other_keys = 0;
}
