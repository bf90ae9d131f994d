#include "cli/classic_args.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/prompt.h"

#define NO_PASSWORD "no password; give it in " PASSWORD_VARIABLE ", or with --password"

enum err classic_args_address(const struct args *args, bool is_relay, struct url *out,
                              struct why *why)
{
    const char *host = args_operand(args, 0), *port = args_operand(args, 1);
    uint64_t number;

    *out = (struct url){.tls = !args_has(args, "no-tls")};
    if (!text_to_number(port, !is_relay, UINT16_MAX, &number))
        return fail_with(why, ERR_USAGE, "PORT is a number from %d to %d, not '%s'", !is_relay,
                         UINT16_MAX, port);
    if (url_parse_authority(span_text(host), out, NULL) || out->port || !out->host[0])
        return fail_with(why, ERR_USAGE, "HOST is a name or an address with no port, not '%s'",
                         host);
    out->port = (uint16_t)number;
    return ERR_OK;
}

enum err classic_args_password(const struct args *args, bool may_ask, char **out, struct why *why)
{
    char *const places[] = {(char *)args_text(args, "password", NULL), getenv(PASSWORD_VARIABLE)};

    *out = NULL;
    for (size_t i = 0; i < COUNT(places); i++) {
        if (!places[i] || !*places[i])
            continue;
        if (!*out)
            *out = xstrdup(places[i]);
        memset(places[i], 'x', strlen(places[i]));
    }
    unsetenv(PASSWORD_VARIABLE);
    if (*out)
        return ERR_OK;
    return may_ask ? prompt_line("Room password: ", true, NO_PASSWORD, out, why)
                   : fail_with(why, ERR_USAGE, NO_PASSWORD);
}

char *classic_args_command(const struct url *url, bool insecure)
{
    const char *flag = insecure ? " --insecure" : "";

    return xasprintf("hackhouse connect %s %u NAME%s", url->host, url->port,
                     url->tls ? flag : " --no-tls");
}
