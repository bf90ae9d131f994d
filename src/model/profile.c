#include "model/profile.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/keyring.h"
#include "model/models_file.h"

#define EMBED_MODEL "nomic-embed-text"
#define TIMEOUT_MAX 86400

/* Where settings come from. `stored` is the chosen profile, or NULL. */
struct sources {
    struct profile_flags flags;
    struct models_file file;
    struct config *stored;
    char *likely_url;
};

static const char *stored_text(const struct sources *from, const char *key)
{
    const char *text = config_text(from->stored, &models_file_keys, key);

    return text && *text ? text : NULL;
}

static char *choose_text(const struct sources *from, const char *flag, const char *key)
{
    const char *text = flag && *flag ? flag : stored_text(from, key);

    return text ? xstrdup(text) : NULL;
}

static int choose_number(const struct sources *from, int flag, const char *key)
{
    return flag ? flag : (int)config_number(from->stored, &models_file_keys, key);
}

static enum err blame_key(const struct sources *from, const char *key, struct why *why)
{
    return config_complain(from->stored, &models_file_keys, key, why, "%s", why->text);
}

static enum err fail_unknown_profile(const struct sources *from, struct why *why)
{
    char *names = models_file_names(&from->file);

    if (!from->file.path)
        why_write(why,
                  "there is no models.toml to hold profile %s; write "
                  "~/.config/hh/models.toml, or name one with --models-file",
                  from->flags.profile);
    else
        why_write(why, "%s has no profile %s; it has: %s", from->file.path, from->flags.profile,
                  names ? names : "none");
    free(names);
    return ERR_USAGE;
}

static enum err load_stored(struct sources *from, struct profile *profile, struct why *why)
{
    struct profile_flags *flags = &from->flags;
    const char *name = flags->profile ? flags->profile : flags->model_or_profile;

    if (!name)
        return ERR_OK;
    enum err err = models_file_open(flags->models_file, &from->file, why);
    if (err)
        return err;
    const struct toml *table = models_file_find(&from->file, name);
    if (!table && flags->profile)
        return fail_unknown_profile(from, why);
    if (!table || flags->profile)
        flags->model = flags->model_or_profile ? flags->model_or_profile : flags->model;
    if (!table)
        return ERR_OK;
    profile->name = text_clean_line(span_text(table->key));
    profile->file = xstrdup(from->file.path);
    return models_file_read(&from->file, table, &from->stored, why);
}

/* What an address or a model's name gives away when no provider is named. */
static enum provider guess_provider(const char *address, const char *model)
{
    if (address && strcasestr(address, "anthropic.com"))
        return PROVIDER_ANTHROPIC;
    if (address)
        return strstr(address, "/v1") ? PROVIDER_OPENAI : PROVIDER_OLLAMA;
    if (model && span_starts(span_text(model), "claude-"))
        return PROVIDER_ANTHROPIC;
    bool is_gpt = model && span_starts(span_text(model), "gpt-") && isdigit((uint8_t)model[4]);
    return is_gpt ? PROVIDER_OPENAI : PROVIDER_OLLAMA;
}

static void prefer_likely_key(struct sources *from)
{
    struct profile_flags *flags = &from->flags;
    enum provider provider;

    /* Other models' names give their provider away. */
    if (!flags->likely_key || from->stored || flags->provider || flags->base_url ||
        flags->api_key_env || (flags->model && !span_starts(span_text(flags->model), "gemini-")) ||
        !keyring_find_service(flags->likely_key, &provider, &from->likely_url))
        return;
    flags->provider = provider_name(provider);
    flags->base_url = from->likely_url;
}

static enum err choose_provider(const struct sources *from, struct profile *profile,
                                struct why *why)
{
    const struct profile_flags *flags = &from->flags;
    enum provider *provider = &profile->endpoint.provider, asked;

    *provider = guess_provider(flags->base_url, flags->model);
    profile->unconfigured = !from->stored && !flags->provider && !flags->base_url &&
                            !flags->model && !flags->api_key_env;
    if (from->stored &&
        provider_parse(config_text(from->stored, &models_file_keys, "provider"), provider, why))
        return blame_key(from, "provider", why);
    if (!flags->provider)
        return ERR_OK;
    if (provider_parse(flags->provider, &asked, why))
        return ERR_USAGE;
    if (from->stored && asked != *provider)
        return fail_with(why, ERR_USAGE, "profile %s is for %s; drop --provider or the profile",
                         profile->name, provider_name(*provider));
    *provider = asked;
    return ERR_OK;
}

static enum err read_flag_url(const char *flag, const char *address,
                              struct model_endpoint *endpoint, struct why *why)
{
    if (endpoint_url(endpoint->provider, address, &endpoint->url, why))
        return fail_with(why, ERR_USAGE, "%s: %s", flag, why->text);
    return ERR_OK;
}

static enum err choose_endpoint(const struct sources *from, struct profile *profile,
                                struct why *why)
{
    struct model_endpoint *endpoint = &profile->endpoint;
    bool uses_host = endpoint->provider == PROVIDER_OLLAMA && stored_text(from, "host");
    const char *url_key = uses_host ? "host" : "base_url", *address = stored_text(from, url_key);
    const char *variable = stored_text(from, "api_key_env");
    char *stored_url = NULL;
    enum err err = ERR_OK;

    if (address && endpoint_url(endpoint->provider, address, &stored_url, why))
        return blame_key(from, url_key, why);
    if (!address)
        err = keyring_default_url(endpoint->provider, &stored_url, why);
    if (from->flags.base_url)
        err = read_flag_url("--base-url", from->flags.base_url, endpoint, why);
    else if (!err)
        endpoint->url = xstrdup(stored_url);
    /* The profile's key is for the profile's address, not for one that overrides it. */
    bool at_stored_url = !err && stored_url && strcmp(stored_url, endpoint->url) == 0;
    free(stored_url);
    if (err)
        return err;

    struct key_choice choice = {from->flags.api_key_env, from->flags.base_url != NULL};
    if (!choice.variable && at_stored_url)
        choice.variable = variable;
    profile->from_working_folder = from->stored && from->file.in_working_folder && at_stored_url &&
                                   (address || variable || endpoint->provider != PROVIDER_OLLAMA);
    return keyring_attach(endpoint, choice, &profile->key_variable, why);
}

static enum err choose_embedder(const struct sources *from, struct profile *profile,
                                struct why *why)
{
    struct model_endpoint *embedder = &profile->embedder;
    const struct model_endpoint *chat = &profile->endpoint;
    const char *address = from->flags.embed_host;
    bool shares = chat->provider == PROVIDER_OLLAMA ||
                  (chat->provider == PROVIDER_OPENAI && profile->embed_model);
    enum err err = ERR_OK;

    if (!profile->embed_model)
        profile->embed_model = xstrdup(EMBED_MODEL);
    embedder->provider = guess_provider(address, NULL);
    if (address)
        err = read_flag_url("--embed-host", address, embedder, why);
    else if (!shares)
        err = keyring_default_url(PROVIDER_OLLAMA, &embedder->url, why);
    if (err)
        return err;
    if (!embedder->url ||
        (strcmp(embedder->url, chat->url) == 0 && chat->provider != PROVIDER_ANTHROPIC)) {
        endpoint_clear(embedder);
        endpoint_copy(embedder, chat);
        return ERR_OK;
    }
    char *variable;
    err = keyring_attach(embedder, (struct key_choice){0}, &variable, why);
    free(variable);
    return err;
}

static enum err choose_settings(const struct sources *from, struct profile *profile,
                                struct why *why)
{
    static const char *const harnesses[] = {"goose", "native", "simple"};
    const struct profile_flags *flags = &from->flags;
    struct model_endpoint *endpoint = &profile->endpoint;
    const char *harness = NULL;

    for (size_t i = 0; flags->harness && i < COUNT(harnesses); i++) {
        if (toml_same_word(flags->harness, harnesses[i]))
            harness = harnesses[i];
    }
    if (flags->harness && !harness)
        return fail_with(why, ERR_USAGE, "unknown harness \"%s\"; use goose, native or simple",
                         flags->harness);
    profile->harness = choose_text(from, harness, "harness");
    profile->model = choose_text(from, flags->model, "model");
    profile->code_model = choose_text(from, flags->code_model, "code_model");
    profile->embed_model = choose_text(from, flags->embed_model, "embed_model");
    profile->system = choose_text(from, flags->system, "system");
    profile->context_window = choose_number(from, flags->context_window, "context_window");
    endpoint->context_tokens = choose_number(from, flags->num_ctx, "num_ctx");
    endpoint->reply_tokens = choose_number(from, flags->num_predict, "num_predict");
    endpoint->threads = choose_number(from, flags->num_thread, "num_thread");
    int timeout = choose_number(from, flags->timeout, "timeout");
    endpoint->first_byte_ms = endpoint->stall_ms = MIN(timeout, TIMEOUT_MAX) * 1000;
    return ERR_OK;
}

enum err profile_resolve(const struct profile_flags *flags, struct profile **out, struct why *why)
{
    struct profile *profile = xcalloc(1, sizeof *profile);
    struct sources from = {.flags = *flags};
    struct why cause;
    enum err err = load_stored(&from, profile, &cause);

    prefer_likely_key(&from);
    if (!err)
        err = choose_provider(&from, profile, &cause);
    if (!err)
        err = choose_settings(&from, profile, &cause);
    if (!err)
        err = choose_endpoint(&from, profile, &cause);
    if (!err)
        err = choose_embedder(&from, profile, &cause);
    config_free(from.stored);
    free(from.likely_url);
    models_file_close(&from.file);

    *out = err ? NULL : profile;
    if (!err)
        return ERR_OK;
    profile_free(profile);
    return fail_with(why, err, "%s", cause.text);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    endpoint_clear(&profile->endpoint);
    endpoint_clear(&profile->embedder);
    free(profile->key_variable);
    free(profile->model);
    free(profile->code_model);
    free(profile->system);
    free(profile->harness);
    free(profile->embed_model);
    free(profile->name);
    free(profile->file);
    free(profile);
}

char *profile_describe(const struct profile *profile)
{
    char *url = endpoint_shown_url(profile->endpoint.url);
    struct buf line = {0};

    buf_printf(&line, "%s (%s) at %s", profile->model ? profile->model : "the default model",
               provider_name(profile->endpoint.provider), url);
    if (profile->key_variable)
        buf_printf(&line, " with the key in %s", profile->key_variable);
    if (profile->name)
        buf_printf(&line, ", from profile %s in %s", profile->name, profile->file);
    char *safe = text_clean_line(buf_span(&line));
    buf_free(&line);
    free(url);
    return safe;
}

char *profile_names(const char *models_file)
{
    struct models_file file;

    models_file_open(models_file, &file, NULL);
    char *names = models_file_names(&file);
    models_file_close(&file);
    return names;
}

bool profile_exists(const char *models_file, const char *name)
{
    struct models_file file;

    models_file_open(models_file, &file, NULL);
    bool exists = models_file_find(&file, name);
    models_file_close(&file);
    return exists;
}

bool profile_adopt_key(struct profile *profile)
{
    struct model_endpoint found = profile->endpoint;
    char *variable = NULL;

    found.url = found.key = found.key_advice = NULL;
    if (!profile->unconfigured || !keyring_find_service(NULL, &found.provider, &found.url) ||
        keyring_attach(&found, (struct key_choice){0}, &variable, NULL)) {
        endpoint_clear(&found);
        free(variable);
        return false;
    }
    endpoint_clear(&profile->endpoint);
    free(profile->key_variable);
    profile->endpoint = found;
    profile->key_variable = variable;
    profile->unconfigured = false;
    return true;
}
