/* profile.h: which model to use and where, from flags, models.toml and the environment, in that
 * order. A key goes only to the endpoint that it was configured for. */
#pragma once
#include "model/endpoint.h"

/* What the person asked for. NULL or 0 where they said nothing. */
struct profile_flags {
    const char *profile;          /* --profile */
    const char *model_or_profile; /* /ai start's word: a profile if there is one, else a model */
    const char *models_file;      /* --models-file */
    const char *provider, *model, *code_model, *base_url;
    const char *api_key_env; /* --api-key-env: errors advise this flag by name */
    const char *system, *harness;
    const char *likely_key; /* a variable: its service comes before Ollama if nothing chose one */
    const char *embed_model, *embed_host;
    int context_window;
    int num_ctx, num_predict, num_thread;
    int timeout; /* --model-timeout: seconds that the server may stay silent */
};

/* It owns its strings; those that nothing set are NULL. */
struct profile {
    struct model_endpoint endpoint;
    char *key_variable; /* where the key came from */
    char *model;        /* NULL until discover.h finds one */
    char *code_model, *system;
    char *harness;      /* "goose", "native" or "simple" */
    int context_window; /* in lines of chat, or 0 */

    /* Embeddings: at --embed-host; else at the chat endpoint if it is Ollama, or is
     * OpenAI-compatible and a model was named; else at the local Ollama. Both are always set. */
    struct model_endpoint embedder;
    char *embed_model;

    char *name, *file; /* of the profile, if one was used */
    /* The file is ./models.toml, which may have come with a cloned repository, and it chose the
     * address or the key. Show profile_describe before anything is sent. */
    bool from_working_folder;
    bool unconfigured; /* nothing chose a provider, so discovery may */
};

/* Reads files and the environment, not the network. ERR_USAGE for a bad flag or an unknown
 * profile, ERR_MALFORMED for a bad file, ERR_DENIED for a key that is needed and not set. */
enum err profile_resolve(const struct profile_flags *flags, struct profile **out, struct why *why);
void profile_free(struct profile *profile);

/* For the person who starts the agent, who frees it: "llama-3.3 (openai) at https://… with the key
 * in GROQ_API_KEY, from profile groq in ./models.toml". */
char *profile_describe(const struct profile *profile);
/* The profiles' names with ", " between them, for the caller to free; NULL if there are none. */
char *profile_names(const char *models_file);

bool profile_exists(const char *models_file, const char *name);

/* Moves an unconfigured profile to the first service whose key is in the environment. */
bool profile_adopt_key(struct profile *profile);
