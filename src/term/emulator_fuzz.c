#include <stdlib.h>

#include "base/fuzz.h"
#include "term/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!property_splits_agree(span_of(data, size)))
        abort();
    return 0;
}
