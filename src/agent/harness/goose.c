#include <stdlib.h>

#include "agent/harness/gateway_server.h"
#include "agent/harness/work.h"
#include "base/text.h"
#include "term/readable.h"

#define NOT_FOUND 127

static enum err judge(const struct work *work, const struct step_result *result, const char *output,
                      struct why *why)
{
    const char *model_failure = gateway_server_failure(work->gateway);

    if (result->failure)
        return fail_with(why, ERR_SYSTEM, "%s", result->failure);
    if (model_failure)
        return fail_with(why, ERR_OFFLINE, "%s", model_failure);
    if (strstr(output, GOOSE_AT_TURN_LIMIT))
        return fail_with(why, ERR_LIMIT, WORK_TURN_LIMIT, work->agent->options.turns);
    if (result->status)
        return fail_with(why, ERR_SYSTEM, "Goose ended with status %d", result->status);
    return ERR_OK;
}

static void on_done(void *context, const struct step_result *result)
{
    struct work *work = context;
    struct why why;

    if (result->status == NOT_FOUND) {
        work_step_down(work, "Goose does not run in this sandbox");
        return;
    }
    if (gateway_server_lacks_tools(work->gateway)) {
        work->agent->lacks_tools = true;
        work_step_down(work, WORK_NO_TOOLS);
        return;
    }
    char *output = readable_output(result->output);
    enum err err = judge(work, result, output, &why);
    struct buf said = {0};
    buf_put_span(&said, text_trim(span_text(output)));
    if (result->clipped)
        buf_printf(&said, "\n[the output passed the limit of %zu bytes]",
                   work->agent->options.output_max);
    work_say(work, buf_text(&said));
    work_finish(work, !err, err ? why.text : NULL);
    buf_free(&said);
    free(output);
}

void goose_hand_over(struct work *work)
{
    static const struct step_events events = {.output = work_show_output, .done = on_done};
    struct agent *agent = work->agent;
    char *background = prompt_background(agent, &work->brief);
    struct step step = {
        STEP_GOOSE,
        utf8_prefix(span_text(background), STEP_SCRIPT_MAX),
        .output_max = agent->options.output_max,
        .model = work_open_gateway(work),
    };
    struct why why;

    if (assignment_do(agent->assignment, &step, &events, work, &why))
        work_finish(work, false, why.text);
    free(background);
}
