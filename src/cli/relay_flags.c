#include "cli/relay_flags.h"

#include "base/alloc.h"

// clang-format off
#define X(name, flag, unit, usual, least, most, help, refusal) {flag, unit, help " (" usual ")"},
const struct flag relay_room_flags[] = {
    ROOM_LIMITS(X)
    {0},
};

const struct flag relay_server_flags[] = {
    {"trust-proxy", "ADDR[/BITS]", "believe X-Forwarded-For from there; may be repeated"},
    SERVER_LIMITS(X)
    {0},
};
#undef X
// clang-format on

enum err relay_flags_read(const struct args *args, struct server_options *options, struct why *why)
{
    struct address_range *ranges = NULL;
    const char *text;

    for (int n = 0; (text = args_nth(args, "trust-proxy", n)); n++) {
        options->trusted_proxy_count = (size_t)n + 1;
        options->trusted_proxies = ranges = xreallocarray(ranges, (size_t)n + 1, sizeof *ranges);
        if (!address_range_parse(text, &ranges[n]))
            return fail_with(why, ERR_USAGE,
                             "--trust-proxy takes an address, or a range like 10.0.0.0/8, not '%s'",
                             text);
    }
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        text = args_text(args, limit_info(limit)->flag, NULL);
        if (text && limits_set(&options->limits, limit, text, why))
            return ERR_USAGE;
    }
    return ERR_OK;
}
