/* receiver.h: the offers that have been made to this member, and the transfers it has accepted. */
#pragma once
#include "transfer/job.h"
#include "transfer/offer.h"

struct event_base;
struct receiver;

/* `folder` is borrowed. A transfer that loses its connection waits `resume_ms` for it to return. */
struct receiver *receiver_new(struct event_base *base, struct jobs *jobs, const char *folder,
                              int64_t resume_ms);
/* Cancel its jobs first. */
void receiver_free(struct receiver *receiver);

/* Answers the newest offer that `pattern` means (job.h), or with "all", every one. False if there
 * is none. */
bool receiver_answer(struct receiver *receiver, const char *pattern, bool accept);
/* The offers that wait for an answer, newest first. NULL past the end. */
const struct offer *receiver_offer_at(const struct receiver *receiver, size_t index,
                                      struct id *from);
