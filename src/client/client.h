/* client.h: one member's live presence in a room, as a front end sees it. A front end types lines
 * and keys, shows reports, and reads the room; it holds no room logic. */
#pragma once
#include "net/url.h"
#include "room/room.h"
#include "term/term.h"

struct config;
struct event_base;
struct client;

/* Strings and the configuration must outlive the client. */
struct client_options {
    struct endpoint endpoint;
    const struct config *config;
    const char *config_file; /* as --config gave it, or NULL */
    struct term_size size;   /* of a shell that this member owns */
    const char *downloads;   /* NULL for the configured or usual folder */
    const char *password;    /* for /pw, in a room that has one */
    const char *how_to_join; /* for /invite, in a room that has no invites */
    const char *fingerprint; /* of the relay's certificate, if it is our own */
    const char *kept_as; /* the name of a stored room, whose sandbox is saved on leaving; or NULL */
    const char *via;     /* routes to that relay, with commas, to open before entering */
    struct url own_address; /* that relay's, for an invite with no route */
    uint16_t former_port;   /* that a stored room had at the far end of a route, or 0 */
    bool by_invite;

    void *context;
    /* The client has left, or failed; its sandbox is gone. Stop the loop, then free it. */
    void (*ended)(void *context, enum err err, const struct why *why);
};

/* Any of these but `report` may be NULL. */
struct front_end {
    void *context;
    void (*report)(void *context, const struct report *report);
    /* Every line given to client_line has been handled. */
    void (*idle)(void *context);
    /* Runs a command that only a full screen can, such as "theme". Without it there is no full
     * screen, and a line waits longer for what it needs. */
    enum err (*command)(void *context, const char *name, const char *args, struct why *why);
    /* Gives up the real terminal, so that sudo can ask on it in private; or takes it back. */
    void (*lend_terminal)(void *context, bool lent);
    /* Lets go of the terminal, and stays in the room. Only a background process can. */
    void (*detach)(void *context);
};

/* Takes over the envelope, and starts to enter once the loop runs. */
struct client *client_new(struct event_base *base, struct envelope *envelope,
                          const struct client_options *options);
void client_free(struct client *client);
/* Copied. NULL detaches it. */
void client_set_front_end(struct client *client, const struct front_end *front_end);

struct room *client_room(const struct client *client);
struct event_base *client_base(const struct client *client);
const struct client_options *client_options(const struct client *client);

/* A line typed in the input bar: chat, or a slash command. Lines are handled in order, from the
 * loop, once the member is in the room; a failure comes as REPORT_ERROR. */
void client_line(struct client *client, struct span text);
bool client_has_lines(const struct client *client);
/* Runs a line at once, ahead of any that wait: for a kill switch. */
enum err client_run(struct client *client, const char *line, struct why *why);

/* The shared screen; NULL if there is none. It lasts until control returns to the loop. */
const struct term *client_screen(const struct client *client);
/* Bytes for the shared shell. ERR_DENIED without drive. */
enum err client_keys(struct client *client, struct span keys, struct why *why);
/* The size that the shell has whenever this member owns it. */
void client_resize(struct client *client, struct term_size size);

void client_reconnect(struct client *client);

/* All but the last wait for saves and copies. Unsaved changes are named in a line mode, and on the
 * full screen they are asked about or, with LEAVE_NOW, saved. */
enum leaving {
    LEAVE_WHEN_DONE, /* the end of input: after the lines that wait, and any other work */
    LEAVE_ASKING,    /* a person's wish; while client_question stands, it is their yes */
    LEAVE_SAVING,    /* the same, after a save */
    LEAVE_NOW,       /* nobody can be asked, as after a signal */
    LEAVE_AT_ONCE,   /* after only a moment for chat that is on its way */
};
void client_leave(struct client *client, enum leaving how);
/* The same for `hackhouse stop`, which asks or saves whatever the front end is. */
enum err client_leave_from_outside(struct client *client, enum leaving how, struct why *why);
/* Asks about unsaved changes, if there are any, without leaving. */
void client_foresee_leaving(struct client *client);
/* Dismisses the question, and calls off a leaving or a stop that a person wished for. */
void client_stay(struct client *client);
bool client_is_leaving(const struct client *client);
/* A line each, or NULL: what leaving or stopping waits for; and what it has asked. */
const char *client_awaits(const struct client *client);
const char *client_question(const struct client *client);
/* Lines to print once the front end is gone, on where unsaved work went. Often empty. */
const char *client_farewell(const struct client *client);
