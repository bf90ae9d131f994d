/* Prints the tables behind --help and /help as JSON. The build makes the man page, the completions,
 * the reference and the browser page's tables from it. */
#include <jansson.h>

#include "base/config/config.h"
#include "cli/settings.h"
#include "cli/subcommands.h"
#include "client/commands.h"
#include "room/custody.h"
#include "room/pins.h"
#include "room/stream.h"
#include "room/task.h"
#include "sandbox/engine/engine.h"
#include "term/term.h"
#include "transfer/name.h"
#include "transfer/offer.h"
#include "wire/door_frames.h"
#include "wire/sealed/kept.h"
#include "wire/sealed/link.h"
#include "wire/sealed/sealed.h"
#include "wire/shell_frames.h"

static json_t *flags_of(const struct subcommand *command)
{
    const struct flag *flag;
    json_t *flags = json_array();

    for (int i = 0; (flag = subcommand_flag_at(command, i)); i++)
        json_array_append_new(flags, json_pack("{ssssssss}", "name", flag->name, "value",
                                               flag->value ? flag->value : "", "help", flag->help,
                                               "letter", (char[]){flag->letter, '\0'}));
    return flags;
}

static json_t *all_subcommands(void)
{
    json_t *list = json_array();

    for (const struct subcommand *const *at = subcommands; *at; at++)
        json_array_append_new(list, json_pack("{ssssssso}", "name", (*at)->name, "operands",
                                              (*at)->operands, "summary", (*at)->summary, "flags",
                                              flags_of(*at)));
    return list;
}

static json_t *all_commands(void)
{
    const struct command *command;
    const char *area;
    json_t *list = json_array();

    for (size_t i = 0; (command = command_at(i, &area)); i++)
        json_array_append_new(list, json_pack("{ssssssssss}", "area", area, "name", command->name,
                                              "usage", command->usage, "summary", command->summary,
                                              "details", command->details ? command->details : ""));
    return list;
}

static json_t *setting_of(const struct config_section *section, const struct config_key *key)
{
    json_t *choices = json_array();
    json_t *fallback = key->type == CONFIG_NUMBER ? json_integer(key->fallback.number)
                       : key->type == CONFIG_BOOL ? json_boolean(key->fallback.on)
                                                  : json_string(key->fallback.text);

    for (size_t i = 0; key->choices && key->choices[i]; i++)
        json_array_append_new(choices, json_string(key->choices[i]));
    return json_pack("{ss+ssso?sIsIsoss}", "section", section->name,
                     section->has_named_tables ? ".NAME" : "", "name", key->name, "default",
                     fallback, "min", (json_int_t)key->min, "max", (json_int_t)key->max, "choices",
                     choices, "help", key->help ? key->help : "");
}

static json_t *all_settings(void)
{
    json_t *list = json_array();

    for (const struct config_section *const *at = settings_sections(); *at; at++) {
        for (const struct config_key *key = (*at)->keys; key->name; key++)
            json_array_append_new(list, setting_of(*at, key));
    }
    return list;
}

static json_t *all_engines(void)
{
    const struct engine *engine;
    json_t *list = json_array();

    for (size_t i = 0; (engine = engine_at(i)); i++)
        json_array_append_new(list, json_string(engine->name));
    return list;
}

/* Those that the browser page must keep too. */
static json_t *page_limits(void)
{
#define LIMIT(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        json_int_t value;
    } limits[] = {
        LIMIT(CHAT_MAX),           LIMIT(FILE_NAME_MAX),  LIMIT(FRAME_FIELDS_MAX),
        LIMIT(FRAME_MAX),          LIMIT(GRANTS_MAX),     LIMIT(KEPT_BYTES_MAX),
        LIMIT(KEPT_LINES_MAX),     LIMIT(KEYS_MAX),       LIMIT(LINK_HANDSHAKE_MS),
        LIMIT(LINK_QUEUE_MAX),     LIMIT(NAME_BYTES_MAX), LIMIT(NAME_CHARS_MAX),
        LIMIT(OFFER_ID_MAX),       LIMIT(OWNER_AWAY_MS),  LIMIT(SEALED_PEERS_MAX),
        LIMIT(STREAMS_PER_MEMBER), LIMIT(STREAM_CHUNK),   LIMIT(TASK_TEXT_MAX),
        LIMIT(TERM_COLS_MAX),      LIMIT(TERM_ROWS_MAX),  LIMIT(MEMBERS_MAX),
        LIMIT(MEMBER_NAME_SIZE),   LIMIT(PINS_MAX),       LIMIT(PIN_BYTES_MAX),
        LIMIT(PROVEN_KEY_SIZE),    LIMIT(SHELLS_MAX),     LIMIT(SHELL_NAME_SIZE),
    };
    json_t *all = json_object();

    for (size_t i = 0; i < COUNT(limits); i++)
        json_object_set_new(all, limits[i].name, json_integer(limits[i].value));
    return all;
}

int main(void)
{
    json_t *tables =
        json_pack("{sssosososo}", "version", HACKHOUSE_VERSION, "subcommands", all_subcommands(),
                  "commands", all_commands(), "settings", all_settings(), "engines", all_engines());
    json_object_set_new(tables, "limits", page_limits());
    int failed = json_dumpf(tables, stdout, JSON_INDENT(1));

    json_decref(tables);
    return failed ? EXIT_FAILED : EXIT_DONE;
}
