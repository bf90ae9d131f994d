#include "agent/harness/work.h"
#include "gate/plan.h"

static void on_typed(void *work, const struct step_result *result)
{
    work_finish(work, !result->failure, result->failure);
}

void simple_take_reply(struct work *work, const char *reply)
{
    static const struct step_events events = {.done = on_typed};
    struct plan plan;
    struct why why;
    enum err err = plan_from_reply(span_text(reply), &plan, &why);

    work_say(work, reply);
    if (!err)
        err = assignment_do(work->agent->assignment,
                            &(struct step){STEP_TYPE, span_text(plan.script)}, &events, work, &why);
    plan_free(&plan);
    if (err) {
        why_write(&why, "nothing was typed: %s", why.text);
        work_finish(work, false, why.text);
    }
}

static void on_reply(void *context, enum err err, const struct why *why,
                     const struct model_reply *reply)
{
    struct work *work = context;
    const char *fault = err ? why->text : work_fault_in(reply);

    work->job = NULL;
    if (fault)
        work_finish(work, false, fault);
    else
        simple_take_reply(work, reply->text);
}

void simple_start(struct work *work)
{
    work->brief.purpose = PURPOSE_PLAN;
    prompt_write(work->agent, &work->brief, &work->conversation);
    work_chat(work, NULL, 0, on_reply);
}
