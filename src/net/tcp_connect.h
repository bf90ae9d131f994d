/* tcp_connect.h: from a name and a port to a connected socket. Every address of the name is tried,
 * and one that stays silent does not hold up the next (RFC 8305). */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct event_base;
struct tcp_connect;

/* Called once, from the event loop. It owns `fd`; if that is -1, `cause` says why, and `no_address`
 * whether the name was at fault. It may free the attempt. */
typedef void tcp_connect_done(void *context, int fd, bool no_address, const char *cause);

/* It has no time limit of its own. */
struct tcp_connect *tcp_connect_start(struct event_base *base, const char *host, uint16_t port,
                                      tcp_connect_done *done, void *context);
void tcp_connect_free(struct tcp_connect *attempt);
