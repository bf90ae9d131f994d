#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "sandbox/engine/driver.h"
#include "sandbox/engine/names.h"
#include "sandbox/engine/settings.h"

#define SCRIPT_MAX ((size_t)1 << 20)

extern const struct span embedded_provision_sh;

static unsigned abilities_needed(const struct machine_options *options, bool offline)
{
    return (options->image ? ENGINE_IMAGES : 0) | (options->gui ? ENGINE_DESKTOP : 0) |
           (options->snapshot ? ENGINE_SNAPSHOTS : 0) | (offline ? ENGINE_OFFLINE : 0);
}

static enum err read_script(const struct config *config, struct buf *out, struct why *why)
{
    const char *setting = config_text(config, &sandbox_config, "provision");
    struct buf raw = {0};

    if (!setting) {
        buf_put_span(out, embedded_provision_sh);
        return ERR_OK;
    }
    if (strcasecmp(setting, "none") == 0 || !*setting)
        return ERR_OK;

    char *path = setting[0] == '/' || setting[0] == '~' ? file_expand_home(setting)
                                                        : file_config_path(setting);
    enum err err = file_read(path, SCRIPT_MAX, &raw, why);
    struct span text = text_skip_bom(buf_span(&raw));
    /* A shell takes neither a byte order mark nor CRLF. */
    for (size_t i = 0; i < text.len; i++) {
        if (!span_starts(span_skip(text, i), "\r\n"))
            buf_put_u8(out, text.data[i]);
    }
    if (err && why)
        why_write(why, "%s; check 'provision' under [sandbox]", why->text);
    buf_free(&raw);
    free(path);
    return err;
}

static char *find_goose(void)
{
    char *found = spawn_find("goose", getenv("PATH"));
    char *real = found ? realpath(found, NULL) : NULL;

    free(found);
    return real;
}

enum err recipe_make(const struct engine *engine, const struct machine_options *options,
                     struct recipe *out, struct why *why)
{
    const struct config *config = options->config;
    const struct config_section *section = &sandbox_config;

    *out = (struct recipe){
        .shell = xstrdup(config_text(config, section, "shell")),
        .wants_goose = config_bool(config, section, "goose"),
        .snapshot = options->snapshot ? xstrdup(options->snapshot) : NULL,
        .home = options->home && engine->isolates && !(engine->abilities & ENGINE_SNAPSHOTS)
                    ? xstrdup(options->home)
                    : NULL,
        .is_command_only = options->is_command_only,
        .gui = options->gui,
        .offline =
            options->offline || (engine->isolates && !config_bool(config, section, "network")),
        .bwrap_network = config_bool(config, section, "bwrap_network"),
        .memory_mb = config_number(config, section, "memory_mb"),
        .processes = config_number(config, section, "processes"),
        .cpus = config_number(config, section, "cpus"),
        .disk_gb = config_number(config, section, "disk_gb"),
    };
    out->goose = out->wants_goose ? find_goose() : NULL;
    environment_without_secrets(config, &out->env);
    words_extend(&out->command, options->command);

    enum err err = engine_need(engine, abilities_needed(options, out->offline), why);
    if (!err && out->snapshot)
        err = snapshot_label_check(out->snapshot, why);
    if (!err && engine->abilities & ENGINE_IMAGES) {
        out->image = xstrdup(options->image ? options->image : settings_image(config, engine));
        err = image_name_check(out->image, why);
        if (!err)
            err = capabilities_read(config, &out->capabilities, why);
        if (!err)
            err = read_script(config, &out->script, why);
    }
    if (!err && !engine_is_installed(engine))
        err =
            fail_with(why, ERR_MISSING, "%s is not installed; /sbx %s install shows how to get it",
                      engine->name, engine->name);
    if (!err && out->home)
        err = file_make_folders(out->home, 0700, why);
    if (err)
        recipe_free(out);
    return err;
}

void recipe_free(struct recipe *recipe)
{
    free(recipe->image);
    free(recipe->snapshot);
    free(recipe->shell);
    free(recipe->home);
    free(recipe->goose);
    buf_free(&recipe->script);
    words_free(&recipe->env);
    words_free(&recipe->command);
}
