#include <assert.h>

#include "base/config/toml.h"
#include "base/fuzz.h"
#include "base/text.h"

static void check(const struct toml *value, int depth)
{
    assert(depth <= TOML_DEPTH_MAX && value->line >= 1);
    assert((value->type == TOML_TEXT) == (value->text != NULL));
    assert(!value->text || utf8_is_valid(span_text(value->text)));
    for (size_t i = 0; i < value->count; i++) {
        const struct toml *item = value->items[i];
        assert(value->type == TOML_TABLE ? toml_get(value, item->key) == item : !item->key);
        check(item, depth + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct toml *root;
    struct why why;

    if (toml_parse(span_of(data, size), "file", &root, &why))
        assert(!root && span_starts(span_text(why.text), "file:"));
    else
        check(root, 0);
    toml_free(root);
    return 0;
}
