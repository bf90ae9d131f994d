#include "client/tunnel/publisher.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"
#include "room/door.h"
#include "sandbox/owner.h"
#include "sandbox/splice.h"

struct publisher {
    struct client *client;
    struct room *room;
    struct services services;
    struct splice *splices;
};

/* NULL unless it is the room's sandbox, and ready. */
static struct machine *shared_machine(const struct publisher *publisher)
{
    const struct room *room = publisher->room;
    bool is_ready = custody_is_ours(room) && custody_sandbox(room)->phase == SANDBOX_READY;

    return is_ready ? owner_machine(client_owner(publisher->client)) : NULL;
}

static void post(const struct publisher *publisher)
{
    if (shared_machine(publisher) && !room_need(publisher->room, CAN_KEEP_PRIVATE, "", NULL))
        room_post(publisher->room, services_frame(&publisher->services), NULL);
}

enum err publisher_add(struct publisher *publisher, unsigned port, bool is_for_all, struct why *why)
{
    struct services *services = &publisher->services;

    if (!services_has(services, port) &&
        services->count - services_has(services, SERVICE_DESKTOP) == PUBLISHED_MAX)
        return fail_with(why, ERR_LIMIT, "%d ports are published already; /unpublish one first",
                         PUBLISHED_MAX);
    if (!is_for_all && services_is_for_all(services, port))
        splice_close_tagged(&publisher->splices, port, "it needs drive now");
    services_add(services, port);
    services_set_for_all(services, port, is_for_all);
    post(publisher);
    return ERR_OK;
}

enum err publisher_remove(struct publisher *publisher, unsigned port, struct why *why)
{
    if (!services_has(&publisher->services, port))
        return fail_with(why, ERR_MISSING,
                         "port %u is not published; /publish lists those that are", port);
    services_remove(&publisher->services, port);
    post(publisher);
    splice_close_tagged(&publisher->splices, port, "it is no longer published");
    return ERR_OK;
}

const struct services *publisher_services(const struct publisher *publisher)
{
    return &publisher->services;
}

static enum err on_stream(void *context, struct stream *stream, const struct member *from,
                          const json_t *params, struct why *why)
{
    struct publisher *publisher = context;
    struct machine *machine = shared_machine(publisher);
    struct channel *channel;
    unsigned service = 0;
    bool is_published = machine && services_allow(&publisher->services, params, &service);
    bool is_for_all = is_published && !from->agent && !door_is_unconfirmed(publisher->room) &&
                      services_is_for_all(&publisher->services, service);

    if (!is_for_all && !stream_need(stream, RIGHT_DRIVER))
        return fail_with(why, ERR_DENIED, "that needs a grant from the sandbox's owner");
    if (!is_published)
        return fail_with(why, ERR_MISSING, "it is not published");
    enum err err =
        machine_connect(machine, service == SERVICE_DESKTOP ? MACHINE_DESKTOP_PORT : service,
                        &(struct channel_events){0}, NULL, &channel, why);
    if (!err)
        splice_start(&publisher->splices, channel, stream, service);
    return err;
}

static void on_sandbox_changed(void *context)
{
    struct publisher *publisher = context;
    const struct machine *machine = shared_machine(publisher);
    struct services *services = &publisher->services;

    if (!machine) {
        splice_close_all(&publisher->splices, "the sandbox has stopped");
        *services = (struct services){0};
        return;
    }
    services->sandbox = custody_sandbox(publisher->room)->id;
    services->own_network = machine_has_own_network(machine);
    if (machine_has_desktop(machine))
        services_add(services, SERVICE_DESKTOP);
    if (services->count)
        post(publisher);
}

static void on_arrived(void *context, const struct member *member UNUSED)
{
    post(context);
}

static void on_connection(void *context, bool up)
{
    if (up)
        post(context);
}

static const struct room_hooks room_hooks = {
    .arrived = on_arrived,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
};

struct publisher *publisher_new(struct client *client)
{
    struct publisher *publisher = xmalloc(sizeof *publisher);

    *publisher = (struct publisher){client, client_room(client)};
    room_attach(publisher->room, &room_hooks, publisher);
    stream_serve(publisher->room, TUNNEL_STREAM, RIGHT_ASK_OWNER, on_stream, publisher);
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    splice_close_all(&publisher->splices, "the sandbox has stopped");
    stream_serve(publisher->room, TUNNEL_STREAM, RIGHT_ASK_OWNER, NULL, NULL);
    room_detach(publisher->room, &room_hooks, publisher);
    free(publisher);
}
