#include <stdlib.h>

#include "base/fuzz.h"
#include "base/text.h"
#include "client/known/known_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct person person;

    for (struct span rest = span_of(data, size); rest.len;) {
        if (known_file_next(&rest, &person) == KNOWN_PERSON &&
            (!*person.name || !utf8_is_valid(span_text(person.name)) ||
             strpbrk(person.name, " \033\n")))
            abort();
    }
    return 0;
}
