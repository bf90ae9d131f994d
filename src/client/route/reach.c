/* Saying how far an address reaches. */
#include "base/alloc.h"
#include "client/route/private.h"
#include "route/table.h"

#define ASK_FOR_ROUTE "from anywhere else, ask the host to type /via auto and send the new invite"

char *route_reach_warning(const struct client *client)
{
    const struct url *url = connection_address(client_connection(client));
    const char *extent = url_is_this_machine(url) ? "machine" : "network";

    if (!url_is_private(url) || client_options(client)->how_to_join)
        return NULL;
    if (!client_hosting(client))
        return xasprintf("This invite works only on this %s.", extent);
    return xasprintf("This invite works only on this %s. For guests elsewhere, type /via auto.",
                     extent);
}

char *route_carrier_note(const struct client *client)
{
    const struct hosting *hosting = client_hosting(client);
    const struct route_row *row = hosting ? hosting_invite_row(hosting) : NULL;

    if (!row)
        return NULL;
    if (row->kind == ROUTE_ONION)
        return xstrdup("Tor carries it, and guests need Tor too.");
    return xasprintf("%s carries it, and sees addresses, sizes and timing.", row->carrier);
}

const char *route_page_server(const struct client *client)
{
    const struct hosting *hosting = client_hosting(client);
    const struct route_row *row = hosting ? hosting_invite_row(hosting) : NULL;

    return row && row->ends_tls ? row->carrier : NULL;
}

void route_add_likely_cause(const struct url *url, enum err err, struct why *why)
{
    /* One that names a variable is about the guest's own proxy or Tor. */
    if (err != ERR_OFFLINE || strchr(why->text, '$'))
        return;
    if (url_is_private(url))
        why_write(why, "%s. The invite works only on the host's own %s: " ASK_FOR_ROUTE, why->text,
                  url_is_this_machine(url) ? "machine" : "network");
    else
        why_write(why,
                  "%s. The room may have ended, or have a new address: ask the host for the "
                  "present invite",
                  why->text);
}
