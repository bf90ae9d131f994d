/* listener.h: a listening socket that keeps its head when descriptors run out. */
#pragma once
#include "base/err.h"
#include "net/address.h"

struct event_base;
struct listener;

/* It owns the non-blocking `fd`. With `last_descriptor` the process has no other left, and it must
 * close `fd` before it returns. */
typedef void listener_accepted(void *context, int fd, const struct address *from,
                               bool last_descriptor);

/* `where` is ADDR:PORT, [V6]:PORT, or :PORT or PORT for every interface of both families. A name
 * for ADDR is looked up here, which blocks. */
enum err listener_open(struct event_base *base, const char *where, listener_accepted *accepted,
                       void *context, struct listener **out, struct why *why);
void listener_free(struct listener *listener);

struct address listener_address(const struct listener *listener);
uint16_t listener_port(const struct listener *listener);
