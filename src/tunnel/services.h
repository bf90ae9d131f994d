/* services.h: what the sandbox's owner lets others reach. A service is a port inside, or the
 * desktop; the room never names an address. No I/O. */
#pragma once
#include "room/stream.h"

#define SERVICE_DESKTOP 0 /* any other service is its port */
#define PUBLISHED_MAX 64

/* Start from {0}. */
struct services {
    struct id sandbox;
    bool own_network; /* so its ports cannot be this machine's too */
    size_t count;
    unsigned list[PUBLISHED_MAX + 1];
    bool is_for_all[PUBLISHED_MAX + 1]; /* it needs no drive */
};

struct service_name {
    char text[12];
};

/* "desktop" or "3000". */
struct service_name service_name(unsigned service);
bool service_parse(const char *name, unsigned *out);

bool services_has(const struct services *services, unsigned service);
bool services_is_for_all(const struct services *services, unsigned service);
/* Does nothing if it is there already, or the list is full. */
void services_add(struct services *services, unsigned service);
/* Does nothing unless it is there. */
void services_set_for_all(struct services *services, unsigned service, bool is_for_all);
void services_remove(struct services *services, unsigned service);

struct frame services_frame(const struct services *services);
struct services services_parse(const struct frame *frame);

/* Opens one connection to a service of the room's sandbox, as stream_open does. */
enum err service_connect(struct room *room, unsigned service, const struct stream_hooks *hooks,
                         void *context, struct stream **out, struct why *why);
/* For the owner: whether such a stream's `params` ask for one of `services`, and which. */
bool services_allow(const struct services *services, const json_t *params, unsigned *out);
