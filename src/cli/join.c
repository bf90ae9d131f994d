#include "cli/visit_sealed.h"

static const struct flag flags[] = {
    {"keep", NULL, "store an identity for this host's rooms, and be the same member next time"},
    {0},
};

static int run(const struct args *args)
{
    struct visit visit = {0};
    struct why why;
    enum err err;

    if (!(err = visit_begin(&visit, args, &why)) &&
        !(err = visit_name(&visit, NULL, false, &why)) &&
        !(err = visit_by_invite(&visit, args_operand(args, 0), true, &why)))
        err = visit_run(&visit, &why);
    return visit_end(&visit, err, &why);
}

const struct subcommand join_subcommand = {
    .name = "join",
    .operands = "[INVITE]",
    .summary = "enter a sealed room",
    .max_operands = 1,
    .flags = {flags, member_flags, front_end_flags, lasting_flags, sealed_flags, guest_flags},
    .run = run,
};
