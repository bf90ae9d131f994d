#include "client/transfer/copy.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/process/split.h"
#include "client/transfer/copy_service.h"
#include "room/custody.h"
#include "sandbox/owner.h"

#define PEER "the sandbox"
/* How an owner that has no copy service answers. */
#define NO_SERVICE "that service is not offered here"

static enum err need_drive(const struct room *room, const char *what, struct why *why)
{
    const char *owner = room_name(room, custody_sandbox(room)->owner);

    if (room_need(room, CAN_KEEP_PRIVATE, what, NULL))
        return fail_with(
            why, ERR_UNSUPPORTED,
            "in a classic room %s is for the sandbox's owner, %s; use /send between you", what,
            owner);
    struct grant grant = custody_grant(room, room_self(room)->id);
    if (!grant.drive && !grant.own)
        return fail_with(why, ERR_DENIED, "%s needs drive; ask %s for it with /drive", what, owner);
    if (custody_is_away(room))
        return fail_with(why, ERR_OFFLINE, "the sandbox's owner, %s, is away; wait for them",
                         owner);
    return ERR_OK;
}

enum err copy_prepare(struct copy *copy, const struct copier *copier, bool is_put, struct why *why)
{
    const char *what = is_put ? "/sbx put" : "/sbx get";
    const struct room *room = copier->jobs->room;
    const struct machine *machine = owner_machine(client_owner(copier->client));
    /* Files can still be got out of a sandbox that the room has replaced. */
    bool is_own = custody_is_ours(room) || (!is_put && machine && machine_is_ready(machine));
    enum err err;

    if (is_own)
        err = client_need_own_files(copier->client, what, why);
    else if (!(err = client_need_sandbox(copier->client, what, why)))
        err = need_drive(room, what, why);
    if (err)
        return err;

    const struct engine *engine =
        is_own ? machine_engine(machine) : engine_find(custody_sandbox(room)->engine);
    *copy = (struct copy){
        .copier = copier,
        .is_put = is_put,
        .is_own = is_own,
        .is_shared = engine && engine->abilities & ENGINE_ACCOUNTS,
    };
    return ERR_OK;
}

enum err copy_start(struct copy *copy, struct copy_params request, const struct stream_hooks *hooks,
                    void (*work)(int fd, short what, void *context), struct why *why)
{
    struct jobs *jobs = copy->copier->jobs;
    struct id owner = room_self(jobs->room)->id;
    struct id_text id;

    if (!copy->is_own) {
        const struct sandbox_status *sandbox = custody_sandbox(jobs->room);

        id = id_hex(sandbox->id);
        owner = copy->job.peer = sandbox->owner;
        request.sandbox = id.text;
    }
    json_t *params = copy_params_pack(&request);
    if (!params)
        return fail_with(why, ERR_USAGE, "that path is not UTF-8; get the folder that holds it");
    enum err err = stream_open(jobs->room, owner, copy->is_own ? OWN_COPY_SERVICE : COPY_SERVICE,
                               params, hooks, copy->job.context, &copy->stream, why);
    if (err)
        return err;
    copy->work = evtimer_new(client_base(copy->copier->client), work, copy->job.context);
    copy->job.name = copy->name;
    copy->job.needs_sandbox = copy->is_own;
    job_start(jobs, &copy->job, "%s %s %s", copy->name, copy->is_put ? "to" : "from",
              copy->home ? copy->home : PEER);
    job_advance(&copy->job, 0);
    return ERR_OK;
}

bool copy_read_header(struct copy *copy, struct span *bytes)
{
    if (!copy->has_header)
        copy->has_header = split_record(&copy->header, bytes, '\0', COPY_HEADER_MAX + 1);
    return copy->header.len <= COPY_HEADER_MAX;
}

void copy_explain(const struct copy *copy, enum err err, const char *reason, struct why *why)
{
    const char *owner = room_name(copy->copier->jobs->room, copy->job.peer);

    if (!strcmp(reason, NO_SERVICE))
        why_write(why,
                  "%s's hackhouse is too old to copy for a driver; they can upgrade, or do it "
                  "for you, with /send between you",
                  owner);
    else
        why_write(why, "%s%s", reason, err == ERR_OFFLINE ? "; copy it again" : "");
}

void copy_end(struct copy *copy, const char *path, const char *failure)
{
    if (failure)
        stream_reset(copy->stream, failure);
    else
        stream_release(copy->stream);
    job_end(&copy->job);
    if (path)
        jobs_report_outcome(copy->copier->jobs, copy->is_put, path, copy->home ? copy->home : PEER,
                            failure);
    if (copy->work)
        event_free(copy->work);
    buf_free(&copy->header);
    free(copy->path);
    free(copy->name);
    free(copy->home);
}
