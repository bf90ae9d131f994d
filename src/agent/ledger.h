/* ledger.h: what an agent has spent and for whom, its limits, and the log of its tasks. No I/O. */
#pragma once
#include "base/buf.h"
#include "room/room.h"

struct ledger;

struct spend {
    long calls, tokens;
};

/* A limit of 0 is none. */
struct ledger *ledger_new(struct room *room, struct spend in_all, struct spend per_task);
void ledger_free(struct ledger *ledger);

/* Whether another call may start: ERR_LIMIT if not. */
enum err ledger_admit(const struct ledger *ledger, bool for_task, struct why *why);
/* Both may be negative, to correct an estimate. */
void ledger_charge(struct ledger *ledger, struct id asker, struct spend spend);

/* The task stays the one that is charged until the next opens. */
void ledger_open_task(struct ledger *ledger, struct id asker, const char *text);
void ledger_charge_task(struct ledger *ledger, struct spend spend);
void ledger_close_task(struct ledger *ledger, const char *outcome);
/* Tells this member of a task that was closed, once. Call it when its jobs have been cancelled. */
void ledger_log_task(struct ledger *ledger);

/* The answer to /ai usage. */
void ledger_describe(const struct ledger *ledger, struct buf *out);
