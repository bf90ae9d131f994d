/* What works on this machine, and how to get the rest. It changes nothing. */
#include <event2/event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/process/spawn.h"
#include "cli/settings.h"
#include "cli/subcommands.h"
#include "model/discover.h"
#include "sandbox/engine/capabilities.h"
#include "sandbox/engine/install.h"
#include "sandbox/engine/settings.h"
#include "sandbox/engine/survey.h"
#include "tui/tui.h"

#define DETAIL_INDENT "                     "
#define COMFORTABLE_COLS 80
#define COMFORTABLE_ROWS 24

static const struct flag doctor_flags[] = {
    {"config", "FILE", "check this in place of ~/.config/hackhouse/config.toml"},
    {"profile", "NAME", "check this profile of models.toml"},
    {0},
};

struct checkup {
    struct event_base *base;
    const struct config *config;
    struct profile *profile;
};

static PRINTF(3, 4) void row(bool good, const char *name, const char *format, ...)
{
    struct why line;
    va_list args;

    va_start(args, format);
    vsnprintf(line.text, sizeof line.text, format, args);
    va_end(args);
    why_write(&line, "%s", line.text);
    printf("  %-5s %-10s %s\n", good ? "ok" : "no", name, line.text);
    fflush(stdout);
}

/* Frees the plan. */
static void show_plan(struct install_plan *plan)
{
    struct buf steps = {0};

    install_plan_put(plan, DETAIL_INDENT, &steps);
    fputs(buf_text(&steps), stdout);
    if (plan->afterwards)
        printf(DETAIL_INDENT "then %s\n", plan->afterwards);
    buf_free(&steps);
    install_plan_free(plan);
}

static void show_failure(const struct finding *finding)
{
    struct install_plan plan;

    row(false, finding->engine->name, "%s", finding->text);
    if (install_plan_remedy(finding->text, &plan))
        show_plan(&plan);
}

static void show_install(const struct engine *engine, const char *lack)
{
    struct install_plan plan;
    struct why why;

    if (install_plan_make(engine, &plan, &why)) {
        row(false, engine->name, "%s; %s", lack, why.text);
        return;
    }
    row(false, engine->name, "%s; run these, or /sbx %s install in a room:", lack, engine->name);
    show_plan(&plan);
}

static void on_engines(void *context, const struct finding *findings, size_t count)
{
    struct checkup *checkup = context;
    struct why lack;

    for (size_t i = 0; i < count; i++) {
        const struct engine *engine = findings[i].engine;

        if (install_is_needed(engine, &lack))
            show_install(engine, lack.text);
        else if (!findings[i].good)
            show_failure(&findings[i]);
        else if (engine->abilities & ENGINE_IMAGES)
            row(true, engine->name, "%s; image %s", engine->summary,
                settings_image(checkup->config, engine));
        else
            row(true, engine->name, "%s", engine->summary);
    }
    event_base_loopbreak(checkup->base);
}

static void on_leftovers(void *context, const struct finding *findings, size_t count)
{
    struct checkup *checkup = context;

    for (size_t i = 0; i < count; i++) {
        if (findings[i].is_kept)
            row(false, "leftover", "%s", findings[i].text);
        else
            row(false, "leftover",
                "%s has %s, whose room has died; /sbx clean in a room removes it",
                findings[i].engine->name, findings[i].text);
    }
    event_base_loopbreak(checkup->base);
}

static void check_engines(struct checkup *checkup)
{
    puts("Sandboxes");
    survey_start(checkup->base, SURVEY_ENGINES, on_engines, checkup);
    event_base_dispatch(checkup->base);
    survey_start(checkup->base, SURVEY_LEFTOVERS, on_leftovers, checkup);
    event_base_dispatch(checkup->base);
}

static void on_model(void *context, enum err err, const struct why *why)
{
    struct checkup *checkup = context;
    char *description = profile_describe(checkup->profile);

    row(!err, "model", "%s", err ? why->text : description);
    free(description);
    event_base_loopbreak(checkup->base);
}

static void check_model(struct checkup *checkup, const char *wanted)
{
    struct why why;

    if (profile_resolve(&(struct profile_flags){.profile = wanted}, &checkup->profile, &why)) {
        row(false, "model", "%s", why.text);
        return;
    }
    if (checkup->profile->from_working_folder) {
        char *description = profile_describe(checkup->profile);

        row(true, "asking", "%s", description);
        free(description);
    }
    discover_start(checkup->base, checkup->profile, true, on_model, checkup);
    event_base_dispatch(checkup->base);
    profile_free(checkup->profile);
}

static void check_agents(struct checkup *checkup, const char *wanted)
{
    char *names = profile_names(NULL);

    puts("\nAgents");
    check_model(checkup, wanted);
    if (names)
        row(true, "profiles", "%s; --profile NAME checks one", names);
    free(names);
    if (!config_bool(checkup->config, &sandbox_config, "goose"))
        row(false, "goose", "turned off under [sandbox]; agents use their own harness");
    else if (spawn_is_found("goose"))
        row(true, "goose", "on the PATH, so sandboxes get this copy");
    else
        row(false, "goose",
            "not on the PATH; containers download it, and elsewhere agents use their own harness");
}

static void check_terminal(const struct config *config)
{
    const char *term = getenv("TERM");
    struct winsize size = {0};

    puts("\nTerminal");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        row(false, "screen", "input or output is not a terminal, so rooms use --plain");
    else if (term && strcmp(term, "dumb") == 0)
        row(false, "screen", "TERM is dumb, so rooms use --plain");
    else
        row(true, "screen", "full screen, with TERM=%s", term ? term : "");

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col) {
        bool roomy = size.ws_col >= COMFORTABLE_COLS && size.ws_row >= COMFORTABLE_ROWS;

        row(roomy, "size", "%ux%u%s", size.ws_col, size.ws_row,
            roomy ? "" : "; a shared shell is cramped below 80x24");
    }
    if (locale_is_utf8(""))
        row(true, "locale", "UTF-8");
    else
        row(false, "locale", "not UTF-8, or not installed; export LC_ALL=C.UTF-8");
    if (tui_color_depth(config, (const char *const *)environ) == COLOR_DEPTH_TRUE)
        row(true, "colour", "24-bit");
    else
        row(false, "colour", "not 24-bit; if this terminal has it, export COLORTERM=truecolor");
    if (getenv("TMUX"))
        row(true, "tmux", "copying needs 'set -s set-clipboard on' in ~/.tmux.conf");
}

static int run(const struct args *args)
{
    struct config *config;
    struct why why;
    enum err err = config_load(args_text(args, "config", NULL), settings_sections(), &config, &why);

    if (err || (err = capabilities_read(config, &(struct capabilities){0}, &why))) {
        config_free(config);
        return subcommand_fail(err, &why);
    }
    struct checkup checkup = {event_base_new(), config};
    if (checkup.base) {
        check_engines(&checkup);
        check_agents(&checkup, args_text(args, "profile", NULL));
        check_terminal(config);
        event_base_free(checkup.base);
    } else {
        err = fail_with(&why, ERR_SYSTEM,
                        "cannot start the event loop; raise the limit on open files");
    }
    config_free(config);
    return err ? subcommand_fail(err, &why) : EXIT_DONE;
}

const struct subcommand doctor_subcommand = {
    .name = "doctor",
    .operands = "",
    .summary = "say what works on this machine",
    .flags = {doctor_flags},
    .run = run,
};
