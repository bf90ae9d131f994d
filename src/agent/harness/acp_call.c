#include "agent/harness/acp_call.h"

#include "base/process/words.h"
#include "base/text.h"
#include "model/json_text.h"

#define DESCRIPTION_MAX 300
#define PLAN_ENTRIES_MAX 30

static bool is_among(const char *word, const char *const *list)
{
    while (*list && strcmp(*list, word) != 0)
        list++;
    return *list;
}

static const char *first_text(const json_t *object, const char *const *keys)
{
    while (keys[1] && !*json_text_at(object, *keys))
        keys++;
    return json_text_at(object, *keys);
}

/* Goose names its tool, and gives every one the kind "other". */
static const char *kind_of(const json_t *call)
{
    const json_t *goose = json_object_get(json_object_get(call, "_meta"), "goose");
    const char *tool = json_text_at(json_object_get(goose, "toolCall"), "toolName");
    const char *kind = json_text_at(call, "kind");

    tool += span_starts(span_text(tool), "developer__") ? strlen("developer__") : 0;
    if (strcmp(tool, "shell") == 0)
        return "execute";
    if (is_among(tool, WORDS("write", "edit")))
        return "edit";
    if (is_among(tool, WORDS("tree", "read_image")))
        return "read";
    return *kind && strlen(kind) <= STEP_PATH_MAX ? kind : "other";
}

static const char *within(const char *folder, const char *path)
{
    size_t len = strlen(folder);

    if (!len || strncmp(path, folder, len) != 0 || (path[len] && path[len] != '/'))
        return path;
    /* The gate could not tell where the rest leads. */
    if (strstr(path, "/../") || (path[len] && path[len + 1] == '~'))
        return path;
    const char *rest = path + len + strspn(path + len, "/");
    return *rest ? rest : ".";
}

static void put_quoted(struct buf *out, const char *word)
{
    buf_put_u8(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buf_put_text(out, "'\\'");
        buf_put_u8(out, (uint8_t)*word);
    }
    buf_put_u8(out, '\'');
}

/* False if the call does not say. */
static bool put_command(const json_t *call, const char *folder, struct buf *out)
{
    const json_t *input = json_object_get(call, "rawInput");
    const json_t *command = json_object_get(input, "command");
    const char *place = within(folder, first_text(input, WORDS("cwd", "workdir", "dir_path")));

    if (*place && strcmp(place, ".") != 0) {
        buf_put_text(out, "cd ");
        put_quoted(out, place);
        buf_put_text(out, "; ");
    }
    size_t start = out->len;
    for (size_t i = 0; i < json_array_size(command); i++) {
        const char *word = json_string_value(json_array_get(command, i));
        buf_put_text(out, i ? " " : "");
        put_quoted(out, word ? word : "");
    }
    /* Gemini CLI gives it only as the title. */
    if (!json_is_array(command))
        buf_put_text(out, input ? first_text(input, WORDS("command", "cmd"))
                                : json_text_at(call, "title"));
    return out->len > start;
}

static const char *path_in_input(const json_t *call)
{
    return first_text(json_object_get(call, "rawInput"),
                      WORDS("path", "file_path", "filePath", "filepath", "notebook_path"));
}

/* The file at `index` among the call's diffs; failing any, its locations; failing those, the one in
 * its input. "" past the last. */
static const char *find_file(const json_t *call, size_t index, const char **text)
{
    const json_t *content = json_object_get(call, "content");
    const json_t *locations = json_object_get(call, "locations");
    size_t diffs = 0;

    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *item = json_array_get(content, i);
        if (*json_text_at(item, "path") && diffs++ == index) {
            *text = json_text_at(item, "newText");
            return json_text_at(item, "path");
        }
    }
    *text = first_text(json_object_get(call, "rawInput"),
                       WORDS("content", "after", "new_string", "newString", "diff"));
    if (diffs)
        return "";
    if (json_array_size(locations))
        return json_text_at(json_array_get(locations, index), "path");
    return index ? "" : path_in_input(call);
}

static struct step other_tool(const json_t *call, const char *kind, struct buf *scratch)
{
    const json_t *input = json_object_get(call, "rawInput");

    scratch->len = 0;
    buf_printf(scratch, "%s ", *json_text_at(call, "title") ? json_text_at(call, "title") : kind);
    if (json_object_size(input))
        json_dump_callback(input, buf_put_dumped, scratch, 0);
    return (struct step){STEP_TOOL, text_trim(buf_span(scratch)), kind};
}

bool acp_call_step(const json_t *call, const char *folder, size_t index, struct buf *scratch,
                   struct step *out)
{
    const char *kind = kind_of(call), *text;
    const char *path = within(folder, find_file(call, index, &text));

    scratch->len = 0;
    if (strcmp(kind, "edit") == 0 && *path)
        *out = (struct step){STEP_WRITE, utf8_prefix(span_text(text), STEP_FILE_MAX), path};
    else if (index)
        return false;
    else if (strcmp(kind, "execute") == 0 && put_command(call, folder, scratch))
        *out = (struct step){STEP_RUN, buf_span(scratch), ""};
    else if (strcmp(kind, "read") == 0 && *path)
        *out = (struct step){STEP_READ, SPAN_EMPTY, path};
    else
        *out = other_tool(call, kind, scratch);
    out->only_asks = true;
    return true;
}

void acp_call_describe(const json_t *call, const char *folder, struct buf *out)
{
    struct buf scratch = {0};
    struct step step;

    acp_call_step(call, folder, 0, &scratch, &step);
    bool is_file = step.kind == STEP_READ || step.kind == STEP_WRITE;
    struct span what = is_file ? span_text(step.path) : step.bytes;
    buf_put_text(out, step.kind == STEP_RUN     ? "runs: "
                      : step.kind == STEP_READ  ? "reads "
                      : step.kind == STEP_WRITE ? "writes "
                                                : "uses: ");
    buf_put_span(out, utf8_prefix(what, DESCRIPTION_MAX));
    buf_put_text(out, what.len > DESCRIPTION_MAX ? "…" : "");
    buf_free(&scratch);
}

void acp_call_output(const json_t *call, struct buf *out)
{
    const json_t *content = json_object_get(call, "content");

    for (size_t i = 0; i < json_array_size(content); i++) {
        const char *text =
            json_text_at(json_object_get(json_array_get(content, i), "content"), "text");
        if (*text)
            buf_printf(out, "%s\n", text);
    }
}

void acp_plan_describe(const json_t *entries, struct buf *out)
{
    for (size_t i = 0; i < MIN(json_array_size(entries), PLAN_ENTRIES_MAX); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *status = json_text_at(entry, "status");
        struct span text = span_text(json_text_at(entry, "content"));

        buf_put_text(out, strcmp(status, "completed") == 0     ? "[x] "
                          : strcmp(status, "in_progress") == 0 ? "[>] "
                                                               : "[ ] ");
        buf_put_span(out, utf8_prefix(span_take(&text, '\n'), DESCRIPTION_MAX));
        buf_put_u8(out, '\n');
    }
    if (json_array_size(entries) > PLAN_ENTRIES_MAX)
        buf_printf(out, "and %zu more\n", json_array_size(entries) - PLAN_ENTRIES_MAX);
}
