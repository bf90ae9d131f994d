/* failure.h: what a model server's refusal means, and the line that tells a person. No I/O. */
#pragma once
#include "base/span.h"
#include "model/endpoint.h"

struct json_t;

/* What could make another attempt succeed. */
enum remedy {
    REMEDY_NONE,
    REMEDY_WAIT,
    REMEDY_SHORTEN,     /* the context overflowed */
    REMEDY_LIMIT_FIELD, /* the reply's limit goes by its other name here */
    REMEDY_NO_REASONING,
    REMEDY_NO_USAGE_OPTION,
    REMEDY_NO_NULL_CONTENT,
    REMEDY_NO_OLD_THINKING, /* what was sent back no longer matches what came before it */
};

struct failure {
    enum err err;
    enum remedy remedy;
    struct why why;
};

/* Writes "PROVIDER at URL " and then the rest. */
PRINTF(5, 6)
void failure_set(struct failure *failure, const struct model_endpoint *endpoint, enum err err,
                 enum remedy remedy, const char *format, ...);
/* The answer was not in this provider's format. */
void failure_foreign(struct failure *failure, const struct model_endpoint *endpoint);

/* From an HTTP error. `name` is the model that was asked for, or NULL. */
void failure_from_answer(struct failure *failure, const struct model_endpoint *endpoint,
                         const char *name, int status, struct span body);
/* From an error inside a stream that began well. */
void failure_from_event(struct failure *failure, const struct model_endpoint *endpoint,
                        const char *name, const struct json_t *event);
