/* novnc.h: the files of the desktop's page. They are this member's own, never the sandbox's: the
 * copy in the program, or in a build without one, the distribution's. */
#pragma once
#include "net/conn.h"

/* The name of the page's WebSocket, beside its files. */
#define NOVNC_SOCKET "vnc"

/* ERR_MISSING if there is neither. */
enum err novnc_check(struct why *why);
/* Queues the response for `file`, which is empty for the page itself. False if there is no such
 * file. `token` is the folder in which the browser sees them. */
bool novnc_serve(struct conn *conn, const char *token, struct span file);
