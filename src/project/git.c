#include "project/git.h"

#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"

#define OUTPUT_MAX ((size_t)4 << 20)
#define ERRORS_MAX 400
#define SHA1_DIGITS 40
#define SHA256_DIGITS 64

struct git {
    struct event_base *base;
    char *folder;
    void *context;
    struct words env;

    struct git_events events;
    struct process *process;
    struct buf output, errors;
    struct event *not_started;
};

/* These are set when hackhouse itself is started by git, and would aim us at another repository. */
static bool names_repository(const char *entry)
{
    const char *const *name =
        WORDS("GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=", "GIT_COMMON_DIR=",
              "GIT_OBJECT_DIRECTORY=", "GIT_LITERAL_PATHSPECS=");

    while (*name && !span_starts(span_text(entry), *name))
        name++;
    return *name;
}

static void on_exited(void *context, int status)
{
    struct git *git = context;
    struct buf output = git->output;
    const char *said = buf_text(&git->errors);
    struct why why;

    if (output.len > OUTPUT_MAX)
        why_write(&why, "git listed more than %zu MiB", OUTPUT_MAX >> 20);
    else if (*said)
        why_write(&why, "%s", said + (span_starts(span_text(said), "fatal: ") ? 7 : 0));
    else
        why_write(&why, "git ended with status %d", status);
    process_free(git->process);
    git->process = NULL;
    git->output = (struct buf){0};
    git->errors.len = 0;
    output.len -= output.len && output.data[output.len - 1] == '\n';
    git->events.done(git->context, buf_text(&output),
                     status || output.len >= OUTPUT_MAX ? why.text : NULL);
    buf_free(&output);
}

static void on_not_started(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    on_exited(context, -1);
}

static void on_output(void *context, struct span bytes)
{
    struct git *git = context;

    if (git->events.output)
        git->events.output(git->context, bytes);
    else if (git->output.len <= OUTPUT_MAX)
        buf_put_span(&git->output, bytes);
}

static void on_errors(void *context, struct span bytes)
{
    struct git *git = context;

    buf_put_span(&git->errors, span_head(bytes, ERRORS_MAX - MIN(git->errors.len, ERRORS_MAX)));
}

static void on_drained(void *context)
{
    struct git *git = context;

    if (git->events.drained)
        git->events.drained(git->context);
}

struct git *git_new(struct event_base *base, const char *folder, void *context)
{
    struct git *git = xmalloc(sizeof *git);

    *git = (struct git){.base = base,
                        .folder = xstrdup(folder),
                        .context = context,
                        .not_started = evtimer_new(base, on_not_started, git)};
    for (char **entry = environ; *entry; entry++) {
        if (!names_repository(*entry))
            words_add(&git->env, *entry);
    }
    words_set(&git->env, "GIT_ALLOW_PROTOCOL=");
    words_set(&git->env, "GIT_OPTIONAL_LOCKS=0");
    return git;
}

void git_free(struct git *git)
{
    if (!git)
        return;
    process_free(git->process);
    event_free(git->not_started);
    buf_free(&git->output);
    buf_free(&git->errors);
    words_free(&git->env);
    free(git->folder);
    free(git);
}

void git_set_env(struct git *git, const char *format, ...)
{
    char *entry = FORMAT_ARGUMENTS(format);

    words_set(&git->env, entry);
    free(entry);
}

void git_start_other(struct git *git, const char *const *argv, const struct git_events *events)
{
    static const struct process_events process_events = {
        .output = on_output, .errors = on_errors, .drained = on_drained, .exited = on_exited};
    struct spawn spawn = {.argv = argv, .env = words_list(&git->env), .folder = git->folder};
    struct why why;

    git->events = *events;
    if (process_start(git->base, &spawn, &process_events, git, &git->process, &why)) {
        buf_put_text(&git->errors, why.text);
        timer_start(git->not_started, 0);
    } else if (!events->drained) {
        process_close_input(git->process);
    }
}

void git_start(struct git *git, const char *const *args, const struct git_events *events)
{
    struct words argv = {0};

    words_add(&argv, "git", "-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false");
    words_extend(&argv, args);
    git_start_other(git, words_list(&argv), events);
    words_free(&argv);
}

void git_run(struct git *git, const char *const *args, git_done *done)
{
    git_start(git, args, &(struct git_events){.done = done});
}

struct process *git_process(const struct git *git)
{
    return git->process;
}

bool git_is_object_id(struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!text.data[i] || !strchr("0123456789abcdef", text.data[i]))
            return false;
    }
    return text.len == SHA1_DIGITS || text.len == SHA256_DIGITS;
}

const char *git_object_format(const char *id)
{
    return strlen(id) == SHA256_DIGITS ? "sha256" : "sha1";
}
