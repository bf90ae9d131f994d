/* Asking agents, and keeping their tasks when the sandbox is ours. */
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "agent/program_choice.h"
#include "agent/request.h"
#include "base/alloc.h"
#include "base/config/config.h"
#include "client/agent/agent_commands.h"
#include "client/agent/launcher.h"
#include "client/agent/observer.h"
#include "client/agent/recap.h"
#include "client/commands.h"
#include "client/project/project_commands.h"
#include "room/authority.h"
#include "room/custody.h"
#include "sandbox/task/task_queue.h"

struct ai {
    struct client *client;
    struct room *room;
    struct observer *observer;
    struct recap *recap;
    struct launcher *launcher;
    struct checkpoints *checkpoints;
    struct task_queue *queue;
};

const struct observer *client_observer(const struct client *client)
{
    return ((const struct ai *)client_feature(client, &agent_feature))->observer;
}

struct checkpoints *client_checkpoints(const struct client *client)
{
    return ((struct ai *)client_feature(client, &agent_feature))->checkpoints;
}

const struct config_section agent_config = {
    "agent",
    (const struct config_key[]){
        {"program", CONFIG_TEXT, .fallback.text = PROGRAM_DEFAULT,
         .help = "as the agent's --program"},
        {"max_turns", CONFIG_NUMBER, .fallback.number = TASK_TURNS, .min = 1, .max = TASK_TURNS_MAX,
         .help = "as the agent's --max-turns"},
        {"max_output", CONFIG_NUMBER, .fallback.number = STEP_OUTPUT, .min = STEP_OUTPUT_MIN,
         .max = TASK_OUTPUT_MAX, .help = "as the agent's --max-output"},
        {"task_timeout", CONFIG_NUMBER, .fallback.number = TASK_SECONDS_DEFAULT, .min = 1,
         .max = TASK_SECONDS_MAX, .help = "as the agent's --task-timeout"},
        {"task_tokens", CONFIG_NUMBER, .max = INT_MAX,
         .help = "as the agent's --task-tokens; 0 for no limit"},
        {"max_calls", CONFIG_NUMBER, .max = INT_MAX,
         .help = "as the agent's --max-calls; 0 for no limit"},
        {"max_tokens", CONFIG_NUMBER, .max = INT_MAX,
         .help = "as the agent's --max-tokens; 0 for no limit"},
        {"confirm_timeout", CONFIG_NUMBER, .fallback.number = 120, .min = 1, .max = 3600,
         .help = "seconds that held commands wait in your sandbox"},
        {"gate", CONFIG_TEXT, .fallback.text = "risky", .choices = CONFIG_CHOICES("risky", "all"),
         .help = "which of an agent's steps wait in your sandbox, as /ai gate"},
        {0},
    }};

/* Requests */

static bool answers_held(enum request_kind kind)
{
    return kind == REQUEST_CONFIRM || kind == REQUEST_REFUSE;
}

static bool is_wanted_by(const struct activity *activity, enum request_kind kind)
{
    return answers_held(kind) ? activity->is_held : activity->has_task || activity->is_writing;
}

/* A bare confirm, refuse or cancel means the agent that has something for it. */
static enum err aim(const struct ai *ai, struct request *request, struct why *why)
{
    const struct activity *activity;
    size_t found = 0;

    if (request->is_named || request->kind < REQUEST_CONFIRM)
        return ERR_OK;
    for (size_t i = 0; (activity = observer_at(ai->observer, i)); i++) {
        if (is_wanted_by(activity, request->kind) && !found++)
            request->agent = room_member(ai->room, activity->agent);
    }
    if (found > 1)
        return fail_with(why, ERR_USAGE, "several agents are at work; name one, as in /ai %s %s",
                         request->agent->name, request_op(request->kind));
    return ERR_OK;
}

/* `activity` must outlive the result. */
static struct task_request task_request(const struct request *request,
                                        const struct activity *activity)
{
    if (request->kind == REQUEST_TASK)
        return (struct task_request){TASK_START, activity->agent, .text = span_text(request->text)};
    if (request->kind == REQUEST_CANCEL)
        return (struct task_request){TASK_CANCEL, activity->agent};
    return (struct task_request){request->kind == REQUEST_CONFIRM ? TASK_CONFIRM : TASK_REFUSE,
                                 activity->agent, activity->task,
                                 activity->is_held ? activity->hash : ""};
}

static bool is_for_supervisor(const struct ai *ai, struct id asker, const struct request *request)
{
    struct activity activity = observer_of(ai->observer, request->agent->id);

    if (request->kind == REQUEST_TASK)
        return authority_may_task(ai->room, asker, activity.agent);
    return custody_sandbox(ai->room) &&
           (answers_held(request->kind) ||
            (request->kind == REQUEST_CANCEL && (activity.has_task || !activity.is_writing) &&
             custody_grant(ai->room, activity.agent).drive));
}

static enum err send_ask(struct room *room, struct id agent, const struct request *request,
                         struct why *why)
{
    return room_send(room, agent, ask_frame(request->kind, span_text(request->text)), why);
}

static enum err send_request(struct ai *ai, const struct request *request, struct why *why)
{
    struct room *room = ai->room;
    const struct member *member;
    enum err err = ERR_OK;

    if (request->kind == REQUEST_LIST && !request->is_named) {
        for (size_t cursor = 0; !err && (member = room_next_member(room, &cursor));)
            err = member->agent ? send_ask(room, member->id, request, why) : ERR_OK;
        return err;
    }
    bool to_supervisor = is_for_supervisor(ai, room_self(room)->id, request);
    if (!to_supervisor || request->kind == REQUEST_CANCEL)
        err = send_ask(room, request->agent->id, request, why);
    if (err || !to_supervisor)
        return err;
    struct activity activity = observer_of(ai->observer, request->agent->id);
    struct task_request message = task_request(request, &activity);
    return room_send(room, custody_sandbox(room)->owner, task_request_frame(&message), why);
}

static enum err check_request(const struct ai *ai, const struct request *request, struct why *why)
{
    const struct room *room = ai->room;

    if (!room_is_connected(room))
        return fail_with(why, ERR_OFFLINE, "not connected to the room; ask again when it is back");
    if (!custody_is_known(room) && request->kind == REQUEST_TASK)
        return fail_with(why, ERR_INCOMPLETE, "the room has yet to say who has drive; try again");
    if (!request->agent)
        return fail_with(why, ERR_MISSING, "no agent is in the room; /ai start brings one in");
    struct activity activity = observer_of(ai->observer, request->agent->id);
    if (answers_held(request->kind) && !activity.is_held)
        return fail_with(why, ERR_MISSING, "nothing waits for a confirmation");
    if (request->kind == REQUEST_REFUSE && !activity.can_refuse)
        return fail_with(why, ERR_UNSUPPORTED,
                         "the owner's hackhouse cannot refuse one step; /ai cancel stops the task");
    if (request->kind == REQUEST_TASK && strlen(request->text) > TASK_TEXT_MAX)
        return fail_with(why, ERR_LIMIT, "a task has at most %d bytes; put the rest in a file",
                         TASK_TEXT_MAX);
    if (custody_is_away(room) && is_for_supervisor(ai, room_self(room)->id, request) &&
        request->kind != REQUEST_CANCEL)
        return fail_with(why, ERR_OFFLINE, "the sandbox's owner is away; wait for them");
    return ERR_OK;
}

static enum err say_line(struct room *room, const char *args, struct why *why)
{
    char *line = xasprintf("/ai %s", args);
    enum err err = room_chat(room, span_text(line), why);

    free(line);
    return err;
}

static enum err ask(struct client *client, const struct operands *args, struct why *why)
{
    struct ai *ai = client_feature(client, &agent_feature);
    struct request request = request_parse(ai->room, room_self(ai->room)->id, args->rest);
    enum err err;

    if (!*request.text)
        return fail_with(why, ERR_USAGE, "usage: /ai [NAME] QUESTION or !TASK; see /help agent");
    if (request.kind == REQUEST_DIFF || request.kind == REQUEST_UNDO)
        return project_review_task(client, request.kind == REQUEST_UNDO,
                                   request.is_named ? &request.agent->id : NULL, why);
    bool is_chat = request_travels_as_chat(ai->room);
    if (!is_chat && ((err = aim(ai, &request, why)) || (err = check_request(ai, &request, why))))
        return err;
    if (answers_held(request.kind) && !observer_has_seen_held(ai->observer))
        return fail_with(why, ERR_DENIED,
                         "another step has just taken the place of the one that waited; read it, "
                         "then %s again",
                         request_op(request.kind));
    if (request.kind == REQUEST_CANCEL)
        observer_expect_change(ai->observer);
    if ((is_chat || request.kind <= REQUEST_TASK) && (err = say_line(ai->room, args->rest, why)))
        return err;
    return is_chat ? ERR_OK : send_request(ai, &request, why);
}

static void on_chat(void *context, const struct member *from, const char *text, bool history)
{
    struct ai *ai = context;
    struct request request;

    if (!request_from_chat(ai->room, from->id, text, history, &request) ||
        aim(ai, &request, NULL) || !request.agent || task_agent_is_unsupervised(request.agent) ||
        !request.agent->agent || !is_for_supervisor(ai, from->id, &request))
        return;
    struct activity activity = observer_of(ai->observer, request.agent->id);
    struct task_request message = task_request(&request, &activity);
    task_queue_request(ai->queue, from, &message);
}

static const struct room_hooks hooks = {.chat = on_chat};

static enum err choose_gate(struct client *client, const struct operands *args, struct why *why)
{
    struct ai *ai = client_feature(client, &agent_feature);
    const char *choice = args->words[0];
    enum err err = custody_need_owner(ai->room, "/ai gate", why);

    if (err)
        return err;
    if (choice && strcasecmp(choice, "all") != 0 && strcasecmp(choice, "risky") != 0)
        return fail_with(why, ERR_USAGE, "usage: /ai gate [all|risky]");
    if (choice)
        task_queue_hold_all(ai->queue, strcasecmp(choice, "all") == 0);
    (choice ? room_announce : room_notice)(ai->room, "%s of an agent waits for /ai confirm",
                                           task_queue_holds_all(ai->queue) ? "every step"
                                                                           : "only a risky step");
    return ERR_OK;
}

/* Agents of our own */

static enum err start(struct client *client, const struct operands *args, struct why *why)
{
    struct ai *ai = client_feature(client, &agent_feature);
    char *const *words = args->words;
    size_t count = words[2] ? 3 : words[1] ? 2 : words[0] != NULL;
    bool allow = count && strcasecmp(words[count - 1], "allow") == 0;
    struct task_program program;
    enum err err = ERR_OK;

    count -= allow;
    if (count == 2 &&
        (err = program_choose(client_options(client)->config, words[0], &program, why)))
        return err;
    if (allow && !custody_is_known(ai->room))
        err = fail_with(why, ERR_INCOMPLETE, "the room has yet to say who owns it; try again");
    else if (allow && custody_sandbox(ai->room))
        err = custody_need_owner(ai->room, "/ai start allow", why);
    if (!err)
        err = launcher_start(ai->launcher, count == 2 ? words[0] : NULL,
                             count ? words[count - 1] : NULL, allow, why);
    return err;
}

static enum err stop(struct client *client, const struct operands *args, struct why *why)
{
    struct ai *ai = client_feature(client, &agent_feature);

    return launcher_stop(ai->launcher, args->words[0], why);
}

/* What the queue needs */

static void on_posted(void *context, const struct frame *frame)
{
    struct ai *ai = context;

    observer_take_task(ai->observer, frame);
    recap_remember(ai->recap, frame);
}

static const struct term *shared_screen(void *context)
{
    return client_screen(((struct ai *)context)->client);
}

void ai_drop_pending_grants(struct client *client)
{
    launcher_drop_grants(((struct ai *)client_feature(client, &agent_feature))->launcher);
}

void ai_allow_exec(struct client *client, const char *engine, const char *container)
{
    struct ai *ai = client_feature(client, &agent_feature);

    task_queue_allow_exec(ai->queue, engine, container);
}

/* The feature */

static void *attach(struct client *client)
{
    struct ai *ai = xmalloc(sizeof *ai);
    struct room *room = client_room(client);
    const struct config *config = client_options(client)->config;
    struct task_queue_options options = {
        .confirm_seconds = (int)config_number(config, &agent_config, "confirm_timeout"),
        .holds_all = strcmp(config_text(config, &agent_config, "gate"), "all") == 0,
        .checkpoints = checkpoints_new(client_owner(client)),
        .context = ai,
        .posted = on_posted,
        .screen = shared_screen,
    };

    *ai = (struct ai){client,
                      room,
                      observer_new(room),
                      recap_new(room),
                      launcher_new(client),
                      options.checkpoints,
                      task_queue_new(client_base(client), room, client_owner(client), &options)};
    room_attach(room, &hooks, ai);
    return ai;
}

static void leave(void *context)
{
    struct ai *ai = context;

    task_queue_leave(ai->queue);
    launcher_stop(ai->launcher, NULL, NULL);
}

static bool is_leaving(void *context)
{
    struct ai *ai = context;

    return task_queue_is_busy(ai->queue) || !launcher_is_idle(ai->launcher);
}

static void ai_free(void *context)
{
    struct ai *ai = context;

    room_detach(ai->room, &hooks, ai);
    task_queue_free(ai->queue);
    checkpoints_free(ai->checkpoints);
    launcher_free(ai->launcher);
    recap_free(ai->recap);
    observer_free(ai->observer);
    free(ai);
}

const struct feature agent_feature = {
    .area = "agent",
    .commands =
        (const struct command[]){
            {"ai", "[NAME] QUESTION|!TASK", "ask an agent, or give it a task", .run = ask,
             .operands = {OPERAND_REQUEST},
             .details =
                 "An agent sees recent chat and the shared screen. It acts on a !TASK once the "
                 "owner has given it /grant and you have drive too; until then it only advises."},
            {"ai confirm", "", "run the commands that the gate has held"},
            {"ai refuse", "", "turn them down, and let the task go on"},
            {"ai gate", "[all|risky]", "choose which steps wait in your sandbox",
             .run = choose_gate, .operands = {OPERAND_CHOICE}},
            {"ai new", "", "make an agent forget the conversation"},
            {"ai cancel", "", "stop an agent's task or reply"},
            {"ai diff", "", "show what the last task changed"},
            {"ai undo", "", "put back the files that the last task changed"},
            {"ai list", "", "show the agents and their models"},
            {"ai models", "", "list the models on an agent's server"},
            {"ai usage", "", "show what an agent has spent, and for whom"},
            {"ai allow", "NAME", "let someone ask your agent",
             .details = "Its owner also has /ai reject NAME, private, public, ask-mode on|off, "
                        "approve N, deny N, grant NAME, revoke NAME and serve NAME."},
            {"ai start", "[PROGRAM] [MODEL|PROFILE] [allow]", "run an agent on this machine",
             .run = start, .operands = {OPERAND_WORD, OPERAND_WORD, OPERAND_CHOICE},
             .details = "PROGRAM is goose, claude, codex, gemini or opencode. With no model it "
                        "finds a local Ollama, or a key in the environment. With "
                        "allow it also gets /grant. It leaves when you do."},
            {"ai stop", "[NAME]", "stop the agents that you started", .run = stop,
             .operands = {OPERAND_AGENT}},
            {0},
        },
    .config = &agent_config,
    .attach = attach,
    .leave = leave,
    .is_leaving = is_leaving,
    .free = ai_free,
};
