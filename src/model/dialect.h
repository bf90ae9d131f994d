/* dialect.h: what differs between providers, one record each. No I/O. */
#pragma once
#include "model/draft.h"
#include "model/endpoint.h"

/* What a server has asked for, by refusing a request. */
struct quirks {
    bool no_reasoning;    /* it takes tools only with reasoning switched off */
    bool no_usage_option; /* it does not know stream_options */
    bool no_null_content; /* it wants text beside a call, even if that is empty */
};

struct chat_order {
    const struct model_endpoint *endpoint;
    const char *name;
    const struct conversation *conversation;
    json_t *tools;          /* from dialect_tools */
    bool other_limit_field; /* the server refused the usual name for the reply's limit */
    struct quirks quirks;
};

struct dialect {
    const char *chat_path, *list_path, *embed_path; /* after the base URL; NULL if it has none */
    const char *list_key, *name_key;                /* where the list keeps its models' names */
    bool is_sse;
    int context_tokens, reply_tokens; /* the defaults; 0 leaves it to the server */
    json_t *(*write_chat)(const struct chat_order *order);
    /* False if the event is nothing that this provider would send. */
    bool (*read_event)(struct draft *draft, const json_t *event);
};

extern const struct dialect dialect_ollama, dialect_openai, dialect_anthropic;

const struct dialect *dialect_of(enum provider provider);

/* The tools in OpenAI's form, which Ollama shares; NULL if there are none. */
json_t *dialect_tools(const struct model_tool *tools, size_t count);
/* A call's arguments as an object. Broken ones give {}, since servers refuse them as history. */
json_t *dialect_arguments(const struct model_call *call);

/* Stands before an assistant's turn that would come first, which many servers refuse. */
#define DIALECT_OPENER "(The conversation so far.)"

/* A chat's body in the form that Ollama and OpenAI share. `add_calls` completes the message of a
 * turn that makes calls or answers one. */
json_t *dialect_chat_body(const struct chat_order *order,
                          void (*add_calls)(json_t *message, const struct turn *turn));
