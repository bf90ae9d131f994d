#include "client/tunnel/tunnel_ends.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"
#include "tunnel/desktop.h"
#include "tunnel/forward.h"

struct tunnel_end {
    struct tunnel_end *next;
    struct id sandbox;
    unsigned service, port;
    bool was_for_all; /* when it was opened */
    char *url;
    struct desktop *desktop; /* one of these two */
    struct forward *forward;
};

struct tunnel_ends {
    struct client *client;
    struct room *room;
    const struct publisher *publisher;
    struct services heard;
    struct id welcomed; /* the last sandbox of ours whose desktop was shown unasked */
    struct tunnel_end *first;
};

const struct services *tunnel_ends_services(const struct tunnel_ends *ends)
{
    static const struct services none;
    const struct sandbox_status *status = custody_sandbox(ends->room);

    if (custody_is_ours(ends->room))
        return publisher_services(ends->publisher);
    return status && id_equal(status->id, ends->heard.sandbox) ? &ends->heard : &none;
}

static struct tunnel_end *find(const struct tunnel_ends *ends, unsigned service)
{
    struct tunnel_end *end = ends->first;

    while (end && end->service != service)
        end = end->next;
    return end;
}

const char *tunnel_ends_url(const struct tunnel_ends *ends, unsigned service)
{
    const struct tunnel_end *end = find(ends, service);

    return end ? end->url : NULL;
}

static void close_end(struct tunnel_ends *ends, struct tunnel_end *end, const char *reason)
{
    UNLINK(&ends->first, end);
    desktop_free(end->desktop, reason);
    forward_free(end->forward);
    free(end->url);
    free(end);
}

bool tunnel_ends_close(struct tunnel_ends *ends, unsigned service)
{
    struct tunnel_end *end = find(ends, service);

    if (end)
        close_end(ends, end, "you closed it");
    return end;
}

/* Where the sandbox may share our network, taking its port could lead the tunnel into itself. */
static unsigned usual_port(const struct services *services, unsigned service)
{
    if (service == SERVICE_DESKTOP)
        return DESKTOP_USUAL_PORT;
    return services->own_network ? service : 0;
}

static enum err listen_for(const struct tunnel_ends *ends, struct tunnel_end *end,
                           struct loopback_port port, struct why *why)
{
    struct event_base *base = client_base(ends->client);
    enum err err;

    if (end->service == SERVICE_DESKTOP) {
        if ((err = desktop_open(base, ends->room, port, &end->desktop, why)))
            return err;
        end->port = desktop_port(end->desktop);
        end->url = xasprintf("http://127.0.0.1:%u/%s/", end->port, desktop_token(end->desktop));
        return ERR_OK;
    }
    if ((err = forward_open(base, ends->room, end->service, port, &end->forward, why)))
        return err;
    end->port = forward_port(end->forward);
    end->url = xasprintf("http://127.0.0.1:%u/", end->port);
    return ERR_OK;
}

enum err tunnel_ends_open(struct tunnel_ends *ends, unsigned service, const unsigned *local_port,
                          struct why *why)
{
    const struct services *services = tunnel_ends_services(ends);
    struct tunnel_end *old = find(ends, service);
    struct service_name name = service_name(service);

    if (!old || (local_port && *local_port != old->port)) {
        struct loopback_port port = {local_port ? *local_port : usual_port(services, service),
                                     local_port != NULL};
        struct tunnel_end fresh = {ends->first, services->sandbox, service,
                                   .was_for_all = services_is_for_all(services, service)};
        enum err err = listen_for(ends, &fresh, port, why);
        if (err)
            return err;
        ends->first = xmemdup(&fresh, sizeof fresh);
        if (old)
            close_end(ends, old, "it has moved to another port");
    }
    room_report(ends->room, &(struct report){REPORT_FORWARD, .detail = name.text,
                                             .text = tunnel_ends_url(ends, service)});
    return ERR_OK;
}

/* NULL if it may stay open. */
static const char *cause_to_close(const struct tunnel_ends *ends, const struct tunnel_end *end)
{
    const struct sandbox_status *status = custody_sandbox(ends->room);
    const struct services *services = tunnel_ends_services(ends);

    if (!status || !id_equal(services->sandbox, end->sandbox))
        return "the sandbox has stopped";
    if (!services_has(services, end->service))
        return "it is no longer published";
    if (services_is_for_all(services, end->service) ||
        custody_grant(ends->room, room_self(ends->room)->id).drive)
        return NULL;
    return end->was_for_all ? "it needs drive now" : "you no longer have drive";
}

static void close_lapsed(struct tunnel_ends *ends)
{
    for (struct tunnel_end *end = ends->first, *next; end; end = next) {
        const char *cause = cause_to_close(ends, end);
        struct service_name name = service_name(end->service);

        next = end->next;
        if (!cause)
            continue;
        const char *kind = end->desktop ? "the" : "port";
        close_end(ends, end, cause);
        room_notice(ends->room, "the tunnel to %s %s is closed: %s", kind, name.text, cause);
    }
}

static void on_frame(void *context, const struct member *from UNUSED, const struct frame *frame)
{
    struct tunnel_ends *ends = context;

    if (frame->kind != FRAME_SERVICES)
        return;
    bool had_desktop = services_has(tunnel_ends_services(ends), SERVICE_DESKTOP);
    ends->heard = services_parse(frame);
    if (!had_desktop && services_has(tunnel_ends_services(ends), SERVICE_DESKTOP))
        room_notice(ends->room, "the sandbox has a desktop; with drive, /desktop opens it");
    close_lapsed(ends);
}

static void on_sandbox_changed(void *context)
{
    struct tunnel_ends *ends = context;

    close_lapsed(ends);
    room_wake(ends->room, 0);
}

/* On a tick, so that the desktop's URL follows the news that the sandbox is ready. */
static void on_tick(void *context)
{
    struct tunnel_ends *ends = context;
    const struct services *own = publisher_services(ends->publisher);
    struct why why;

    if (!services_has(own, SERVICE_DESKTOP) || id_equal(own->sandbox, ends->welcomed))
        return;
    ends->welcomed = own->sandbox;
    if (tunnel_ends_open(ends, SERVICE_DESKTOP, NULL, &why))
        room_error(ends->room, "the desktop cannot be shown here: %s", why.text);
}

static const struct room_hooks room_hooks = {
    .frame = on_frame,
    .sandbox_changed = on_sandbox_changed,
    .tick = on_tick,
};

struct tunnel_ends *tunnel_ends_new(struct client *client, const struct publisher *publisher)
{
    struct tunnel_ends *ends = xmalloc(sizeof *ends);

    *ends = (struct tunnel_ends){client, client_room(client), publisher};
    room_attach(ends->room, &room_hooks, ends);
    return ends;
}

void tunnel_ends_free(struct tunnel_ends *ends)
{
    for (struct tunnel_end *end = ends->first, *next; end; end = next) {
        next = end->next;
        close_end(ends, end, "hackhouse has ended");
    }
    room_detach(ends->room, &room_hooks, ends);
    free(ends);
}
