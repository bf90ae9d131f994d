/* control.h: the messages on a running room's socket. Each is one packet that holds a JSON object,
 * and its `kind` says what it is. The first one on a connection is one of these:
 *
 *     ask                       answered by `about`: pid, attached, members, [sandbox]
 *     stop: how                 answered by any `say`: text; and by `end`, once the room has ended
 *                               or has asked. `how` is ask, save, now, or else unattended
 *     attach: mode, env         with the sender's standard input, output and error
 *
 * An attached process sends `resize`, `pause`, `resume` and `detach`. It is sent `suspend`, with
 * `job` if its whole job should stop, and at last `end`: status, text, gone.
 *
 * A room outlives an upgrade, so the two sides may differ in age. Kinds, modes and fields are only
 * ever added. A first message that the room does not know is answered by `end`; any other unknown
 * kind or field is ignored. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

#include "base/err.h"
#include "base/span.h"

#define CONTROL_FDS 3

/* The socket does not block. */
enum err control_listen(const char *path, int *out, struct why *why);
/* -1 with errno set. The socket does not block. */
int control_connect(const char *path);

/* These take over `fields`, which may be NULL. */
bool control_send(int fd, const char *kind, json_t *fields);
bool control_send_with_streams(int fd, const char *kind, json_t *fields);
void control_send_end(int fd, int status, const char *text, bool is_gone);

/* ERR_INCOMPLETE if none waits, ERR_OFFLINE at the end, or ERR_MALFORMED. `fds` may be NULL; it
 * gets the three streams, or else -1 for each. */
enum err control_receive(int fd, json_t **out, int fds[CONTROL_FDS]);
void control_close_streams(const int fds[CONTROL_FDS]);

/* "" if it is absent. */
const char *control_text(const json_t *message, const char *key);
/* A line that a room has said, without the program's name, safe to print. The caller frees it. */
char *control_complaint(struct span line);
bool control_is(const json_t *message, const char *kind);
