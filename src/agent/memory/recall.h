/* recall.h: embeds a memory's lines in the background, and a question when it comes. Nothing waits
 * long for the embedder, and nothing fails without it. */
#pragma once
#include "agent/memory/memory.h"
#include "model/endpoint.h"

struct event_base;
struct recall;
struct recall_query;

struct recall_options {
    const struct model_endpoint *embedder;
    const char *model; /* NULL to embed nothing; it must outlive the recall */
    size_t size;       /* dimensions kept; 0 for all */
    /* When the embedder stops working, or turns out never to have. */
    void (*failed)(void *context, const char *reason);
    void *context;
};

struct recall *recall_new(struct event_base *base, struct memory *memory,
                          const struct recall_options *options);
/* Cancel its queries first. */
void recall_free(struct recall *recall);

/* After lines have been added. */
void recall_catch_up(struct recall *recall);

/* From the loop, and the query is then gone. `meaning` is empty if the embedder gave none in time.
 */
typedef void recall_done(void *context, struct vector meaning);
struct recall_query *recall_ask(struct recall *recall, const char *text, recall_done *done,
                                void *context);
/* Accepts NULL. */
void recall_cancel(struct recall_query *query);
