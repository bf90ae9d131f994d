/* Whatever a program writes, in whatever pieces, we send only whole messages, and every tool
 * call gives the gate a step. */
#include <stdlib.h>

#include "agent/harness/acp.h"
#include "agent/harness/acp_call.h"
#include "base/fuzz.h"
#include "model/json_text.h"

static void read_call(const json_t *call, const char *folder)
{
    struct buf text = {0};
    struct step step;
    size_t count = 0;

    for (; acp_call_step(call, folder, count, &text, &step); count++) {
        if (!step.only_asks || (step.kind != STEP_RUN && !*step.path))
            abort();
    }
    if (!count)
        abort();
    acp_call_describe(call, folder, &text);
    acp_call_output(call, &text);
    buf_free(&text);
}

static void check_output(struct buf *output)
{
    for (struct span rest = buf_span(output); rest.len;) {
        json_t *message = json_text_parse(span_take(&rest, '\n'));
        if (!json_object_get(message, "id"))
            abort();
        json_decref(message);
    }
    output->len = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct acp *acp = acp_new(&(struct acp_options){"old", "prompt", "recap", "ask", "{}"});
    struct buf plan = {0};
    struct acp_event event;

    for (size_t at = 0, piece = 1; at < size; at += piece, piece = piece * 5 % 251) {
        acp_feed(acp, span_head(span_of(data + at, size - at), piece));
        while (acp_next(acp, &event)) {
            buf_put_text(&plan, event.text);
            if (event.kind == ACP_PLAN)
                acp_plan_describe(event.value, &plan);
            else if (event.value)
                read_call(event.value, acp_folder(acp));
        }
        for (; acp_request(acp); acp_answer(acp, piece % 2))
            read_call(acp_request(acp), acp_folder(acp));
        check_output(acp_output(acp));
    }
    buf_free(&plan);
    acp_free(acp);
    return 0;
}
