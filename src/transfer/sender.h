/* sender.h: offers files and folders, and sends them to those who accept. */
#pragma once
#include "transfer/job.h"

struct event_base;
struct sender;

/* A transfer that loses its connection waits `resume_ms` for it to return. */
struct sender *sender_new(struct event_base *base, struct jobs *jobs, int64_t resume_ms);
/* Cancel its jobs first. */
void sender_free(struct sender *sender);

/* With `to` NULL, to every person who is present, and in a sealed room to those who come later,
 * for as long as it is unchanged. The offer goes out from the loop. */
enum err sender_offer(struct sender *sender, const struct member *to, const char *path,
                      struct why *why);
/* The names of what is offered to whoever joins, newest first. NULL past the end. */
const char *sender_standing_at(const struct sender *sender, size_t index);
/* Ends that for this name, for "all", or with "" for the newest. False if there is none. */
bool sender_cancel_standing(struct sender *sender, const char *pattern);
