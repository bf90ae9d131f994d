#include "model/models_file.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

#define IN_WORKING_FOLDER "./models.toml"
#define TOKENS_MAX (1 << 24)
#define TYPO_DISTANCE_MAX 2

const struct config_section models_file_keys = {
    "",
    (const struct config_key[]){
        {"provider", CONFIG_TEXT},
        {"model", CONFIG_TEXT},
        {"code_model", CONFIG_TEXT},
        {"base_url", CONFIG_TEXT},
        {"host", CONFIG_TEXT},
        {"api_key_env", CONFIG_TEXT},
        {"system", CONFIG_TEXT},
        {"harness", CONFIG_TEXT, .choices = CONFIG_CHOICES("goose", "native", "simple")},
        {"context_window", CONFIG_NUMBER, .min = 0, .max = 10000},
        {"embed_model", CONFIG_TEXT},
        {"num_ctx", CONFIG_NUMBER, .min = 256, .max = TOKENS_MAX},
        {"num_predict", CONFIG_NUMBER, .min = 1, .max = TOKENS_MAX},
        {"num_thread", CONFIG_NUMBER, .min = 1, .max = 1024},
        {"timeout", CONFIG_NUMBER, .min = 1, .max = 86400},
        {0},
    },
};

static void search(struct models_file *file)
{
    const char *chosen = getenv("HH_MODELS_FILE");
    char *places[] = {
        file_expand_home(chosen ? chosen : ""),
        xstrdup(IN_WORKING_FOLDER),
        file_expand_home("~/.config/hh/models.toml"),
        file_config_path("models.toml"),
    };

    for (size_t i = 0; i < COUNT(places); i++) {
        if (!file->path && access(places[i], F_OK) == 0) {
            file->path = places[i];
            file->in_working_folder = i == 1;
        } else {
            free(places[i]);
        }
    }
}

enum err models_file_open(const char *named, struct models_file *file, struct why *why)
{
    *file = (struct models_file){0};
    if (named)
        file->path = file_expand_home(named);
    else
        search(file);
    return file->path ? toml_load(file->path, &file->root, why) : ERR_OK;
}

void models_file_close(struct models_file *file)
{
    toml_free(file->root);
    free(file->path);
}

const struct toml *models_file_find(const struct models_file *file, const char *name)
{
    const struct toml *table = toml_get(file->root, name);

    return table && table->type == TOML_TABLE ? table : NULL;
}

char *models_file_names(const struct models_file *file)
{
    struct buf names = {0};

    for (size_t i = 0; file->root && i < file->root->count; i++) {
        const struct toml *table = file->root->items[i];
        if (table->type == TOML_TABLE) {
            char *name = text_clean_line(span_text(table->key));
            buf_printf(&names, "%s%s", names.len ? ", " : "", name);
            free(name);
        }
    }
    if (names.len)
        return buf_take_text(&names);
    buf_free(&names);
    return NULL;
}

/* hack-house ignores keys that it does not know, so its files may hold any. But a misspelt
 * base_url would send the room's chat to the wrong place, so near misses are checked. */
static bool looks_like_ours(const char *name)
{
    for (const struct config_key *key = models_file_keys.keys; key->name; key++) {
        size_t allowed = strlen(key->name) > 5 ? TYPO_DISTANCE_MAX : 1;
        if (toml_same_word(name, key->name) || text_distance(name, key->name) <= allowed)
            return true;
    }
    return false;
}

enum err models_file_read(const struct models_file *file, const struct toml *profile,
                          struct config **out, struct why *why)
{
    const struct toml *pasted_key = toml_get(profile, "api_key");

    *out = NULL;
    if (pasted_key)
        return fail_with(why, ERR_MALFORMED,
                         "%s:%d: keys are not read from this file; export the key in a variable, "
                         "and name that with api_key_env",
                         file->path, pasted_key->line);

    struct toml ours = {.items = xcalloc(profile->count + 1, sizeof *ours.items)};
    for (size_t i = 0; i < profile->count; i++) {
        if (looks_like_ours(profile->items[i]->key))
            ours.items[ours.count++] = profile->items[i];
    }
    enum err err = config_from_table(file->path, &ours, &models_file_keys, out, why);
    free(ours.items);
    if (!err && !toml_get(profile, "provider"))
        return fail_with(why, ERR_MALFORMED,
                         "%s:%d: profile %s names no provider; add provider = \"ollama\", "
                         "\"openai\" or \"anthropic\" (a profile's name with a dot needs quotes)",
                         file->path, profile->line, profile->key);
    return err;
}
