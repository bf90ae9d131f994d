#include "mcp/arguments.h"

#include <limits.h>
#include <math.h>

#include "base/buf.h"
#include "model/json_text.h"

static enum err refuse_unknown(json_t *properties, const char *name, struct why *why)
{
    struct buf known = {0};
    const char *key;
    json_t *property;

    json_object_foreach (properties, key, property)
        buf_printf(&known, "%s%s", known.len ? ", " : "", key);
    why_write(why, "there is no argument '%.40s'; this tool takes %s", name,
              known.len ? buf_text(&known) : "none");
    buf_free(&known);
    return ERR_USAGE;
}

static enum err check_integer(const json_t *property, json_t *arguments, const char *name,
                              struct why *why)
{
    const json_t *value = json_object_get(arguments, name);
    double number = json_number_value(value);
    long min = json_number_at(property, "minimum");
    long max = json_object_get(property, "maximum") ? json_number_at(property, "maximum") : INT_MAX;

    if (!json_is_number(value) || number != floor(number) || number < (double)min ||
        number > (double)max)
        return fail_with(why, ERR_USAGE, "'%s' takes a whole number from %ld to %ld", name, min,
                         max);
    json_object_set_new(arguments, name, json_integer((json_int_t)number));
    return ERR_OK;
}

enum err arguments_check(const json_t *schema, json_t *arguments, struct why *why)
{
    json_t *properties = json_object_get(schema, "properties");
    const char *name;
    json_t *value;
    void *next;
    size_t i;

    json_object_foreach_safe(arguments, next, name, value)
    {
        const json_t *property = json_object_get(properties, name);
        const char *type = json_text_at(property, "type");

        if (!property)
            return refuse_unknown(properties, name, why);
        if (json_is_null(value)) {
            json_object_del(arguments, name);
        } else if (strcmp(type, "integer") == 0) {
            if (check_integer(property, arguments, name, why))
                return ERR_USAGE;
        } else if (strcmp(type, "boolean") == 0 ? !json_is_boolean(value)
                                                : !json_is_string(value)) {
            return fail_with(why, ERR_USAGE, "'%s' takes a %s", name, type);
        }
    }
    json_array_foreach (json_object_get(schema, "required"), i, value) {
        if (!json_object_get(arguments, json_string_value(value)))
            return fail_with(why, ERR_USAGE, "'%s' is missing", json_string_value(value));
    }
    return ERR_OK;
}
