#include "client/files/ferry.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/words.h"
#include "base/text.h"
#include "sandbox/owner.h"
#include "transfer/name.h"
#include "transfer/sink.h"
#include "transfer/source.h"

#define SAID_MAX 8192
#define PEER "the sandbox"
#define NOT_FOUND_STATUS 127

/* $1 is the name, $2 a hidden one, $3 the kind. It prints where it is, as the shell may move on. */
static const char stage_script[] =
    "if [ -e \"./$1\" ] || [ -L \"./$1\" ]; then\n"
    "    echo 'that name is taken here; move the old one away first'; exit 1\n"
    "fi\n"
    "mkdir \"$2\" || exit\n"
    "if [ \"$3\" = folder ]; then tar -xmf - -C \"$2\"; else cat >\"$2/$1\"; fi &&\n"
    "    { [ \"$3\" != program ] || chmod +x \"$2/$1\"; } && printf '\\0%s' \"$PWD\" && exit\n"
    "rm -rf \"$2\"; exit 1\n";
/* $3 is that place; with $4 the copy is whole, and takes its name. */
static const char commit_script[] = "cd \"$3\" || exit\n"
                                    "[ -z \"$4\" ] || mv -n \"$2/$1\" .\n"
                                    "rmdir \"$2\" 2>/dev/null && exit\n"
                                    "rm -rf \"$2\"; echo 'it cannot take its name'; exit 1\n";
/* A line with the kind and the size, then the content. */
static const char get_script[] =
    "case $1 in '~' | '~/'*) path=$HOME${1#?} ;; /*) path=$1 ;; *) path=./$1 ;; esac\n"
    "[ -e \"$path\" ] || { echo 'there is no such file; check the path'; exit 1; }\n"
    "[ -r \"$path\" ] || { echo 'the shared shell may not read it'; exit 1; }\n"
    "[ -d \"$path\" ] && cd \"$path\" && echo 'folder 0' && exec tar -cf - . 2>/dev/null\n"
    "[ -f \"$path\" ] || { echo 'it is neither a file nor a folder'; exit 1; }\n"
    "kind=file; [ -x \"$path\" ] && kind=program\n"
    "echo $kind $(wc -c <\"$path\") && exec cat \"$path\" 2>/dev/null\n";

struct crossing {
    struct crossing *next;
    struct ferry *ferry;
    bool is_put;
    char *path, *name;
    struct job job;
    struct channel *channel;
    struct buf said;
    uint64_t moved;

    struct source *source;
    char *hidden, *place;
    bool is_abandoned; /* it has been reported as failed, and only clears up */

    struct sink *sink;
    bool is_folder;
};

struct ferry {
    struct client *client;
    struct jobs *jobs;
    const char *downloads;
    struct event *work;
    struct crossing *crossings;
};

static void free_crossing(struct crossing *crossing)
{
    struct crossing **at = &crossing->ferry->crossings;

    while (*at != crossing)
        at = &(*at)->next;
    *at = crossing->next;
    job_end(&crossing->job);
    channel_close(crossing->channel);
    source_free(crossing->source);
    sink_free(crossing->sink);
    buf_free(&crossing->said);
    free(crossing->path);
    free(crossing->name);
    free(crossing->hidden);
    free(crossing->place);
    free(crossing);
}

/* `failure` is NULL on success. */
static void report(struct crossing *crossing, const char *path, const char *failure)
{
    job_end(&crossing->job);
    if (!crossing->is_abandoned)
        jobs_report_outcome(crossing->ferry->jobs, crossing->is_put, path, PEER, failure);
    crossing->is_abandoned = true;
}

static void fail(struct crossing *crossing, const char *reason)
{
    /* Whoever hears of the failure finds no part left. */
    sink_free(crossing->sink);
    crossing->sink = NULL;
    report(crossing, crossing->path, reason);
    free_crossing(crossing);
}

static void cancel(void *context, const char *reason)
{
    struct crossing *crossing = context;

    if (!crossing->is_put) {
        fail(crossing, reason);
        return;
    }
    /* Killing the script would leave its part behind, so it is given the end of input instead. */
    report(crossing, crossing->path, reason);
    source_free(crossing->source);
    crossing->source = NULL;
    channel_end(crossing->channel);
}

static void fail_inside(struct crossing *crossing, int status, const char *cause)
{
    const char *said = buf_text(&crossing->said);
    struct why why;

    if (!cause && !*said)
        cause = status == NOT_FOUND_STATUS ? "the sandbox has no tar; install it there"
                                           : "it changed, or part of it cannot be read";
    why_write(&why, "%.*s", (int)strcspn(cause ? cause : said, "\n"), cause ? cause : said);
    fail(crossing, why.text);
}

static enum err run(struct crossing *crossing, const char *script, const char *const *args,
                    const struct channel_events *events, struct why *why)
{
    struct machine *machine = owner_machine(client_owner(crossing->ferry->client));
    struct words argv = {0};

    if (!machine)
        return fail_with(why, ERR_OFFLINE, "the sandbox has stopped");
    words_add(&argv, "sh", "-c", script, "sh");
    words_extend(&argv, args);
    enum err err = machine_exec(machine, &(struct machine_exec){.argv = words_list(&argv)}, events,
                                crossing, &crossing->channel, why);
    words_free(&argv);
    return err;
}

static void keep_said(void *context, struct span bytes)
{
    struct crossing *crossing = context;

    buf_put_span(&crossing->said, span_head(bytes, SAID_MAX - crossing->said.len));
}

/* Into the sandbox */

static void put_some(void *context)
{
    struct crossing *crossing = context;
    struct span bytes;
    struct why why;

    if (!crossing->source || channel_queued(crossing->channel))
        return;
    if (source_read(crossing->source, SOURCE_SLICE, &bytes, &why)) {
        cancel(crossing, why.text);
        return;
    }
    channel_write(crossing->channel, bytes);
    crossing->moved += bytes.len;
    job_advance(&crossing->job, crossing->moved);
    if (source_is_at_end(crossing->source)) {
        notes_tell(&source_facts(crossing->source)->notes, crossing->ferry->jobs->room,
                   crossing->name);
        source_free(crossing->source);
        crossing->source = NULL;
        channel_end(crossing->channel);
    }
    timer_start(crossing->ferry->work, 0);
}

static void on_committed(void *context, int status, const char *cause)
{
    struct crossing *crossing = context;

    crossing->channel = NULL;
    if (status) {
        fail_inside(crossing, status, cause);
        return;
    }
    char *path = xasprintf("%s/%s", crossing->place, crossing->name);
    report(crossing, path, NULL);
    free_crossing(crossing);
    free(path);
}

static void on_staged(void *context, int status, const char *cause)
{
    static const struct channel_events events = {.data = keep_said, .closed = on_committed};
    struct crossing *crossing = context;
    const char *said = buf_text(&crossing->said);
    struct why why;

    crossing->channel = NULL;
    if (status || crossing->source || strlen(said) == crossing->said.len) {
        fail_inside(crossing, status, cause);
        return;
    }
    crossing->place = xstrdup(said + strlen(said) + 1);
    crossing->said.len = 0;
    if (run(crossing, commit_script,
            WORDS(crossing->name, crossing->hidden, crossing->place,
                  crossing->is_abandoned ? "" : "whole"),
            &events, &why))
        fail(crossing, why.text);
}

static struct crossing *add(struct ferry *ferry, const char *path, char *name, bool is_put)
{
    struct crossing *crossing = xmalloc(sizeof *crossing);

    *crossing =
        (struct crossing){ferry->crossings, ferry, is_put,
                          xstrdup(path),    name,  {name, .context = crossing, .cancel = cancel}};
    job_start(ferry->jobs, &crossing->job, "%s %s " PEER, name, is_put ? "to" : "from");
    return ferry->crossings = crossing;
}

enum err ferry_put(struct ferry *ferry, const char *path, struct why *why)
{
    static const struct channel_events events = {
        .data = keep_said, .drained = put_some, .closed = on_staged};
    struct id_text random = id_hex(id_random());
    struct source *source;
    struct why cause;
    enum err err = source_open(path, 0, &source, &cause);

    if (err)
        return fail_with(why, err, "cannot put %.300s: %s; check the path", path, cause.text);
    const struct source_facts *facts = source_facts(source);
    const char *kind = facts->is_folder ? "folder" : facts->is_executable ? "program" : "file";
    struct crossing *crossing = add(ferry, path, xstrdup(facts->name), true);
    crossing->source = source;
    crossing->hidden = xasprintf(".hackhouse-%.16s.part", random.text);
    crossing->job.total = facts->size;
    err = run(crossing, stage_script, WORDS(crossing->name, crossing->hidden, kind), &events, why);
    if (err)
        free_crossing(crossing);
    timer_start(ferry->work, 0);
    return err;
}

/* Out of the sandbox */

static enum err open_sink(struct crossing *crossing, struct why *why)
{
    const char *rest = buf_text(&crossing->said);
    char *kind = text_next_word(&rest), *size = text_next_word(&rest);
    enum err err = ERR_MISSING;

    if (size && !*rest && text_to_number(size, 0, INT64_MAX, &crossing->job.total)) {
        crossing->is_folder = !strcmp(kind, "folder");
        err = sink_open(&(struct sink_target){crossing->ferry->downloads, crossing->name,
                                              crossing->is_folder, !strcmp(kind, "program"),
                                              crossing->job.total},
                        &crossing->sink, why);
    } else {
        why_write(why, "%s", buf_text(&crossing->said));
    }
    crossing->said.len = 0;
    free(kind);
    free(size);
    return err;
}

static enum err take(struct crossing *crossing, struct span bytes, struct why *why)
{
    if (!crossing->sink) {
        const uint8_t *end = memchr(bytes.data, '\n', bytes.len);
        keep_said(crossing, span_head(bytes, end ? (size_t)(end - bytes.data) : bytes.len));
        if (!end)
            return ERR_OK;
        enum err err = open_sink(crossing, why);
        if (err)
            return err;
        bytes = span_skip(bytes, (size_t)(end - bytes.data) + 1);
    }
    crossing->moved += bytes.len;
    if (!crossing->is_folder && crossing->moved > crossing->job.total)
        return fail_with(why, ERR_MALFORMED, SOURCE_CHANGED);
    job_advance(&crossing->job, crossing->moved);
    return sink_write(crossing->sink, bytes, why);
}

static void on_content(void *context, struct span bytes)
{
    struct why why;

    if (take(context, bytes, &why))
        fail(context, why.text);
}

static void place_some(struct crossing *crossing)
{
    struct why why;
    enum err err = sink_finish(crossing->sink, &why);

    if (err == ERR_INCOMPLETE) {
        timer_start(crossing->ferry->work, 0);
    } else if (err) {
        fail(crossing, why.text);
    } else {
        notes_tell(sink_notes(crossing->sink), crossing->ferry->jobs->room, crossing->name);
        report(crossing, sink_path(crossing->sink), NULL);
        free_crossing(crossing);
    }
}

static void on_fetched(void *context, int status, const char *cause)
{
    struct crossing *crossing = context;

    crossing->channel = NULL;
    if (status || !crossing->sink ||
        (!crossing->is_folder && crossing->moved != crossing->job.total))
        fail_inside(crossing, status, cause);
    else
        place_some(crossing);
}

enum err ferry_get(struct ferry *ferry, const char *path, struct why *why)
{
    static const struct channel_events events = {.data = on_content, .closed = on_fetched};
    bool has_name = path[strspn(path, "./~")];
    struct crossing *crossing =
        add(ferry, path, name_make_safe(has_name ? path : "sandbox"), false);
    enum err err = run(crossing, get_script, WORDS(path), &events, why);

    if (err)
        free_crossing(crossing);
    return err;
}

static void on_work(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct ferry *ferry = context;

    for (struct crossing *crossing = ferry->crossings, *next; crossing; crossing = next) {
        next = crossing->next;
        if (crossing->is_put)
            put_some(crossing);
        else if (!crossing->channel)
            place_some(crossing);
    }
}

static void on_sandbox_changed(void *context)
{
    struct ferry *ferry = context;

    if (owner_machine(client_owner(ferry->client)))
        return;
    for (struct crossing *crossing = ferry->crossings, *next; crossing; crossing = next) {
        next = crossing->next;
        if (crossing->channel)
            fail(crossing, "the sandbox has stopped");
    }
}

static const struct room_hooks room_hooks = {.sandbox_changed = on_sandbox_changed};

struct ferry *ferry_new(struct client *client, struct jobs *jobs, const char *downloads)
{
    struct ferry *ferry = xmalloc(sizeof *ferry);

    *ferry =
        (struct ferry){client, jobs, downloads, evtimer_new(client_base(client), on_work, ferry)};
    room_attach(jobs->room, &room_hooks, ferry);
    return ferry;
}

void ferry_free(struct ferry *ferry)
{
    for (struct crossing *crossing = ferry->crossings, *next; crossing; crossing = next) {
        next = crossing->next;
        free_crossing(crossing);
    }
    room_detach(ferry->jobs->room, &room_hooks, ferry);
    event_free(ferry->work);
    free(ferry);
}

bool ferry_is_busy(const struct ferry *ferry)
{
    return ferry->crossings;
}
