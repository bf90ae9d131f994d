/* conduit.h: the steward's end of a channel: it moves bytes between messages and descriptors,
 * within the credit that each side has given. */
#pragma once
#include <poll.h>

#include "base/process/spawn.h"
#include "sandbox/engine/steward/accounts.h"
#include "sandbox/engine/steward/protocol.h"
#include "sandbox/engine/steward/shell.h"

enum conduit_kind {
    CONDUIT_FREE,
    CONDUIT_SHELL,
    CONDUIT_PROGRAM,
    CONDUIT_CONNECTING,
    CONDUIT_SOCKET,
    CONDUIT_LISTENER,
    CONDUIT_SINK, /* the output of what a finished program left running */
};

enum {
    WATCH_OUTPUT,
    WATCH_INPUT,
    WATCH_REPORTS,
    WATCHES
};

struct conduit {
    enum conduit_kind kind;
    uint32_t id;
    struct buf pending; /* for `ends.input` */
    size_t credit, unacknowledged;
    struct spawn_ends ends;
    bool input_ending, input_ended, output_ended;

    bool exited;
    int reports; /* from the keeper */
    pid_t keeper, pid;
    int status;
    size_t left; /* after the exit: the most output that can still be the program's own */

    struct account account; /* of a shell, where there are accounts */

    unsigned port;
    int family;
};

/* Messages for hackhouse that are not yet written. */
extern struct buf outbox;
extern struct conduit conduits[STEWARD_CHANNELS_MAX];

void send_closed(uint32_t id, uint32_t status, const char *reason);
/* Says "WHAT: " and what errno means. */
void send_failure(uint32_t id, const char *what);

/* NULL, with the failure sent, when there are too many. */
struct conduit *conduit_new(enum conduit_kind kind, uint32_t id);
struct conduit *conduit_find(uint32_t id);
/* Its terminal is -1 if there is no such shell. */
struct shell_view conduit_view_shell(uint32_t id);
void conduit_free(struct conduit *conduit);

void conduit_take_input(struct conduit *conduit, struct span bytes);
void conduit_drop_input(struct conduit *conduit);
void conduit_end_input(struct conduit *conduit);

/* Fills in what to wait for. True if it can go on with no waiting. */
bool conduit_watch(const struct conduit *conduit, struct pollfd watches[WATCHES]);
void conduit_serve(struct conduit *conduit, const struct pollfd watches[WATCHES]);
