#include "agent/program_choice.h"

#include <stdlib.h>

#include "base/buf.h"
#include "base/config/toml.h"
#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/* In the order of the TASK_API_ bits. */
static const char *const api_names[] = {"chat", "responses", "messages", "gemini", NULL};

const struct config_section program_config = {
    "program",
    (const struct config_key[]){
        {"command", CONFIG_TEXT, .help = "shell that starts a coding agent which speaks ACP"},
        {"install", CONFIG_TEXT, .help = "shell that is offered if the command is not found"},
        {"mode", CONFIG_TEXT, .help = "the session mode in which it asks before each step"},
        {"api", CONFIG_TEXT, .choices = api_names, .help = "the only API that it may call"},
        {0},
    },
    .has_named_tables = true,
};

static void take_text(const struct config *table, const char *key, const char **field)
{
    const char *text = config_text(table, &program_config, key);

    if (text)
        *field = text_trim(span_text(text)).len ? text : NULL;
}

static enum err take_table(const struct config *table, const char *name, struct task_program *row,
                           struct why *why)
{
    const char *api = config_text(table, &program_config, "api");

    if (!row->name)
        row->name = name;
    take_text(table, "command", &row->command);
    take_text(table, "install", &row->install);
    take_text(table, "mode", &row->mode);
    for (unsigned i = 0; api && api_names[i]; i++) {
        if (api == api_names[i])
            row->apis = 1U << i;
    }
    if (!*name || name[strspn(name, NAME_CHARACTERS)] || strlen(name) > PROGRAM_NAME_MAX ||
        toml_same_word(name, "native") || toml_same_word(name, "simple"))
        return fail_with(why, ERR_MALFORMED,
                         "a program's name has up to %d letters, digits, - and _, and is not "
                         "native or simple; rename [program.%.80s] in the settings",
                         PROGRAM_NAME_MAX, name);
    if (!row->command)
        return fail_with(why, ERR_MALFORMED, "[program.%s] in the settings needs a command", name);
    return ERR_OK;
}

enum err program_choose(const struct config *config, const char *name, struct task_program *out,
                        struct why *why)
{
    const struct task_program *row;
    const struct config *table;
    const char *key;
    struct buf names = {0};
    enum err err = ERR_OK;

    *out = (struct task_program){0};
    for (size_t i = 0; (row = task_program_at(i)); i++) {
        buf_printf(&names, "%s%s", i ? ", " : "", row->name);
        if (toml_same_word(row->name, name))
            *out = *row;
    }
    for (size_t i = 0; (table = config_named_table(config, &program_config, i, &key)); i++) {
        if (toml_same_word(key, name))
            err = take_table(table, key, out, why);
        else if (!task_program_find(key))
            buf_printf(&names, ", %s", key);
    }
    if (!out->name)
        err = fail_with(why, ERR_MISSING, "there is no program \"%.80s\"; use one of: %s", name,
                        buf_text(&names));
    buf_free(&names);
    return err;
}
