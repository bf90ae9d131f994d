#include "agent/tools.h"

#include <event2/event.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/words.h"
#include "base/text.h"
#include "term/readable.h"

#define SCREEN_SCROLLBACK 100
#define TEXT_FIELD(name) "\"" name "\":{\"type\":\"string\"}"
#define SCHEMA(fields, required)                                                                   \
    "{\"type\":\"object\",\"properties\":{" fields "},\"required\":[" required "]}"

const struct model_tool tools[TOOL_COUNT] = {
    {"run",
     "Run a shell command in the sandbox, with no input, and get its output and exit status. Each "
     "call starts in the shared shell's folder. It is killed after `seconds` (120).",
     SCHEMA(TEXT_FIELD("command") ",\"seconds\":{\"type\":\"integer\"}", "\"command\"")},
    {"read", "Read a text file.", SCHEMA(TEXT_FIELD("path"), "\"path\"")},
    {"write", "Create or replace a file, and the folders above it.",
     SCHEMA(TEXT_FIELD("path") "," TEXT_FIELD("content"), "\"path\",\"content\"")},
    {"edit", "In a file, replace the text `old`, which must occur exactly once, with `new`.",
     SCHEMA(TEXT_FIELD("path") "," TEXT_FIELD("old") "," TEXT_FIELD("new"),
            "\"path\",\"old\",\"new\"")},
    {"screen", "Read the terminal that the people in the room share.", SCHEMA("", "")},
};

struct tool_use {
    struct assignment *assignment;
    const struct tool_events *events;
    void *context;
    json_t *arguments;
    size_t output_max;
    const struct term *screen; /* only while starting */

    struct event *soon;
    char *answer;
    bool failed;
};

void tool_drop(struct tool_use *use)
{
    if (!use)
        return;
    event_free(use->soon);
    json_decref(use->arguments);
    free(use->answer);
    free(use);
}

static void on_soon(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct tool_use use = *(struct tool_use *)context;
    char *text = text_clean(span_text(use.answer));

    tool_drop(context);
    use.events->done(use.context, text, use.failed);
    free(text);
}

PRINTF(3, 4) static void answer(struct tool_use *use, bool failed, const char *format, ...)
{
    use->answer = FORMAT_ARGUMENTS(format);
    use->failed = failed;
    timer_start(use->soon, 0);
}

/* Arguments, each under its own name and then those that other tools give it */

#define COMMAND WORDS("command", "cmd", "script")
#define PATH WORDS("path", "file_path", "file", "filename")
#define CONTENT WORDS("content", "contents", "text")
#define OLD WORDS("old", "old_string", "old_str", "old_text")
#define NEW WORDS("new", "new_string", "new_str", "new_text")

/* If it is missing, answers so and returns NULL. */
static const char *need(struct tool_use *use, const char *const *names)
{
    for (const char *const *name = names; *name; name++) {
        const char *text = json_string_value(json_object_get(use->arguments, *name));
        if (text)
            return text;
    }
    if (!use->answer)
        answer(use, true, "this tool needs the argument \"%s\", a string", names[0]);
    return NULL;
}

/* Steps */

static void on_held(void *context, const char *reason)
{
    struct tool_use *use = context;

    if (use->events->held)
        use->events->held(use->context, reason);
}

static void on_output(void *context, struct span so_far)
{
    struct tool_use *use = context;

    if (use->events->output)
        use->events->output(use->context, so_far);
}

static void take_step(struct tool_use *use, const struct step *step,
                      const struct step_events *events)
{
    struct why why;

    if (assignment_do(use->assignment, step, events, use, &why))
        answer(use, true, "%s", why.text);
}

static void on_ran(void *context, const struct step_result *result)
{
    char *output = readable_output(result->output);
    const char *gap = *output && output[strlen(output) - 1] != '\n' ? "\n" : "";

    if (result->failure)
        answer(context, true, "%s%s[%s]", output, gap, result->failure);
    else
        answer(context, result->status != 0, "%s%s[exit status %d]", output, gap, result->status);
    free(output);
}

static void on_read(void *context, const struct step_result *result)
{
    if (result->failure || result->status) {
        on_ran(context, result);
        return;
    }
    char *text = text_clean(result->output);
    answer(context, false, "%s%s", *text ? text : "[the file is empty]",
           result->clipped ? "\n[for the middle, run sed -n FIRST,LASTp or grep]" : "");
    free(text);
}

static void on_written(void *context, const struct step_result *result)
{
    if (result->failure || result->status)
        on_ran(context, result);
    else
        answer(context, false, "wrote %s", need(context, PATH));
}

static void write_bytes(struct tool_use *use, struct span bytes)
{
    static const struct step_events events = {.held = on_held, .output = NULL, .done = on_written};

    take_step(use, &(struct step){STEP_WRITE, bytes, need(use, PATH)}, &events);
}

static void put_lines(struct buf *out, const char *text, bool crlf)
{
    for (const char *at = text; *at; at++) {
        if (crlf && *at == '\n' && (at == text || at[-1] != '\r'))
            buf_put_u8(out, '\r');
        buf_put_u8(out, (uint8_t)*at);
    }
}

static const uint8_t *find(struct span text, const struct buf *part)
{
    return text.len && part->len ? memmem(text.data, text.len, part->data, part->len) : NULL;
}

static void replace_in(struct tool_use *use, struct span file)
{
    /* The model was shown the file with plain line ends. */
    const uint8_t *line_end = file.len ? memchr(file.data, '\n', file.len) : NULL;
    bool crlf = line_end && line_end > file.data && line_end[-1] == '\r';
    struct buf old = {0}, edited = {0};

    put_lines(&old, need(use, OLD), crlf);
    const uint8_t *found = find(file, &old);
    size_t at = found ? (size_t)(found - file.data) : 0;
    if (!found) {
        answer(use, true, "`old` is not in the file; read it, and copy the text exactly");
    } else if (find(span_skip(file, at + 1), &old)) {
        answer(use, true, "`old` occurs more than once; add the lines around it");
    } else {
        buf_put_span(&edited, span_head(file, at));
        put_lines(&edited, need(use, NEW), crlf);
        buf_put_span(&edited, span_skip(file, at + old.len));
        write_bytes(use, buf_span(&edited));
    }
    buf_free(&old);
    buf_free(&edited);
}

static void on_read_to_edit(void *context, const struct step_result *result)
{
    if (result->failure || result->status)
        on_ran(context, result);
    else if (result->clipped)
        answer(context, true, "the file is over %zu bytes; edit it with sed", STEP_FILE_MAX);
    else
        replace_in(context, result->output);
}

/* The tools */

static void start_run(struct tool_use *use)
{
    static const struct step_events events = {.held = on_held, .output = on_output, .done = on_ran};
    json_int_t seconds = json_integer_value(json_object_get(use->arguments, "seconds"));
    const char *command = need(use, COMMAND);

    if (command)
        take_step(
            use,
            &(struct step){STEP_RUN, span_text(command), NULL, use->output_max,
                           seconds > 0 ? (int)MIN(seconds, TASK_SECONDS_MAX) : TOOL_RUN_SECONDS},
            &events);
}

static void start_read(struct tool_use *use)
{
    static const struct step_events events = {.done = on_read};
    struct step step = {STEP_READ, SPAN_EMPTY, need(use, PATH), use->output_max, TOOL_RUN_SECONDS};

    if (step.path)
        take_step(use, &step, &events);
}

static void start_write(struct tool_use *use)
{
    const char *content = need(use, CONTENT);

    if (need(use, PATH) && content)
        write_bytes(use, span_text(content));
}

static void start_edit(struct tool_use *use)
{
    static const struct step_events events = {.done = on_read_to_edit};
    struct step step = {STEP_READ, SPAN_EMPTY, need(use, PATH), STEP_FILE_MAX, TOOL_RUN_SECONDS};
    const char *old = need(use, OLD);

    if (!step.path || !old || !need(use, NEW))
        return;
    if (*old)
        take_step(use, &step, &events);
    else
        answer(use, true, "`old` is empty; to replace the whole file, use write");
}

static void start_screen(struct tool_use *use)
{
    if (!use->screen) {
        answer(use, true, "the room has no shared terminal just now");
        return;
    }
    char *text = readable_screen(use->screen, SCREEN_SCROLLBACK, use->output_max);
    answer(use, false, "%s", *text ? text : "[the screen is blank]");
    free(text);
}

/* In the order of `tools`. */
static const struct {
    void (*start)(struct tool_use *use);
    const char *const *aliases;
} handlers[TOOL_COUNT] = {
    {start_run, WORDS("shell", "bash", "sh", "exec", "execute", "run_command", "run_shell")},
    {start_read, WORDS("read_file", "view")},
    {start_write, WORDS("write_file", "create_file")},
    {start_edit, WORDS("edit_file", "str_replace")},
    {start_screen, WORDS("read_screen")},
};

const struct model_tool *tool_find(const char *name)
{
    for (size_t i = 0; i < TOOL_COUNT; i++) {
        bool found = strcasecmp(name, tools[i].name) == 0;
        for (const char *const *alias = handlers[i].aliases; *alias; alias++)
            found |= strcasecmp(name, *alias) == 0;
        if (found)
            return &tools[i];
    }
    return NULL;
}

struct tool_use *tool_start(struct event_base *base, struct assignment *assignment,
                            const struct tool_call *call, const struct tool_events *events,
                            void *context)
{
    const struct model_tool *tool = tool_find(call->name);
    struct tool_use *use = xmalloc(sizeof *use);

    *use = (struct tool_use){assignment,
                             events,
                             context,
                             json_deep_copy(call->arguments),
                             call->output_max ? call->output_max : STEP_OUTPUT,
                             call->screen,
                             evtimer_new(base, on_soon, use)};
    if (tool)
        handlers[tool - tools].start(use);
    else
        answer(use, true, "there is no such tool; use run, read, write, edit or screen");
    return use;
}
