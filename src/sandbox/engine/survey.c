#include "sandbox/engine/survey.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/split.h"
#include "sandbox/engine/driver.h"
#include "sandbox/engine/install.h"
#include "sandbox/engine/names.h"
#include "sandbox/engine/settings.h"

#define PROBE_MS 20000

struct inquiry;
typedef void inquiry_step(struct inquiry *inquiry, const struct collected *result);

/* One engine's part in a survey, or one leftover's. */
struct inquiry {
    struct inquiry *next;
    struct survey *survey;
    const struct engine *engine;
    struct collect *command;
    inquiry_step *after;
    char *name;
    struct registration *registration;
    bool listed;
};

struct survey {
    struct event_base *base;
    enum survey_kind kind;
    survey_done *done;
    void *context;
    struct event *check;
    struct inquiry *inquiries;
    struct finding *findings;
    size_t count;
};

char *survey_kept(const struct engine *engine, const char *name)
{
    char *command = engine->driver->recovery(engine->program, name);
    char *text = xasprintf("%s keeps the unsaved files of a stopped sandbox: `%s` gets at them, "
                           "and /sbx clean all removes them",
                           engine->name, command);

    free(command);
    return text;
}

static struct finding *find(struct inquiry *inquiry, bool good, const char *text)
{
    struct survey *survey = inquiry->survey;
    size_t at = survey->count++;

    survey->findings = xreallocarray(survey->findings, survey->count, sizeof *survey->findings);
    for (; at && survey->findings[at - 1].engine > inquiry->engine; at--)
        survey->findings[at] = survey->findings[at - 1];
    survey->findings[at] = (struct finding){inquiry->engine, good, xstrdup(text)};
    return &survey->findings[at];
}

static void find_failure(struct inquiry *inquiry, const struct collected *result)
{
    struct why reason;

    engine_reason(result->errors, &reason);
    find(inquiry, false, reason.text);
}

static void on_command_done(void *context, const struct collected *result)
{
    struct inquiry *inquiry = context;

    inquiry->command = NULL;
    inquiry->after(inquiry, result);
    timer_start(inquiry->survey->check, 0);
}

/* Frees `arguments`. */
static void run(struct inquiry *inquiry, struct words *arguments, int64_t timeout,
                inquiry_step *after)
{
    static const struct collect_events events = {.done = on_command_done};
    struct words argv = {0}, env = {0};

    words_add(&argv, inquiry->engine->program);
    words_extend(&argv, words_list(arguments));
    environment_without_secrets(NULL, &env);
    inquiry->after = after;
    inquiry->command = collect_start(inquiry->survey->base,
                                     &(struct spawn){words_list(&argv), words_list(&env), "/"},
                                     timeout, &events, inquiry);
    words_free(arguments);
    words_free(&argv);
    words_free(&env);
}

static void ask(struct inquiry *inquiry, void (*question)(struct words *), inquiry_step *after)
{
    struct words arguments = {0};

    question(&arguments);
    run(inquiry, &arguments, PROBE_MS, after);
}

static struct inquiry *inquire(struct survey *survey, const struct engine *engine)
{
    struct inquiry *inquiry = xmalloc(sizeof *inquiry);

    *inquiry = (struct inquiry){survey->inquiries, survey, engine};
    return survey->inquiries = inquiry;
}

static void after_probe(struct inquiry *inquiry, const struct collected *result)
{
    if (result->status == 0)
        find(inquiry, true, "ready");
    else
        find_failure(inquiry, result);
}

static void probe(struct survey *survey, const struct engine *engine)
{
    struct inquiry *inquiry = inquire(survey, engine);
    struct why lack;

    if (install_is_needed(engine, &lack)) {
        why_write(&lack, "%s; see /sbx %s install", lack.text, engine->name);
        find(inquiry, false, lack.text);
    } else if (engine->driver->probe) {
        ask(inquiry, engine->driver->probe, after_probe);
    } else {
        find(inquiry, true, "ready");
    }
}

static void on_snapshot_line(void *context, const char *line)
{
    struct inquiry *inquiry = context;
    char *label = inquiry->engine->driver->snapshot_label(line);

    if (label && !snapshot_label_check(label, NULL))
        find(inquiry, true, label);
    free(label);
}

static void after_snapshots(struct inquiry *inquiry, const struct collected *result)
{
    split_text(result->output, on_snapshot_line, inquiry);
}

static void list_snapshots(struct survey *survey, const struct engine *engine)
{
    if (engine->driver->list_snapshots && engine_is_installed(engine))
        ask(inquire(survey, engine), engine->driver->list_snapshots, after_snapshots);
}

static void forget_registration(struct inquiry *inquiry)
{
    registration_release(inquiry->registration, true);
    inquiry->registration = NULL;
}

static void after_removal(struct inquiry *inquiry, const struct collected *result)
{
    if (result->status != 0) {
        find_failure(inquiry, result);
        return;
    }
    find(inquiry, true, inquiry->name);
    forget_registration(inquiry);
}

static void on_sandbox_line(void *context, const char *line)
{
    struct inquiry *inquiry = context;

    inquiry->listed |= span_equal(span_of(line, strcspn(line, ",")), span_text(inquiry->name));
}

static void after_sandboxes(struct inquiry *inquiry, const struct collected *result)
{
    struct words arguments = {0};

    if (result->status != 0) /* the engine is down; its turn will come another time */
        return;
    split_text(result->output, on_sandbox_line, inquiry);
    if (!inquiry->listed) {
        forget_registration(inquiry);
    } else if (registration_is_unsaved(inquiry->registration) &&
               inquiry->survey->kind != SURVEY_CLEAN_ALL) {
        char *text = survey_kept(inquiry->engine, inquiry->name);

        find(inquiry, true, text)->is_kept = true;
        free(text);
    } else if (inquiry->survey->kind == SURVEY_LEFTOVERS) {
        find(inquiry, true, inquiry->name);
    } else {
        inquiry->engine->driver->remove(&arguments, inquiry->name,
                                        registration_is_kept(inquiry->registration));
        run(inquiry, &arguments, ENGINE_ANSWER_MS, after_removal);
    }
}

static void look_for_leftovers(struct survey *survey, const struct engine *engine)
{
    struct words names = {0};

    if (engine->driver->remove)
        registrations_list(engine, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct registration *registration = registration_take(engine, names.items[i]);

        if (registration) {
            struct inquiry *inquiry = inquire(survey, engine);

            inquiry->registration = registration;
            inquiry->name = xstrdup(names.items[i]);
            ask(inquiry, engine->driver->list_sandboxes, after_sandboxes);
        }
    }
    words_free(&names);
}

static void drop_inquiries(struct survey *survey)
{
    while (survey->inquiries) {
        struct inquiry *inquiry = survey->inquiries;

        survey->inquiries = inquiry->next;
        collect_cancel(inquiry->command);
        registration_release(inquiry->registration, false);
        free(inquiry->name);
        free(inquiry);
    }
}

static void on_check(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct survey *survey = context;

    for (const struct inquiry *inquiry = survey->inquiries; inquiry; inquiry = inquiry->next) {
        if (inquiry->command)
            return;
    }
    drop_inquiries(survey);
    survey->done(survey->context, survey->findings, survey->count);
    survey_cancel(survey);
}

static struct survey *survey_new(struct event_base *base, enum survey_kind kind, survey_done *done,
                                 void *context)
{
    struct survey *survey = xmalloc(sizeof *survey);

    *survey = (struct survey){base, kind, done, context, evtimer_new(base, on_check, survey)};
    timer_start(survey->check, 0);
    return survey;
}

struct survey *survey_start(struct event_base *base, enum survey_kind kind, survey_done *done,
                            void *context)
{
    static void (*const begin[])(struct survey *, const struct engine *) = {
        [SURVEY_ENGINES] = probe,
        [SURVEY_SNAPSHOTS] = list_snapshots,
        [SURVEY_LEFTOVERS] = look_for_leftovers,
        [SURVEY_CLEAN] = look_for_leftovers,
        [SURVEY_CLEAN_ALL] = look_for_leftovers,
    };
    struct survey *survey = survey_new(base, kind, done, context);

    for (size_t i = 0; engine_at(i); i++)
        begin[kind](survey, engine_at(i));
    return survey;
}

struct survey *survey_engine(struct event_base *base, const struct engine *engine,
                             survey_done *done, void *context)
{
    struct survey *survey = survey_new(base, SURVEY_ENGINES, done, context);

    probe(survey, engine);
    return survey;
}

void survey_cancel(struct survey *survey)
{
    if (!survey)
        return;
    drop_inquiries(survey);
    for (size_t i = 0; i < survey->count; i++)
        free(survey->findings[i].text);
    free(survey->findings);
    event_free(survey->check);
    free(survey);
}
