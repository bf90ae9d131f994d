/* json_field.h: reading a field of JSON that came from outside. */
#pragma once
#include <jansson.h>

/* The string under `key`; "" if there is none, or if `object` is not an object. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}
