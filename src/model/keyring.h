/* keyring.h: which address and which key the environment gives a provider. A key variable belongs
 * to one endpoint, and is not sent to another unless someone says so. */
#pragma once
#include "model/endpoint.h"

/* The address in OLLAMA_HOST, OPENAI_BASE_URL or ANTHROPIC_BASE_URL, else the provider's own. */
enum err keyring_default_url(enum provider provider, char **out, struct why *why);

struct key_choice {
    const char *variable; /* named for this endpoint by the person or their profile, or NULL */
    bool url_was_typed;   /* on the command line; a loopback address then gets the usual key */
};

/* Sets the key and key_advice of an endpoint that has its provider and URL. *variable, which the
 * caller frees, tells where the key came from. ERR_DENIED if one is surely needed and missing. */
enum err keyring_attach(struct model_endpoint *endpoint, struct key_choice choice, char **variable,
                        struct why *why);

/* The first hosted service that the environment has a key or an address for. `only` is NULL,
 * or the key variable of the one to try. */
bool keyring_find_service(const char *only, enum provider *provider, char **url);
