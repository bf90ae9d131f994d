#include "wire/person.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/text.h"

#define ZERO_WIDTH_NON_JOINER 0x200C
#define ZERO_WIDTH_JOINER 0x200D

static bool is_printable(uint32_t c)
{
    switch (utf8proc_category((utf8proc_int32_t)c)) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_ZS:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return false;
    case UTF8PROC_CATEGORY_CF:
        /* Persian and emoji need these; folding drops them, so they cannot disguise a twin. */
        return c == ZERO_WIDTH_NON_JOINER || c == ZERO_WIDTH_JOINER;
    default:
        return true;
    }
}

enum err person_set_name(struct person *person, struct span name, struct why *why)
{
    size_t count = 0;

    if (!utf8_is_valid(name))
        return fail_with(why, ERR_USAGE, "a name must be UTF-8; choose another");
    for (struct span rest = name; rest.len; count++) {
        if (!is_printable(utf8_next(&rest)))
            return fail_with(why, ERR_USAGE,
                             "a name cannot hold a space or a control character; choose another");
    }
    if (count == 0 || count > NAME_CHARS_MAX)
        return fail_with(why, ERR_USAGE, "a name has 1 to %d characters; choose another",
                         NAME_CHARS_MAX);

    char text[sizeof person->name] = {0};
    memcpy(text, name.data, name.len);
    char *folded = text_fold(text);
    bool visible = folded && *folded;
    free(folded);
    if (!visible)
        return fail_with(why, ERR_USAGE, "a name needs a visible character; choose another");
    memcpy(person->name, text, sizeof text);
    return ERR_OK;
}
