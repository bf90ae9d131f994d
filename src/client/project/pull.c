#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "client/project/private.h"
#include "project/unpacker.h"
#include "room/custody.h"
#include "room/stream.h"

struct pull {
    struct projects *projects;
    struct job job;
    char *path;
    char branch[32];
    int64_t began;
    bool is_own, has_ended;
    struct stream *stream;
    struct buf first_bytes; /* until they are a header */
    struct header header;
    struct unpacker *unpacker;
    uint64_t received;
};

static void end(struct pull *pull)
{
    pull->projects->pull = NULL;
    client_hold_lines(pull->projects->client, false);
    job_end(&pull->job);
    stream_reset(pull->stream, "the pull has ended");
    header_free(&pull->header);
    buf_free(&pull->first_bytes);
    free(pull->path);
    free(pull);
}

void pull_cancel(struct pull *pull, const char *reason)
{
    struct why why;

    /* Whoever hears of the failure finds nothing left of it. */
    why_write(&why, "%s", reason);
    unpacker_free(pull->unpacker);
    room_error(pull->projects->room, "cannot pull the project%s%s: %s", pull->path ? " into " : "",
               pull->path ? pull->path : "", why.text);
    end(pull);
}

static const struct brought *find_origin(const struct pull *pull)
{
    const struct brought *brought = pull->is_own ? pull->projects->brought : NULL;

    while (brought && strcmp(brought->folder, pull->header.folder) != 0)
        brought = brought->next;
    return brought;
}

static void put_next_steps(struct buf *out, const struct pull *pull, const struct unpacked *result)
{
    const struct brought *origin = find_origin(pull);
    const char *branch = result->branch;

    if (origin && strcmp(origin->checkout, result->checkout) != 0)
        origin = NULL;
    if (origin && !origin->had_commit) {
        buf_printf(out,
                   "\n  to look:  git log -p %s\n  to take it: git reset %s, then git restore .",
                   branch, branch);
        return;
    }
    buf_printf(out, "\n  to look:  git diff ...%s\n  to merge: git merge %s", branch, branch);
    if (origin && origin->had_uncommitted_work)
        buf_put_text(out, "\n  Your uncommitted changes went in and are part of it, so git stash "
                          "-u comes first.");
}

static void tell(struct pull *pull, const struct unpacked *result)
{
    static const char *const outcomes[] = {
        [BRANCH_MADE] = "the work is on the new branch",
        [BRANCH_MOVED] = "the work since the last pull is on the branch",
        [BRANCH_UNCHANGED] = "there is nothing new for the branch",
    };
    struct buf text = {0};

    buf_printf(&text, "%s %s of %s", outcomes[result->outcome], result->branch, result->checkout);
    if (result->is_renamed)
        buf_printf(&text, ", since %s is checked out or has other commits", pull->branch);
    if (result->is_new_checkout)
        buf_put_text(&text, ", and is checked out there");
    else if (result->outcome != BRANCH_UNCHANGED)
        put_next_steps(&text, pull, result);
    if (pull->header.stays.len)
        buf_printf(
            &text,
            "\nStill only in the sandbox: %s. A pull takes what is checked out where the shell is.",
            buf_text(&pull->header.stays));
    room_notice(pull->projects->room, "%s", buf_text(&text));
    if (result->endangered)
        room_notice(pull->projects->room,
                    "warning: that branch has files that git ignores in your checkout, and git "
                    "would overwrite yours without asking. Move these away first:\n%s",
                    result->endangered);
    buf_free(&text);
}

static void on_unpacked(void *context, const struct unpacked *result, const char *failure)
{
    struct pull *pull = context;

    if (failure) {
        pull_cancel(pull, failure);
        return;
    }
    if (pull->is_own && !pull->header.stays.len)
        client_note_safe(pull->projects->client, pull->header.folder, pull->began,
                         pull->header.tip);
    tell(pull, result);
    projects_report(pull->projects, "pulled", result->checkout, result->branch);
    unpacker_free(pull->unpacker);
    end(pull);
}

static void on_commits_known(void *context, const char *commits)
{
    struct pull *pull = context;

    if (!pull->stream || pull->has_ended) {
        unpacker_end(pull->unpacker);
        return;
    }
    stream_write(pull->stream, span_text(commits));
    /* The stream stays open, since an owner who is leaving waits only until it closes. */
    stream_write(pull->stream, span_text(*commits ? "\n\n" : "\n"));
}

static void on_drained(void *context)
{
    stream_consumed_all(((struct pull *)context)->stream);
}

static enum err take_header(struct pull *pull, struct why *why)
{
    static const struct unpacker_events events = {
        .has = on_commits_known, .drained = on_drained, .done = on_unpacked};
    enum err err = header_parse(buf_span(&pull->first_bytes), &pull->header, why);

    if (err)
        return err;
    const struct brought *origin = find_origin(pull);
    if (!pull->path && !origin)
        return fail_with(why, ERR_USAGE,
                         "%.200s did not come from here in this room; say where it goes, "
                         "with /project pull PATH",
                         pull->header.folder);
    if (!pull->path)
        pull->path = xstrdup(origin->checkout);
    return unpacker_start(client_base(pull->projects->client), pull->path, &pull->header,
                          pull->branch, &events, pull, &pull->unpacker, why);
}

static void on_data(void *context, struct span bytes)
{
    struct pull *pull = context;
    struct why why;

    if (pull->unpacker) {
        unpacker_write(pull->unpacker, bytes);
        job_advance(&pull->job, pull->received += bytes.len);
    } else {
        buf_put_span(&pull->first_bytes, bytes);
        enum err err = take_header(pull, &why);
        if (err && err != ERR_INCOMPLETE) {
            pull_cancel(pull, why.text);
            return;
        }
    }
    if (!pull->unpacker || !unpacker_is_full(pull->unpacker))
        on_drained(pull);
}

static void on_end(void *context)
{
    struct pull *pull = context;

    pull->has_ended = true;
    /* All of it is here, so it is waited for even if the room ends now. */
    job_wait(&pull->job, "unpacking", CLOCK_NEVER);
    if (pull->unpacker)
        unpacker_end(pull->unpacker);
    else
        pull_cancel(pull, "the sandbox sent nothing");
}

static void on_closed(void *context, enum err err, const char *reason)
{
    struct pull *pull = context;

    pull->stream = NULL;
    if (!err || pull->has_ended)
        return;
    char *text = xasprintf("%s%s", projects_explain(reason),
                           err == ERR_OFFLINE ? "; nothing has changed here, so pull again" : "");
    pull_cancel(pull, text);
    free(text);
}

static void on_cancel(void *context, const char *reason)
{
    pull_cancel(context, reason);
}

enum err pull_start(struct projects *projects, const char *path, struct why *why)
{
    static const struct stream_hooks hooks = {.data = on_data, .end = on_end, .closed = on_closed};
    const struct sandbox_status *sandbox = custody_sandbox(projects->room);
    struct pull *pull = xmalloc(sizeof *pull);

    *pull = (struct pull){.projects = projects,
                          .job = {.name = "project", .context = pull, .cancel = on_cancel},
                          .began = client_moment(),
                          .is_own = custody_is_ours(projects->room)};
    /* Until the branch is set, the sandbox has the only copy, however long git takes here. */
    pull->job.needs_sandbox = pull->is_own;
    if (!pull->is_own)
        pull->job.peer = sandbox->owner;
    enum err err = stream_open(projects->room, sandbox->owner, SERVICE_PROJECT, NULL, &hooks, pull,
                               &pull->stream, why);
    if (err) {
        free(pull);
        return err;
    }
    projects->pull = pull;
    pull->path = path ? xstrdup(path) : NULL;
    snprintf(pull->branch, sizeof pull->branch, "hackhouse-%.6s", id_hex(sandbox->id).text);
    client_hold_lines(projects->client, true);
    job_start(projects->jobs, &pull->job, "the project from the sandbox");
    return ERR_OK;
}
