/* channel_set.h: the channels over one connection to a steward, with their flow control. It does
 * no I/O. Private to this folder. */
#pragma once
#include "sandbox/engine/channel.h"
#include "sandbox/engine/steward/protocol.h"

struct channel_set {
    void (*send)(void *context, enum message_kind kind, uint32_t channel, struct span body);
    bool (*congested)(void *context);
    /* Asks for channel_set_settle to be called soon, from outside every callback. */
    void (*unsettled)(void *context);
    void *context;

    struct channel *first;
    uint32_t last_id;
};

/* Sends a message that opens a channel. */
enum err channel_set_open(struct channel_set *set, enum message_kind kind, struct span body,
                          const struct channel_events *events, void *context, struct channel **out,
                          struct why *why);
/* ERR_MALFORMED if the steward has broken the protocol. */
enum err channel_set_receive(struct channel_set *set, const struct message *message);
/* Sends and delivers what had to wait, and frees what has closed. */
void channel_set_settle(struct channel_set *set);
/* Closes every channel, as failed for this reason; or, if it is NULL, with no callback. */
void channel_set_close(struct channel_set *set, const char *why);
void channel_set_free(struct channel_set *set);

void channel_send(struct channel *channel, enum message_kind kind, struct span body);
/* As the steward knows it; 0 for NULL. */
uint32_t channel_number(const struct channel *channel);
void channel_drop_queued(struct channel *channel);
