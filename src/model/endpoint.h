/* endpoint.h: where a model is served, and how to talk to it. No I/O. */
#pragma once
#include <stdbool.h>

#include "base/err.h"

enum provider {
    PROVIDER_OLLAMA,
    PROVIDER_OPENAI, /* and every server compatible with it */
    PROVIDER_ANTHROPIC,
};

/* Ollama's context, in tokens. Its own default is small and overflows silently, and a change
 * reloads the model, so every request names the same one. */
#define ENDPOINT_NUM_CTX 8192

/* It owns its strings. A number left at 0 means the default. */
struct model_endpoint {
    enum provider provider;
    char *url;           /* from endpoint_url. It may hold a password: show endpoint_shown_url */
    char *key;           /* or NULL */
    bool key_is_token;   /* Anthropic's other kind of key, sent as a bearer token */
    bool key_is_googles; /* sent as its own API wants it */
    char *key_advice;    /* the next step when the server refuses the key or wants one; or NULL */
    int context_tokens;  /* Ollama's num_ctx; for the others, what conversations are fitted to */
    int reply_tokens;    /* the longest reply */
    bool reply_tokens_chosen; /* set by model_new: that is the user's number, not a default */
    int threads;              /* Ollama's num_thread */
    int connect_ms, first_byte_ms, stall_ms;
};

void endpoint_copy(struct model_endpoint *to, const struct model_endpoint *from);
/* Frees the strings and wipes the key. */
void endpoint_clear(struct model_endpoint *endpoint);

/* "ollama", "openai" or "anthropic". */
const char *provider_name(enum provider provider);
/* In any case. ERR_USAGE if there is no such provider. */
enum err provider_parse(const char *name, enum provider *out, struct why *why);

/* The base URL that a typed address means, with no slash at the end; the caller frees it. For
 * Ollama, `box` is http://box:11434. ERR_USAGE if it is not an HTTP address. */
enum err endpoint_url(enum provider provider, const char *address, char **out, struct why *why);
/* The base URL with `path` added, for the caller to free. A query stays at the end. */
char *endpoint_join(const char *url, const char *path);
/* Without user, password and query; the caller frees it. */
char *endpoint_shown_url(const char *url);
/* Whether the URL names this machine, so that nothing sent to it leaves. */
bool endpoint_is_loopback(const char *url);
