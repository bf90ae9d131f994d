/* hackhouse agent: a member with a model behind it, in a sealed room or a classic one. */
#include "agent/agent.h"

#include <event2/event.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "agent/program_choice.h"
#include "base/alloc.h"
#include "base/config/config.h"
#include "base/process/words.h"
#include "base/text.h"
#include "cli/visit_classic.h"
#include "cli/visit_sealed.h"
#include "client/agent/agent_commands.h"
#include "client/shells.h"
#include "model/discover.h"
#include "model/gateway.h"
#include "room/task.h"

#define WINDOW_LINES 12
#define WINDOW_TOKENS 2000
#define RECALLED_LINES 4
#define EMBED_SIZE 256
#define LINES_MAX 1000
#define TOKENS_MAX 100000000

static const struct flag model_flags[] = {
    {"provider", "NAME", "ollama, openai (any compatible server) or anthropic"},
    {"model", "NAME", "the model; otherwise one from the server's list"},
    {"code-model", "NAME", "another model for tasks"},
    {"base-url", "URL", "the server; for openai, the part before /chat/completions"},
    {"api-key-env", "VARIABLE", "the variable that holds this server's key"},
    {"profile", "NAME", "a profile in models.toml"},
    {"use", "NAME", "a profile if there is one of that name, else a program, else a model"},
    {"models-file", "FILE", "read this as models.toml"},
    {"system", "TEXT", "the system prompt"},
    {"num-ctx", "TOKENS", "the model's context"},
    {"num-predict", "TOKENS", "the longest reply"},
    {"num-thread", "N", "Ollama's threads"},
    {"model-timeout", "SECONDS", "how long the server may stay silent"},
    {"list-models", NULL, "print the server's models, and enter no room"},
    {"check", NULL, "see whether the model is there, and enter no room"},
    {0},
};

static const struct flag agent_flags[] = {
    {"program", "NAME", "the coding agent: goose, claude, codex, gemini, opencode or your own"},
    {"harness", "NAME",
     "what carries out tasks: goose (that program; the default), native or simple"},
    {"max-turns", "N", "calls to the model in one task (100)"},
    {"goose-max-turns", "N", "hack-house's name for that"},
    {"max-output", "BYTES", "output relayed from one command (16384)"},
    {"task-timeout", "SECONDS", "the longest task (1800)"},
    {"task-tokens", "N", "tokens that one task may spend"},
    {"max-calls", "N", "calls to the model in all"},
    {"max-tokens", "N", "tokens in all"},
    {"owner", "NAME", "who chooses who may ask it; otherwise the founder"},
    {"query-acl", "MODE", "public (the default), or private to its owner and those allowed"},
    {"allow", "NAMES", "who may ask it when private, with commas between"},
    {"ask-mode", NULL, "hold others' requests until its owner approves"},
    {"serve", "NAMES", "whose sandboxes it works in besides its owner's and the founder's; or all"},
    {"context-window", "LINES", "recent chat that the model is shown (12)"},
    {"token-budget", "TOKENS", "the most that those lines may take (2000)"},
    {"no-screen", NULL, "do not show the model the shared screen"},
    {"no-rag", NULL, "do not recall older chat"},
    {"rag-top-k", "LINES", "older lines recalled (4)"},
    {"embed-model", "NAME", "the model that embeds chat (nomic-embed-text)"},
    {"embed-host", "URL", "its server"},
    {"embed-dim", "N", "dimensions kept of each embedding; 0 for all (256)"},
    {"exec-engine", "ENGINE", "under a hack-house owner, run Goose by this engine, here"},
    {"exec-name", "NAME", "the container or machine for that (hack-house)"},
    {"plain", NULL, "print readable lines (the default)"},
    {"json", NULL, "print one JSON event a line"},
    {"until-eof", NULL, "leave at the end of standard input"},
    {0},
};

struct launch {
    struct visit visit;
    struct profile *profile;
    struct task_program program;
    struct agent_options options;
    struct discovery *check;
    enum err err;
    struct why why;
};

/* Flags */

/* A number, or `fallback`. The first bad one is kept in the launch. */
static int number(struct launch *launch, const char *flag, int min, int max, int64_t fallback)
{
    uint64_t value = (uint64_t)fallback;

    if (!launch->err)
        launch->err = args_number(launch->visit.args, flag, (uint64_t)min, (uint64_t)max, &value,
                                  &launch->why);
    return (int)value;
}

static enum err read_program(struct launch *launch, struct profile_flags *flags)
{
    const struct config *config = launch->visit.config;
    const char *name = args_text(launch->visit.args, "program", NULL);
    const char *word = flags->model_or_profile;

    if (!name && word && !profile_exists(flags->models_file, word) &&
        program_choose(config, word, &launch->program, NULL) != ERR_MISSING) {
        name = word;
        flags->model_or_profile = NULL;
    }
    if (name && flags->harness && strcasecmp(flags->harness, PROGRAM_DEFAULT) != 0)
        return fail_with(&launch->why, ERR_USAGE, "give --program or --harness, not both");
    if (name)
        flags->harness = PROGRAM_DEFAULT;
    enum err err =
        program_choose(config, name ? name : config_text(config, &agent_config, "program"),
                       &launch->program, &launch->why);
    flags->likely_key = launch->program.key;
    return err == ERR_MISSING ? ERR_USAGE : err;
}

static enum err check_program(struct launch *launch)
{
    const struct task_program *program = &launch->program;
    const struct profile *profile = launch->profile;

    if ((profile->harness && strcmp(profile->harness, PROGRAM_DEFAULT) != 0) ||
        gateway_can_serve(&profile->endpoint, program->apis))
        return ERR_OK;
    return fail_with(&launch->why, ERR_USAGE,
                     "%s does not speak the API of this server (%s); choose another%s%s",
                     program->name, provider_name(profile->endpoint.provider),
                     program->key ? ", or name none and export " : "",
                     program->key ? program->key : "");
}

static enum err read_profile(struct launch *launch)
{
    const struct args *args = launch->visit.args;
    struct profile_flags flags = {
        .profile = args_text(args, "profile", NULL),
        .model_or_profile = args_text(args, "use", NULL),
        .models_file = args_text(args, "models-file", NULL),
        .provider = args_text(args, "provider", NULL),
        .model = args_text(args, "model", NULL),
        .code_model = args_text(args, "code-model", NULL),
        .base_url = args_text(args, "base-url", NULL),
        .api_key_env = args_text(args, "api-key-env", NULL),
        .system = args_text(args, "system", NULL),
        .harness = args_text(args, "harness", NULL),
        .embed_model = args_text(args, "embed-model", NULL),
        .embed_host = args_text(args, "embed-host", NULL),
    };

    flags.num_ctx = number(launch, "num-ctx", 1, TOKENS_MAX, 0);
    flags.num_predict = number(launch, "num-predict", 1, TOKENS_MAX, 0);
    flags.num_thread = number(launch, "num-thread", 1, SHRT_MAX, 0);
    flags.timeout = number(launch, "model-timeout", 1, TASK_SECONDS_MAX, 0);
    if (!launch->err)
        launch->err = read_program(launch, &flags);
    return launch->err ? launch->err : profile_resolve(&flags, &launch->profile, &launch->why);
}

static const struct term *shared_screen(void *visit)
{
    return client_screen(((struct visit *)visit)->client);
}

static const struct term *screen_seen_by(void *visit, const struct id *member)
{
    return client_screen_seen_by(((struct visit *)visit)->client, member);
}

static enum err read_access(const struct args *args, struct access_options *out, struct why *why)
{
    const char *mode = args_text(args, "query-acl", "public");

    *out = (struct access_options){
        .owner = args_text(args, "owner", NULL),
        .allowed = args_text(args, "allow", NULL),
        .served = args_text(args, "serve", NULL),
        .is_private = strcmp(mode, "private") == 0,
        .asks_first = args_has(args, "ask-mode"),
    };
    if (!out->is_private && strcmp(mode, "public") != 0)
        return fail_with(why, ERR_USAGE, "--query-acl takes public or private");
    if (out->asks_first && !out->owner && args_operand(args, 1))
        return fail_with(why, ERR_USAGE, "in a classic room, --ask-mode needs --owner");
    return ERR_OK;
}

static enum err read_options(struct launch *launch)
{
    const struct args *args = launch->visit.args;
    const struct config *config = launch->visit.config;
    struct agent_options *options = &launch->options;
    int window = launch->profile->context_window;

    *options = (struct agent_options){.profile = launch->profile,
                                      .program = launch->program,
                                      .sees_screen = !args_has(args, "no-screen"),
                                      .context = &launch->visit,
                                      .screen = shared_screen,
                                      .screen_seen_by = screen_seen_by};
    options->window_lines =
        (size_t)number(launch, "context-window", 0, LINES_MAX, window ? window : WINDOW_LINES);
    options->window_tokens = (size_t)number(launch, "token-budget", 1, TOKENS_MAX, WINDOW_TOKENS);
    options->embed_size = (size_t)number(launch, "embed-dim", 0, SHRT_MAX, EMBED_SIZE);
    if (!args_has(args, "no-rag"))
        options->recalled_lines = (size_t)number(launch, "rag-top-k", 0, LINES_MAX, RECALLED_LINES);
    options->turns = number(launch, args_has(args, "max-turns") ? "max-turns" : "goose-max-turns",
                            1, TASK_TURNS_MAX, config_number(config, &agent_config, "max_turns"));
    options->seconds = number(launch, "task-timeout", 1, TASK_SECONDS_MAX,
                              config_number(config, &agent_config, "task_timeout"));
    options->output_max = (size_t)number(launch, "max-output", STEP_OUTPUT_MIN, TASK_OUTPUT_MAX,
                                         config_number(config, &agent_config, "max_output"));
    options->task_tokens = number(launch, "task-tokens", 1, INT_MAX,
                                  config_number(config, &agent_config, "task_tokens"));
    options->max_calls =
        number(launch, "max-calls", 1, INT_MAX, config_number(config, &agent_config, "max_calls"));
    options->max_tokens = number(launch, "max-tokens", 1, INT_MAX,
                                 config_number(config, &agent_config, "max_tokens"));
    return launch->err ? launch->err : read_access(args, &options->access, &launch->why);
}

static enum err check_exec_flags(const struct args *args, struct why *why)
{
    const char *engine = args_text(args, "exec-engine", NULL);
    const char *const *known = WORDS("podman", "docker", "multipass");

    if (!engine && args_has(args, "exec-name"))
        return fail_with(why, ERR_USAGE, "--exec-name needs --exec-engine");
    while (engine && *known && strcmp(*known, engine) != 0)
        known++;
    if (!*known)
        return fail_with(why, ERR_USAGE, "--exec-engine takes podman, docker or multipass");
    return ERR_OK;
}

/* The model */

static void on_answered(void *context, enum err err, const struct why *why)
{
    struct launch *launch = context;

    launch->err = err;
    launch->why = *why;
    event_base_loopbreak(launch->visit.base);
}

static enum err find_model(struct launch *launch, bool verify)
{
    discover_start(launch->visit.base, launch->profile, verify, on_answered, launch);
    event_base_dispatch(launch->visit.base);
    return launch->err;
}

static void on_listed(void *context, enum err err, const struct why *why,
                      const struct model_names *list)
{
    for (size_t i = 0; !err && i < list->count; i++) {
        char *name = text_clean_line(span_text(list->names[i]));
        puts(name);
        free(name);
    }
    on_answered(context, err, why);
}

static enum err list_models(struct launch *launch)
{
    if (launch->profile->unconfigured && find_model(launch, false))
        return launch->err;

    struct model *model = model_new(launch->visit.base, &launch->profile->endpoint);
    model_list(model, on_listed, launch);
    event_base_dispatch(launch->visit.base);
    model_free(model);
    return launch->err;
}

static void print_profile(FILE *out, const char *before, const struct profile *profile)
{
    char *description = profile_describe(profile);

    fprintf(out, "%s%s\n", before, description);
    free(description);
}

static enum err check_model(struct launch *launch)
{
    if (!find_model(launch, true) && !(launch->err = check_program(launch)))
        print_profile(stdout, "ok: ", launch->profile);
    return launch->err;
}

/* The room */

static void on_checked(void *context, enum err err, const struct why *why)
{
    struct launch *launch = context;

    launch->check = NULL;
    /* It stays all the same: the server may be started, or the model pulled, at any time. */
    if (err && err != ERR_MALFORMED)
        room_error(client_room(launch->visit.client), "%s", why->text);
}

static void on_connection(void *context, bool up);
static const struct room_hooks greeting = {.connection = on_connection};

static void on_connection(void *context, bool up)
{
    struct launch *launch = context;
    struct room *room = client_room(launch->visit.client);

    if (!up)
        return;
    char *description = profile_describe(launch->profile);
    room_notice(room, AI_MODEL_NOTICE "%s", description);
    free(description);
    room_detach(room, &greeting, launch);
    launch->check = discover_start(launch->visit.base, launch->profile, true, on_checked, launch);
}

static enum err find_room(struct launch *launch)
{
    struct visit *visit = &launch->visit;
    const struct profile *profile = launch->profile;

    if (!args_operand(visit->args, 1))
        return visit_by_invite(visit, args_operand(visit->args, 0), true, &launch->why);

    char *model = xasprintf("%s/%s", provider_name(profile->endpoint.provider), profile->model);
    enum err err = visit_classic(visit, model, true, &launch->why);
    free(model);
    return err;
}

static enum err serve(struct launch *launch)
{
    struct visit *visit = &launch->visit;
    const struct args *args = visit->args;
    struct why *why = &launch->why;
    enum err err;

    if ((err = read_options(launch)) || (err = check_exec_flags(args, why)) ||
        (err = visit_name(visit, AGENT_NAME, true, why)) ||
        (err = find_model(launch, args_has(args, "use"))) || (err = check_program(launch)) ||
        (err = find_room(launch)))
        return err;
    visit_enter(visit);

    struct room *room = client_room(visit->client);
    struct agent *agent = agent_new(visit->base, room, &launch->options);
    ai_allow_exec(visit->client, args_text(args, "exec-engine", NULL),
                  args_text(args, "exec-name", "hack-house"));
    room_attach(room, &greeting, launch);
    err = visit_run(visit, why);
    discover_cancel(launch->check);
    agent_free(agent);
    return err;
}

static int run(const struct args *args)
{
    struct launch launch = {0};
    enum err err = visit_begin(&launch.visit, args, &launch.why);

    if (!err && !(err = read_profile(&launch))) {
        if (launch.profile->from_working_folder)
            print_profile(stderr, AI_MODEL_NOTICE, launch.profile);
        err = args_has(args, "list-models") ? list_models(&launch)
              : args_has(args, "check")     ? check_model(&launch)
                                            : serve(&launch);
    }
    profile_free(launch.profile);
    return visit_end(&launch.visit, err, &launch.why);
}

const struct subcommand agent_subcommand = {
    .name = "agent",
    .operands = "[INVITE | HOST PORT]",
    .summary = "enter a room as an AI agent",
    .max_operands = 2,
    .flags = {member_flags, model_flags, agent_flags, sealed_flags, guest_flags, classic_flags},
    .run = run,
};
