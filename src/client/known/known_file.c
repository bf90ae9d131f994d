#include "client/known/known_file.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/text.h"

static struct span take_line(struct span *rest)
{
    size_t len = 0;

    while (len < rest->len && rest->data[len] != '\n' && rest->data[len] != '\r')
        len++;
    struct span line = span_head(*rest, len);

    *rest = span_skip(*rest, len + (span_starts(span_skip(*rest, len), "\r\n") ? 2 : 1));
    return line;
}

bool known_file_id(const char *word, struct id *out)
{
    if (strlen(word) != KNOWN_KEY_LENGTH || !span_starts(span_text(word), KNOWN_KEY_PREFIX))
        return id_parse(word, out);
    crypto_generichash(out->bytes, ID_SIZE, (const uint8_t *)word, KNOWN_KEY_LENGTH, NULL, 0);
    return true;
}

enum known_line known_file_next(struct span *rest, struct person *out)
{
    char *line = text_clean_line(text_skip_bom(take_line(rest)));

    /* A line that is copied from a page or a mail may have no-break spaces. */
    for (char *space = line; (space = strstr(space, "\xC2\xA0"));)
        space[0] = space[1] = ' ';
    const char *more = line;
    char *first = text_next_word(&more), *second = text_next_word(&more);
    enum known_line kind = !first || *first == '#' ? KNOWN_NOBODY : KNOWN_UNREADABLE;

    *out = (struct person){0};
    if (kind == KNOWN_UNREADABLE && second && (!*more || *more == '#')) {
        const char *name = known_file_id(first, &out->id)    ? second
                           : known_file_id(second, &out->id) ? first
                                                             : "";
        /* U+FFFD stands for bytes that were not UTF-8, and such a name would match nobody. */
        if (!strstr(name, "\xEF\xBF\xBD") && !person_set_name(out, span_text(name), NULL))
            kind = KNOWN_PERSON;
    }
    free(first);
    free(second);
    free(line);
    return kind;
}
