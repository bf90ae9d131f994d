/* copier.h: /sbx put and /sbx get, at the member who asks: the sandbox's owner, or a driver. Each
 * copy is a job, and a stream to the owner's copy_service.h. */
#pragma once
#include "client/feature.h"
#include "transfer/job.h"

/* All borrowed, for as long as there are jobs. */
struct copier {
    struct client *client;
    struct jobs *jobs;
    const char *downloads;
};

/* Both take what was typed. Paths inside start at the shared shell's present folder. */
enum err copier_put(const struct copier *copier, const char *typed, struct why *why);
enum err copier_get(const struct copier *copier, const char *typed, struct why *why);
