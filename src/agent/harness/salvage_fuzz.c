/* Whatever a model or a program writes, calls name our tools and text stays safe to print. */
#include <stdlib.h>

#include "agent/harness/salvage.h"
#include "agent/memory/keywords.h"
#include "agent/tools.h"
#include "base/fuzz.h"
#include "base/text.h"
#include "model/json_text.h"
#include "term/readable.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = json_text_repair(span_of(data, size));
    char *output = readable_output(span_of(data, size));
    json_t *calls = salvage_calls(text), *arguments = salvage_arguments(text);
    size_t count;

    if ((arguments && !json_is_object(arguments)) || json_array_size(calls) > SALVAGE_CALLS_MAX ||
        !utf8_is_valid(span_text(output)) || strpbrk(output, "\033\r"))
        abort();
    for (size_t i = 0; i < json_array_size(calls); i++) {
        if (!tool_find(json_text_at(json_array_get(calls, i), "name")))
            abort();
    }
    free(keywords_of(text, &count));
    json_decref(calls);
    json_decref(arguments);
    free(output);
    free(text);
    return 0;
}
