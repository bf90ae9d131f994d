#include "client/commands.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

#define BLANKS " \t\n"
#define HELP_WIDTH 78
#define AREA_WIDTH 8
#define STEP_WIDTH 18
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

/* All that a newcomer needs, in the order of need. */
static void put_first_steps(struct buf *out)
{
    static const char *const steps[] = {"sbx ENGINE [gui]", "invite [web]", "grant NAME",
                                        "ai start", "quit"};
    const struct command *command;
    const char *args;

    for (size_t i = 0; i < COUNT(steps); i++) {
        if (!command_find(steps[i], &command, &args, NULL) && command)
            buf_printf(out, "/%-*s%s\n", STEP_WIDTH, steps[i], command->summary);
    }
}

static size_t first_of_area(const char *wanted)
{
    const char *area;
    size_t index = 0;

    while (command_at(index, &area) && strcmp(area, wanted) != 0)
        index++;
    return index;
}

static void put_area(struct buf *out, const char *wanted)
{
    const struct command *command;
    const char *area;
    size_t line_start = out->len;

    buf_printf(out, "%-*s", AREA_WIDTH, wanted);
    for (size_t i = 0; (command = command_at(i, &area)); i++) {
        size_t len = strcspn(command->name, " ");
        if (strcmp(area, wanted) != 0 || has_earlier_row(i, command->name, len))
            continue;
        if (out->len - line_start + len + 2 > HELP_WIDTH) {
            line_start = out->len + 1;
            buf_printf(out, "\n%*s", AREA_WIDTH, "");
        }
        buf_printf(out, " /%.*s", (int)len, command->name);
    }
    buf_put_u8(out, '\n');
}

static void put_overview(struct buf *out)
{
    const char *area;

    put_first_steps(out);
    buf_put_text(out, "\nThe rest can wait. /help COMMAND or /help AREA says more.\n");
    for (size_t i = 0; command_at(i, &area); i++) {
        if (first_of_area(area) == i)
            put_area(out, area);
    }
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
