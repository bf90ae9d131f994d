/* One task as one turn of a coding agent's program. The program starts afresh for each, so that it
 * runs as the asker, in the shell's folder, and reaches the model only while the task lasts. */
#include <event2/event.h>
#include <stdlib.h>

#include "agent/harness/acp.h"
#include "agent/harness/acp_call.h"
#include "agent/harness/gateway_server.h"
#include "agent/harness/work.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/json_text.h"
#include "room/stream.h"

#define NOT_FOUND 127
#define BAD_USAGE 2 /* how a Goose with no `acp` exits */
#define EXIT_PATIENCE_MS 5000
#define BYTES_PER_TOKEN_OF_RECAP 1 /* which leaves it about a quarter of the context */
#define NODE_ADVICE                                                                                \
    ", given a network and Node 22 (get its Linux archive from nodejs.org, and after /sudo run "   \
    "`sudo tar xf node-*.tar.gz -C /usr/local --strip-components=1`)"

struct program_turn {
    struct work *work;
    const struct task_program *row;
    unsigned dialogue; /* its number */
    char *prompt, *recap, *session;
    struct step_model model;
    struct acp *acp;
    struct stream *stream;
    struct event *exit_timer;

    bool has_offered; /* to install it */
    bool has_started; /* the step that started it has its result */
    bool is_asking;   /* a step of the oldest request is with the owner */
    size_t asked;     /* steps of that request which have been allowed */
    struct buf plan, doing, reply;
    bool hit_turn_limit;

    bool is_over, ended_in_order, is_gone;
    struct why failure; /* empty if there is none */
    int status;
};

/* What the room sees */

static void remember(struct program_turn *turn, const char *label, struct span text)
{
    struct dialogue *dialogue = &turn->work->agent->dialogue;

    if (dialogue->number == turn->dialogue)
        dialogue_add(dialogue, label, text);
}

/* The plan comes last, as a small window shows only the end. */
static void show_progress(struct program_turn *turn)
{
    struct buf all = {0};

    buf_put_span(&all, buf_span(&turn->reply));
    buf_put_text(&all, all.len ? "\n" : "");
    buf_put_span(&all, buf_span(&turn->plan));
    if (!acp_request(turn->acp))
        buf_put_span(&all, buf_span(&turn->doing));
    voice_preview(turn->work->agent->voice, text_trim(buf_span(&all)));
    buf_free(&all);
}

static void say_reply(struct program_turn *turn)
{
    const char *text = buf_text(&turn->reply);

    turn->hit_turn_limit |= strstr(text, GOOSE_AT_TURN_LIMIT) != NULL;
    remember(turn, "You said", buf_span(&turn->reply));
    if (text_trim(buf_span(&turn->reply)).len)
        work_say(turn->work, text);
    turn->reply.len = 0;
}

static void take_text(struct program_turn *turn, struct span piece)
{
    size_t max = TASK_OUTPUT_MAX, before = turn->reply.len;

    if (before > max)
        return;
    buf_put_span(&turn->reply, utf8_prefix(piece, max - before));
    if (piece.len > max - before)
        buf_printf(&turn->reply, "\n[the reply passed the limit of %zu bytes]", max);
}

static void take_ended_call(struct program_turn *turn, const struct acp_event *event)
{
    struct assignment *assignment = turn->work->agent->assignment;
    bool failed = strcmp(json_text_at(event->value, "status"), "failed") == 0;
    struct buf line = {0}, output = {0};

    acp_call_describe(event->value, acp_folder(turn->acp), &line);
    acp_call_output(event->value, &output);
    remember(turn, event->permission == ACP_REJECTED ? "Refused step" : "Your step",
             buf_span(&line));
    if (event->permission != ACP_REJECTED) {
        remember(turn, failed ? "It failed" : "It gave",
                 span_head(buf_span(&output), STEP_OUTPUT_MIN * 2));
        char *note = xasprintf(event->permission == ACP_UNASKED ? "did not ask, and %s%s"
                               : failed                         ? "could not finish a step (%s)%s"
                                                                : "finished a step (%s)%s",
                               buf_text(&line),
                               failed && event->permission == ACP_UNASKED ? " (it failed)" : "");
        assignment_note(assignment, !failed, note, failed ? buf_span(&output) : SPAN_EMPTY);
        free(note);
    }
    buf_free(&line);
    buf_free(&output);
}

/* The end */

static void launch(struct program_turn *turn);

/* The work is gone afterwards. */
static void give_up_missing(struct program_turn *turn, const char *cause)
{
    const struct task_program *row = turn->row;

    why_write(&turn->failure, "%s is not installed in this sandbox (%s); ", row->name, cause);
    if (row->install)
        why_write(&turn->failure, "%sthis installs it from the shared shell%s: %s",
                  turn->failure.text, strstr(row->install, "npm ") ? NODE_ADVICE : "",
                  row->install);
    else
        why_write(&turn->failure, "%sinstall it there, and ask again", turn->failure.text);
    work_finish(turn->work, false, turn->failure.text);
}

static void on_installed(void *context, const struct step_result *result)
{
    if (result->failure || result->status)
        give_up_missing(context, result->failure ? result->failure : "installing it failed");
    else
        launch(context);
}

/* The work may be gone afterwards. */
static void offer_install(struct program_turn *turn)
{
    static const struct step_events events = {.done = on_installed};
    struct why why;

    if (!turn->row->install || turn->has_offered) {
        give_up_missing(turn, "its command is not found");
        return;
    }
    struct step step = {STEP_RUN, span_text(turn->row->install), "", .installs = true};
    turn->has_offered = true;
    stream_reset(turn->stream, "the program has ended");
    turn->stream = NULL;
    if (assignment_do(turn->work->agent->assignment, &step, &events, turn, &why))
        give_up_missing(turn, why.text);
}

/* The work may be gone afterwards. */
static void conclude(struct program_turn *turn)
{
    struct work *work = turn->work;
    struct agent *agent = work->agent;
    const char *model_failure = gateway_server_failure(work->gateway);
    bool has_greeted = acp_has_greeted(turn->acp);

    evtimer_del(turn->exit_timer);
    /* No other failure may lead to `goose run`, which has no gate. */
    if (!has_greeted && work_wants_goose(agent) &&
        (turn->status == NOT_FOUND || turn->status == BAD_USAGE)) {
        if (turn->status == NOT_FOUND)
            work_step_down(work, "Goose is not installed in this sandbox");
        else
            work_fall_back_to_goose_run(work);
        return;
    }
    if (!has_greeted && turn->status == NOT_FOUND) {
        offer_install(turn);
        return;
    }
    if (gateway_server_lacks_tools(work->gateway)) {
        turn->reply.len = 0;
        agent->lacks_tools = true;
        work_step_down(work, WORK_NO_TOOLS);
        return;
    }
    say_reply(turn);
    if (model_failure)
        why_write(&turn->failure, "%s", model_failure);
    else if (turn->hit_turn_limit)
        why_write(&turn->failure, WORK_TURN_LIMIT, agent->options.turns);
    if (turn->ended_in_order && agent->dialogue.number == turn->dialogue)
        dialogue_set_session(&agent->dialogue, acp_session(turn->acp));
    work_finish(work, !*turn->failure.text, *turn->failure.text ? turn->failure.text : NULL);
}

static void on_exit_overdue(evutil_socket_t fd UNUSED, short what UNUSED, void *turn)
{
    conclude(turn);
}

/* It exits at the end of its input, having stored the conversation. */
static void end_turn(struct program_turn *turn)
{
    turn->is_over = true;
    if (turn->stream)
        stream_end(turn->stream);
    timer_start(turn->exit_timer, EXIT_PATIENCE_MS);
}

static void take_stop_reason(struct program_turn *turn, const char *reason)
{
    turn->ended_in_order = true;
    if (strcmp(reason, "max_turn_requests") == 0)
        turn->hit_turn_limit = true;
    else if (strcmp(reason, "max_tokens") == 0)
        why_write(&turn->failure, "the model's reply was cut off; raise --num-predict");
    else if (strcmp(reason, "end_turn") != 0)
        why_write(&turn->failure, "%s ended its turn early (%s)", turn->row->name, reason);
}

static void take_event(struct program_turn *turn, const struct acp_event *event)
{
    switch (event->kind) {
    case ACP_TEXT:
        take_text(turn, span_text(event->text));
        break;
    case ACP_PLAN:
        turn->plan.len = 0;
        acp_plan_describe(event->value, &turn->plan);
        break;
    case ACP_CALL:
        say_reply(turn);
        turn->doing.len = 0;
        acp_call_describe(event->value, acp_folder(turn->acp), &turn->doing);
        break;
    case ACP_CALL_ENDED:
        turn->doing.len = 0;
        take_ended_call(turn, event);
        break;
    case ACP_TURN_ENDED:
        take_stop_reason(turn, event->text);
        end_turn(turn);
        return;
    case ACP_FAILED:
        why_write(&turn->failure, "%s failed: %s", turn->row->name, event->text);
        end_turn(turn);
        return;
    case ACP_EXITED:
        if (!turn->is_over)
            why_write(&turn->failure, "%s ended with status %d%s%s", turn->row->name, event->status,
                      *event->text ? ": " : "", event->text);
        turn->status = event->status;
        /* Its stream is about to end. Cutting it first would kill the servers that it left. */
        end_turn(turn);
        return;
    }
    show_progress(turn);
}

/* Requests for permission, one step at a time */

static void go_on(struct program_turn *turn);

static void answer_request(struct program_turn *turn, bool allowed)
{
    acp_answer(turn->acp, allowed);
    turn->asked = 0;
    if (!allowed)
        turn->doing.len = 0;
    show_progress(turn);
}

static void on_judged(void *context, const struct step_result *result)
{
    struct program_turn *turn = context;

    turn->is_asking = false;
    if (result->failure)
        answer_request(turn, false);
    else
        turn->asked++;
    go_on(turn);
}

static void ask_owner(struct program_turn *turn)
{
    static const struct step_events events = {.done = on_judged};
    struct assignment *assignment = turn->work->agent->assignment;
    struct buf scratch = {0};
    const json_t *call;
    struct step step;
    struct why why;

    while (!turn->is_asking && (call = acp_request(turn->acp))) {
        say_reply(turn);
        show_progress(turn); /* a line of chat takes it off the screens */
        if (!acp_call_step(call, acp_folder(turn->acp), turn->asked, &scratch, &step)) {
            answer_request(turn, true);
        } else if (assignment_do(assignment, &step, &events, turn, &why)) {
            why_write(&why, "may not take a step: %s", why.text);
            assignment_note(assignment, false, why.text, SPAN_EMPTY);
            answer_request(turn, false);
        } else {
            turn->is_asking = true;
        }
    }
    buf_free(&scratch);
}

/* The work may be gone afterwards. */
static void go_on(struct program_turn *turn)
{
    struct buf *output = acp_output(turn->acp);
    struct acp_event event;

    /* While a step waits, the owner would tell the room of no other, so the rest waits too. */
    if (!turn->has_started || (turn->is_asking && !turn->is_gone))
        return;
    while (acp_next(turn->acp, &event))
        take_event(turn, &event);
    if (!turn->is_over && !turn->stream && turn->is_gone) {
        why_write(&turn->failure, "the connection to %s was lost", turn->row->name);
    } else if (!turn->is_over && turn->stream) {
        ask_owner(turn);
        stream_write(turn->stream, buf_span(output));
    }
    output->len = 0;
    /* A program that does not read our answers is not read either. */
    if (turn->stream && (stream_space(turn->stream) || turn->is_over))
        stream_consumed_all(turn->stream);
    if (turn->is_gone)
        conclude(turn);
}

/* Its input and output */

static void on_writable(void *turn)
{
    go_on(turn);
}

static void on_data(void *context, struct span bytes)
{
    struct program_turn *turn = context;

    acp_feed(turn->acp, bytes);
    go_on(turn);
}

static void on_closed(void *context, enum err err UNUSED, const char *reason UNUSED)
{
    struct program_turn *turn = context;

    turn->stream = NULL;
    turn->is_gone = true;
    go_on(turn);
}

static void on_end(void *context)
{
    stream_release(((struct program_turn *)context)->stream);
    on_closed(context, ERR_OK, NULL);
}

static enum err accept_stream(void *context, struct stream *stream,
                              const struct member *from UNUSED, const json_t *params,
                              struct why *why)
{
    static const struct stream_hooks hooks = {
        .data = on_data, .writable = on_writable, .end = on_end, .closed = on_closed};
    struct program_turn *turn = context;
    struct id task;

    if (turn->stream || turn->is_gone || !id_parse(json_text_at(params, "task"), &task) ||
        !id_equal(task, assignment_task(turn->work->agent->assignment)->id))
        return fail_with(why, ERR_DENIED, "that task has ended");
    turn->stream = stream;
    stream_adopt(stream, &hooks, turn);
    return ERR_OK;
}

/* Starting */

static void on_started(void *context, const struct step_result *result)
{
    struct program_turn *turn = context;

    turn->has_started = true;
    if (result->failure)
        work_finish(turn->work, false, result->failure);
    else
        go_on(turn);
}

static void write_prompt(struct program_turn *turn)
{
    struct work *work = turn->work;
    struct agent *agent = work->agent;
    size_t context = (size_t)model_endpoint(agent->model)->context_tokens;
    char *background = prompt_background(agent, &work->brief);
    char *label = xasprintf("Task from %s", room_name(agent->room, work->brief.asker));

    turn->prompt = xasprintf("%s%s: %s", background, label, work->brief.text);
    turn->recap =
        dialogue_recap(&agent->dialogue, context ? context * BYTES_PER_TOKEN_OF_RECAP : RECAP_MAX);
    /* It is given back if this turn ends in order. */
    turn->session = agent->dialogue.session;
    agent->dialogue.session = NULL;
    remember(turn, label, span_text(work->brief.text));
    free(background);
    free(label);
}

/* The work may be gone afterwards. */
static void launch(struct program_turn *turn)
{
    static const struct step_events events = {.done = on_started};
    const struct task_program *row = turn->row, *known = task_program_find(row->name);
    struct step step = {
        STEP_PROGRAM,
        known && known->command == row->command ? SPAN_EMPTY : span_text(row->command),
        row->name,
        .model = turn->model,
        .resumes = turn->session,
    };
    struct why why;

    turn->has_started = turn->is_over = turn->is_gone = false;
    *turn->failure.text = '\0';
    acp_free(turn->acp);
    turn->acp = acp_new(
        &(struct acp_options){turn->session, turn->prompt, turn->recap, row->mode, row->meta});
    if (assignment_do(turn->work->agent->assignment, &step, &events, turn, &why))
        work_finish(turn->work, false, why.text);
}

void program_hand_over(struct work *work)
{
    struct agent *agent = work->agent;
    struct program_turn *turn = work->turn = xmalloc(sizeof *turn);

    *turn = (struct program_turn){work, &agent->options.program, agent->dialogue.number,
                                  .model = work_open_gateway(work),
                                  .exit_timer = evtimer_new(agent->base, on_exit_overdue, turn)};
    write_prompt(turn);
    stream_serve(agent->room, TASK_PROGRAM_SERVICE, RIGHT_OWNER, accept_stream, turn);
    launch(turn);
}

void program_cut_short(struct program_turn *turn, const char *reason)
{
    say_reply(turn);
    remember(turn, "The task was stopped", span_text(reason));
}

void program_free(struct program_turn *turn)
{
    if (!turn)
        return;
    stream_serve(turn->work->agent->room, TASK_PROGRAM_SERVICE, RIGHT_OWNER, NULL, NULL);
    stream_reset(turn->stream, "the task has ended");
    event_free(turn->exit_timer);
    acp_free(turn->acp);
    buf_free(&turn->plan);
    buf_free(&turn->doing);
    buf_free(&turn->reply);
    free(turn->prompt);
    free(turn->recap);
    free(turn->session);
    free(turn);
}
