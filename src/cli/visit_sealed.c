#include "cli/visit_sealed.h"

#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/identity_file.h"
#include "cli/keep/keep.h"
#include "cli/prompt.h"
#include "cli/settings.h"
#include "client/sshkey/own_keys.h"
#include "wire/sealed/door.h"
#include "wire/sealed/sealed.h"

#define INVITE_VARIABLE "HACKHOUSE_INVITE"
#define TOKEN_VARIABLE "HACKHOUSE_RELAY_TOKEN"
#define NO_INVITE "no invite; give it as an argument, or in " INVITE_VARIABLE
#define PASTED_LINES_MAX 8

_Static_assert(INVITE_PIN_SIZE == URL_PIN_BYTES, "an invite carries a URL's pin");

const struct flag sealed_flags[] = {
    {"identity", "FILE", "keep your identity here, and be the same member next time"},
    {"ca", "FILE", "also trust this CA's certificates for the relay"},
    {0},
};

const struct flag guest_flags[] = {
    {"ssh-key", "FILE", "prove this key at the door, in place of ssh-agent's and the usual ones"},
    {0},
};

/* One for each host, so that two hosts cannot tell that their guests are one person. */
static char *kept_identity(const struct invite *invite)
{
    char *name = xasprintf("guest/%s", id_hex(invite->founder).text), *path = file_state_path(name);

    free(name);
    return path;
}

static enum err make_envelope(struct visit *visit, struct invite *invite, bool founding,
                              struct why *why)
{
    /* An agent on the same machine must not take the place of its user. */
    const char *configured =
        visit->self.agent ? NULL : config_text(visit->config, &general_config, "identity");
    const char *token = getenv(TOKEN_VARIABLE);
    struct identity identity;

    if (token && strlen(token) > DOOR_TOKEN_MAX)
        return fail_with(why, ERR_USAGE, TOKEN_VARIABLE " is longer than %d bytes", DOOR_TOKEN_MAX);
    char *kept = !founding && args_has(visit->args, "keep") ? kept_identity(invite) : NULL;
    enum err err = identity_file_load(
        args_text(visit->args, "identity", configured ? configured : kept), &identity, why);
    free(kept);
    if (!err && visit->keep)
        keep_founding(visit->keep, &identity, invite);
    if (founding)
        invite->founder = identity.id;
    /* A guest's token stays here, as the invite may name any relay. */
    if (!err)
        visit->envelope = sealed_new(&(struct sealed_options){invite, &identity, &visit->self,
                                                              founding, founding ? token : NULL,
                                                              (uint64_t)clock_wall() * 1000});
    visit->options.endpoint.ca_file = args_text(visit->args, "ca", NULL);
    sodium_memzero(&identity, sizeof identity);
    return err;
}

static enum err ask_for_invite(struct invite *invite, struct why *why)
{
    struct buf pasted = {0};
    enum err err = ERR_USAGE;

    /* A paste may start with an empty line, or have been wrapped. */
    for (int lines = 0; lines < PASTED_LINES_MAX; lines++) {
        char *line;
        enum err read = prompt_line(pasted.len ? "" : "Paste the invite: ", false, NO_INVITE, &line,
                                    pasted.len ? NULL : why);
        if (read) {
            err = pasted.len ? err : read;
            break;
        }
        buf_put_text(&pasted, line + strspn(line, " \t"));
        free_wiped(line, strlen(line));
        err = invite_parse(buf_text(&pasted), invite, why);
        if (pasted.len && (err != ERR_INCOMPLETE || !prompt_has_more()))
            break;
    }
    buf_free_wiped(&pasted);
    return err;
}

static enum err read_invite(const char *operand, bool may_ask, struct invite *invite,
                            struct why *why)
{
    char *text = (char *)(operand ? operand : getenv(INVITE_VARIABLE));

    if (!text || !*text)
        return may_ask ? ask_for_invite(invite, why) : fail_with(why, ERR_USAGE, NO_INVITE);
    enum err err = invite_parse(text, invite, why);
    char *token = strpbrk(text, "#%");
    if (token)
        memset(token + 1, 'x', strlen(token + 1));
    unsetenv(INVITE_VARIABLE);
    return err;
}

static enum err url_of(const struct invite *invite, struct url *url, struct why *why)
{
    char *text =
        xasprintf("http%s://%s", invite->transport == INVITE_NO_TLS ? "" : "s", invite->relay);
    enum err err = url_parse(text, url, why);

    free(text);
    if (err)
        return fail_with(why, ERR_MALFORMED, "the invite's address is damaged: %s", why->text);
    url->has_pin = invite->transport == INVITE_TLS_PINNED;
    memcpy(url->pin, invite->pin, URL_PIN_BYTES);
    return ERR_OK;
}

static enum err find_keys(struct visit *visit, bool is_guarded, struct why *why)
{
    enum err err = ERR_OK;
    const char *path;

    /* An agent must not pass for its user, and get their drive, unless it is told to. */
    if (visit->self.agent && !args_has(visit->args, "ssh-key"))
        return ERR_OK;
    visit->own_keys = own_keys_new();
    for (int i = 0; !err && (path = args_nth(visit->args, "ssh-key", i)); i++)
        err = own_keys_add_named(visit->own_keys, path, why);
    if (is_guarded)
        own_keys_add_usual(visit->own_keys);
    visit->may_ask_at_door = is_guarded && own_keys_may_ask(visit->own_keys);
    return err;
}

enum err visit_by_invite(struct visit *visit, const char *operand, bool may_ask, struct why *why)
{
    struct invite invite;
    enum err err = read_invite(operand, may_ask, &invite, why);

    visit->options.by_invite = true;
    if (!err)
        err = url_of(&invite, &visit->options.endpoint.url, why);
    if (!err)
        err = find_keys(visit, invite.guarded, why);
    if (!err)
        err = make_envelope(visit, &invite, false, why);
    sodium_memzero(&invite, sizeof invite);
    return err;
}

enum err visit_new_room(struct visit *visit, const struct url *url, struct why *why)
{
    struct invite invite = {.transport = !url->tls      ? INVITE_NO_TLS
                                         : url->has_pin ? INVITE_TLS_PINNED
                                                        : INVITE_TLS_CA,
                            .guarded = visit->guarded};
    char *authority = url_authority(url->host, url->port);

    snprintf(invite.relay, sizeof invite.relay, "%s%s", authority, url->prefix);
    free(authority);
    memcpy(invite.pin, url->pin, URL_PIN_BYTES);
    randombytes_buf(invite.secret, sizeof invite.secret);
    visit->options.endpoint.url = *url;

    enum err err = make_envelope(visit, &invite, true, why);
    sodium_memzero(&invite, sizeof invite);
    return err;
}
