#include "gate/gate.h"

#include <errno.h>

#include "base/text.h"
#include "cli/subcommands.h"

/* Reads one byte more than can be judged, so that the gate sees when there is too much. */
static enum err read_plan(struct buf *plan, struct why *why)
{
    for (int c; text_skip_bom(buf_span(plan)).len <= GATE_SCRIPT_MAX && (c = getchar()) != EOF;) {
        if (c == '\n' && plan->len && plan->data[plan->len - 1] == '\r')
            plan->len--;
        buf_put_u8(plan, (uint8_t)c);
    }
    if (ferror(stdin))
        return fail_with(why, ERR_SYSTEM, "cannot read standard input: %s; pipe the plan in",
                         strerror(errno));
    return ERR_OK;
}

static int run(const struct args *args UNUSED)
{
    struct gate_verdict verdict;
    struct buf plan = {0};
    struct why why;
    enum err err = read_plan(&plan, &why);

    if (!err) {
        gate_judge(text_skip_bom(buf_span(&plan)), &verdict);
        if (verdict.confirm)
            printf("confirm %s\n", verdict.reason);
        else
            puts("run");
    }
    buf_free(&plan);
    return err ? subcommand_fail(err, &why) : EXIT_DONE;
}

const struct subcommand gate_subcommand = {
    .name = "gate",
    .operands = "",
    .summary = "say whether the shell plan on standard input needs a confirmation",
    .run = run,
};
