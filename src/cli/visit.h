/* visit.h: what every subcommand that enters a room does, in order:
 *
 *     visit_begin, visit_name, an envelope (visit_sealed.h), visit_run
 *
 * and visit_end whatever happened. Start from {0}. */
#pragma once
#include "cli/background/background.h"
#include "cli/subcommand.h"
#include "client/client.h"

/* Who the member is; how the room is shown; and how it is found again. */
extern const struct flag member_flags[], front_end_flags[], lasting_flags[];

struct visit {
    const struct args *args;
    struct event_base *base;
    struct config *config;
    struct person self;
    struct client_options options; /* the subcommand adds the endpoint and the rest */
    struct envelope *envelope;     /* visit_enter takes it over */
    char *password, *how_to_join;  /* for the options, if the room has them; visit_end frees them */
    struct room_name *room_name;   /* held until visit_end; with --room, from visit_begin */
    struct keep *keep;             /* a host's, with --keep */
    struct client *client;
    struct verifier *verifier; /* a host's; visit_end frees it */
    struct own_keys *own_keys; /* a guest's, for the door; visit_end frees them */
    struct prover *prover;
    bool may_ask_at_door; /* for a passphrase, so the full screen waits */
    bool guarded;         /* set before visit_new_room, for a room whose guests wait at the door */
    bool outlives_input;  /* of a line mode */
    int status;           /* to exit with, unless something fails */

    struct background *background; /* NULL in the foreground */
    struct listener *listener;
    struct buf last_words;
    struct lines *lines;
    struct event *signals[4];
    bool signalled;
    enum err outcome;
    struct why why;
};

/* The loop, the configuration and the common flags. */
enum err visit_begin(struct visit *visit, const struct args *args, struct why *why);
/* --name; otherwise `fallback`; without that, the configured name or the login name. */
enum err visit_name(struct visit *visit, const char *fallback, bool agent, struct why *why);
/* How the flags and the standard streams ask for the room to be shown. */
enum attach_mode visit_mode(const struct args *args);
/* For the full screen or --detach, goes on in a background process. Call it after any prompt, and
 * before any child is started. visit_run does so, unless visit_enter has come first. */
enum err visit_go_to_background(struct visit *visit, struct why *why);
/* Makes the client, for a subcommand that needs it before visit_run. SIGINT, SIGTERM, SIGHUP and
 * SIGQUIT make it leave. */
void visit_enter(struct visit *visit);
/* Enters, and shows the full screen or a line mode until the client has ended. An agent gets a line
 * mode, and stays at the end of input. The terminal is restored by the time it returns. */
enum err visit_run(struct visit *visit, struct why *why);
/* The same after visit_enter, for a subcommand with a front end of its own. */
enum err visit_wait(struct visit *visit, struct why *why);
/* Frees it all, prints the failure if there is one, and returns the exit status. */
int visit_end(struct visit *visit, enum err err, const struct why *why);
