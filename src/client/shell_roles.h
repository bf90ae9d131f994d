/* shell_roles.h: what the files of the shell feature share. */
#pragma once
#include "client/feature.h"
#include "client/shells.h"
#include "sandbox/owner.h"
#include "sandbox/silence.h"
#include "sandbox/watching.h"

struct shell_roles {
    struct owner *owner;
    struct watching *watching;
    struct silence *silence;
    struct shell_requests *requests;
    struct grants *grants;
    struct shell_id borrowed; /* held for client_screen_seen_by; of no sandbox if none is */
};

/* shells.c */

struct shell_roles *shell_roles_of(const struct client *client);
/* As client_need_sandbox, and its owner is not away. */
enum err shell_need_owner_here(const struct client *client, const char *what, struct why *why);

/* shell_requests.c: listing, choosing, opening, closing and sizing shells */

struct shell_requests *shell_requests_new(struct client *client);
void shell_requests_free(struct shell_requests *requests);
command_handler shells_list_or_watch, shells_open, shells_close, shells_show, shells_all,
    shells_beside, shells_follow, shells_size;

/* shell_grants.c: who may drive */

struct grants *grants_new(struct client *client);
void grants_free(struct grants *grants);
command_handler grants_give, grants_revoke, grants_panic;
