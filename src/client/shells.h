/* shells.h: the sandbox's shells, as a front end sees them. A shell is named by its number, which
 * one sandbox never gives twice. client_screen and client_keys act on the one in front.
 *
 * REPORT_SHELLS comes when anything here changes, the shell in front included, and REPORT_PAINT
 * names the shell whose screen has changed. Pointers last until control returns to the loop. */
#pragma once
#include "client/client.h"
#include "room/custody.h"
#include "term/color.h"

/* In the order of opening. NULL past the end, and for all while no sandbox is ready. */
const struct shell_entry *client_shell_at(const struct client *client, size_t index);
/* Whether it has written anything since this member last watched it. */
bool client_shell_is_active(const struct client *client, unsigned shell);
/* Which shell a member has in front, and which they are typing in. The owner tells of typing only
 * while there are several shells or drivers. custody_drives says who may type where. */
struct shell_use client_shell_use(const struct client *client, struct id member);

unsigned client_front_shell(const struct client *client);
/* Brings it to the front, and ends /follow. */
void client_watch_shell(struct client *client, unsigned shell);
/* Watches it as well, as for two side by side, or all at a glance. Each hold needs a release of its
 * own, unless the shell has closed or the sandbox has gone. */
void client_hold_shell(struct client *client, unsigned shell, bool held);
/* Whom this member follows, or NULL. */
const struct id *client_followed(const struct client *client);

/* Of a shell that is in front or held. NULL until its screen has come. */
const struct term *client_shell_screen(const struct client *client, unsigned shell);
/* The screen of the shell that the member has in front, which is held until the next call. NULL
 * until it has come. With no member it only lets go. */
const struct term *client_screen_seen_by(struct client *client, const struct id *member);
/* ERR_DENIED without drive in that shell. */
enum err client_shell_keys(struct client *client, unsigned shell, struct span keys,
                           struct why *why);
/* What programs in a shell that we drive are told of their colours, until another driver says. */
void client_shell_colors(struct client *client, unsigned shell, const struct screen_colors *colors);
/* Gives what /grant all promises to whoever came while it was not in force. */
void client_grant_to_latecomers(struct client *client);
/* Starts the shell in front again after it has exited. A refusal comes as REPORT_ERROR. */
enum err client_restart_shell(struct client *client, struct why *why);

/* For the owner: drive for each member of whom `is_chosen` says so, latecomers too, until
 * /revoke all. The context must last as long as the loop runs. */
void client_grant_to_chosen(struct client *client,
                            bool (*is_chosen)(void *context, struct id member), void *context);

/* Fetches at once what the newest `lines` of the front shell's scrollback lack. ERR_INCOMPLETE
 * until they have come, or cannot. `why` may be NULL. */
enum err client_need_scrollback(struct client *client, int lines, struct why *why);
