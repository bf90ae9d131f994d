#include <stdlib.h>

#include "base/alloc.h"
#include "base/fuzz.h"
#include "base/text.h"
#include "gate/gate.h"
#include "gate/plan.h"
#include "gate/syntax.h"

static void check_verdict(const struct gate_verdict *verdict)
{
    struct span reason = span_text(verdict->reason);

    if (verdict->confirm != (reason.len > 0) || !utf8_is_valid(reason) ||
        syntax_has_controls(reason) || strchr(verdict->reason, '\n'))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = span_of(data, size);
    char *text = xstrndup(size ? (const char *)data : "", size);
    struct gate_verdict verdict;
    struct syntax_script script;
    struct arena arena = {0};
    struct plan plan;

    gate_judge(input, &verdict);
    check_verdict(&verdict);
    if (syntax_parse(&arena, text, &script, NULL) && !verdict.confirm)
        abort();
    gate_judge_write(text, &verdict);
    check_verdict(&verdict);
    if (!plan_from_reply(input, &plan, NULL) &&
        (syntax_parse(&arena, plan.script, &script, NULL) || script.commands > PLAN_COMMANDS_MAX))
        abort();
    plan_free(&plan);
    arena_free(&arena);
    free(text);
    return 0;
}
