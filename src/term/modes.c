#include "term/control.h"

enum {
    DEC_ORIGIN = 6,
    DEC_ALTERNATE = 47,
    DEC_ALTERNATE_CLEARED = 1047,
    DEC_SAVED_CURSOR = 1048,
    DEC_ALTERNATE_SAVED = 1049,
    DEC_SYNCHRONIZED = 2026,
};

/* The modes that are no more than a flag. */
static const struct {
    bool dec;
    int number;
    size_t offset;
} flags[] = {
    {false, 4, offsetof(struct term, insert)},
    {false, 20, offsetof(struct term, newline)},
    {true, 1, offsetof(struct term, modes.app_cursor)},
    {true, DEC_ORIGIN, offsetof(struct term, pen.origin)},
    {true, 7, offsetof(struct term, autowrap)},
    {true, 25, offsetof(struct term, cursor_visible)},
    {true, 66, offsetof(struct term, modes.app_keypad)},
    {true, 1004, offsetof(struct term, modes.focus_events)},
    {true, 2004, offsetof(struct term, modes.bracketed_paste)},
    {true, DEC_SYNCHRONIZED, offsetof(struct term, synchronized)},
    {true, 2031, offsetof(struct term, reports_theme)},
};

static const int mouse_numbers[] = {0, 9, 1000, 1002, 1003};
static const int encoding_numbers[] = {0, 1005, 1006, 1015};

int modes_mouse_number(enum mouse_mode mode)
{
    return mouse_numbers[mode];
}

int modes_encoding_number(enum mouse_encoding encoding)
{
    return encoding_numbers[encoding];
}

/* 0 if it is not there. */
static unsigned index_of(const int *numbers, size_t count, int number)
{
    while (--count && numbers[count] != number)
        continue;
    return (unsigned)count;
}

static bool *find_flag(struct term *term, bool dec, int number)
{
    for (size_t i = 0; i < COUNT(flags); i++)
        if (flags[i].dec == dec && flags[i].number == number)
            return (bool *)((char *)term + flags[i].offset);
    return NULL;
}

static bool is_alternate(int number)
{
    return number == DEC_ALTERNATE || number == DEC_ALTERNATE_CLEARED ||
           number == DEC_ALTERNATE_SAVED;
}

static void clear(struct term *term)
{
    grid_clear(&term->screen->grid, 0, term->rows, term->pen.style.bg);
}

static void set_alternate(struct term *term, int number, bool on)
{
    if (number == DEC_ALTERNATE_SAVED && on)
        screen_save(term);
    if (number == DEC_ALTERNATE_CLEARED && !on && term->modes.alt_screen)
        clear(term);
    screen_switch(term, on);
    if (number == DEC_ALTERNATE_SAVED)
        (on ? clear : screen_restore)(term);
}

static void set_dec(struct term *term, int number, bool on)
{
    enum mouse_mode mouse = index_of(mouse_numbers, COUNT(mouse_numbers), number);
    enum mouse_encoding encoding = index_of(encoding_numbers, COUNT(encoding_numbers), number);

    if (mouse)
        term->modes.mouse = on ? mouse : MOUSE_MODE_OFF;
    else if (encoding && (on || encoding == term->modes.mouse_encoding))
        term->modes.mouse_encoding = on ? encoding : MOUSE_ENCODING_BYTES;
    else if (is_alternate(number))
        set_alternate(term, number, on);
    else if (number == DEC_SAVED_CURSOR)
        (on ? screen_save : screen_restore)(term);
    else if (number == DEC_ORIGIN)
        screen_address(term, 0, 0);
    else if (number == DEC_SYNCHRONIZED && on)
        parser_begin_frame(&term->parser);
}

static void set_all(struct term *term, const struct sequence *sequence, bool on)
{
    bool dec = sequence->prefix == '?';

    for (int i = 0; i < sequence->count; i++) {
        bool *flag = find_flag(term, dec, sequence->params[i]);
        if (flag)
            *flag = on;
        term->prompts += on && flag == &term->modes.bracketed_paste;
        if (dec)
            set_dec(term, sequence->params[i], on);
    }
}

void modes_set(struct term *term, const struct sequence *sequence)
{
    set_all(term, sequence, true);
}

void modes_reset(struct term *term, const struct sequence *sequence)
{
    set_all(term, sequence, false);
}

int modes_state(struct term *term, bool dec, int number)
{
    const bool *flag = find_flag(term, dec, number);
    bool on;

    if (flag)
        on = *flag;
    else if (dec && is_alternate(number))
        on = term->modes.alt_screen;
    else if (dec && index_of(mouse_numbers, COUNT(mouse_numbers), number))
        on = mouse_numbers[term->modes.mouse] == number;
    else if (dec && index_of(encoding_numbers, COUNT(encoding_numbers), number))
        on = encoding_numbers[term->modes.mouse_encoding] == number;
    else
        return 0;
    return on ? 1 : 2;
}
