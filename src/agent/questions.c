#include <event2/event.h>
#include <stdlib.h>

#include "agent/private.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "room/authority.h"
#include "room/custody.h"

#define WAITING_MAX 8 /* from one member */
#define MODELS_SHOWN 200
#define SCREEN_PATIENCE_MS 5000
#define SCREEN_POLL_MS 20

struct question {
    struct question *next;
    struct agent *agent;
    struct id asker;
    enum request_kind kind;
    char *text;

    bool has_begun;
    struct event *screen_poll; /* NULL unless the asker's screen was wanted */
    int64_t screen_due;
    struct recall_query *query;
    struct model_job *job;
    struct buf reply;
};

static void drop(struct question **at)
{
    struct question *question = *at;

    *at = question->next;
    if (question->screen_poll) {
        event_free(question->screen_poll);
        question->agent->options.screen_seen_by(question->agent->options.context, NULL);
    }
    recall_cancel(question->query);
    model_cancel(question->job);
    if (question->has_begun)
        voice_end(question->agent->voice);
    buf_free(&question->reply);
    free(question->text);
    free(question);
}

static void begin_next(struct agent *agent);

/* Says the reply, unless there is a `failure`. */
static void finish(struct question *question, const char *failure)
{
    struct agent *agent = question->agent;

    question->job = NULL;
    if (failure)
        voice_fail(agent->voice, question->asker, failure);
    else
        voice_say(agent->voice, buf_text(&question->reply));
    drop(&agent->questions);
    begin_next(agent);
}

static void on_text(void *context, const char *piece)
{
    struct question *question = context;

    buf_put_text(&question->reply, piece);
    voice_preview(question->agent->voice, buf_span(&question->reply));
}

static void on_retrying(void *question, const struct why *why, int64_t delay_ms)
{
    voice_wait(((struct question *)question)->agent->voice, why->text, delay_ms);
}

static void explain_advice(struct question *question)
{
    const struct room *room = question->agent->room;
    const struct member *self = room_self(room);
    struct buf *reply = &question->reply;

    buf_put_text(reply, "\n\n(Advice only; nothing was run. ");
    if (!custody_sandbox(room))
        buf_printf(reply, "To act I need a sandbox, and /grant %s.)", self->name);
    else if (!custody_grant(room, self->id).drive)
        buf_printf(reply, "To act I need /grant %s.)", self->name);
    else if (custody_grant(room, question->asker).own)
        buf_printf(reply,
                   "To act for %s, whose drive is only in their own shell, I need /grant %s open.)",
                   room_name(room, question->asker), self->name);
    else
        buf_printf(reply, "To act for %s I need them to have drive, or /grant %s open.)",
                   room_name(room, question->asker), self->name);
}

static void on_reply(void *context, enum err err, const struct why *why,
                     const struct model_reply *reply)
{
    struct question *question = context;

    if (err) {
        finish(question, why->text);
        return;
    }
    question->reply.len = 0;
    buf_put_span(&question->reply, text_trim(span_text(reply->text)));
    if (!question->reply.len) {
        finish(question, reply->finish == MODEL_TRUNCATED
                             ? "the model used up its reply on reasoning; raise --num-predict"
                             : "the model said nothing; ask in other words");
        return;
    }
    if (reply->finish == MODEL_TRUNCATED)
        buf_put_text(&question->reply, "\n[cut off at the limit of a reply]");
    if (question->kind == REQUEST_TASK)
        explain_advice(question);
    finish(question, NULL);
}

static const struct term *askers_screen(const struct question *question)
{
    const struct agent_options *options = &question->agent->options;

    return question->screen_poll ? options->screen_seen_by(options->context, &question->asker)
                                 : NULL;
}

static void on_recalled(void *context, struct vector meaning)
{
    static const struct model_chat_events events = {
        .text = on_text, .retrying = on_retrying, .done = on_reply};
    struct question *question = context;
    struct agent *agent = question->agent;
    bool is_advice = question->kind == REQUEST_TASK;
    struct conversation conversation = {0};
    struct model_request request = {
        is_advice ? agent_code_model(agent) : agent->options.profile->model, &conversation};

    question->query = NULL;
    prompt_write(agent,
                 &(struct brief){is_advice ? PURPOSE_ADVICE : PURPOSE_ANSWER, question->asker,
                                 question->text, meaning, .screen = askers_screen(question)},
                 &conversation);
    question->job = model_chat(agent->answering_model, &request, &events, question);
    conversation_clear(&conversation);
}

static void on_models(void *context, enum err err, const struct why *why,
                      const struct model_names *list)
{
    struct question *question = context;
    size_t count = err ? 0 : list->count;

    buf_put_text(&question->reply, count ? "My server has: " : "My server lists no models");
    for (size_t i = 0; i < MIN(count, MODELS_SHOWN); i++)
        buf_printf(&question->reply, "%s%s", i ? ", " : "", list->names[i]);
    if (count > MODELS_SHOWN)
        buf_printf(&question->reply, " and %zu more", count - MODELS_SHOWN);
    buf_printf(&question->reply, ". I use %s.", question->agent->options.profile->model);
    finish(question, err ? why->text : NULL);
}

static void recall(struct question *question)
{
    question->query = recall_ask(question->agent->recall, question->text, on_recalled, question);
}

static void on_screen_poll(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct question *question = context;

    if (askers_screen(question) || clock_now() >= question->screen_due)
        recall(question);
    else
        timer_start(question->screen_poll, SCREEN_POLL_MS);
}

/* A question is about what its asker sees, which may be another shell than the agent's. */
static void fetch_screen(struct question *question)
{
    question->screen_poll = evtimer_new(question->agent->base, on_screen_poll, question);
    question->screen_due = clock_now() + SCREEN_PATIENCE_MS;
    timer_start(question->screen_poll, 0);
}

static void begin_next(struct agent *agent)
{
    const struct sandbox_status *sandbox = custody_sandbox(agent->room);
    struct question *question = agent->questions;

    if (!question || question->has_begun)
        return;
    question->has_begun = true;
    agent->answering_for = question->asker;
    voice_begin(agent->voice);
    if (question->kind == REQUEST_MODELS)
        question->job = model_list(agent->answering_model, on_models, question);
    else if (agent->options.sees_screen && sandbox && sandbox->shell_count > 1)
        fetch_screen(question);
    else
        recall(question);
}

void questions_add(struct agent *agent, struct id asker, enum request_kind kind, const char *text)
{
    struct question **at = &agent->questions;
    size_t theirs = 0;

    for (; *at; at = &(*at)->next)
        theirs += id_equal((*at)->asker, asker);
    if (theirs > WAITING_MAX) {
        voice_fail(agent->voice, asker,
                   "too many of their questions wait already; ask again later");
        return;
    }
    *at = xmalloc(sizeof **at);
    **at = (struct question){.agent = agent, .asker = asker, .kind = kind, .text = xstrdup(text)};
    begin_next(agent);
}

void questions_cancel(struct agent *agent, const struct member *by)
{
    bool may_stop_any = custody_grant(agent->room, by->id).drive ||
                        authority_allows(agent->room, by->id, RIGHT_FOUNDER);
    bool stopped = false;

    for (struct question **at = &agent->questions; *at;) {
        if (id_equal((*at)->asker, by->id) || (may_stop_any && (*at)->has_begun)) {
            drop(at);
            stopped = true;
        } else {
            at = &(*at)->next;
        }
    }
    if (stopped)
        room_announce(agent->room, "stopped answering, as %s asked", by->name);
    begin_next(agent);
}

void questions_drop(struct agent *agent, bool (*is_out)(const void *context, struct id asker),
                    const void *context)
{
    for (struct question **at = &agent->questions; *at;) {
        if (is_out(context, (*at)->asker))
            drop(at);
        else
            at = &(*at)->next;
    }
    begin_next(agent);
}

void questions_free(struct agent *agent)
{
    while (agent->questions)
        drop(&agent->questions);
}
