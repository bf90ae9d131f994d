/* copy_service.h: the sandbox's end of /sbx put and /sbx get. It joins a member's stream to put.sh
 * or get.sh inside, so it works the same on every engine, and for the owner as for a driver. */
#pragma once
#include "client/feature.h"
#include "transfer/job.h"

#define COPY_SERVICE "copy"
/* For this member alone, whose files can still be had when the room has another sandbox. */
#define OWN_COPY_SERVICE "own_copy"
#define COPY_HEADER_MAX 65536
#define COPY_END_MARK " whole" /* as in put.sh */

struct copy_service;

struct copy_service *copy_service_new(struct client *client, struct jobs *jobs);
void copy_service_free(struct copy_service *service);
/* Whether a copy that was given up is still being cleared away inside. */
bool copy_service_is_clearing(const struct copy_service *service);
