/* models_file.h: models.toml, in hack-house's format: each top-level table is a profile. */
#pragma once
#include "base/config/config.h"
#include "base/config/toml.h"

/* The keys of a profile. */
extern const struct config_section models_file_keys;

struct models_file {
    char *path; /* NULL if there is none */
    struct toml *root;
    bool in_working_folder; /* found there, not named by anyone */
};

/* Reads the file that is `named`, or else $HH_MODELS_FILE, ./models.toml, ~/.config/hh/models.toml
 * or models.toml in our own folder, whichever is first. Close it even after a failure. */
enum err models_file_open(const char *named, struct models_file *file, struct why *why);
void models_file_close(struct models_file *file);

/* NULL if there is no such profile. */
const struct toml *models_file_find(const struct models_file *file, const char *name);
/* With ", " between them, for the caller to free; NULL if there are none. */
char *models_file_names(const struct models_file *file);
/* Checks one profile. The file must outlive *out. */
enum err models_file_read(const struct models_file *file, const struct toml *profile,
                          struct config **out, struct why *why);
