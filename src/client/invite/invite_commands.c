/* Showing what lets someone else in. */

#include "base/alloc.h"
#include "base/web/web.h"
#include "client/commands.h"
#include "client/connection.h"
#include "client/route/route_commands.h"

static void show(struct room *room, char *invite, const char *detail, bool as_qr)
{
    room_report(room,
                &(struct report){REPORT_INVITE, .text = invite, .detail = detail, .on = as_qr});
    free_wiped(invite, strlen(invite));
}

/* What the browser will make of the relay's certificate. */
static void describe_transport(const struct client_options *options, const struct url *url,
                               struct buf *out)
{
    if (!url->tls) {
        buf_put_text(out, "\nThe relay has no TLS, so anyone on the network path could alter the "
                          "page, and join too.");
    } else if (url->has_pin) {
        buf_put_text(out, "\nThe browser will warn of a self-signed certificate. Have the guest "
                          "check that its SHA-256 fingerprint ");
        if (options->fingerprint)
            buf_printf(out, "is %s", options->fingerprint);
        for (size_t i = 0; !options->fingerprint && i < URL_PIN_BYTES; i++)
            buf_printf(out, "%s%02X", i ? ":" : "starts with ", url->pin[i]);
    }
}

static enum err show_link(struct client *client, bool as_qr, struct why *why)
{
    const struct client_options *options = client_options(client);
    bool relay_is_ours = options->fingerprint != NULL;
    const struct url *url = connection_address(client_connection(client));
    const char *carrier = route_page_server(client);
    struct buf detail = {0};

    if (relay_is_ours && !web_asset("index.html"))
        return fail_with(why, ERR_UNSUPPORTED, WEB_MISSING);
    char *link = room_invite(client_room(client), true);
    if (!link)
        return fail_with(why, ERR_UNSUPPORTED,
                         "a classic room has no link; 'hackhouse host' opens a room that does");
    buf_printf(&detail,
               "A browser guest trusts whoever serves the page (%s): an altered page would get "
               "the room's secret.",
               carrier         ? carrier
               : relay_is_ours ? "this machine"
                               : url->host);
    describe_transport(options, url, &detail);
    show(client_room(client), link, buf_text(&detail), as_qr);
    buf_free(&detail);
    return ERR_OK;
}

static enum err invite(struct client *client, const struct operands *args, struct why *why)
{
    /* A camera hands what it reads to a browser. */
    if (operands_have(args, "web") || operands_have(args, "qr"))
        return show_link(client, operands_have(args, "qr"), why);

    char *text = room_invite(client_room(client), false);
    show(client_room(client), text ? text : xstrdup(client_options(client)->how_to_join), NULL,
         false);
    return ERR_OK;
}

static enum err password(struct client *client, const struct operands *args, struct why *why)
{
    const char *secret = client_options(client)->password;

    if (!secret)
        return invite(client, args, why);
    room_notice(client_room(client), "the room's password is %s", secret);
    return ERR_OK;
}

const struct feature invite_feature = {
    .area = "room",
    .commands =
        (const struct command[]){
            {"invite", "[web|qr]", "show the invite, or a link for a browser", .run = invite,
             .operands = {OPERAND_CHOICES},
             .details = "web shows a link that needs nothing installed, and qr the same link as a "
                        "QR code. Whoever serves the page could alter it, so the plain invite is "
                        "the safer one."},
            {"pw", "", "show the room's password or invite, to you alone", .run = password,
             .operands = {OPERAND_IGNORED}},
            {0},
        },
};
