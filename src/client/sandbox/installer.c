#include "client/sandbox/installer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/collect.h"
#include "base/process/foreground.h"
#include "client/feature.h"
#include "sandbox/engine/install.h"
#include "sandbox/engine/names.h"
#include "sandbox/engine/settings.h"
#include "sandbox/engine/survey.h"

struct installer {
    struct client *client;
    const struct engine *engine;
    struct install_plan plan;
    size_t step;
    struct survey *probe;
    struct collect *command;
    struct foreground terminal;
};

static void run_step(struct installer *installer);

struct installer *installer_new(struct client *client)
{
    struct installer *installer = xcalloc(1, sizeof *installer);

    installer->client = client;
    return installer;
}

void installer_free(struct installer *installer)
{
    installer_cancel(installer);
    install_plan_free(&installer->plan);
    free(installer);
}

bool installer_is_running(const struct installer *installer)
{
    return installer->command || installer->probe;
}

static void show_plan(const struct installer *installer, const char *lack)
{
    struct buf text = {0};

    install_plan_put(&installer->plan, "  ", &text);
    room_notice(client_room(installer->client),
                "%s: %s. Run these on this machine?\n%s/sbx yes runs them, unseen by the room",
                installer->engine->name, lack, buf_text(&text));
    buf_free(&text);
}

static void on_probed(void *context, const struct finding *finding, size_t count UNUSED)
{
    struct installer *installer = context;
    struct room *room = client_room(installer->client);
    const char *name = installer->engine->name, *pointer = strstr(finding->text, "; see /sbx ");
    struct why lack;

    installer->probe = NULL;
    client_hold_lines(installer->client, false);
    /* A pointer to this very command would lead nowhere. */
    why_write(&lack, "%.*s",
              (int)(pointer ? (size_t)(pointer - finding->text) : strlen(finding->text)),
              finding->text);
    if (finding->good)
        room_notice(room, "%s needs nothing more installed; /sbx %s starts a sandbox", name, name);
    else if (install_plan_remedy(finding->text, &installer->plan))
        show_plan(installer, lack.text);
    else
        room_notice(room, "%s is installed, but does not work: %s", name, lack.text);
}

enum err installer_offer(struct installer *installer, const struct engine *engine, struct why *why)
{
    struct why lack;

    if (installer_is_running(installer))
        return fail_with(why, ERR_INCOMPLETE, "an installation is under way; wait for its end");
    install_plan_free(&installer->plan);
    installer->engine = engine;
    if (!install_is_needed(engine, &lack)) {
        installer->probe =
            survey_engine(client_base(installer->client), engine, on_probed, installer);
        client_hold_lines(installer->client, true);
        return ERR_OK;
    }
    enum err err = install_plan_make(engine, &installer->plan, why);
    if (!err)
        show_plan(installer, lack.text);
    return err;
}

static void lend_terminal(const struct installer *installer, bool lent)
{
    const struct front_end *front_end = client_front_end(installer->client);

    if (front_end->lend_terminal)
        front_end->lend_terminal(front_end->context, lent);
}

static void finish(struct installer *installer)
{
    if (installer->terminal.fd) {
        foreground_close(&installer->terminal);
        lend_terminal(installer, false);
    }
    install_plan_free(&installer->plan);
    client_hold_lines(installer->client, false);
}

static void on_line(void *context, const char *text)
{
    struct installer *installer = context;

    if (installer->terminal.fd)
        dprintf(installer->terminal.fd, "%s\r\n", text);
    else
        room_notice(client_room(installer->client), "%s", text);
}

static void report_end(struct installer *installer, const char *afterwards)
{
    struct room *room = client_room(installer->client);
    const char *name = installer->engine->name;
    struct why lack;

    if (install_is_needed(installer->engine, &lack))
        room_error(room, "the commands ran, but %s is still not usable (%s); see /sbx %s install",
                   name, lack.text, name);
    else if (afterwards)
        room_notice(room, "%s is installed; now %s", name, afterwards);
    else
        room_notice(room, "%s is installed; /sbx %s starts a sandbox", name, name);
}

static void on_step_done(void *context, const struct collected *result)
{
    struct installer *installer = context;
    const char *afterwards = installer->plan.afterwards;
    char *step = install_step_text(&installer->plan.steps[installer->step++]);
    struct why reason;

    installer->command = NULL;
    foreground_take_back(&installer->terminal);
    if (result->status != 0) {
        finish(installer);
        engine_reason(result->errors, &reason);
        room_error(client_room(installer->client), "'%s' failed: %s; /sbx %s install starts again",
                   step, result->status > 128 ? "it was interrupted" : reason.text,
                   installer->engine->name);
    } else if (installer->step < installer->plan.count) {
        run_step(installer);
    } else {
        finish(installer);
        report_end(installer, afterwards);
    }
    free(step);
}

static void run_step(struct installer *installer)
{
    static const struct collect_events events = {.line = on_line, .done = on_step_done};
    const struct words *step = &installer->plan.steps[installer->step];
    char *text = install_step_text(step), *shown = xasprintf("$ %s", text);
    struct words env = {0};

    on_line(installer, shown);
    environment_without_secrets(client_options(installer->client)->config, &env);
    struct spawn spec = {words_list(step), words_list(&env), "/",
                         .foreground = installer->terminal.fd};
    installer->command =
        collect_start(client_base(installer->client), &spec, CLOCK_NEVER, &events, installer);
    words_free(&env);
    free(shown);
    free(text);
}

enum err installer_accept(struct installer *installer, struct why *why)
{
    if (!installer->plan.count || installer->command)
        return fail_with(why, ERR_MISSING,
                         "nothing waits for a yes; /sbx ENGINE install shows what it would run");
    /* Lent first, so that the modes which are saved are the shell's and not the full screen's. */
    lend_terminal(installer, true);
    if (!foreground_open(&installer->terminal))
        lend_terminal(installer, false);
    client_hold_lines(installer->client, true);
    installer->step = 0;
    run_step(installer);
    return ERR_OK;
}

void installer_cancel(struct installer *installer)
{
    if (!installer_is_running(installer))
        return;
    survey_cancel(installer->probe);
    installer->probe = NULL;
    collect_cancel(installer->command);
    installer->command = NULL;
    finish(installer);
}
