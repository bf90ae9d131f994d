/* /sbx put. A folder is first measured, and git asked what it ignores there; then the content goes.
 */
#include <event2/event.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/collect.h"
#include "client/transfer/copy.h"
#include "client/transfer/copy_service.h"
#include "room/custody.h"
#include "sandbox/engine/settings.h"
#include "transfer/name.h"
#include "transfer/source.h"
#include "transfer/walk.h"

#define MEASURE_STEPS 256
#define GIT_PATIENCE_MS 20000
#define IGNORED_SHOWN 20
#define NAME_IS_TAKEN "that name is taken" /* from put.sh */

struct put {
    struct copy copy;
    struct source *source; /* NULL once all is written */
    struct walk *measuring;
    struct collect *git;
    uint64_t size;
    unsigned home_of;
    bool has_told_size, is_repeat;
};

static void end_put(struct put *put, const char *path, const char *failure)
{
    copy_end(&put->copy, path, failure);
    source_free(put->source);
    walk_free(put->measuring);
    collect_cancel(put->git);
    free(put);
}

static void fail(void *context, const char *reason)
{
    struct put *put = context;

    end_put(put, put->copy.path, reason);
}

/* For what ends it from this side, when the other may have finished already. */
static void cancel(void *context, const char *reason)
{
    struct put *put = context;
    struct why why;

    why_write(&why, "%s%s", reason, put->source ? "" : "; all of it was sent, so it may be there");
    fail(put, why.text);
}

/* Lists the ignored files, or the ignored folders. Returns how many there are now. */
static size_t list_ignored(const char *lines, bool folders, size_t count, struct buf *out)
{
    for (size_t len; (len = strcspn(lines, "\n")); lines += len + (lines[len] == '\n')) {
        if ((lines[len - 1] == '/') == folders && strncmp(lines, "./", len) != 0 &&
            count++ < IGNORED_SHOWN)
            buf_printf(out, "%s%.*s", out->len ? ", " : "", (int)MIN(len, 200), lines);
    }
    return count;
}

static void on_git_done(void *context, const struct collected *result)
{
    struct put *put = context;
    const char *lines = result->status ? "" : result->output;
    struct buf names = {0};
    /* Files first, as secrets are among them. */
    size_t count = list_ignored(lines, true, list_ignored(lines, false, 0, &names), &names);

    if (count > IGNORED_SHOWN)
        buf_printf(&names, " and %zu more", count - IGNORED_SHOWN);
    if (count)
        room_notice(
            put->copy.copier->jobs->room,
            "warning: %s goes in with what git ignores there, which everyone who drives can "
            "read: %s. /project PATH brings in a checkout without that",
            put->copy.name, buf_text(&names));
    buf_free(&names);
    put->git = NULL;
    timer_start(put->copy.work, 0);
}

static void ask_git(struct put *put)
{
    static const struct collect_events events = {.done = on_git_done};
    struct client *client = put->copy.copier->client;
    const char *const *argv =
        WORDS("git", "-c", "core.fsmonitor=false", "-c", "core.quotepath=false", "ls-files",
              "--others", "--ignored", "--exclude-standard", "--directory");
    struct words env = {0};

    environment_without_secrets(client_options(client)->config, &env);
    struct spawn spec = {.argv = argv, .env = words_list(&env), .folder = put->copy.path};
    put->git = collect_start(client_base(client), &spec, GIT_PATIENCE_MS, &events, put);
    words_free(&env);
}

static enum err measure_some(struct put *put, struct why *why)
{
    struct walk_entry entry;

    for (int step = 0; put->measuring && step < MEASURE_STEPS; step++) {
        if (!walk_next(put->measuring, &entry)) {
            walk_free(put->measuring);
            put->measuring = NULL;
        } else if (entry.is_too_deep) {
            return fail_with(why, ERR_LIMIT, WALK_TOO_DEEP);
        } else if (S_ISREG(entry.info.st_mode)) {
            put->size += MIN((uint64_t)entry.info.st_size, INT64_MAX - put->size);
        }
    }
    return ERR_OK;
}

static void tell_size(struct put *put)
{
    char *line = xasprintf("%" PRIu64 "\n", put->size);

    stream_write(put->copy.stream, span_text(line));
    put->copy.job.total = put->size;
    put->has_told_size = true;
    free(line);
}

static enum err write_some(struct put *put, size_t space, struct why *why)
{
    struct copy *copy = &put->copy;
    struct span bytes;

    if (!put->has_told_size)
        tell_size(put);
    enum err err = source_read(put->source, space, &bytes, why);
    if (err)
        return err;
    stream_write(copy->stream, bytes);
    job_advance(&copy->job, MIN(stream_delivered(copy->stream), put->size));
    if (source_is_at_end(put->source)) {
        notes_tell(&source_facts(put->source)->notes, copy->copier->jobs->room, copy->name);
        stream_end(copy->stream);
        source_free(put->source);
        put->source = NULL;
    }
    return ERR_OK;
}

static void go_on(void *context)
{
    struct put *put = context;
    size_t space = put->source && !put->git ? stream_space(put->copy.stream) : 0;
    struct why why;

    if (!put->measuring && !space)
        return;
    if (put->measuring ? measure_some(put, &why) : write_some(put, space, &why))
        fail(put, why.text);
    else
        timer_start(put->copy.work, 0);
}

static void on_work(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    go_on(context);
}

static void on_data(void *context, struct span bytes)
{
    struct put *put = context;

    stream_consumed(put->copy.stream, bytes.len);
    if (!copy_read_header(&put->copy, &bytes))
        fail(put, "the sandbox's folder has too long a path");
}

static void on_end(void *context)
{
    struct put *put = context;
    struct copy *copy = &put->copy;

    if (put->source || !copy->has_header) {
        fail(put, "it was cut short inside the sandbox; copy it again");
        return;
    }
    const char *folder = buf_text(&copy->header);
    char *path = xasprintf("%s/%s", strcmp(folder, "/") ? folder : "", copy->name);
    if (copy->is_own)
        client_note_safe(copy->copier->client, path, client_moment(), NULL);
    end_put(put, path, NULL);
    free(path);
}

static void on_closed(void *context, enum err err, const char *reason)
{
    struct put *put = context;
    struct why why;

    put->copy.stream = NULL;
    if (put->home_of && span_starts(span_text(reason), NAME_IS_TAKEN)) {
        room_notice(put->copy.copier->jobs->room, "%s has %s already", put->copy.home,
                    put->copy.name);
        end_put(put, NULL, NULL);
        return;
    }
    copy_explain(&put->copy, err, reason, &why);
    (err == ERR_OFFLINE ? cancel : fail)(put, why.text);
}

static enum err start(struct put *put, struct why *why)
{
    static const struct stream_hooks hooks = {
        .data = on_data, .writable = go_on, .end = on_end, .closed = on_closed};
    struct copy *copy = &put->copy;
    /* No link can do harm inside. */
    struct source_options options = {
        .keeps_hard_links = true,
        .keeps_every_link = true,
        .is_shared = copy->is_shared,
        .end_mark = COPY_END_MARK,
    };
    struct why cause;
    enum err err = source_open(copy->path, options, &put->source, &cause);

    if (err)
        return fail_with(why, err, "cannot put %.300s: %s; check the path", copy->path, cause.text);

    const struct source_facts *facts = source_facts(put->source);
    struct copy_params params = {.op = COPY_PUT,
                                 .name = facts->name,
                                 .is_folder = facts->is_folder,
                                 .mode = (int)facts->mode,
                                 .modified = facts->modified.tv_sec,
                                 .modified_ns = (int)facts->modified.tv_nsec,
                                 .home_of = put->home_of};
    copy->name = xstrdup(facts->name);
    copy->job = (struct job){.context = put, .cancel = cancel};
    put->size = facts->size;
    if ((err = copy_start(copy, params, &hooks, on_work, why)))
        return err;
    if (facts->is_folder) {
        put->measuring = walk_start(open(copy->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (!put->is_repeat)
            ask_git(put);
    }
    timer_start(copy->work, 0);
    return ERR_OK;
}

/* With `own`, into that shell's home. */
static enum err put_one(const struct copier *copier, const char *typed,
                        const struct shell_entry *own, bool is_repeat, struct why *why)
{
    struct put *put = xcalloc(1, sizeof *put);
    enum err err = copy_prepare(&put->copy, copier, true, why);

    put->is_repeat = is_repeat;
    if (!err && own) {
        put->home_of = own->number;
        put->copy.home = xasprintf("%s's home", own->name);
    }
    if (!err) {
        put->copy.path = name_find_typed(typed);
        err = start(put, why);
    }
    if (err)
        end_put(put, NULL, NULL);
    return err;
}

enum err copier_put(const struct copier *copier, const char *typed, struct why *why)
{
    return put_one(copier, typed, NULL, false, why);
}

enum err copier_hand_out(const struct copier *copier, const char *typed, struct why *why)
{
    const struct room *room = copier->jobs->room;
    const struct sandbox_status *status = custody_sandbox(room);
    enum err err = ERR_OK;
    size_t count = 0;

    if (!(engine_find(status->engine)->abilities & ENGINE_ACCOUNTS))
        return fail_with(why, ERR_UNSUPPORTED,
                         "%s has one home for everyone, so /sbx put PATH reaches them all",
                         status->engine);
    for (size_t i = 0; !err && i < status->shell_count; i++) {
        const struct shell_entry *shell = &status->shells[i];
        const struct member *member = shell->is_own ? room_member(room, shell->of) : NULL;

        /* An agent's own shell is on the shared files. */
        if (shell->is_own && !(member && member->agent))
            err = put_one(copier, typed, shell, count++, why);
    }
    return count ? err
                 : fail_with(why, ERR_MISSING,
                             "nobody has a shell of their own; /grant all own gives each one");
}
