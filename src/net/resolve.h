/* resolve.h: name look-up that does not block, from /etc/hosts and DNS. */
#pragma once
#include <stddef.h>

#include "net/address.h"

#define RESOLVE_ADDRESSES_MAX 16

struct event_base;
struct resolve;

/* Called once, from the event loop, which also ends the look-up. The families alternate, IPv4
 * first. With no address, `cause` says why. */
typedef void resolve_done(void *context, const struct address *addresses, size_t count,
                          const char *cause);

struct resolve *resolve_start(struct event_base *base, const char *host, resolve_done *done,
                              void *context);
/* Before `done` only. Accepts NULL. */
void resolve_cancel(struct resolve *resolve);

/* Whether `host` is `domain` or a name under it. */
bool resolve_is_under(const char *host, const char *domain);
