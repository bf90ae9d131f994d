/* What stands between a request and the model: who asks, an approval if need be, and the limits.
 * None of it rests on the word of a sandbox's owner who does not manage the agent. */
#include <event2/event.h>
#include <stdlib.h>
#include <strings.h>

#include "agent/private.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "room/authority.h"
#include "room/custody.h"

#define PENDING_MAX 64
#define PENDING_EACH_MAX 4
#define TEXT_SHOWN 200
#define NOT_ALLOWED "its owner has not allowed them to ask"

/* A request that waits for /ai approve. */
struct pending {
    struct pending *next;
    long number;
    struct id asker;
    enum request_kind kind;
    char *text; /* NULL for the task that has been ordered */
};

struct admission {
    struct agent *agent;
    struct access *access;
    struct pending *pending;
    long numbers;
    struct id task_asker;
    struct why refusal; /* of a task's call, until the task has been ended for it */
    struct event *soon;
};

/* Approval */

static void forget(struct admission *admission, struct pending *pending)
{
    UNLINK(&admission->pending, pending);
    free(pending->text);
    free(pending);
}

static enum err hold(struct admission *admission, struct pending request, const char *text,
                     struct why *why)
{
    struct room *room = admission->agent->room;
    size_t all = 0, theirs = 0;

    for (const struct pending *other = admission->pending; other; other = other->next, all++)
        theirs += id_equal(other->asker, request.asker);
    if (all == PENDING_MAX || theirs == PENDING_EACH_MAX)
        return fail_with(why, ERR_LIMIT, "too many requests wait for approval; ask again later");
    request.number = ++admission->numbers;
    request.next = admission->pending;
    request.text = request.text ? xstrdup(request.text) : NULL;
    admission->pending = xmemdup(&request, sizeof request);

    char *shown = text_clean_line(utf8_prefix(span_text(text), TEXT_SHOWN));
    room_announce(room, "holds %s's request for its owner's /ai %s approve %ld or deny %ld: %s%s",
                  room_name(room, request.asker), room_self(room)->name, request.number,
                  request.number, shown, strlen(text) > TEXT_SHOWN ? "…" : "");
    free(shown);
    return ERR_OK;
}

static void rule_on(struct admission *admission, struct pending *pending, const char *refusal)
{
    struct agent *agent = admission->agent;
    struct pending request = *pending;

    pending->text = NULL;
    forget(admission, pending);
    if (request.text && refusal)
        voice_fail(agent->voice, request.asker, refusal);
    else if (request.text)
        questions_add(agent, request.asker, request.kind, request.text);
    else if (refusal)
        assignment_end(agent->assignment, false, refusal);
    else
        work_assignment_events.ordered(agent, assignment_task(agent->assignment));
    free(request.text);
}

static enum err take_ruling(struct admission *admission, struct id by, bool approves,
                            const char *word, struct why *why)
{
    struct pending *pending = admission->pending;
    long number = strtol(word, NULL, 10);

    if (!access_manages(admission->access, by))
        return fail_with(why, ERR_DENIED, "only my owner approves or denies a request");
    while (pending && pending->number != number)
        pending = pending->next;
    if (!pending)
        return fail_with(why, ERR_MISSING, "no request of that number waits");
    why_write(why, "request %ld is %s", number, approves ? "approved" : "denied");
    rule_on(admission, pending, approves ? NULL : "its owner denied the request");
    return ERR_OK;
}

/* Whoever may no longer ask, or has gone, loses what they have asked already. */
static bool has_lost_right(const void *context, struct id asker)
{
    const struct admission *admission = context;
    const struct member *member = room_member(admission->agent->room, asker);

    return !member || !member->present || access_to_ask(admission->access, asker) == ACCESS_NO;
}

/* The stricter of the verdicts on whoever is charged and whoever the order names. */
static enum access_verdict task_verdict(const struct admission *admission)
{
    struct id named = assignment_task(admission->agent->assignment)->asker;
    enum access_verdict charged = access_to_ask(admission->access, admission->task_asker);
    enum access_verdict other = access_to_ask(admission->access, named);

    return charged == ACCESS_YES || other == ACCESS_NO ? other : charged;
}

static void review(struct admission *admission)
{
    struct agent *agent = admission->agent;
    const struct sandbox_status *sandbox = custody_sandbox(agent->room);

    for (struct pending *pending = admission->pending, *next; pending; pending = next) {
        next = pending->next;
        if (pending->text && has_lost_right(admission, pending->asker))
            forget(admission, pending);
    }
    questions_drop(agent, has_lost_right, admission);
    if (assignment_task(agent->assignment) &&
        (task_verdict(admission) == ACCESS_NO ||
         (sandbox && !access_serves(admission->access, sandbox->owner))))
        assignment_give_up(agent->assignment, NOT_ALLOWED);
}

static void on_left(void *context, const struct member *member UNUSED, bool for_good UNUSED)
{
    timer_start(((struct admission *)context)->soon, 0);
}

static const struct room_hooks hooks = {.left = on_left};

/* Questions and commands */

static void say_usage(struct agent *agent)
{
    struct buf text = {0};

    ledger_log_task(agent->ledger);
    ledger_describe(agent->ledger, &text);
    voice_say(agent->voice, buf_text(&text));
    buf_free(&text);
}

static enum err start_anew(struct admission *admission, struct id by, struct why *why)
{
    struct agent *agent = admission->agent;
    struct id self = room_self(agent->room)->id;

    if (access_to_ask(admission->access, by) != ACCESS_YES ||
        (custody_grant(agent->room, self).drive && !authority_may_task(agent->room, by, self)))
        return fail_with(why, ERR_DENIED, "only those who may give it tasks can make it forget");
    dialogue_forget(&agent->dialogue);
    memory_forget(agent->memory);
    why_write(why, "This is a new conversation.");
    return ERR_OK;
}

/* These travel as questions, so that every client can give them. A longer text is a question. */
static bool take_command(struct admission *admission, struct id by, const char *text)
{
    struct agent *agent = admission->agent;
    char *verb = text_next_word(&text), *word = text_next_word(&text);
    bool is_short = verb && !text_trim(span_text(text)).len;
    bool is_usage = is_short && !word && strcasecmp(verb, "usage") == 0;
    enum err err = ERR_UNSUPPORTED;
    struct why why;

    if (is_usage)
        say_usage(agent);
    else if (is_short && !word && strcasecmp(verb, "new") == 0)
        err = start_anew(admission, by, &why);
    else if (is_short && (strcasecmp(verb, "approve") == 0 || strcasecmp(verb, "deny") == 0))
        err = take_ruling(admission, by, strcasecmp(verb, "approve") == 0, word ? word : "", &why);
    else if (is_short)
        err = access_command(admission->access, by, verb, word, &why);
    free(verb);
    free(word);
    if (err == ERR_UNSUPPORTED)
        return is_usage;
    if (err) {
        voice_fail(agent->voice, by, why.text);
    } else {
        voice_say(agent->voice, why.text);
        review(admission);
    }
    return true;
}

void admission_take_question(struct admission *admission, struct id asker, enum request_kind kind,
                             const char *text)
{
    struct agent *agent = admission->agent;
    struct why why;

    if (kind == REQUEST_QUESTION && take_command(admission, asker, text))
        return;
    enum access_verdict verdict = access_to_ask(admission->access, asker);
    if (verdict == ACCESS_NO)
        voice_fail(agent->voice, asker, NOT_ALLOWED);
    else if (verdict == ACCESS_YES || kind == REQUEST_MODELS)
        questions_add(agent, asker, kind, text);
    else if (hold(admission, (struct pending){.asker = asker, .kind = kind, .text = (char *)text},
                  text, &why))
        voice_fail(agent->voice, asker, why.text);
}

/* Tasks */

static enum err check_task(const struct admission *admission, struct id owner, struct why *why)
{
    const struct agent *agent = admission->agent;
    const char *name = room_name(agent->room, owner);

    if (!access_serves(admission->access, owner))
        return fail_with(why, ERR_DENIED,
                         "it does not work in %s's sandbox until its owner types /ai %s serve %s",
                         name, room_self(agent->room)->name, name);
    if (task_verdict(admission) == ACCESS_NO)
        return fail_with(why, ERR_DENIED, NOT_ALLOWED);
    return ledger_admit(agent->ledger, true, why);
}

static void on_ordered(void *context, const struct assignment_task *task)
{
    struct agent *agent = context;
    struct admission *admission = agent->admission;
    struct id owner = custody_sandbox(agent->room)->owner;
    bool was_heard = prompt_take_request(agent, task->asker, task->text);
    /* Only those who manage the agent are believed about who asked. */
    bool is_believed = was_heard || access_manages(admission->access, owner);
    struct id asker = admission->task_asker = is_believed ? task->asker : owner;
    struct why why;

    admission->refusal.text[0] = '\0';
    ledger_open_task(agent->ledger, asker, task->text);
    enum err err = check_task(admission, owner, &why);
    if (!err && task_verdict(admission) == ACCESS_ON_APPROVAL) {
        err = hold(admission, (struct pending){.asker = asker}, task->text, &why);
    } else if (!err) {
        if (!was_heard)
            room_announce(agent->room, "takes a task from %s: %.*s", room_name(agent->room, asker),
                          (int)utf8_prefix(span_text(task->text), TEXT_SHOWN).len, task->text);
        work_assignment_events.ordered(agent, task);
    }
    if (err)
        assignment_end(agent->assignment, false, why.text);
}

static void on_ended(void *agent, const char *reason)
{
    work_assignment_events.ended(agent, reason);
}

static void on_closed(void *context, const char *outcome)
{
    struct agent *agent = context;
    struct admission *admission = agent->admission;

    for (struct pending *pending = admission->pending, *next; pending; pending = next) {
        next = pending->next;
        if (!pending->text)
            forget(admission, pending);
    }
    ledger_close_task(agent->ledger, outcome);
    timer_start(admission->soon, 0);
}

const struct assignment_events admission_assignment_events = {
    .ordered = on_ordered, .ended = on_ended, .closed = on_closed};

/* The meters */

static void on_soon(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct admission *admission = context;

    if (*admission->refusal.text)
        assignment_give_up(admission->agent->assignment, admission->refusal.text);
    admission->refusal.text[0] = '\0';
    review(admission);
    ledger_log_task(admission->agent->ledger);
}

/* A program may shrug off a refused call, so its task is ended too. */
static enum err admit_task_call(void *context, struct why *why)
{
    struct admission *admission = context;
    enum err err = ledger_admit(admission->agent->ledger, true, why);

    assignment_resume_clock(admission->agent->assignment);
    if (err) {
        admission->refusal = *why;
        timer_start(admission->soon, 0);
    }
    return err;
}

static void charge_task_call(void *context, int calls, long tokens)
{
    ledger_charge_task(((struct admission *)context)->agent->ledger, (struct spend){calls, tokens});
}

static enum err admit_answer(void *agent, struct why *why)
{
    return ledger_admit(((struct agent *)agent)->ledger, false, why);
}

static void charge_answer(void *context, int calls, long tokens)
{
    struct agent *agent = context;

    ledger_charge(agent->ledger, agent->answering_for, (struct spend){calls, tokens});
}

struct admission *admission_new(struct agent *agent)
{
    struct admission *admission = xmalloc(sizeof *admission);

    *admission = (struct admission){agent, access_new(agent->room, &agent->options.access),
                                    .soon = evtimer_new(agent->base, on_soon, admission)};
    model_set_meter(agent->model,
                    (struct model_meter){admit_task_call, charge_task_call, admission});
    model_set_meter(agent->answering_model,
                    (struct model_meter){admit_answer, charge_answer, agent});
    room_attach(agent->room, &hooks, admission);
    return admission;
}

void admission_free(struct admission *admission)
{
    room_detach(admission->agent->room, &hooks, admission);
    while (admission->pending)
        forget(admission, admission->pending);
    access_free(admission->access);
    event_free(admission->soon);
    free(admission);
}
