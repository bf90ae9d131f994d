#include "client/sshkey/prover.h"

#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process/foreground.h"
#include "base/process/words.h"
#include "client/feature.h"
#include "client/sshkey/keygen.h"
#include "room/door.h"

#define AGENT_MS 5000
#define PASSPHRASE_TRIES 3

struct prover {
    struct client *client;
    struct room *room;
    struct own_keys *own;
    struct event *start;
    struct collect *listing;
    bool has_asked_agent, has_said_none;

    uint8_t binding[BINDING_SIZE];
    struct buf tags;
    struct own_key *key; /* that signs now */
    int tries;
    struct keygen *keygen;
    struct foreground terminal;
};

static void lend_terminal(struct prover *prover, bool lent)
{
    const struct front_end *front_end = client_front_end(prover->client);

    if (front_end->lend_terminal)
        front_end->lend_terminal(front_end->context, lent);
}

static void stop_signing(struct prover *prover)
{
    keygen_cancel(prover->keygen);
    prover->keygen = NULL;
    if (!prover->terminal.fd)
        return;
    foreground_close(&prover->terminal);
    lend_terminal(prover, false);
}

static bool is_wanted(const struct prover *prover, const struct own_key *key)
{
    struct key_name name = ssh_key_name(buf_span(&key->key));
    uint8_t tag[KEY_TAG_SIZE];

    ssh_key_tag(&name, span_of(prover->binding, BINDING_SIZE), tag);
    for (size_t at = 0; at + KEY_TAG_SIZE <= prover->tags.len; at += KEY_TAG_SIZE) {
        if (memcmp(prover->tags.data + at, tag, KEY_TAG_SIZE) == 0)
            return true;
    }
    return false;
}

/* One that the host wants, and if possible that asks nothing of the user. */
static struct own_key *choose(const struct prover *prover)
{
    struct own_key *best = NULL;
    int best_rank = 0;

    for (size_t i = 0; i < prover->own->count; i++) {
        struct own_key *key = &prover->own->keys[i];
        int rank = is_wanted(prover, key) ? 3 - key->may_ask : prover->own->are_named;
        if (!key->is_tried && rank > best_rank) {
            best = key;
            best_rank = rank;
        }
    }
    return best;
}

static void say_if_none_is_wanted(struct prover *prover)
{
    const struct own_keys *own = prover->own;

    for (size_t i = 0; i < own->count; i++) {
        if (!own->keys[i].key.len || is_wanted(prover, &own->keys[i]))
            return;
    }
    if (!prover->tags.len || prover->has_said_none)
        return;
    prover->has_said_none = true;
    room_notice(prover->room,
                "this room lets in some ssh keys, but %s; name one with --ssh-key FILE, or wait "
                "for the host",
                own->are_named ? "not the one that you named"
                : own->count   ? "none of those in your ssh-agent or ~/.ssh"
                               : "you have none in ssh-agent or ~/.ssh");
}

static keygen_done on_signed;

static void sign(struct prover *prover)
{
    const struct own_key *key = prover->key;

    if (prover->terminal.fd && ssh_key_is_hardware(buf_span(&key->key)))
        dprintf(prover->terminal.fd, "Touch your security key when it asks.\r\n");
    if (prover->terminal.fd)
        dprintf(prover->terminal.fd, "The room's door asks for your key %s\r\n", key->path);
    prover->tries++;
    prover->keygen = keygen_sign(client_base(prover->client),
                                 (struct keygen_signer){key->is_in_agent ? NULL : key->path,
                                                        buf_span(&key->key), prover->terminal.fd},
                                 span_of(prover->binding, BINDING_SIZE), on_signed, prover);
}

static void try_next_key(struct prover *prover)
{
    struct own_key *key = prover->key = choose(prover);

    say_if_none_is_wanted(prover);
    if (!key) {
        door_prove(prover->room, SPAN_EMPTY, NULL);
        return;
    }
    key->is_tried = true;
    prover->tries = 0;
    /* An agent's terminal is its user's, or its MCP client's. */
    if (key->may_ask && client_front_end(prover->client)->lend_terminal) {
        lend_terminal(prover, true);
        if (!foreground_open(&prover->terminal))
            lend_terminal(prover, false);
    }
    sign(prover);
}

static void on_signed(void *context, enum err err, struct span signature, const struct why *why)
{
    struct prover *prover = context;
    const struct own_key *key = prover->key;
    bool had_terminal = prover->terminal.fd;

    prover->keygen = NULL;
    if (err == ERR_DENIED && had_terminal && prover->tries < PASSPHRASE_TRIES) {
        foreground_take_back(&prover->terminal);
        dprintf(prover->terminal.fd, "%s\r\n", why->text);
        sign(prover);
        return;
    }
    stop_signing(prover);
    if (!err) {
        door_prove(prover->room, signature, NULL);
        return;
    }
    room_error(prover->room, "cannot prove the key %s: %s",
               key->path ? key->path : ssh_key_name(buf_span(&key->key)).text,
               err == ERR_DENIED && key->may_ask && !had_terminal
                   ? "there is no terminal on which to unlock it; give it to ssh-agent with ssh-add"
                   : why->text);
    try_next_key(prover);
}

static void on_listed(void *context, const struct collected *result)
{
    struct prover *prover = context;

    prover->listing = NULL;
    own_keys_add_agents(prover->own, result->output);
    timer_start(prover->start, 0);
}

/* A wanted file that asks nothing saves running ssh-add. */
static bool needs_agent(const struct prover *prover)
{
    const struct own_key *key = choose(prover);

    return getenv("SSH_AUTH_SOCK") && !prover->has_asked_agent &&
           (key ? key->may_ask : prover->tags.len > 0);
}

static void on_start(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    static const struct collect_events events = {.done = on_listed};
    struct prover *prover = context;

    stop_signing(prover);
    if (prover->listing || room_is_connected(prover->room))
        return;
    if (prover->tags.len)
        own_keys_add_usual(prover->own);
    for (size_t i = 0; i < prover->own->count; i++)
        prover->own->keys[i].is_tried = false;
    if (!needs_agent(prover)) {
        try_next_key(prover);
        return;
    }
    prover->has_asked_agent = true;
    prover->listing =
        collect_start(client_base(prover->client),
                      &(struct spawn){WORDS("ssh-add", "-L"), (const char *const *)environ},
                      AGENT_MS, &events, prover);
}

static void on_keys_wanted(void *context, struct span binding, struct span tags)
{
    struct prover *prover = context;

    if (span_equal(binding, span_of(prover->binding, BINDING_SIZE)))
        return;
    memcpy(prover->binding, binding.data, BINDING_SIZE);
    prover->tags.len = 0;
    buf_put_span(&prover->tags, tags);
    timer_start(prover->start, 0);
}

/* The host may let a guest in who is still at the prompt. */
static void on_connection(void *context, bool up)
{
    if (up)
        stop_signing(context);
}

static void on_knocking(void *context UNUSED, bool *will_prove)
{
    *will_prove = true;
}

static const struct room_hooks hooks = {
    .knocking = on_knocking, .keys_wanted = on_keys_wanted, .connection = on_connection};

struct prover *prover_new(struct client *client, struct own_keys *own)
{
    struct prover *prover = xmalloc(sizeof *prover);

    *prover = (struct prover){client, client_room(client), own,
                              evtimer_new(client_base(client), on_start, prover)};
    room_attach(prover->room, &hooks, prover);
    return prover;
}

void prover_free(struct prover *prover)
{
    if (!prover)
        return;
    room_detach(prover->room, &hooks, prover);
    stop_signing(prover);
    collect_cancel(prover->listing);
    event_free(prover->start);
    buf_free(&prover->tags);
    free(prover);
}
