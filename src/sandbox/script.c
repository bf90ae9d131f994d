#include "sandbox/script.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/platform.h"
#include "base/process/words.h"

#define FAILURE_MAX 400
/* A channel mixes the two outputs, so errors are held back, and follow a NUL if it fails. */
#define CALL                                                                                       \
    "{ errors=$(\"$@\" 2>&1 >&3 3>&-); } 3>&1 || { printf '\\0%.400s' \"$errors\"; exit 1; }"

struct script {
    struct owner *owner;
    const struct script_events *events;
    void *context;
    struct channel *channel;
    struct event *timer;
    int seconds;
    size_t output_max;
    struct buf output, tail;
};

static const struct room_hooks hooks;

void script_cancel(struct script *script)
{
    if (!script)
        return;
    room_detach(owner_room(script->owner), &hooks, script);
    channel_close(script->channel);
    event_free(script->timer);
    buf_free(&script->output);
    buf_free(&script->tail);
    free(script);
}

static void finish(struct script *script, const char *failure)
{
    room_detach(owner_room(script->owner), &hooks, script);
    channel_close(script->channel);
    script->channel = NULL;
    script->events->done(script->context, failure ? SPAN_EMPTY : buf_span(&script->output),
                         failure);
    script_cancel(script);
}

static void on_data(void *context, struct span bytes)
{
    struct script *script = context;

    buf_put_span(&script->output, span_head(bytes, script->output_max - script->output.len));
    buf_put_span(&script->tail, bytes);
    if (script->tail.len > FAILURE_MAX + 1)
        buf_consume(&script->tail, script->tail.len - FAILURE_MAX - 1);
}

static void on_drained(void *context)
{
    struct script *script = context;

    if (script->events->drained)
        script->events->drained(script->context);
}

static void on_closed(void *context, int status, const char *cause)
{
    struct script *script = context;
    const char *tail = buf_text(&script->tail),
               *mark = platform_find_last(tail, '\0', script->tail.len);
    struct why why;

    script->channel = NULL;
    if (cause)
        why_write(&why, "%s", cause);
    else if (mark && mark[1])
        why_write(&why, "%s", mark + 1);
    else
        why_write(&why, "a command in the sandbox ended with status %d", status);
    finish(script, status ? why.text : NULL);
}

static void on_timeout(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct script *script = context;
    struct why why;

    why_write(&why, "it took more than %d s", script->seconds);
    finish(script, why.text);
}

static void on_sandbox_changed(void *context)
{
    struct script *script = context;

    if (!owner_machine(script->owner))
        finish(script, "the sandbox has stopped");
}

static const struct room_hooks hooks = {.sandbox_changed = on_sandbox_changed};

static enum err launch(struct owner *owner, const struct script_spec *spec,
                       const struct channel_events *events, void *context, struct channel **out,
                       struct why *why)
{
    struct words argv = {0};

    if (!owner_machine(owner))
        return fail_with(why, ERR_OFFLINE, "the sandbox has stopped");
    words_add(&argv, "sh", "-c");
    words_printf(&argv, "%.*s\n%s", (int)spec->text.len, spec->text.data, CALL);
    words_add(&argv, "sh");
    words_extend(&argv, spec->args);

    struct machine_exec exec = {
        .argv = words_list(&argv), .env = WORDS("LC_ALL=C"), .shell = spec->shell};
    enum err err = machine_exec(owner_machine(owner), &exec, events, context, out, why);
    words_free(&argv);
    return err;
}

enum err script_start(struct owner *owner, const struct script_spec *spec,
                      const struct script_events *events, void *context, struct script **out,
                      struct why *why)
{
    static const struct channel_events channel_events = {
        .data = on_data, .drained = on_drained, .closed = on_closed};
    struct script *script = xmalloc(sizeof *script);

    *out = NULL;
    *script = (struct script){.owner = owner,
                              .events = events,
                              .context = context,
                              .seconds = spec->seconds,
                              .output_max = spec->output_max};
    enum err err = launch(owner, spec, &channel_events, script, &script->channel, why);
    if (err) {
        free(script);
        return err;
    }
    script->timer = evtimer_new(owner_base(owner), on_timeout, script);
    if (spec->seconds)
        timer_start(script->timer, spec->seconds * INT64_C(1000));
    room_attach(owner_room(owner), &hooks, script);
    *out = script;
    return ERR_OK;
}

struct channel *script_input(const struct script *script)
{
    return script->channel;
}

enum err script_open(struct owner *owner, const struct script_spec *spec, struct channel **out,
                     struct why *why)
{
    return launch(owner, spec, &(struct channel_events){0}, NULL, out, why);
}
