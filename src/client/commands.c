#include "client/commands.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

#define BLANKS " \t\n"
#define HELP_WIDTH 76
#define AREA_WIDTH 9
#define USAGE_WIDTH 28

const struct command *command_at(size_t index, const char **area)
{
    const struct feature *feature;

    for (size_t i = 0; (feature = feature_at(i)); i++) {
        for (const struct command *command = feature->commands; command->name; command++) {
            if (index-- > 0)
                continue;
            if (area)
                *area = feature->area;
            return command;
        }
    }
    return NULL;
}

/* What follows `name` at the start of `line`, or NULL if it is not there as whole words. */
static const char *after_name(const char *line, const char *name)
{
    for (;;) {
        size_t len = strcspn(name, " ");
        if (strncasecmp(line, name, len) != 0 || strcspn(line, BLANKS) != len)
            return NULL;
        line += len;
        if (!name[len])
            return *line ? line + 1 : line;
        name += len + 1;
        line += strspn(line, BLANKS);
    }
}

static enum err unknown(const char *line, struct why *why)
{
    char *typed = xstrndup(line, utf8_prefix(span_of(line, strcspn(line, BLANKS)), 40).len);
    const struct command *command, *near = NULL;
    size_t best = strlen(typed) > 4 ? 3 : 2;

    for (size_t i = 0; (command = command_at(i, NULL)); i++) {
        bool is_start = strlen(typed) > 1 && strncasecmp(typed, command->name, strlen(typed)) == 0;
        size_t distance = is_start ? 1 : text_distance(typed, command->name);
        if (distance < best) {
            best = distance;
            near = command;
        }
    }
    if (near)
        why_write(why, "there is no /%s; did you mean /%s?", typed, near->name);
    else
        why_write(why,
                  "there is no /%s; /help lists the commands, and //text sends a line that "
                  "starts with a slash",
                  typed);
    free(typed);
    return ERR_USAGE;
}

enum err command_find(const char *line, const struct command **out, const char **args,
                      struct why *why)
{
    const struct command *command;

    *out = NULL;
    for (size_t i = 0; (command = command_at(i, NULL)); i++) {
        const char *rest = command->run ? after_name(line, command->name) : NULL;
        if (rest && (!*out || strlen(command->name) > strlen((*out)->name))) {
            *out = command;
            *args = rest;
        }
    }
    return *out ? ERR_OK : unknown(line, why);
}

bool command_overtakes(const char *line)
{
    const struct command *command;
    const char *rest;

    if (command_find(line, &command, &rest, NULL) || !command)
        return false;
    if (command->overtakes == OVERTAKES_WITH_NOW)
        rest = after_name(rest + strspn(rest, BLANKS), "now");
    return command->overtakes == OVERTAKES_ALWAYS ||
           (command->overtakes && rest && command_is_bare(rest));
}

bool command_is_bare(const char *args)
{
    return text_trim(span_text(args)).len == 0;
}

static void put_row(struct buf *out, const struct command *command)
{
    size_t start = out->len;

    buf_printf(out, "/%s %s", command->name, command->usage);
    int width = (int)(out->len - start);
    buf_printf(out, "%*s%s\n", width < USAGE_WIDTH ? USAGE_WIDTH - width : 2, "", command->summary);
}

static bool has_earlier_row(size_t index, const char *name, size_t len)
{
    while (index-- > 0) {
        const char *other = command_at(index, NULL)->name;
        if (strcspn(other, " ") == len && strncmp(other, name, len) == 0)
            return true;
    }
    return false;
}

static void put_overview(struct buf *out)
{
    const struct command *command;
    const char *area, *last_area = "";
    size_t line_start = 0;

    put_row(out, command_at(0, NULL));
    for (size_t i = 0; (command = command_at(i, &area)); i++) {
        size_t len = strcspn(command->name, " ");
        bool is_new_area = strcmp(area, last_area) != 0;
        if (has_earlier_row(i, command->name, len))
            continue;
        if (is_new_area || out->len - line_start + len + 2 > HELP_WIDTH) {
            line_start = out->len + 1;
            buf_printf(out, "\n%-*s", AREA_WIDTH, is_new_area ? area : "");
        }
        buf_printf(out, " /%.*s", (int)len, command->name);
        last_area = area;
    }
    buf_put_text(out, "\n\n/help COMMAND or /help AREA says more. //text sends a leading slash.\n");
}

enum err command_help(const char *topic, char **out, struct why *why)
{
    const struct command *command;
    const char *area;
    struct buf rows = {0};

    topic += topic[0] == '/';
    for (size_t i = 0; *topic && (command = command_at(i, &area)); i++) {
        bool is_named = after_name(command->name, topic);
        if (is_named || strcasecmp(area, topic) == 0)
            put_row(&rows, command);
        if (is_named && command->details)
            buf_printf(&rows, "  %s\n", command->details);
    }
    if (!*topic)
        put_overview(&rows);
    if (!rows.len)
        return unknown(topic, why);
    rows.len--;
    *out = buf_take_text(&rows);
    return ERR_OK;
}
