/* A machine's life: the steps that start it, and the one way it stops. */
#include "sandbox/engine/driver.h"

#include <event2/event.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "sandbox/engine/names.h"

#define DETACH_PATIENCE_MS 20000
#define PROGRESS_GAP_MS 500L /* between lines, once a burst is used up */
#define PROGRESS_BURST 20
#define REMOVAL_POLL_MS 25

bool machine_is_over(const struct machine *machine)
{
    return machine->state == MACHINE_FAILED || machine->state == MACHINE_STOPPING;
}

static void tell(struct machine *machine, void (*listener)(void *, const char *),
                 const char *format, va_list args)
{
    char *text = xvasprintf(format, args);
    struct why line;

    why_write(&line, "%s", text);
    free(text);
    if (listener && machine->state != MACHINE_STOPPING)
        listener(machine->context, line.text);
}

void machine_say(struct machine *machine, const char *format, ...)
{
    int64_t now = clock_now();
    va_list args;

    if (machine->progress_due > now + PROGRESS_BURST * PROGRESS_GAP_MS)
        return;
    machine->progress_due = MAX(machine->progress_due, now) + PROGRESS_GAP_MS;
    va_start(args, format);
    tell(machine, machine->events.progress, format, args);
    va_end(args);
}

void machine_warn(struct machine *machine, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    tell(machine, machine->events.warning, format, args);
    va_end(args);
}

void machine_fail(struct machine *machine, const char *format, ...)
{
    va_list args;

    if (machine_is_over(machine))
        return;
    machine->state = MACHINE_FAILED;
    va_start(args, format);
    tell(machine, machine->events.failed, format, args);
    va_end(args);
}

void machine_fail_because(struct machine *machine, const char *what, const char *complaints)
{
    struct why reason;

    engine_reason(complaints, &reason);
    machine_fail(machine, "%s: %s", what, reason.text);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct machine *machine = context;

    machine->after_timer(machine);
}

static void after(struct machine *machine, int64_t delay, machine_step *next)
{
    machine->after_timer = next;
    timer_start(machine->timer, delay);
}

static void on_command_line(void *context, const char *text)
{
    machine_say(context, "%s", text);
}

static void on_command_done(void *context, const struct collected *result)
{
    struct machine *machine = context;

    machine->command = NULL;
    machine->after_command(machine, result);
}

static void run(struct machine *machine, const char *const *arguments, int64_t timeout,
                machine_step_after *next)
{
    struct collect_events events = {.line = timeout == CLOCK_NEVER ? on_command_line : NULL,
                                    .done = on_command_done};
    struct words argv = {0};

    words_add(&argv, machine->engine->program);
    words_extend(&argv, arguments);
    struct spawn spec = {words_list(&argv), words_list(&machine->recipe.env), "/"};
    machine->after_command = next;
    machine->command = collect_start(machine->base, &spec, timeout, &events, machine);
    words_free(&argv);
}

void machine_run(struct machine *machine, const char *const *arguments, int64_t timeout,
                 machine_step_after *next)
{
    if (!machine_is_over(machine))
        run(machine, arguments, timeout, next);
}

static void on_hello(void *context, bool has_goose, bool shares_network)
{
    struct machine *machine = context;
    machine_step *next = machine->after_hello;

    machine->after_hello = NULL;
    machine->has_goose = has_goose;
    machine->shares_network = shares_network;
    next(machine);
}

static void drop_steward_link(struct machine *machine)
{
    machine_forget_questions(machine);
    script_run_free(machine->script);
    steward_link_free(machine->steward_link);
    machine->script = NULL;
    machine->steward_link = NULL;
    for (size_t i = 0; i < COUNT(machine->shells); i++)
        machine->shells[i].channel = NULL;
}

static void finish_detach(struct machine *machine)
{
    machine_step *next = machine->after_detach;

    event_del(machine->timer);
    machine->after_detach = NULL;
    if (machine->steward_link)
        channel_set_close(steward_link_channels(machine->steward_link), "the sandbox restarted");
    drop_steward_link(machine);
    next(machine);
}

static void on_steward_link_ended(void *context, int status)
{
    struct machine *machine = context;
    char *complaints = xstrdup(steward_link_complaints(machine->steward_link));
    bool greeted = !machine->after_hello;

    if (machine->after_detach) {
        finish_detach(machine);
    } else if (!greeted && machine->after_refusal) {
        drop_steward_link(machine);
        if (!machine_is_over(machine))
            machine->after_refusal(machine, &(struct collected){status, "", complaints});
    } else {
        struct why reason;

        if (*complaints && (!greeted || strstr(complaints, "Error")))
            engine_reason(complaints, &reason);
        else
            why_write(&reason, "its first process ended with status %d", status);
        /* Failed first, so that a channel's callback can start nothing new. */
        if (!machine_is_over(machine))
            machine->state = MACHINE_FAILED;
        channel_set_close(steward_link_channels(machine->steward_link), "the sandbox has ended");
        drop_steward_link(machine);
        if (machine->state == MACHINE_FAILED && machine->events.failed) {
            why_write(&reason, greeted ? "the %s sandbox died: %s" : "%s cannot start: %s",
                      machine->engine->name, reason.text);
            machine->events.failed(machine->context, reason.text);
        }
    }
    free(complaints);
}

void machine_attach(struct machine *machine, struct spawn spec, bool upload, machine_step *next,
                    machine_step_after *refused)
{
    static const struct steward_link_events events = {.hello = on_hello,
                                                      .ended = on_steward_link_ended};
    struct why why;

    if (machine_is_over(machine))
        return;
    machine->after_hello = next;
    machine->after_refusal = refused;
    if (steward_link_open(machine->base, spec, upload, &events, machine, &machine->steward_link,
                          &why))
        machine_fail(machine, "%s", why.text);
}

void machine_add_bootstrap(const struct machine *machine, struct words *argv)
{
    /* At the top of the tree, since /run and /tmp often forbid running programs. */
    words_add(argv, "-c",
              "head -c \"$1\" >/.steward && chmod 700 /.steward && exec /.steward root \"$2\"",
              "hackhouse");
    words_printf(argv, "%zu", embedded_steward.len);
    words_add(argv, machine->recipe.shell);
}

static void detach(struct machine *machine, machine_step *next)
{
    machine->after_detach = next;
    if (machine->steward_link)
        steward_link_release(machine->steward_link);
    after(machine, machine->steward_link ? DETACH_PATIENCE_MS : 0, finish_detach);
}

void machine_detach(struct machine *machine, machine_step *next)
{
    if (!machine_is_over(machine))
        detach(machine, next);
}

void machine_become_ready(struct machine *machine)
{
    bool restarted = machine->state == MACHINE_RESTARTING;
    struct why why;

    if (machine_is_over(machine))
        return;
    machine->state = MACHINE_READY;
    if (!restarted) {
        if (machine->events.ready)
            machine->events.ready(machine->context);
    } else if (machine_reopen_shells(machine, &why)) {
        machine_fail(machine, "%s", why.text);
    } else {
        machine_saved(machine, machine->trouble.text[0] ? machine->trouble.text : NULL);
    }
}

enum err machine_start(struct event_base *base, const struct engine *engine,
                       const struct machine_options *options, const struct machine_events *events,
                       void *context, struct machine **out, struct why *why)
{
    struct recipe recipe;
    enum err err = recipe_make(engine, options, &recipe, why);

    *out = NULL;
    if (err)
        return err;
    struct machine *machine = xmalloc(sizeof *machine);
    *machine = (struct machine){
        .base = base, .engine = engine, .recipe = recipe, .events = *events, .context = context};
    machine->timer = evtimer_new(base, on_timer, machine);
    snprintf(machine->name, sizeof machine->name, SANDBOX_NAME_PREFIX "%u-%08x%04x", getuid(),
             randombytes_random(), randombytes_uniform(0x10000));
    if (engine->driver->remove)
        machine->registration = registration_take(engine, machine->name);
    after(machine, 0, engine->driver->start);
    *out = machine;
    return ERR_OK;
}

static void finish_stop(struct machine *machine)
{
    void (*stopped)(void *) = machine->stopped;
    void *context = machine->stopped_arg;

    registration_release(machine->registration, !machine->exists && !machine_is_kept(machine));
    words_free(&machine->left_out);
    recipe_free(&machine->recipe);
    event_free(machine->timer);
    free(machine->image_id);
    free(machine->image_to_run);
    free(machine->cache_tag);
    free(machine->label_to_save);
    free(machine);
    if (stopped)
        stopped(context);
}

static void after_removal(struct machine *machine, const struct collected *result)
{
    /* If it failed the registration stays, and the next start looks into it. */
    machine->exists = result->status != 0 && !strstr(result->errors, "does not exist") &&
                      !strcasestr(result->errors, "no such container");
    finish_stop(machine);
}

static void remove_sandbox(struct machine *machine)
{
    struct words arguments = {0};

    if (machine->removal) {
        after(machine, REMOVAL_POLL_MS, remove_sandbox);
        return;
    }
    if (!machine->exists) {
        finish_stop(machine);
        return;
    }
    machine->engine->driver->remove(&arguments, machine->name,
                                    registration_is_kept(machine->registration) ||
                                        machine_is_kept(machine));
    run(machine, words_list(&arguments), ENGINE_ANSWER_MS, after_removal);
    words_free(&arguments);
}

static void ignore_result(struct machine *machine UNUSED, const struct collected *result UNUSED)
{
}

static void begin_stop(struct machine *machine)
{
    collect_cancel(machine->command);
    machine->command = NULL;
    detach(machine, remove_sandbox);
}

void machine_stop(struct machine *machine, void (*stopped)(void *context), void *context)
{
    machine->state = MACHINE_STOPPING;
    machine->stopped = stopped;
    machine->stopped_arg = context;
    machine->after_command = ignore_result;
    machine->after_detach = NULL;
    if (machine->steward_link) {
        channel_set_close(steward_link_channels(machine->steward_link), NULL);
        steward_link_release(machine->steward_link);
    }
    /* The rest waits for the loop, as this may be inside a callback of what it frees. */
    after(machine, 0, begin_stop);
}

static void begin_save(struct machine *machine)
{
    machine->engine->driver->save(machine, machine->label_to_save);
}

enum err machine_save(struct machine *machine, const char *label, machine_done *done, void *context,
                      struct why *why)
{
    enum err err = engine_need(machine->engine, ENGINE_SNAPSHOTS, why);

    if (err || (err = snapshot_label_check(label, why)))
        return err;
    if (machine->label_to_save || machine->state != MACHINE_READY)
        return fail_with(why, ERR_OFFLINE, "the sandbox is busy; try again when it is ready");
    machine->label_to_save = xstrdup(label);
    machine->saved = done;
    machine->saved_arg = context;
    machine->trouble.text[0] = '\0';
    words_free(&machine->left_out);
    machine_keep(machine);
    after(machine, 0, begin_save);
    return ERR_OK;
}

void machine_saved(struct machine *machine, const char *failure)
{
    free(machine->label_to_save);
    machine->label_to_save = NULL;
    if (!failure)
        registration_set_unsaved(machine->registration, false);
    if (machine->saved && machine->state != MACHINE_STOPPING)
        machine->saved(machine->saved_arg, failure);
}

static void on_snapshot_removed(void *context, const struct collected *result UNUSED)
{
    ((struct machine *)context)->removal = NULL;
}

void machine_remove_snapshot(struct machine *machine, const char *label)
{
    static const struct collect_events events = {.done = on_snapshot_removed};
    struct words argv = {0};

    if (machine->removal || !machine->engine->driver->remove_snapshot ||
        snapshot_label_check(label, NULL))
        return;
    words_add(&argv, machine->engine->program);
    machine->engine->driver->remove_snapshot(&argv, label);
    struct spawn spec = {words_list(&argv), words_list(&machine->recipe.env), "/"};
    machine->removal = collect_start(machine->base, &spec, ENGINE_ANSWER_MS, &events, machine);
    words_free(&argv);
}

const char *machine_origin(const struct machine *machine)
{
    return machine->recipe.snapshot;
}

const char *machine_kept_home(const struct machine *machine)
{
    return machine->recipe.home;
}

const char *const *machine_left_out(const struct machine *machine)
{
    return words_list(&machine->left_out);
}

bool machine_is_kept(const struct machine *machine)
{
    return machine->registration && registration_is_unsaved(machine->registration);
}

void machine_keep(struct machine *machine)
{
    registration_set_unsaved(machine->registration, true);
}

const char *machine_name(const struct machine *machine)
{
    return machine->name;
}

const struct engine *machine_engine(const struct machine *machine)
{
    return machine->engine;
}

bool machine_is_ready(const struct machine *machine)
{
    return machine->state == MACHINE_READY;
}

bool machine_is_saving(const struct machine *machine)
{
    return machine->label_to_save;
}

bool machine_has_own_network(const struct machine *machine)
{
    return !machine->shares_network;
}

bool machine_has_desktop(const struct machine *machine)
{
    return machine->has_desktop;
}

bool machine_has_goose(const struct machine *machine)
{
    return machine->has_goose;
}
