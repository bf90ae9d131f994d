#include "cli/visit_classic.h"

#include "cli/classic_args.h"
#include "wire/classic/classic.h"

const struct flag classic_flags[] = {
    PASSWORD_FLAG,
    {"insecure", NULL, "accept any certificate, such as a self-signed one", 'k'},
    {"no-tls", NULL, "speak plain HTTP to the relay"},
    {0},
};

enum err visit_classic(struct visit *visit, const char *model, bool may_ask, struct why *why)
{
    struct endpoint *endpoint = &visit->options.endpoint;
    enum err err = classic_args_address(visit->args, false, &endpoint->url, why);

    if (err || (err = classic_args_password(visit->args, may_ask, &visit->password, why)))
        return err;
    endpoint->insecure = args_has(visit->args, "insecure");
    endpoint->message_max = CLASSIC_MESSAGE_MAX;
    endpoint->ca_file = args_text(visit->args, "ca", NULL);
    visit->how_to_join = classic_args_command(&endpoint->url, endpoint->insecure);
    visit->options.password = visit->password;
    visit->options.how_to_join = visit->how_to_join;
    visit->envelope = classic_new(&(struct classic_options){&visit->self, visit->password, model});
    return ERR_OK;
}
