/* Showing what lets someone else in. */
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/web/web.h"
#include "client/commands.h"
#include "room/door.h"

#define MINUTE_MS ((int64_t)60 * 1000)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define TIME_NUMBER_MAX 9999

/* Which invite to show, and how. */
struct wish {
    bool is_limited, web, qr;
    struct ticket_terms terms;
};

struct invites {
    struct client *client;
    bool awaits_move;
    struct wish wish; /* that waits for it */
};

static const struct unit {
    char letter;
    int64_t ms;
} units[] = {{'d', DAY_MS}, {'h', HOUR_MS}, {'m', MINUTE_MS}, {'s', 1000}};
#include "client/connection.h"
#include "client/route/route_commands.h"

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

static void describe_link(struct client *client, struct buf *out)
{
    const struct client_options *options = client_options(client);
    const struct url *url = connection_address(client_connection(client));
    const char *carrier = route_page_server(client);

    buf_printf(out,
               "%sA browser guest trusts whoever serves the page (%s): an altered page would get "
               "the room's secret.",
               out->len ? "\n" : "",
               carrier                ? carrier
               : options->fingerprint ? "this machine"
                                      : url->host);
    describe_transport(options, url, out);
}

static void describe_terms(struct ticket_terms terms, struct buf *out)
{
    const struct unit *unit = units;

    buf_printf(out, "for %s%s", terms.once ? "one person" : "anyone",
               terms.view ? ", to watch only" : "");
    while (terms.lasts_ms < 2 * unit->ms && unit->letter != 's')
        unit++;
    if (terms.lasts_ms)
        buf_printf(out, ", ends in %d%c", (int)((terms.lasts_ms + unit->ms / 2) / unit->ms),
                   unit->letter);
}

static enum err need_page(const struct client *client, struct wish wish, struct why *why)
{
    if (wish.web && client_options(client)->fingerprint && !web_asset("index.html"))
        return fail_with(why, ERR_UNSUPPORTED, WEB_MISSING);
    return ERR_OK;
}

static enum err show(struct client *client, struct wish wish, struct why *why)
{
    struct room *room = client_room(client);
    struct buf detail = {0};
    unsigned number;
    char *text;
    enum err err = need_page(client, wish, why);

    if (err || (wish.is_limited &&
                (err = door_issue_ticket(room, wish.terms, wish.web, &text, &number, why))))
        return err;
    if (!wish.is_limited && !(text = room_invite(room, wish.web)) && wish.web)
        return fail_with(why, ERR_UNSUPPORTED,
                         "a classic room has no link; 'hackhouse host' opens a room that does");
    if (!text)
        text = xstrdup(client_options(client)->how_to_join);

    if (wish.is_limited) {
        buf_printf(&detail, "Invite %u is ", number);
        describe_terms(wish.terms, &detail);
        buf_printf(&detail, ". /invite withdraw %u takes it back.", number);
    } else if (door_is_guarded(room)) {
        buf_put_text(&detail, "The room is locked: whoever uses this waits to be let in.");
    }
    if (wish.web)
        describe_link(client, &detail);
    room_report(room,
                &(struct report){REPORT_INVITE, .text = text,
                                 .detail = detail.len ? buf_text(&detail) : NULL, .on = wish.qr});
    free_wiped(text, strlen(text));
    buf_free(&detail);
    return ERR_OK;
}

/* A camera hands what it reads to a browser. */
static struct wish form_of(const struct operands *args)
{
    bool qr = operands_have(args, "qr");

    return (struct wish){.web = qr || operands_have(args, "web"), .qr = qr};
}

static enum err invite(struct client *client, const struct operands *args, struct why *why)
{
    return show(client, form_of(args), why);
}

static enum err show_after_move(struct client *client, struct wish wish, enum err moving)
{
    struct invites *invites = client_feature(client, &invite_feature);

    if (!moving)
        *invites = (struct invites){client, true, wish};
    return moving;
}

static enum err invite_new(struct client *client, const struct operands *args, struct why *why)
{
    return show_after_move(client, form_of(args), door_change_invite(client_room(client), why));
}

/* "30m"; 0 if it is no time. */
static int64_t parse_time(const char *word)
{
    size_t digits = strspn(word, "0123456789");
    char *count = xstrndup(word, digits);
    uint64_t number;
    bool is_number = text_to_number(count, 1, TIME_NUMBER_MAX, &number);

    free(count);
    for (size_t i = 0; is_number && i < COUNT(units); i++) {
        if (tolower((unsigned char)word[digits]) == units[i].letter && !word[digits + 1])
            return (int64_t)number * units[i].ms;
    }
    return 0;
}

static enum err read_term(const char *word, struct wish *wish, struct why *why)
{
    if (strcasecmp(word, "once") == 0)
        wish->terms.once = true;
    else if (strcasecmp(word, "view") == 0)
        wish->terms.view = true;
    else if (strcasecmp(word, "web") == 0)
        wish->web = true;
    else if (strcasecmp(word, "qr") == 0)
        wish->web = wish->qr = true;
    else if (strcasecmp(word, "for") != 0 && !(wish->terms.lasts_ms = parse_time(word)))
        return fail_with(why, ERR_USAGE,
                         "'%.40s' is none of once, view, web, qr, or a time such as 30m, 2h or 7d",
                         word);
    return ERR_OK;
}

/* The command's own second word is the first of the terms. */
static enum err invite_limited(struct client *client, const struct operands *args, struct why *why)
{
    struct room *room = client_room(client);
    struct wish wish = {.is_limited = true};
    const char *rest = args->rest;
    enum err err = read_term(strchr(args->command->name, ' ') + 1, &wish, why);

    for (char *word; !err && (word = text_next_word(&rest)); free(word))
        err = read_term(word, &wish, why);
    if (err || (err = door_need(room, "a limited invite", why)) ||
        (err = need_page(client, wish, why)))
        return err;
    if (!wish.terms.once && !wish.terms.view && !wish.terms.lasts_ms)
        return command_misused(args, why);
    /* An open room's invite is its key, which nothing can limit. */
    return door_is_guarded(room) ? show(client, wish, why)
                                 : show_after_move(client, wish, door_set_guarded(room, true, why));
}

static enum err invite_list(struct client *client, const struct operands *args UNUSED,
                            struct why *why)
{
    struct room *room = client_room(client);
    struct ticket_summary ticket;
    struct buf text = {0};
    enum err err = door_need(room, "/invite list", why);

    if (err)
        return err;
    for (size_t cursor = 0; door_next_ticket(room, &cursor, &ticket);) {
        buf_printf(&text, "%sinvite %u: ", text.len ? "\n" : "", ticket.number);
        describe_terms(
            (struct ticket_terms){ticket.once, ticket.view, ticket.used_by ? 0 : ticket.left_ms},
            &text);
        if (ticket.used_by)
            buf_printf(&text, ", used by %s", ticket.used_by);
        else if (ticket.expired)
            buf_put_text(&text, ", expired");
    }
    room_notice(room, "%s", text.len ? buf_text(&text) : "no limited invites are out");
    buf_free(&text);
    return ERR_OK;
}

static enum err invite_withdraw(struct client *client, const struct operands *args, struct why *why)
{
    uint64_t number;

    if (!text_to_number(args->words[0], 1, UINT32_MAX, &number))
        return command_misused(args, why);
    enum err err = door_withdraw_ticket(client_room(client), (unsigned)number, why);
    if (!err)
        room_notice(client_room(client),
                    "invite %u is withdrawn; whoever came in by it stays until you /kick them",
                    (unsigned)number);
    return err;
}

static enum err password(struct client *client, const struct operands *args, struct why *why)
{
    const char *secret = client_options(client)->password;

    if (!secret)
        return invite(client, args, why);
    room_notice(client_room(client), "the room's password is %s", secret);
    return ERR_OK;
}

static void on_report(void *context, const struct report *report)
{
    struct invites *invites = context;
    struct why why;

    if (report->kind != REPORT_READY || !invites->awaits_move)
        return;
    invites->awaits_move = false;
    if (show(invites->client, invites->wish, &why))
        room_error(client_room(invites->client), "%s", why.text);
}

static const struct room_hooks hooks = {.report = on_report};

static void *attach(struct client *client)
{
    struct invites *invites = xmemdup(&(struct invites){client}, sizeof *invites);

    room_attach(client_room(client), &hooks, invites);
    return invites;
}

static void detach(void *context)
{
    room_detach(client_room(((struct invites *)context)->client), &hooks, context);
    free(context);
}

#define TERMS_DETAILS                                                                              \
    "once, view and a time such as 30m, 2h or 7d go together in any order, with web or qr for a "  \
    "browser. It locks an open room first."

const struct feature invite_feature = {
    .attach = attach,
    .free = detach,
    .area = "room",
    .commands =
        (const struct command[]){
            {"invite", "[web|qr]", "show the invite, or a link for a browser", .run = invite,
             .operands = {OPERAND_CHOICES},
             .details = "web shows a link that needs nothing installed, and qr the same link as a "
                        "QR code. Whoever serves the page could alter it, so the plain invite is "
                        "the safer one."},
            {"invite once", "[TERMS]", "make an invite that lets one person in",
             .run = invite_limited, .operands = {OPERAND_TEXT}, .details = TERMS_DETAILS},
            {"invite view", "[TERMS]", "make an invite for watching only", .run = invite_limited,
             .operands = {OPERAND_TEXT}, .details = TERMS_DETAILS},
            {"invite for", "TIME [TERMS]", "make an invite that expires, as in 30m",
             .run = invite_limited, .operands = {OPERAND_TEXT}, .details = TERMS_DETAILS},
            {"invite list", "", "list the limited invites", .run = invite_list},
            {"invite withdraw", "NUMBER", "take a limited invite back", .run = invite_withdraw,
             .operands = {OPERAND_WORD}},
            {"invite new", "[web|qr]", "end every invite, and show a new one", .run = invite_new,
             .operands = {OPERAND_CHOICES}, .details = "Everyone who is in stays, even if away."},
            {"pw", "", "show the room's password or invite, to you alone", .run = password,
             .operands = {OPERAND_IGNORED}},
            {0},
        },
};
