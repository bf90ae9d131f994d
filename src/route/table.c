#include "route/table.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/config/config.h"
#include "base/config/toml.h"
#include "base/file.h"
#include "base/process/spawn.h"
#include "base/process/words.h"
#include "base/text.h"

#define SSH_SCHEME "ssh://"
#define NO_BREAK_SPACE "\u00a0"
#define USUAL_PATIENCE 45
#define SECONDS_MAX 3600
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

static const struct route_row built_in[] = {
    /* A resolver that is asked for the new name too soon remembers for half an hour that there
     * is none. The rules in the user's own config.yml would take the place of --url. */
    {.name = "cloudflare",
     .kind = ROUTE_COMMAND,
     .command =
         "cloudflared tunnel --config /dev/null --no-autoupdate --url http://127.0.0.1:{port}",
     .carrier = "Cloudflare",
     .ends_tls = true,
     .delay = 12,
     .patience = 75},
    {.name = "localhost.run",
     .kind = ROUTE_SSH_SERVICE,
     .server = "nokey@localhost.run",
     .port = 80,
     .carrier = "localhost.run",
     .ends_tls = true,
     .patience = USUAL_PATIENCE},
    {.name = "pinggy",
     .kind = ROUTE_SSH_SERVICE,
     .server = "tcp@free.pinggy.io:443",
     .carrier = "Pinggy",
     .patience = USUAL_PATIENCE},
    {.name = "tailscale",
     .kind = ROUTE_COMMAND,
     .command = "tailscale funnel {port}",
     .carrier = "Tailscale",
     .ends_tls = true,
     .patience = 120},
    {.name = "tor",
     .kind = ROUTE_ONION,
     .command = "tor",
     .port = 443,
     .patience = ROUTE_TOR_PATIENCE},
};

static const char *const auto_order[] = {"cloudflare", "localhost.run", "pinggy"};

static const struct config_section row_keys = {
    "", (const struct config_key[]){
            {"command", CONFIG_TEXT},
            {"server", CONFIG_TEXT},
            {"port", CONFIG_NUMBER, .max = UINT16_MAX},
            {"carrier", CONFIG_TEXT},
            {"ends_tls", CONFIG_BOOL},
            {"delay", CONFIG_NUMBER, .max = SECONDS_MAX},
            {"patience", CONFIG_NUMBER, .min = 1, .max = SECONDS_MAX},
            {0},
        }};

struct route_table {
    struct route_row **rows;
    size_t count;
    struct words strings; /* that the rows point to */
};

static const char *keep(struct route_table *table, const char *text)
{
    words_add(&table->strings, text);
    return table->strings.items[table->strings.count - 1];
}

static struct route_row *add(struct route_table *table, const struct route_row *row)
{
    table->rows = xreallocarray(table->rows, table->count + 1, sizeof(struct route_row *));
    return table->rows[table->count++] = xmemdup(row, sizeof *row);
}

static struct route_row *find(const struct route_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++) {
        if (strcasecmp(table->rows[i]->name, name) == 0)
            return table->rows[i];
    }
    return NULL;
}

enum err route_parse_login(const char *text, char **user, struct url *host, struct why *why)
{
    const char *at = strrchr(text, '@');
    size_t user_len = at ? (size_t)(at - text) : 0;
    struct span rest = span_text(at ? at + 1 : text);

    *user = NULL;
    *host = (struct url){0};
    struct span authority = span_take(&rest, '/');
    /* ssh would take a leading dash for an option, and may put either name in a ProxyCommand. */
    if (rest.len || url_parse_authority(authority, host, NULL) || !*host->host ||
        *host->host == '-' || *text == '-' || at == text ||
        strspn(text, NAME_CHARACTERS "@+") < user_len)
        return fail_with(why, ERR_USAGE, "'%s' is not [USER@]HOST[:PORT]", text);
    /* A Host line in ssh's settings may be spelt with capitals. */
    memcpy(host->host, authority.data + (authority.data[0] == '['), strlen(host->host));
    if (at)
        *user = xstrndup(text, user_len);
    return ERR_OK;
}

static enum err check_login(const char *text, struct why *why)
{
    struct url host;
    char *user;
    enum err err = route_parse_login(text, &user, &host, why);

    free(user);
    return err;
}

static enum err find_or_add(struct route_table *table, const char *name, struct route_row **out,
                            struct why *why)
{
    if ((*out = find(table, name)) || strncasecmp(name, SSH_SCHEME, strlen(SSH_SCHEME)) != 0)
        return ERR_OK;
    if (strlen(name) > ROUTE_NAME_MAX || check_login(name + strlen(SSH_SCHEME), NULL))
        return fail_with(why, ERR_USAGE, "'%s' is not ssh://[USER@]HOST[:PORT]", name);
    name = keep(table, name);
    *out = add(table, &(struct route_row){.name = name,
                                          .kind = ROUTE_SSH_OWN,
                                          .server = name + strlen(SSH_SCHEME),
                                          .carrier = name + strlen(SSH_SCHEME),
                                          .patience = USUAL_PATIENCE});
    return ERR_OK;
}

static void take_text(struct route_table *table, const struct config *config, const char *key,
                      const char **field)
{
    if (!config_has(config, &row_keys, key))
        return;
    char *text = text_clean_line(span_text(config_text(config, &row_keys, key)));
    /* A command copied from a web page. */
    for (char *at; (at = strstr(text, NO_BREAK_SPACE)); *at = ' ')
        memmove(at, at + 1, strlen(at));
    *field = keep(table, text);
    free(text);
}

static void take_number(const struct config *config, const char *key, int *field)
{
    if (config_has(config, &row_keys, key))
        *field = (int)config_number(config, &row_keys, key);
}

static enum err take_row(struct route_table *table, const char *name, const struct config *config,
                         struct why *why)
{
    struct route_row *row;

    if (find_or_add(table, name, &row, why))
        return ERR_MALFORMED;
    if (!row) {
        if (!*name || name[strspn(name, NAME_CHARACTERS)] || strlen(name) > ROUTE_NAME_MAX ||
            strcasecmp(name, "auto") == 0 || strcasecmp(name, "off") == 0)
            return fail_with(why, ERR_MALFORMED, "a route cannot be called '%s'", name);
        name = keep(table, name);
        row = add(table, &(struct route_row){.name = name,
                                             .kind = ROUTE_SSH_SERVICE,
                                             .port = 80,
                                             .carrier = name,
                                             .ends_tls = true,
                                             .patience = USUAL_PATIENCE});
    }
    take_text(table, config, "command", &row->command);
    take_text(table, config, "server", &row->server);
    take_text(table, config, "carrier", &row->carrier);
    take_number(config, "port", &row->port);
    take_number(config, "delay", &row->delay);
    take_number(config, "patience", &row->patience);
    if (row->command && !text_trim(span_text(row->command)).len)
        return fail_with(why, ERR_MALFORMED, "the command of %s is empty", name);
    if (row->kind == ROUTE_ONION)
        return ERR_OK;
    if (row->command)
        row->kind = ROUTE_COMMAND;
    if (row->kind != ROUTE_SSH_OWN && config_has(config, &row_keys, "ends_tls"))
        row->ends_tls = config_bool(config, &row_keys, "ends_tls");
    if (row->command ? config_has(config, &row_keys, "server") : !row->server)
        return fail_with(why, ERR_MALFORMED, "%s needs either a command or a server", name);
    return row->command ? ERR_OK : check_login(row->server, why);
}

static enum err take_item(struct route_table *table, const char *path, const struct toml *item,
                          struct why *why)
{
    struct config *config;

    if (item->type != TOML_TABLE)
        return fail_with(why, ERR_MALFORMED, "%s:%d: %s belongs under a route's [name]", path,
                         item->line, item->key);
    if (item->count && item->items[0]->type == TOML_TABLE)
        return fail_with(why, ERR_MALFORMED, "%s:%d: a name with a dot needs quotes: [\"%s.%s\"]",
                         path, item->line, item->key, item->items[0]->key);
    enum err err = config_from_table(path, item, &row_keys, &config, why);
    if (!err && (err = take_row(table, item->key, config, why)))
        why_write(why, "%s:%d: %s", path, item->line, why->text);
    config_free(config);
    return err;
}

enum err route_table_load(struct route_table **out, struct why *why)
{
    struct route_table *table = xcalloc(1, sizeof *table);
    const char *named = getenv("HACKHOUSE_ROUTES");
    bool is_named = named && *named;
    char *path = is_named ? xstrdup(named) : file_config_path("routes.toml");
    struct toml *root = NULL;
    enum err err = toml_load(path, &root, why);

    for (size_t i = 0; i < COUNT(built_in); i++)
        add(table, &built_in[i]);
    if (err == ERR_MISSING && !is_named)
        err = ERR_OK;
    for (size_t i = 0; !err && root && i < root->count; i++)
        err = take_item(table, path, root->items[i], why);
    *out = err ? NULL : table;
    if (err)
        route_table_free(table);
    toml_free(root);
    free(path);
    return err;
}

void route_table_free(struct route_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->count; i++)
        free(table->rows[i]);
    free(table->rows);
    words_free(&table->strings);
    free(table);
}

char *route_table_names(const struct route_table *table)
{
    struct buf names = {0};

    buf_put_text(&names, "auto, " SSH_SCHEME "[USER@]HOST[:PORT]");
    for (size_t i = 0; i < table->count; i++) {
        if (table->rows[i]->kind != ROUTE_SSH_OWN)
            buf_printf(&names, ", %s", table->rows[i]->name);
    }
    return buf_take_text(&names);
}

enum err route_table_find(struct route_table *table, const char *name, const struct route_row **out,
                          struct why *why)
{
    struct route_row *row;
    enum err err = find_or_add(table, name, &row, why);

    *out = row;
    if (err || row)
        return err;
    char *names = route_table_names(table);
    why_write(why, "there is no route called '%s'; use one of: %s", name, names);
    free(names);
    return ERR_USAGE;
}

static bool is_installed(const struct route_row *row)
{
    const char *rest = row->command;
    char *program = rest ? text_next_word(&rest) : NULL;
    bool found = !program || spawn_is_found(program);

    free(program);
    return found;
}

const struct route_row *route_table_next_auto(const struct route_table *table,
                                              const struct route_row *row)
{
    bool is_past = !row;

    for (size_t i = 0; i < COUNT(auto_order); i++) {
        const struct route_row *next = find(table, auto_order[i]);

        if (is_past && is_installed(next))
            return next;
        is_past |= next == row;
    }
    return NULL;
}

char *route_row_disclosure(const struct route_row *row)
{
    if (row->kind == ROUTE_ONION)
        return xstrdup("Tor's relays will carry this room's traffic. They see its timing and size, "
                       "and cannot read it. Guests need Tor too");
    return xasprintf("%s will carry this room's traffic. It sees everyone's IP address, and the "
                     "timing and size of messages, but cannot read them%s",
                     row->carrier,
                     row->ends_tls ? ". It also serves the page to browser guests, and by altering "
                                     "that could get the room's secret"
                                   : "");
}
