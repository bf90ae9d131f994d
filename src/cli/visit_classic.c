#include "cli/visit_classic.h"

#include "base/alloc.h"
#include "cli/classic_args.h"
#include "wire/classic/classic.h"

const struct flag classic_flags[] = {
    PASSWORD_FLAG,
    {"insecure", NULL, "accept any certificate, such as a self-signed one", 'k'},
    {"no-tls", NULL, "speak plain HTTP to the relay"},
    {0},
};

/* /pw and the agents that we start read the password in place, so it has room for the next. */
static void widen_password(struct visit *visit)
{
    size_t len = strlen(visit->password);
    char *wide = memcpy(xcalloc(1, len + CLASSIC_NEW_PASSWORD_MAX + 1), visit->password, len);

    free_wiped(visit->password, len);
    visit->password = wide;
}

static void on_password_changed(void *context, const char *password)
{
    memset(context, 0, strlen(context));
    memcpy(context, password, strlen(password) + 1);
}

enum err visit_classic(struct visit *visit, const char *model, bool may_ask, struct why *why)
{
    struct endpoint *endpoint = &visit->options.endpoint;
    enum err err = classic_args_address(visit->args, false, &endpoint->url, why);

    if (err || (err = classic_args_password(visit->args, may_ask, &visit->password, why)))
        return err;
    widen_password(visit);
    endpoint->insecure = args_has(visit->args, "insecure");
    endpoint->message_max = CLASSIC_MESSAGE_MAX;
    endpoint->ca_file = args_text(visit->args, "ca", NULL);
    visit->how_to_join = classic_args_command(&endpoint->url, endpoint->insecure);
    visit->options.password = visit->password;
    visit->options.how_to_join = visit->how_to_join;
    visit->envelope = classic_new(&(struct classic_options){&visit->self, visit->password, model,
                                                            on_password_changed, visit->password});
    return ERR_OK;
}
