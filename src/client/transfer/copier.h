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

/* Both take what was typed. Paths inside start at the present folder of the member's shell. */
enum err copier_put(const struct copier *copier, const char *typed, struct why *why);
/* For the owner: a put into the home of each person who has a shell of their own. */
enum err copier_hand_out(const struct copier *copier, const char *typed, struct why *why);
enum err copier_get(const struct copier *copier, const char *typed, struct why *why);
