#include "client/tunnel/outlets.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "room/custody.h"
#include "tunnel/desktop.h"
#include "tunnel/forward.h"

struct outlet {
    struct outlet *next;
    struct id sandbox;
    unsigned service, port;
    char *url;
    struct desktop *desktop; /* one of these two */
    struct forward *forward;
};

struct outlets {
    struct client *client;
    struct room *room;
    const struct publisher *publisher;
    struct services heard;
    struct id welcomed; /* the last sandbox of ours whose desktop was shown unasked */
    struct outlet *first;
};

const struct services *outlets_services(const struct outlets *outlets)
{
    static const struct services none;
    const struct sandbox_status *status = custody_sandbox(outlets->room);

    if (custody_is_ours(outlets->room))
        return publisher_services(outlets->publisher);
    return status && id_equal(status->id, outlets->heard.sandbox) ? &outlets->heard : &none;
}

static struct outlet *find(const struct outlets *outlets, unsigned service)
{
    struct outlet *outlet = outlets->first;

    while (outlet && outlet->service != service)
        outlet = outlet->next;
    return outlet;
}

const char *outlets_url(const struct outlets *outlets, unsigned service)
{
    const struct outlet *outlet = find(outlets, service);

    return outlet ? outlet->url : NULL;
}

static void close_outlet(struct outlets *outlets, struct outlet *outlet, const char *reason)
{
    struct outlet **at = &outlets->first;

    while (*at != outlet)
        at = &(*at)->next;
    *at = outlet->next;
    desktop_free(outlet->desktop, reason);
    forward_free(outlet->forward);
    free(outlet->url);
    free(outlet);
}

bool outlets_close(struct outlets *outlets, unsigned service)
{
    struct outlet *outlet = find(outlets, service);

    if (outlet)
        close_outlet(outlets, outlet, "you closed it");
    return outlet;
}

/* Where the sandbox may share our network, taking its port could lead the tunnel into itself. */
static unsigned usual_port(const struct services *services, unsigned service)
{
    if (service == SERVICE_DESKTOP)
        return DESKTOP_USUAL_PORT;
    return services->own_network ? service : 0;
}

static enum err listen_for(const struct outlets *outlets, struct outlet *outlet,
                           struct loopback_port port, struct why *why)
{
    struct event_base *base = client_base(outlets->client);
    enum err err;

    if (outlet->service == SERVICE_DESKTOP) {
        if ((err = desktop_open(base, outlets->room, port, &outlet->desktop, why)))
            return err;
        outlet->port = desktop_port(outlet->desktop);
        outlet->url =
            xasprintf("http://127.0.0.1:%u/%s/", outlet->port, desktop_token(outlet->desktop));
        return ERR_OK;
    }
    if ((err = forward_open(base, outlets->room, outlet->service, port, &outlet->forward, why)))
        return err;
    outlet->port = forward_port(outlet->forward);
    outlet->url = xasprintf("http://127.0.0.1:%u/", outlet->port);
    return ERR_OK;
}

enum err outlets_open(struct outlets *outlets, unsigned service, const unsigned *local_port,
                      struct why *why)
{
    const struct services *services = outlets_services(outlets);
    struct outlet *old = find(outlets, service);
    struct service_name name = service_name(service);

    if (!old || (local_port && *local_port != old->port)) {
        struct loopback_port port = {local_port ? *local_port : usual_port(services, service),
                                     local_port != NULL};
        struct outlet fresh = {outlets->first, services->sandbox, service};
        enum err err = listen_for(outlets, &fresh, port, why);
        if (err)
            return err;
        outlets->first = xmemdup(&fresh, sizeof fresh);
        if (old)
            close_outlet(outlets, old, "it has moved to another port");
    }
    room_report(outlets->room, &(struct report){REPORT_FORWARD, .detail = name.text,
                                                .text = outlets_url(outlets, service)});
    return ERR_OK;
}

/* NULL if it may stay open. */
static const char *cause_to_close(const struct outlets *outlets, const struct outlet *outlet)
{
    const struct sandbox_status *status = custody_sandbox(outlets->room);
    const struct services *services = outlets_services(outlets);

    if (!status || !id_equal(services->sandbox, outlet->sandbox))
        return "the sandbox has stopped";
    if (!custody_grant(outlets->room, room_self(outlets->room)->id).drive)
        return "you no longer have drive";
    return services_has(services, outlet->service) ? NULL : "it is no longer published";
}

static void close_lapsed(struct outlets *outlets)
{
    for (struct outlet *outlet = outlets->first, *next; outlet; outlet = next) {
        const char *cause = cause_to_close(outlets, outlet);
        struct service_name name = service_name(outlet->service);

        next = outlet->next;
        if (!cause)
            continue;
        const char *kind = outlet->desktop ? "the" : "port";
        close_outlet(outlets, outlet, cause);
        room_notice(outlets->room, "the tunnel to %s %s is closed: %s", kind, name.text, cause);
    }
}

static void on_frame(void *context, const struct member *from UNUSED, const struct frame *frame)
{
    struct outlets *outlets = context;

    if (frame->kind != FRAME_SERVICES)
        return;
    bool had_desktop = services_has(outlets_services(outlets), SERVICE_DESKTOP);
    outlets->heard = services_parse(frame);
    if (!had_desktop && services_has(outlets_services(outlets), SERVICE_DESKTOP))
        room_notice(outlets->room, "the sandbox has a desktop; with drive, /desktop opens it");
    close_lapsed(outlets);
}

static void on_sandbox_changed(void *context)
{
    struct outlets *outlets = context;

    close_lapsed(outlets);
    room_wake(outlets->room, 0);
}

/* On a tick, so that the desktop's URL follows the news that the sandbox is ready. */
static void on_tick(void *context)
{
    struct outlets *outlets = context;
    const struct services *own = publisher_services(outlets->publisher);
    struct why why;

    if (!services_has(own, SERVICE_DESKTOP) || id_equal(own->sandbox, outlets->welcomed))
        return;
    outlets->welcomed = own->sandbox;
    if (outlets_open(outlets, SERVICE_DESKTOP, NULL, &why))
        room_error(outlets->room, "the desktop cannot be shown here: %s", why.text);
}

static const struct room_hooks room_hooks = {
    .frame = on_frame,
    .sandbox_changed = on_sandbox_changed,
    .tick = on_tick,
};

struct outlets *outlets_new(struct client *client, const struct publisher *publisher)
{
    struct outlets *outlets = xmalloc(sizeof *outlets);

    *outlets = (struct outlets){client, client_room(client), publisher};
    room_attach(outlets->room, &room_hooks, outlets);
    return outlets;
}

void outlets_free(struct outlets *outlets)
{
    for (struct outlet *outlet = outlets->first, *next; outlet; outlet = next) {
        next = outlet->next;
        close_outlet(outlets, outlet, "hackhouse has ended");
    }
    room_detach(outlets->room, &room_hooks, outlets);
    free(outlets);
}
