/* flight.h: the paint that is on its way to one viewer, and whether the path has room for more. It
 * learns the path's delay and rate from receipts. No I/O. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FLIGHT_RECEIPTS_MAX 32

/* Start from {0}. */
struct flight {
    struct owed_receipt {
        int64_t asked_at;
        int64_t sent, arrived; /* the flight's, at that time */
        bool is_probe;         /* it had next to nothing ahead of it, and so times the path */
    } owed[FLIGHT_RECEIPTS_MAX];
    int64_t asked, answered;        /* receipts are numbered from 1 */
    int64_t sent, arrived;          /* bytes */
    int64_t round_trip, last_probe; /* in milliseconds; 0 until measured */
    int64_t per_second;
};

/* A key's answer may go one paint further than other output. */
bool flight_has_room(const struct flight *flight, bool is_answer);
/* Returns the receipt to ask for, or 0. */
int64_t flight_send(struct flight *flight, size_t bytes, bool wants_receipt, int64_t now);
/* A receipt stands for the earlier ones too. */
void flight_take_receipt(struct flight *flight, int64_t receipt, int64_t now);
/* No receipt will come for what was sent. */
void flight_lose(struct flight *flight);
