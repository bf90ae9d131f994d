#include "sandbox/git/services.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/json_field.h"
#include "base/process/words.h"
#include "sandbox/script.h"
#include "sandbox/splice.h"

#define REQUESTS_MAX 16 /* at once, and one for each member */
#define DIFF_SECONDS 120
#define DIFF_IS_CUT "\n\\ The diff is cut here, at 4 MiB.\n"

struct request {
    LIST_ENTRY(request) link;
    struct git_services *services;
    struct id asker;
    struct stream *stream; /* NULL once the asker has gone; the work goes on, and still counts */
    struct script *script;
    bool is_undo;
};

struct git_services {
    struct owner *owner;
    struct room *room;
    struct checkpoints *checkpoints;
    char *project;
    LIST_HEAD(, request) requests;
    struct splice *pulls;
};

static void free_request(struct request *request)
{
    LIST_REMOVE(request, link);
    checkpoint_drop(request->services->checkpoints, request);
    script_cancel(request->script);
    free(request);
}

static void answer(struct request *request, const char *failure)
{
    request->script = NULL;
    if (failure)
        stream_reset(request->stream, failure);
    else
        stream_release(request->stream);
    free_request(request);
}

static void on_stream_closed(void *context, enum err err UNUSED, const char *reason UNUSED)
{
    ((struct request *)context)->stream = NULL;
}

static enum err need_machine(const struct git_services *services, struct why *why)
{
    const struct machine *machine = owner_machine(services->owner);

    if (!machine || !machine_is_ready(machine))
        return fail_with(why, ERR_OFFLINE, "the sandbox is not ready; try again soon");
    return ERR_OK;
}

static enum err add_request(struct git_services *services, struct stream *stream,
                            const struct member *from, struct request **out, struct why *why)
{
    static const struct stream_hooks hooks = {.closed = on_stream_closed};
    struct request *request;
    size_t count = 0;

    LIST_FOREACH (request, &services->requests, link) {
        if (id_equal(request->asker, from->id) || ++count == REQUESTS_MAX)
            return fail_with(why, ERR_LIMIT,
                             "the owner is busy with earlier requests; try again soon");
    }
    if (need_machine(services, why))
        return ERR_OFFLINE;
    request = *out = xmalloc(sizeof *request);
    *request = (struct request){.services = services, .asker = from->id, .stream = stream};
    LIST_INSERT_HEAD(&services->requests, request, link);
    stream_adopt(stream, &hooks, request);
    return ERR_OK;
}

static const struct id *named_agent(const json_t *params, struct id *id)
{
    return id_parse(json_text_at(params, "agent"), id) ? id : NULL;
}

static void on_diff(void *context, struct span output, const char *failure)
{
    struct request *request = context;
    struct span note = output.len > DIFF_MAX ? span_text(DIFF_IS_CUT) : SPAN_EMPTY;

    if (request->stream) {
        stream_write(request->stream, span_head(output, DIFF_MAX - note.len));
        stream_write(request->stream, note);
    }
    answer(request, failure);
}

static enum err diff_project(struct request *request, struct why *why)
{
    static const struct script_events events = {.done = on_diff};
    struct git_services *services = request->services;
    char max[24];

    snprintf(max, sizeof max, "%zu", DIFF_MAX + 1);
    struct script_spec spec = {.text = embedded_project_sh,
                               .args = WORDS("show_diff", services->project, max),
                               .output_max = DIFF_MAX + 1,
                               .seconds = DIFF_SECONDS};
    return script_start(services->owner, &spec, &events, request, &request->script, why);
}

static enum err accept_diff(void *context, struct stream *stream, const struct member *from,
                            const json_t *params, struct why *why)
{
    struct git_services *services = context;
    struct request *request;
    struct id agent;
    enum err err = add_request(services, stream, from, &request, why);

    if (err)
        return err;
    if (strcmp(json_text_at(params, "of"), "project") == 0)
        err = diff_project(request, why);
    else
        err = checkpoint_diff(services->checkpoints, named_agent(params, &agent), on_diff, request,
                              why);
    if (err)
        free_request(request);
    return err;
}

static void on_undone(void *context, struct span output, const char *failure)
{
    struct request *request = context;
    struct room *room = request->services->room;
    struct buf outcome = {0};

    checkpoint_describe_undo(output, &outcome);
    if (!failure)
        room_announce(room, "%s undid the task: %s", room_name(room, request->asker),
                      buf_text(&outcome));
    buf_free(&outcome);
    answer(request, failure);
}

static enum err accept_undo(void *context, struct stream *stream, const struct member *from,
                            const json_t *params, struct why *why)
{
    struct git_services *services = context;
    struct request *request;
    struct id agent;
    enum err err = add_request(services, stream, from, &request, why);

    if (err)
        return err;
    request->is_undo = true;
    err = checkpoint_undo(services->checkpoints, named_agent(params, &agent), on_undone, request,
                          why);
    if (err)
        free_request(request);
    return err;
}

static enum err accept_pull(void *context, struct stream *stream, const struct member *from,
                            const json_t *params UNUSED, struct why *why)
{
    struct git_services *services = context;
    struct script_spec spec = {.text = embedded_project_sh,
                               .args = WORDS("send_work", services->project)};
    struct channel *channel;
    enum err err;

    if ((err = need_machine(services, why)) ||
        (err = script_open(services->owner, &spec, &channel, why)))
        return err;
    splice_start(&services->pulls, channel, stream, 0);
    if (!room_is_self(services->room, from->id))
        room_announce(services->room, "%s is pulling the project", from->name);
    return ERR_OK;
}

static void on_sandbox_changed(void *context)
{
    struct git_services *services = context;

    if (owner_machine(services->owner))
        return;
    splice_close_all(&services->pulls, "the sandbox has stopped");
    git_services_set_project(services, "");
}

static const struct room_hooks hooks = {.sandbox_changed = on_sandbox_changed};

struct git_services *git_services_new(struct owner *owner, struct checkpoints *checkpoints)
{
    struct git_services *services = xmalloc(sizeof *services);
    struct room *room = owner_room(owner);

    *services = (struct git_services){
        .owner = owner, .room = room, .checkpoints = checkpoints, .project = xstrdup("")};
    room_attach(room, &hooks, services);
    stream_serve(room, SERVICE_DIFF, RIGHT_ASK_OWNER, accept_diff, services);
    stream_serve(room, SERVICE_UNDO, RIGHT_DRIVER, accept_undo, services);
    stream_serve(room, SERVICE_PROJECT, RIGHT_DRIVER, accept_pull, services);
    return services;
}

void git_services_free(struct git_services *services)
{
    for (struct request *request = LIST_FIRST(&services->requests), *next; request;
         request = next) {
        next = LIST_NEXT(request, link);
        stream_reset(request->stream, "the owner has left");
        free_request(request);
    }
    splice_close_all(&services->pulls, "the owner has left");
    stream_serve(services->room, SERVICE_DIFF, RIGHT_NOBODY, NULL, NULL);
    stream_serve(services->room, SERVICE_UNDO, RIGHT_NOBODY, NULL, NULL);
    stream_serve(services->room, SERVICE_PROJECT, RIGHT_NOBODY, NULL, NULL);
    room_detach(services->room, &hooks, services);
    free(services->project);
    free(services);
}

void git_services_set_project(struct git_services *services, const char *folder)
{
    free(services->project);
    services->project = xstrdup(folder);
}

bool git_services_are_pulled(const struct git_services *services)
{
    return splice_any_moves(services->pulls);
}

bool git_services_are_undoing(const struct git_services *services)
{
    const struct request *request;

    LIST_FOREACH (request, &services->requests, link) {
        if (request->is_undo)
            return true;
    }
    return false;
}
