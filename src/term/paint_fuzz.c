#include <stdlib.h>

#include "base/fuzz.h"
#include "term/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!property_viewers_agree(span_of(data, size)) || !property_draws_cells(span_of(data, size)))
        abort();
    return 0;
}
