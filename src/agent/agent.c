#include <stdlib.h>

#include "agent/private.h"
#include "base/alloc.h"
#include "base/text.h"
#include "room/authority.h"
#include "room/custody.h"

const char *agent_code_model(const struct agent *agent)
{
    const struct profile *profile = agent->options.profile;

    return profile->code_model ? profile->code_model : profile->model;
}

const char *agent_harness(const struct agent *agent)
{
    const char *harness = agent->options.profile->harness;

    /* As a harness, "goose" stands for whichever program was chosen. */
    return harness && strcmp(harness, PROGRAM_DEFAULT) != 0 ? harness : agent->options.program.name;
}

const struct term *agent_screen(const struct agent *agent)
{
    return agent->options.sees_screen ? agent->options.screen(agent->options.context) : NULL;
}

static void introduce(struct agent *agent)
{
    const struct profile *profile = agent->options.profile;
    struct grant grant = custody_grant(agent->room, room_self(agent->room)->id);
    const char *rights = grant.open    ? "I take tasks from anyone"
                         : grant.drive ? "I take tasks from members with drive"
                                       : "I have no drive, so I only advise";
    char *line = xasprintf("I am %s on %s; tasks go to %s with the %s harness. %s.", profile->model,
                           provider_name(profile->endpoint.provider), agent_code_model(agent),
                           agent_harness(agent), rights);

    voice_say(agent->voice, line);
    free(line);
}

static void take_request(struct agent *agent, const struct member *from, enum request_kind kind,
                         const char *text)
{
    if (kind == REQUEST_LIST)
        introduce(agent);
    else if (kind == REQUEST_CANCEL)
        questions_cancel(agent, from);
    else if (kind != REQUEST_CONFIRM && kind != REQUEST_REFUSE)
        admission_take_question(agent->admission, from->id, kind, text);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct agent *agent = context;
    enum request_kind kind;

    if (!ask_parse(frame, &kind) || request_travels_as_chat(agent->room))
        return;
    char *text = text_clean(utf8_prefix(frame->bytes, CHAT_MAX));
    take_request(agent, from, kind, text);
    free(text);
}

static void take_line(struct agent *agent, const struct member *from, const struct request *request)
{
    struct id self = room_self(agent->room)->id;
    bool is_for_all =
        !request->is_named && (request->kind == REQUEST_LIST || request->kind == REQUEST_CANCEL);

    if (!is_for_all && (!request->agent || !id_equal(request->agent->id, self)))
        return;
    /* The task's supervisor reads the same line, and orders it. */
    if (request->kind != REQUEST_TASK || !authority_may_task(agent->room, from->id, self))
        take_request(agent, from, request->kind, request->text);
}

static void on_chat(void *context, const struct member *from, const char *text, bool history)
{
    struct agent *agent = context;
    struct request request;
    enum origin origin = ORIGIN_MEMBER;

    if (history && room_need(agent->room, CAN_RESUME, "", NULL))
        origin = ORIGIN_UNSURE;
    else if (room_is_self(agent->room, from->id) && agent->task_reply &&
             strcmp(text, agent->task_reply) == 0)
        origin = ORIGIN_TASK;
    memory_add(agent->memory, from->id, from->name, text, origin);
    recall_catch_up(agent->recall);
    if (request_from_chat(agent->room, from->id, text, history, &request))
        take_line(agent, from, &request);
}

static const struct room_hooks hooks = {.frame = on_frame, .chat = on_chat};

static void on_embedder_failed(void *context, const char *reason)
{
    room_notice(context, "recall goes by keywords alone for now: %s", reason);
}

struct agent *agent_new(struct event_base *base, struct room *room,
                        const struct agent_options *options)
{
    struct agent *agent = xmalloc(sizeof *agent);
    const struct profile *profile = options->profile;

    *agent = (struct agent){
        base,
        room,
        *options,
        .model = model_new(base, &profile->endpoint),
        .answering_model = model_new(base, &profile->endpoint),
        .ledger = ledger_new(room, (struct spend){options->max_calls, options->max_tokens},
                             (struct spend){options->turns, options->task_tokens}),
        .voice = voice_new(base, room),
        .memory = memory_new(),
        .assignment = assignment_new(room, &admission_assignment_events, agent),
    };
    agent->admission = admission_new(agent);
    agent->recall = recall_new(
        base, agent->memory,
        &(struct recall_options){.embedder = &profile->embedder,
                                 .model = options->recalled_lines ? profile->embed_model : NULL,
                                 .size = options->embed_size,
                                 .failed = on_embedder_failed,
                                 .context = room});
    room_attach(room, &hooks, agent);
    return agent;
}

void agent_free(struct agent *agent)
{
    if (!agent)
        return;
    room_detach(agent->room, &hooks, agent);
    questions_free(agent);
    work_free(agent->work);
    assignment_free(agent->assignment);
    dialogue_forget(&agent->dialogue);
    recall_free(agent->recall);
    memory_free(agent->memory);
    voice_free(agent->voice);
    model_free(agent->model);
    model_free(agent->answering_model);
    admission_free(agent->admission);
    ledger_free(agent->ledger);
    free(agent->task_reply);
    free(agent->last_excuse);
    free(agent);
}
