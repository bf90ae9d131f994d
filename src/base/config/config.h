/* config.h: the one configuration file. Each consumer declares its section beside its code:
 *
 *     const struct config_section bell_config = {"bell", (const struct config_key[]){
 *         {"on", CONFIG_BOOL, .fallback.on = true, .help = "ring when mentioned"},
 *         {"gap", CONFIG_NUMBER, .fallback.number = 5, .min = 0, .max = 60, .help = "…"},
 *         {"tone", CONFIG_TEXT, .fallback.text = "low", .choices = CONFIG_CHOICES("low", "high")},
 *         {0},
 *     }};
 *
 * Sections, keys and choices are matched ignoring case, and - equals _. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/err.h"

enum config_type {
    CONFIG_TEXT,
    CONFIG_NUMBER,
    CONFIG_BOOL,
};

#define CONFIG_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

struct config_key {
    const char *name;
    enum config_type type;
    union {
        const char *text; /* may be NULL */
        int64_t number;
        bool on;
    } fallback;
    int64_t min, max;           /* of a number */
    const char *const *choices; /* of text; NULL allows any */
    const char *help;
};

struct config_section {
    const char *name;              /* "" for the keys above the first [section] */
    const struct config_key *keys; /* ends with a row whose name is NULL */
    bool has_named_tables;         /* written [section.NAME], each with those keys */
};

struct config;
struct toml;

/* Reads `path`, which must exist; or, if it is NULL, config.toml in the user's configuration
 * folder, which need not. `sections` ends with NULL. An unknown section or key, a wrong type or a
 * value out of range is ERR_MALFORMED, worded "FILE:LINE: cause". */
enum err config_load(const char *path, const struct config_section *const *sections,
                     struct config **out, struct why *why);
/* The same check for one table of another file, such as a profile. The table must outlive *out. */
enum err config_from_table(const char *path, const struct toml *table,
                           const struct config_section *section, struct config **out,
                           struct why *why);
void config_free(struct config *config);

/* `config` may be NULL, which gives the fallback. The key must be one that the section declares,
 * with that type. Text lasts until config_free; a choice comes back spelt as declared. */
const char *config_text(const struct config *config, const struct config_section *section,
                        const char *key);
int64_t config_number(const struct config *config, const struct config_section *section,
                      const char *key);
bool config_bool(const struct config *config, const struct config_section *section,
                 const char *key);
/* One of a section's named tables, to be read by the calls above. NULL past the last. */
const struct config *config_named_table(const struct config *config,
                                        const struct config_section *section, size_t index,
                                        const char **name);
/* Whether the file sets the key. */
bool config_has(const struct config *config, const struct config_section *section, const char *key);

/* A consumer's own complaint about a value: writes "FILE:LINE: KEY: complaint" and returns
 * ERR_MALFORMED. */
PRINTF(5, 6)
enum err config_complain(const struct config *config, const struct config_section *section,
                         const char *key, struct why *why, const char *format, ...);
