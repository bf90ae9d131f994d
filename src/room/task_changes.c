#include "room/task_changes.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

static json_t *as_json(const struct file_change *file)
{
    return json_pack("[sII]", file->path, (json_int_t)file->added, (json_int_t)file->removed);
}

void task_changes_add(struct task_changes *changes, struct span path, int64_t added,
                      int64_t removed)
{
    char *name = text_clean(path);
    struct file_change file = {name, MAX(-1, MIN(added, INT32_MAX)),
                               MAX(-1, MIN(removed, INT32_MAX))};

    for (char *at = name; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    json_t *entry = as_json(&file);
    changes->bytes += json_dumpb(entry, NULL, 0, JSON_COMPACT) + 1;
    json_decref(entry);
    if (changes->count == CHANGES_LISTED_MAX || changes->bytes > CHANGES_BYTES_MAX) {
        changes->more++;
        free(name);
        return;
    }
    changes->files = xreallocarray(changes->files, changes->count + 1, sizeof file);
    changes->files[changes->count++] = file;
}

void task_changes_free(struct task_changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        free((char *)changes->files[i].path);
    free(changes->files);
    *changes = (struct task_changes){0};
}

void task_changes_put(const struct task_changes *changes, json_t *fields)
{
    json_t *list = json_array();

    for (size_t i = 0; i < changes->count; i++)
        json_array_append_new(list, as_json(&changes->files[i]));
    json_object_set_new(fields, "changed", list);
    json_object_set_new(fields, "more", json_integer((json_int_t)changes->more));
}

bool task_changes_take(const json_t *fields, struct task_changes *out)
{
    json_t *list = json_object_get(fields, "changed"), *entry;
    json_int_t more = json_integer_value(json_object_get(fields, "more")), added, removed;
    const char *path;
    size_t index;

    json_array_foreach (list, index, entry) {
        if (json_unpack(entry, "[sII]", &path, &added, &removed) == 0)
            task_changes_add(out, span_text(path), added, removed);
    }
    out->more += (size_t)MAX(0, MIN(more, INT32_MAX));
    return json_is_array(list);
}
