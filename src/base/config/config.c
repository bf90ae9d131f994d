#include "base/config/config.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/config/toml.h"
#include "base/file.h"
#include "base/text.h"

#define TYPO_DISTANCE_MAX 2

struct setting {
    const struct config_section *section;
    const struct config_key *key;
    const struct toml *value;
    struct config *table; /* in place of a key, for a named table */
};

struct config {
    char *path;
    struct toml *root; /* NULL when the values are borrowed */
    struct setting *settings;
    size_t count;
};

/* Advice for a word that is none of those offered: the nearest, or else all of them. */
struct guess {
    const char *word;
    const char *nearest;
    size_t distance;
    struct buf all;
};

static void guess_offer(struct guess *guess, const char *name)
{
    char *folded = text_fold(guess->word);
    size_t distance = text_distance(folded ? folded : guess->word, name);

    free(folded);
    if (distance <= TYPO_DISTANCE_MAX && distance < strlen(name) &&
        (!guess->nearest || distance < guess->distance)) {
        guess->nearest = name;
        guess->distance = distance;
    }
    buf_printf(&guess->all, "%s%s", guess->all.len ? ", " : "", name);
}

static enum err guess_fail(struct guess *guess, const struct config *config, int line,
                           const char *what, struct why *why)
{
    if (guess->nearest)
        why_write(why, "%s:%d: unknown %s \"%s\"; did you mean %s?", config->path, line, what,
                  guess->word, guess->nearest);
    else
        why_write(why, "%s:%d: unknown %s \"%s\"; use one of: %s", config->path, line, what,
                  guess->word, buf_text(&guess->all));
    buf_free(&guess->all);
    return ERR_MALFORMED;
}

static const struct config_key *find_key(const struct config_section *section, const char *name)
{
    for (const struct config_key *key = section->keys; key->name; key++) {
        if (toml_same_word(key->name, name))
            return key;
    }
    return NULL;
}

static const char *find_choice(const struct config_key *key, const char *text)
{
    for (const char *const *choice = key->choices; *choice; choice++) {
        if (toml_same_word(*choice, text))
            return *choice;
    }
    return NULL;
}

static const struct toml *find_value(const struct config *config,
                                     const struct config_section *section,
                                     const struct config_key *key)
{
    for (size_t i = 0; config && i < config->count; i++) {
        if (config->settings[i].section == section && config->settings[i].key == key)
            return config->settings[i].value;
    }
    return NULL;
}

static enum err check_value(const struct config *config, const struct config_key *key,
                            const struct toml *value, struct why *why)
{
    static const enum toml_type wanted[] = {
        [CONFIG_TEXT] = TOML_TEXT, [CONFIG_NUMBER] = TOML_INTEGER, [CONFIG_BOOL] = TOML_BOOL};

    if (value->type != wanted[key->type])
        return fail_with(why, ERR_MALFORMED, "%s:%d: %s must be %s, not %s", config->path,
                         value->line, key->name, toml_type_name(wanted[key->type]),
                         toml_type_name(value->type));
    if (key->type == CONFIG_NUMBER && (value->integer < key->min || value->integer > key->max))
        return fail_with(why, ERR_MALFORMED,
                         "%s:%d: %s must be from %" PRId64 " to %" PRId64 ", not %" PRId64,
                         config->path, value->line, key->name, key->min, key->max, value->integer);
    if (key->type == CONFIG_TEXT && key->choices && !find_choice(key, value->text)) {
        struct guess guess = {.word = value->text};
        for (const char *const *choice = key->choices; *choice; choice++)
            guess_offer(&guess, *choice);
        return guess_fail(&guess, config, value->line, key->name, why);
    }
    return ERR_OK;
}

static struct setting *add_setting(struct config *config, struct setting setting)
{
    config->settings = xreallocarray(config->settings, config->count + 1, sizeof setting);
    config->settings[config->count] = setting;
    return &config->settings[config->count++];
}

static enum err take_setting(struct config *config, const struct config_section *section,
                             const struct toml *value, struct why *why)
{
    const struct config_key *key = find_key(section, value->key);

    if (!key) {
        struct guess guess = {.word = value->key};
        for (key = section->keys; key->name; key++)
            guess_offer(&guess, key->name);
        return guess_fail(&guess, config, value->line, "key", why);
    }
    const struct toml *first = find_value(config, section, key);
    if (first)
        return fail_with(why, ERR_MALFORMED,
                         "%s:%d: %s is already set on line %d; keep one of them", config->path,
                         value->line, key->name, first->line);
    add_setting(config, (struct setting){section, key, value});
    return check_value(config, key, value, why);
}

/* `home` is the section that the value stands in, if there is one. */
static enum err take_placed(struct config *config, const struct config_section *const *sections,
                            const struct config_section *home, const struct toml *value,
                            struct why *why)
{
    bool at_home = home && find_key(home, value->key);

    for (; !at_home && *sections; sections++) {
        if ((*sections)->has_named_tables || !find_key(*sections, value->key))
            continue;
        if (!*(*sections)->name)
            return fail_with(why, ERR_MALFORMED, "%s:%d: %s belongs above the first [section]",
                             config->path, value->line, value->key);
        return fail_with(why, ERR_MALFORMED, "%s:%d: %s belongs under [%s]", config->path,
                         value->line, value->key, (*sections)->name);
    }
    if (!home)
        return fail_with(why, ERR_MALFORMED, "%s:%d: unknown key \"%s\"; keys go under a [section]",
                         config->path, value->line, value->key);
    return take_setting(config, home, value, why);
}

static const struct config_section *find_section(const struct config_section *const *sections,
                                                 const char *name)
{
    while (*sections && !toml_same_word((*sections)->name, name))
        sections++;
    return *sections;
}

static enum err take_named(struct config *config, const struct config_section *section,
                           const struct toml *table, struct why *why)
{
    if (table->type != TOML_TABLE)
        return fail_with(why, ERR_MALFORMED, "%s:%d: %s belongs under [%s.NAME]", config->path,
                         table->line, table->key, section->name);
    struct setting *setting = add_setting(config, (struct setting){section, .value = table});
    return config_from_table(config->path, table, section, &setting->table, why);
}

static enum err take_top(struct config *config, const struct config_section *const *sections,
                         const struct toml *item, struct why *why)
{
    if (item->type != TOML_TABLE)
        return take_placed(config, sections, find_section(sections, ""), item, why);

    const struct config_section *section = find_section(sections, item->key);
    if (!section) {
        struct guess guess = {.word = item->key};
        for (; *sections; sections++) {
            if (*(*sections)->name)
                guess_offer(&guess, (*sections)->name);
        }
        return guess_fail(&guess, config, item->line, "section", why);
    }
    enum err err = ERR_OK;
    for (size_t i = 0; !err && i < item->count; i++)
        err = section->has_named_tables
                  ? take_named(config, section, item->items[i], why)
                  : take_placed(config, sections, section, item->items[i], why);
    return err;
}

static enum err hand_over(struct config *config, enum err err, struct config **out)
{
    *out = err ? NULL : config;
    if (err)
        config_free(config);
    return err;
}

enum err config_load(const char *path, const struct config_section *const *sections,
                     struct config **out, struct why *why)
{
    struct config *config = xcalloc(1, sizeof *config);

    config->path = path ? file_expand_home(path) : file_config_path("config.toml");
    enum err err = toml_load(config->path, &config->root, why);
    if (err == ERR_MISSING && !path)
        err = ERR_OK;
    for (size_t i = 0; !err && config->root && i < config->root->count; i++)
        err = take_top(config, sections, config->root->items[i], why);
    return hand_over(config, err, out);
}

enum err config_from_table(const char *path, const struct toml *table,
                           const struct config_section *section, struct config **out,
                           struct why *why)
{
    struct config *config = xcalloc(1, sizeof *config);
    enum err err = ERR_OK;

    config->path = xstrdup(path);
    for (size_t i = 0; !err && i < table->count; i++)
        err = take_setting(config, section, table->items[i], why);
    return hand_over(config, err, out);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->count; i++)
        config_free(config->settings[i].table);
    toml_free(config->root);
    free(config->settings);
    free(config->path);
    free(config);
}

static const struct config_key *declared(const struct config_section *section, const char *name,
                                         enum config_type type)
{
    const struct config_key *key = find_key(section, name);

    assert(key && key->type == type);
    return key;
}

const char *config_text(const struct config *config, const struct config_section *section,
                        const char *key)
{
    const struct config_key *row = declared(section, key, CONFIG_TEXT);
    const struct toml *value = find_value(config, section, row);

    if (!value)
        return row->fallback.text;
    return row->choices ? find_choice(row, value->text) : value->text;
}

int64_t config_number(const struct config *config, const struct config_section *section,
                      const char *key)
{
    const struct config_key *row = declared(section, key, CONFIG_NUMBER);
    const struct toml *value = find_value(config, section, row);

    return value ? value->integer : row->fallback.number;
}

bool config_bool(const struct config *config, const struct config_section *section, const char *key)
{
    const struct config_key *row = declared(section, key, CONFIG_BOOL);
    const struct toml *value = find_value(config, section, row);

    return value ? value->on : row->fallback.on;
}

const struct config *config_named_table(const struct config *config,
                                        const struct config_section *section, size_t index,
                                        const char **name)
{
    for (size_t i = 0; config && i < config->count; i++) {
        if (config->settings[i].section == section && index-- == 0) {
            *name = config->settings[i].value->key;
            return config->settings[i].table;
        }
    }
    return NULL;
}

bool config_has(const struct config *config, const struct config_section *section, const char *key)
{
    return find_value(config, section, find_key(section, key)) != NULL;
}

enum err config_complain(const struct config *config, const struct config_section *section,
                         const char *key, struct why *why, const char *format, ...)
{
    const struct toml *value = find_value(config, section, find_key(section, key));

    char *complaint = FORMAT_ARGUMENTS(format);
    if (value)
        why_write(why, "%s:%d: %s: %s", config->path, value->line, key, complaint);
    else
        why_write(why, "%s: %s", key, complaint);
    free(complaint);
    return ERR_MALFORMED;
}
