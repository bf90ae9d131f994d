#include "model/keyring.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

#define OLLAMA_LOCAL "127.0.0.1:11434"

struct service {
    enum provider provider;
    const char *key_variable;
    const char *url;
    const char *url_variable; /* moves the key to another address; set for a provider's own keys */
};

/* In the order that discovery tries them. */
static const struct service services[] = {
    {PROVIDER_ANTHROPIC, "ANTHROPIC_API_KEY", "https://api.anthropic.com", "ANTHROPIC_BASE_URL"},
    {PROVIDER_ANTHROPIC, "ANTHROPIC_AUTH_TOKEN", "https://api.anthropic.com", "ANTHROPIC_BASE_URL"},
    {PROVIDER_OPENAI, "OPENAI_API_KEY", "https://api.openai.com/v1", "OPENAI_BASE_URL"},
    {PROVIDER_OPENAI, "GROQ_API_KEY", "https://api.groq.com/openai/v1"},
    {PROVIDER_OPENAI, "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"},
    {PROVIDER_OPENAI, "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai"},
    {PROVIDER_OLLAMA, "OLLAMA_API_KEY", "https://ollama.com", "OLLAMA_HOST"},
};

/* NULL if it is unset or blank. */
static const char *variable_value(const char *name)
{
    const char *value = name ? getenv(name) : NULL;

    return value && text_trim(span_text(value)).len ? value : NULL;
}

static enum err url_from(const struct service *service, const char *fallback, char **out,
                         struct why *why)
{
    const char *address = variable_value(service->url_variable);
    enum err err = endpoint_url(service->provider, address ? address : fallback, out, why);

    if (err && why)
        why_write(why, "%s: %s", service->url_variable, why->text);
    return err;
}

static const struct service *own_service(enum provider provider)
{
    const struct service *service = services;

    while (service->provider != provider)
        service++;
    return service;
}

enum err keyring_default_url(enum provider provider, char **out, struct why *why)
{
    const struct service *service = own_service(provider);

    return url_from(service, provider == PROVIDER_OLLAMA ? OLLAMA_LOCAL : service->url, out, why);
}

/* The path counts too: one host can serve many tenants. */
static bool same_place(const char *a, const char *b)
{
    char *shown_a = endpoint_shown_url(a), *shown_b = endpoint_shown_url(b);
    bool same = strcasecmp(shown_a, shown_b) == 0;

    free(shown_a);
    free(shown_b);
    return same;
}

static bool belongs(const struct service *service, const struct model_endpoint *endpoint,
                    bool typed)
{
    char *home = NULL;

    if (service->provider != endpoint->provider)
        return false;
    /* This key is for Ollama's cloud, and OLLAMA_HOST is mostly set for some machine nearby. */
    if (service->provider == PROVIDER_OLLAMA)
        return same_place(service->url, endpoint->url);
    if (typed && service->url_variable && endpoint_is_loopback(endpoint->url))
        return true;
    bool is_home = !url_from(service, service->url, &home, NULL) && same_place(home, endpoint->url);
    free(home);
    return is_home;
}

/* People put the key itself where its variable's name goes, so only a plain name is repeated. */
static const char *showable(const char *variable)
{
    bool is_plain = !variable[strspn(variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];

    return is_plain || getenv(variable) ? variable : "the key's variable";
}

static enum err take_key(struct model_endpoint *endpoint, const char *variable, struct why *why)
{
    const char *value = variable_value(variable);

    if (!value)
        return fail_with(why, ERR_DENIED,
                         "%s is not set; export the key in it (api_key_env and --api-key-env take "
                         "a variable's name, never the key)",
                         showable(variable));
    struct span key = text_trim(span_text(value));
    for (size_t i = 0; i < key.len; i++) {
        if (key.data[i] < ' ' || key.data[i] >= 0x7F)
            return fail_with(why, ERR_DENIED,
                             "%s holds a character that no key has; copy the key again", variable);
    }
    endpoint->key = xstrndup((const char *)key.data, key.len);
    endpoint->key_is_token = strcmp(variable, "ANTHROPIC_AUTH_TOKEN") == 0;
    endpoint->key_advice = xasprintf("check the key in %s", variable);
    return ERR_OK;
}

static char *advice_without_key(const struct model_endpoint *endpoint)
{
    const char *usual = own_service(endpoint->provider)->key_variable;

    if (variable_value(usual))
        return xasprintf("%s is not sent to this address unless you say so: add --api-key-env %s, "
                         "or api_key_env = \"%s\" in its profile",
                         usual, usual, usual);
    return xstrdup("export the key in a variable and name that with --api-key-env VARIABLE, or "
                   "with api_key_env in a profile");
}

enum err keyring_attach(struct model_endpoint *endpoint, struct key_choice choice, char **variable,
                        struct why *why)
{
    const char *name = choice.variable, *wanted = NULL;

    for (size_t i = 0; !name && i < COUNT(services); i++) {
        if (!belongs(&services[i], endpoint, choice.url_was_typed))
            continue;
        if (variable_value(services[i].key_variable))
            name = services[i].key_variable;
        else if (!wanted && same_place(services[i].url, endpoint->url))
            wanted = services[i].key_variable;
    }
    *variable = name ? xstrdup(name) : NULL;
    if (name)
        return take_key(endpoint, name, why);
    if (wanted)
        return fail_with(why, ERR_DENIED, "%s is not set; export your key in it", wanted);
    endpoint->key_advice = advice_without_key(endpoint);
    return ERR_OK;
}

bool keyring_find_service(const char *only, enum provider *provider, char **url)
{
    for (size_t i = 0; i < COUNT(services); i++) {
        const struct service *service = &services[i];
        /* A local OpenAI-compatible server needs no key. */
        bool has_address =
            service->provider == PROVIDER_OPENAI && variable_value(service->url_variable);
        if (service->provider != PROVIDER_OLLAMA &&
            (!only || strcmp(only, service->key_variable) == 0) &&
            (has_address || variable_value(service->key_variable)) &&
            !url_from(service, service->url, url, NULL)) {
            *provider = service->provider;
            return true;
        }
    }
    return false;
}
