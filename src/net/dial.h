/* dial.h: a connection to an endpoint, through a proxy if the environment names one, and with TLS
 * if the URL asks for it. */
#pragma once
#include "net/conn.h"

struct dial;

/* Called once, from the event loop; it may free the dial. On success it owns `conn`, and must hand
 * it over before it returns. The errors are those of ws_client.h. */
typedef void dial_done(void *context, enum err err, struct conn *conn, const struct why *why);

/* A name's addresses share `patience`, in milliseconds. The TLS handshake has no time limit. */
struct dial *dial_start(struct event_base *base, const struct endpoint *endpoint, int64_t patience,
                        dial_done *done, void *context);
void dial_free(struct dial *dial);
/* For a caller whose patience ran out: says what the dial is waiting for. */
void dial_explain_wait(const struct dial *dial, struct why *why);
