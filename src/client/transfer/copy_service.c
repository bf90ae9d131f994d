#include "client/transfer/copy_service.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/split.h"
#include "base/process/words.h"
#include "base/text.h"
#include "room/custody.h"
#include "room/stream.h"
#include "sandbox/owner.h"
#include "transfer/name.h"
#include "transfer/remover.h"
#include "wire/transfer_frames.h"

/* How long the owner, at the end of its input, stays for a driver's copy that does not move. */
#define SILENCE_MS 30000

extern const struct span embedded_get_sh, embedded_put_sh;

struct request {
    struct request *next;
    struct copy_service *service;
    bool is_put, is_on_this_machine;
    bool rests_on_own_grant;
    struct shell_id shell;
    char *name, *part;
    struct job job; /* started for a driver's alone */

    /* Either is NULL once it has closed. */
    struct stream *stream;
    struct channel *channel;
    uint64_t moved;

    char *header; /* what the script printed before its first NUL */
    struct buf said;
};

struct copy_service {
    struct client *client;
    struct jobs *jobs;
    struct request *requests;
};

static void free_request(struct request *request, const char *reason)
{
    UNLINK(&request->service->requests, request);
    job_end(&request->job);
    stream_reset(request->stream, reason);
    channel_close(request->channel);
    buf_free(&request->said);
    free(request->header);
    free(request->name);
    free(request->part);
    free(request);
}

static void give_up(void *context, const char *reason)
{
    struct request *request = context;

    if (!request->is_put || !request->channel) {
        free_request(request, reason);
        return;
    }
    /* Killing the script would leave its part behind, so it is given the end of input instead. */
    job_end(&request->job);
    stream_reset(request->stream, reason);
    request->stream = NULL;
    channel_end(request->channel);
}

static void advance(struct request *request, size_t len)
{
    request->moved += len;
    if (!request->job.jobs)
        return;
    job_advance(&request->job, request->moved);
    request->job.busy_until = clock_now() + SILENCE_MS;
}

/* The script */

/* By the path that the script found, since what a driver typed can hide that behind a link. */
static void announce(const struct request *request)
{
    struct room *room = request->service->jobs->room;
    const char *driver = room_name(room, request->job.peer), *path = strchr(request->header, '/');

    if (request->is_put)
        room_announce(room, "%s is copying %s into the sandbox, at %.1000s", driver, request->name,
                      request->header);
    else
        room_announce(room, "%s is copying %.1000s out of the sandbox", driver,
                      path ? path : request->name);
}

static void on_output(void *context, struct span bytes)
{
    struct request *request = context;

    if (!request->header && split_record(&request->said, &bytes, '\0', COPY_HEADER_MAX)) {
        request->header = buf_take_text(&request->said);
        if (request->job.jobs)
            announce(request);
        if (request->stream)
            stream_write(request->stream, span_of(request->header, strlen(request->header) + 1));
    }
    if (request->is_put || !request->header) {
        buf_put_span(&request->said, span_head(bytes, COPY_HEADER_MAX - request->said.len));
        return;
    }
    advance(request, bytes.len);
    stream_write(request->stream, bytes);
    if (!stream_space(request->stream))
        channel_pause(request->channel, true);
}

static void on_drained(void *context)
{
    stream_consumed_all(((struct request *)context)->stream);
}

static void on_exited(void *context, int status, const char *cause)
{
    struct request *request = context;
    struct why why;

    request->channel = NULL;
    if (!status && request->header && request->stream) {
        on_drained(request);
        stream_end(request->stream);
        return;
    }
    if (!cause)
        cause = request->said.len ? buf_text(&request->said)
                                  : "it was cut short inside the sandbox; copy it again";
    why_write(&why, "%.*s", (int)strcspn(cause, "\n"), cause);
    free_request(request, why.text);
}

/* The member */

static void on_data(void *context, struct span bytes)
{
    struct request *request = context;

    advance(request, bytes.len);
    if (!request->is_put || (request->channel && channel_write(request->channel, bytes)))
        give_up(request, "more came than the copy has room for");
    else if (!request->channel || !channel_queued(request->channel))
        on_drained(request);
}

static void on_writable(void *context)
{
    struct request *request = context;

    if (request->channel)
        channel_pause(request->channel, false);
}

static void on_end(void *context)
{
    struct request *request = context;

    if (request->channel)
        channel_end(request->channel);
}

static void on_closed(void *context, enum err err UNUSED, const char *reason)
{
    struct request *request = context;

    request->stream = NULL;
    give_up(request, reason);
}

/* Both fill in the request, and the script's arguments. False if the params are wrong. */

static bool read_put(struct request *request, const struct copy_params *params, struct words *argv)
{
    struct id_text random = id_hex(id_random());

    request->name = name_make_safe(params->name);
    request->part = xasprintf(".hackhouse-%.16s.part", random.text);
    words_printf(argv, "%s%s", params->home_of ? "cd || exit\n" : "",
                 (const char *)embedded_put_sh.data);
    words_add(argv, "sh", request->name, request->part, params->is_folder ? "folder" : "file");
    words_printf(argv, "%o", (unsigned)params->mode & 0777);
    words_printf(argv, "%lld.%09u", (long long)params->modified,
                 (unsigned)params->modified_ns % 1000000000);
    return !strcmp(request->name, params->name);
}

static bool read_get(struct request *request, const struct copy_params *params, struct words *argv)
{
    words_add(argv, (const char *)embedded_get_sh.data, "sh", params->paths[0]);
    if (params->paths[1])
        words_add(argv, params->paths[1]);
    request->name = xstrdup(params->paths[params->paths[1] ? 1 : 0]);
    return true;
}

static void list(struct request *request, const struct member *from)
{
    char *shown = text_clean_line(utf8_prefix(span_text(request->name), FILE_NAME_MAX));

    request->job = (struct job){
        .name = request->name,
        .peer = from->id,
        .context = request,
        .cancel = give_up,
        .needs_sandbox = true,
    };
    job_start(request->service->jobs, &request->job, "%s %s the sandbox, by %s", shown,
              request->is_put ? "into" : "out of", from->name);
    advance(request, 0);
    free(shown);
}

static enum err serve(struct copy_service *service, struct stream *stream,
                      const struct member *from, const json_t *params, struct shell_id shell,
                      struct why *why)
{
    static const struct channel_events events = {
        .data = on_output, .drained = on_drained, .closed = on_exited};
    static const struct stream_hooks hooks = {
        .data = on_data, .writable = on_writable, .end = on_end, .closed = on_closed};
    struct machine *machine = owner_machine(client_owner(service->client));
    struct copy_params copy;
    bool is_whole = copy_params_parse(params, &copy);
    struct words argv = {0};
    enum err err;

    if (!machine)
        return fail_with(why, ERR_OFFLINE, "the sandbox has stopped");
    if (copy.op == COPY_UNKNOWN)
        return fail_with(why, ERR_UNSUPPORTED, "the sandbox's owner knows only put and get");

    struct request *request = xmalloc(sizeof *request);
    *request = (struct request){
        .next = service->requests,
        .service = service,
        .is_put = copy.op == COPY_PUT,
        .is_on_this_machine = !machine_engine(machine)->isolates,
        .rests_on_own_grant = !room_is_self(service->jobs->room, from->id) &&
                              !authority_allows(service->jobs->room, from->id, RIGHT_DRIVER),
        .shell = shell,
    };
    service->requests = request;
    words_add(&argv, "sh", "-c");
    if (is_whole && (request->is_put ? read_put : read_get)(request, &copy, &argv))
        err = machine_exec(machine,
                           &(struct machine_exec){.argv = words_list(&argv), .shell = shell.number},
                           &events, request, &request->channel, why);
    else
        err = fail_with(why, ERR_MALFORMED, "the request for a copy is malformed");
    words_free(&argv);
    if (err) {
        free_request(request, "");
        return err;
    }
    request->stream = stream;
    stream_adopt(stream, &hooks, request);
    if (!room_is_self(service->jobs->room, from->id))
        list(request, from);
    return ERR_OK;
}

static enum err on_request(void *context, struct stream *stream, const struct member *from,
                           const json_t *params, struct why *why)
{
    struct copy_service *service = context;
    struct copy_params copy;
    const struct room *room = service->jobs->room;
    struct shell_id shell = {custody_sandbox(room)->id,
                             owner_shell_used_by(client_owner(service->client), from->id)};
    struct id_text present = id_hex(shell.sandbox);

    if (!authority_allows_on(room, from->id, RIGHT_DRIVER, shell) ||
        (custody_grant(room, from->id).drive && !stream_need(stream, RIGHT_DRIVER)))
        return fail_with(why, ERR_DENIED, "that needs a grant from the sandbox's owner");
    copy_params_parse(params, &copy);
    if (!copy.sandbox || strcmp(copy.sandbox, present.text) != 0)
        return fail_with(why, ERR_MISSING, "that sandbox has stopped");
    return serve(service, stream, from, params, shell, why);
}

static enum err on_own_request(void *context, struct stream *stream, const struct member *from,
                               const json_t *params, struct why *why)
{
    struct copy_service *service = context;
    struct shell_id shell = {.number =
                                 owner_shell_used_by(client_owner(service->client), from->id)};
    struct copy_params copy;

    if (!room_is_self(service->jobs->room, from->id))
        return fail_with(why, ERR_DENIED, "that service is for the sandbox's owner alone");
    copy_params_parse(params, &copy);
    if (copy.home_of)
        shell.number = copy.home_of;
    return serve(service, stream, from, params, shell, why);
}

/* A script is killed too soon to remove a large part, and here the folder outlasts the sandbox. */
static void remove_part(const struct request *request)
{
    if (!request->is_put || !request->is_on_this_machine || !request->header)
        return;
    int folder = open(request->header, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        remover_remove(request->service->jobs->remover, folder, request->part);
}

/* A stream's own right knows nothing of shells. */
static void end_lapsed(struct copy_service *service)
{
    for (struct request *request = service->requests, *next; request; request = next) {
        next = request->next;
        if (request->stream && request->rests_on_own_grant &&
            !authority_allows_on(service->jobs->room, request->job.peer, RIGHT_DRIVER,
                                 request->shell))
            give_up(request, "the grant that allowed this has ended");
    }
}

static void on_sandbox_changed(void *context)
{
    struct copy_service *service = context;

    if (owner_machine(client_owner(service->client))) {
        end_lapsed(service);
        return;
    }
    for (struct request *request = service->requests, *next; request; request = next) {
        next = request->next;
        if (!request->channel)
            continue;
        remove_part(request);
        free_request(request, "the sandbox has stopped");
    }
}

static const struct room_hooks room_hooks = {.sandbox_changed = on_sandbox_changed};

struct copy_service *copy_service_new(struct client *client, struct jobs *jobs)
{
    struct copy_service *service = xmalloc(sizeof *service);

    *service = (struct copy_service){.client = client, .jobs = jobs};
    room_attach(jobs->room, &room_hooks, service);
    stream_serve(jobs->room, COPY_SERVICE, RIGHT_ASK_OWNER, on_request, service);
    stream_serve(jobs->room, OWN_COPY_SERVICE, RIGHT_ANYONE, on_own_request, service);
    return service;
}

void copy_service_free(struct copy_service *service)
{
    struct room *room = service->jobs->room;

    for (struct request *request = service->requests, *next; request; request = next) {
        next = request->next;
        free_request(request, "the sandbox's owner has left");
    }
    stream_serve(room, COPY_SERVICE, RIGHT_ASK_OWNER, NULL, NULL);
    stream_serve(room, OWN_COPY_SERVICE, RIGHT_ANYONE, NULL, NULL);
    room_detach(room, &room_hooks, service);
    free(service);
}

bool copy_service_is_clearing(const struct copy_service *service)
{
    const struct request *request = service->requests;

    while (request && request->stream)
        request = request->next;
    return request;
}
