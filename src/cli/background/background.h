/* background.h: a member in a process of its own, which terminals attach to one at a time. An
 * attached process's standard streams become this one's. With none, standard error goes to a file,
 * so that `hackhouse ls` can say why a room has ended. In order:
 *
 *     background_fork, a client, background_show, the loop, background_hide, background_finish */
#pragma once
#include "cli/background/listener.h"

/* What an attached process is given. */
enum attach_mode {
    ATTACH_SCREEN,
    ATTACH_PLAIN,
    ATTACH_JSON,
    ATTACH_MODES
};

extern const char *const attach_mode_names[ATTACH_MODES];

struct background;

struct background_options {
    enum attach_mode mode;
    bool detaches;     /* the first process gets only the invite, or the `ready` event */
    bool holds_screen; /* until the member is in, as a program may first ask on the terminal */
    const char *theme;
};

/* Returns in the new process alone. The old one is attached to it, and exits when that is over.
 * `name` is borrowed until background_hide. */
enum err background_fork(const struct room_name *name, const struct background_options *options,
                         struct background **out, struct why *why);
/* Becomes the client's front end. *listener is the caller's. */
enum err background_show(struct background *background, struct client *client,
                         struct listener **listener, struct why *why);
/* Gives the shell the whole window and the keys. */
void background_show_only_shell(struct background *background);

/* These accept NULL. */
/* Lets go of the client, and restores the terminal. */
void background_hide(struct background *background);
/* Whether standard error is a process's, and not the file. */
bool background_is_attached(const struct background *background);
/* Gives the attached process its exit status, and frees it. */
void background_finish(struct background *background, int status);
