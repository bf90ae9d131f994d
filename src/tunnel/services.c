#include "tunnel/services.h"

#include <stdio.h>

#include "base/json_field.h"
#include "base/text.h"
#include "room/custody.h"

struct service_name service_name(unsigned service)
{
    struct service_name name = {"desktop"};

    if (service != SERVICE_DESKTOP)
        snprintf(name.text, sizeof name.text, "%u", service);
    return name;
}

bool service_parse(const char *name, unsigned *out)
{
    uint64_t port = SERVICE_DESKTOP;
    bool is_valid =
        name && (!strcmp(name, "desktop") || text_to_number(name, 1, UINT16_MAX, &port));

    *out = (unsigned)port;
    return is_valid;
}

static size_t find(const struct services *services, unsigned service)
{
    size_t at = 0;

    while (at < services->count && services->list[at] != service)
        at++;
    return at;
}

bool services_has(const struct services *services, unsigned service)
{
    return find(services, service) < services->count;
}

bool services_is_for_all(const struct services *services, unsigned service)
{
    return services_has(services, service) && services->is_for_all[find(services, service)];
}

void services_set_for_all(struct services *services, unsigned service, bool is_for_all)
{
    if (services_has(services, service))
        services->is_for_all[find(services, service)] = is_for_all;
}

void services_add(struct services *services, unsigned service)
{
    if (!services_has(services, service) && services->count < COUNT(services->list))
        services->list[services->count++] = service;
}

void services_remove(struct services *services, unsigned service)
{
    size_t at = find(services, service);

    if (at == services->count)
        return;
    services->list[at] = services->list[--services->count];
    services->is_for_all[at] = services->is_for_all[services->count];
    services->is_for_all[services->count] = false;
}

struct frame services_frame(const struct services *services)
{
    json_t *names = json_array(), *open = json_array();

    for (size_t i = 0; i < services->count; i++) {
        struct service_name name = service_name(services->list[i]);
        json_array_append_new(names, json_string(name.text));
        if (services->is_for_all[i])
            json_array_append_new(open, json_string(name.text));
    }
    return (struct frame){FRAME_SERVICES,
                          json_pack("{sosososb}", "sandbox", json_id(services->sandbox), "names",
                                    names, "open", open, "own_network", services->own_network)};
}

struct services services_parse(const struct frame *frame)
{
    struct services services = {.own_network = frame_flag(frame, "own_network")};
    const json_t *names = json_object_get(frame->fields, "names");
    const json_t *open = json_object_get(frame->fields, "open");
    unsigned service;

    if (!frame_id(frame, "sandbox", &services.sandbox))
        return (struct services){0};
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (service_parse(json_string_value(json_array_get(names, i)), &service))
            services_add(&services, service);
    }
    for (size_t i = 0; i < json_array_size(open); i++) {
        if (service_parse(json_string_value(json_array_get(open, i)), &service))
            services_set_for_all(&services, service, true);
    }
    return services;
}

enum err service_connect(struct room *room, unsigned service, const struct stream_hooks *hooks,
                         void *context, struct stream **out, struct why *why)
{
    const struct sandbox_status *status = custody_sandbox(room);
    struct service_name name = service_name(service);

    *out = NULL;
    if (!status)
        return fail_with(why, ERR_MISSING, "the sandbox has stopped");
    json_t *params = json_pack("{soss}", "sandbox", json_id(status->id), "name", name.text);
    return stream_open(room, status->owner, TUNNEL_STREAM, params, hooks, context, out, why);
}

bool services_allow(const struct services *services, const json_t *params, unsigned *out)
{
    struct id sandbox;

    return id_parse(json_text_at(params, "sandbox"), &sandbox) &&
           id_equal(sandbox, services->sandbox) &&
           service_parse(json_text_at(params, "name"), out) && services_has(services, *out);
}
