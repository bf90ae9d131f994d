#include "base/config/toml.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/config/toml_scan.h"
#include "base/file.h"

/* How a table or array came to be, which decides whether a later line may add to it. */
enum origin {
    WRITTEN_WHOLE,
    IMPLIED_BY_HEADER,
    DECLARED_BY_HEADER,
    IMPLIED_BY_DOTS,
};

struct place {
    struct toml *value;
    int depth;
};

static struct toml *find(const struct toml *table, const char *key)
{
    for (size_t i = 0; i < table->count; i++) {
        if (strcmp(table->items[i]->key, key) == 0)
            return table->items[i];
    }
    return NULL;
}

/* Adds an empty table, which the caller may turn into something else. */
static struct place add(struct toml_scan *scan, struct place parent, const char *key,
                        enum origin origin)
{
    struct toml *owner = parent.value, *value = xcalloc(1, sizeof *value);

    *value = (struct toml){.type = TOML_TABLE, .line = scan->line, .origin = origin};
    value->key = key ? xstrdup(key) : NULL;
    if ((owner->count & (owner->count + 1)) == 0)
        owner->items = xreallocarray(owner->items, owner->count * 2 + 1, sizeof *owner->items);
    owner->items[owner->count++] = value;

    if (parent.depth >= TOML_DEPTH_MAX)
        toml_scan_fail(scan, "nested more than %d deep", TOML_DEPTH_MAX);
    if (key && owner->count > TOML_KEYS_MAX)
        toml_scan_fail(scan, "more than %d keys in one table", TOML_KEYS_MAX);
    return (struct place){value, parent.depth + 1};
}

static void fail_twice(struct toml_scan *scan, const struct toml *first)
{
    toml_scan_fail(scan, "%s is already set on line %d; keep one of them", first->key, first->line);
}

static struct place descend(struct toml_scan *scan, struct place table, const char *key,
                            enum origin origin)
{
    struct toml *found = find(table.value, key);

    if (!found)
        return add(scan, table, key, origin);
    if (found->origin == WRITTEN_WHOLE ||
        (origin == IMPLIED_BY_DOTS && found->origin == DECLARED_BY_HEADER)) {
        fail_twice(scan, found);
        return table;
    }
    if (origin == IMPLIED_BY_DOTS)
        found->origin = origin;
    if (found->type == TOML_ARRAY)
        return (struct place){found->items[found->count - 1], table.depth + 2};
    return (struct place){found, table.depth + 1};
}

/* Reads a dotted key, moving *table to the table that holds its last part, which is returned. */
static char *read_path(struct toml_scan *scan, struct place *table, enum origin origin)
{
    for (;;) {
        toml_scan_blanks(scan);
        char *key = toml_scan_key(scan);
        toml_scan_blanks(scan);
        if (!toml_scan_take(scan, "."))
            return key;
        *table = descend(scan, *table, key, origin);
        free(key);
    }
}

static void read_value(struct toml_scan *scan, struct place place);

static void read_pair(struct toml_scan *scan, struct place table)
{
    char *key = read_path(scan, &table, IMPLIED_BY_DOTS);
    const struct toml *first = find(table.value, key);

    if (!toml_scan_take(scan, "="))
        toml_scan_fail(scan, "expected = after the name, as in name = \"value\"");
    if (first)
        fail_twice(scan, first);
    toml_scan_blanks(scan);
    if (!scan->failed)
        read_value(scan, add(scan, table, key, WRITTEN_WHOLE));
    free(key);
}

/* Inline tables get the freedom of arrays (line breaks, a last comma), as in TOML 1.1. */
static void read_items(struct toml_scan *scan, struct place list, const char *closer)
{
    bool separated = true;

    for (toml_scan_gap(scan); !scan->failed && !toml_scan_take(scan, closer); toml_scan_gap(scan)) {
        if (!scan->left.len) {
            scan->line = list.value->line;
            toml_scan_fail(scan, "the list that starts here is not closed; end it with %s", closer);
        } else if (!separated) {
            toml_scan_fail(scan, "expected a comma or %s in the list that starts on line %d",
                           closer, list.value->line);
        } else if (list.value->type == TOML_TABLE) {
            read_pair(scan, list);
        } else {
            read_value(scan, add(scan, list, NULL, WRITTEN_WHOLE));
        }
        toml_scan_gap(scan);
        separated = toml_scan_take(scan, ",");
    }
}

static void read_value(struct toml_scan *scan, struct place place)
{
    if (toml_scan_take(scan, "{")) {
        read_items(scan, place, "}");
    } else if (toml_scan_take(scan, "[")) {
        place.value->type = TOML_ARRAY;
        read_items(scan, place, "]");
    } else {
        toml_scan_scalar(scan, place.value);
    }
}

/* After the first bracket of [table] or [[array]]. Returns the table that the next keys go in. */
static struct place read_header(struct toml_scan *scan, struct place table)
{
    bool is_array = toml_scan_take(scan, "[");
    char *key = read_path(scan, &table, IMPLIED_BY_HEADER);
    struct place place = {find(table.value, key), table.depth + 1};

    if (!toml_scan_take(scan, is_array ? "]]" : "]"))
        toml_scan_fail(scan, "expected ] here; a name with spaces or signs goes in quotes");
    if (!place.value) {
        place = add(scan, table, key, DECLARED_BY_HEADER);
        place.value->type = is_array ? TOML_ARRAY : TOML_TABLE;
    } else if (!is_array && place.value->origin == IMPLIED_BY_HEADER) {
        place.value->origin = DECLARED_BY_HEADER;
        place.value->line = scan->line;
    } else if (!is_array || place.value->type != TOML_ARRAY ||
               place.value->origin == WRITTEN_WHOLE) {
        fail_twice(scan, place.value);
    }
    free(key);
    return is_array && !scan->failed ? add(scan, place, NULL, DECLARED_BY_HEADER) : place;
}

enum err toml_parse(struct span bytes, const char *name, struct toml **out, struct why *why)
{
    struct buf text = {0};
    struct place root = {xcalloc(1, sizeof *root.value), 0}, table = root;

    *root.value = (struct toml){.type = TOML_TABLE, .line = 1};
    toml_scan_normalise(bytes, &text);
    struct toml_scan scan = {.left = buf_span(&text), .name = name, .line = 1, .why = why};
    toml_scan_check_text(&scan);

    for (toml_scan_gap(&scan); scan.left.len; toml_scan_gap(&scan)) {
        if (toml_scan_take(&scan, "["))
            table = read_header(&scan, root);
        else
            read_pair(&scan, table);
        toml_scan_comment(&scan);
        if (scan.left.len && !toml_scan_take(&scan, "\n"))
            toml_scan_fail(&scan,
                           "unexpected text at the end of the line; a comment starts with #");
    }
    buf_free(&text);
    if (scan.failed) {
        toml_free(root.value);
        root.value = NULL;
    }
    *out = root.value;
    return scan.failed ? ERR_MALFORMED : ERR_OK;
}

enum err toml_load(const char *path, struct toml **out, struct why *why)
{
    struct buf bytes = {0};
    enum err err = file_read(path, TOML_SIZE_MAX, &bytes, why);

    *out = NULL;
    if (!err)
        err = toml_parse(buf_span(&bytes), path, out, why);
    buf_free(&bytes);
    return err;
}

void toml_free(struct toml *root)
{
    if (!root)
        return;
    for (size_t i = 0; i < root->count; i++)
        toml_free(root->items[i]);
    free(root->items);
    free(root->key);
    free(root->text);
    free(root);
}

static int fold(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c == '-' ? '_' : c;
}

bool toml_same_word(const char *a, const char *b)
{
    while (*a && fold(*a) == fold(*b)) {
        a++;
        b++;
    }
    return !*a && !*b;
}

const struct toml *toml_get(const struct toml *table, const char *key)
{
    if (!table || table->type != TOML_TABLE)
        return NULL;
    const struct toml *found = find(table, key);
    for (size_t i = 0; !found && i < table->count; i++) {
        if (toml_same_word(table->items[i]->key, key))
            found = table->items[i];
    }
    return found;
}

const char *toml_type_name(enum toml_type type)
{
    static const char *const names[] = {
        [TOML_TEXT] = "text in quotes", [TOML_INTEGER] = "a whole number",
        [TOML_FLOAT] = "a fraction",    [TOML_BOOL] = "true or false",
        [TOML_ARRAY] = "a list",        [TOML_TABLE] = "a table",
    };

    return names[type];
}
