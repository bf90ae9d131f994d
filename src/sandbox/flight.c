#include "sandbox/flight.h"

#include "base/macros.h"

/* Less than this needs no receipt, so that an echo costs none. */
#define RECEIPT_BYTES 2048
#define WINDOW_MIN (2 * RECEIPT_BYTES)

static const struct owed_receipt *owed(const struct flight *flight, int64_t receipt)
{
    return &flight->owed[receipt % FLIGHT_RECEIPTS_MAX];
}

/* The bytes that were sent up to the asking of a receipt. */
static int64_t sent_by(const struct flight *flight, int64_t receipt)
{
    return receipt > flight->answered ? owed(flight, receipt)->sent : flight->arrived;
}

static bool may_ask(const struct flight *flight)
{
    return flight->asked - flight->answered < FLIGHT_RECEIPTS_MAX;
}

bool flight_has_room(const struct flight *flight, bool is_answer)
{
    /* A quarter more than the path was seen to hold, so that a faster one is found. */
    int64_t window = MAX(flight->per_second * flight->round_trip / 800, WINDOW_MIN);
    int64_t largest = 0;

    for (int64_t receipt = flight->answered; is_answer && receipt < flight->asked; receipt++)
        largest = MAX(largest, sent_by(flight, receipt + 1) - sent_by(flight, receipt));
    return may_ask(flight) && flight->sent - flight->arrived <= window + largest;
}

int64_t flight_send(struct flight *flight, size_t bytes, bool wants_receipt, int64_t now)
{
    flight->sent += (int64_t)bytes;
    if (!may_ask(flight) ||
        (!wants_receipt && flight->sent - sent_by(flight, flight->asked) < RECEIPT_BYTES))
        return 0;
    flight->owed[++flight->asked % FLIGHT_RECEIPTS_MAX] = (struct owed_receipt){
        now, flight->sent, flight->arrived, flight->sent - flight->arrived < RECEIPT_BYTES};
    return flight->asked;
}

void flight_take_receipt(struct flight *flight, int64_t receipt, int64_t now)
{
    if (receipt <= flight->answered || receipt > flight->asked)
        return;

    const struct owed_receipt *paid = owed(flight, receipt);
    int64_t took = MAX(now - paid->asked_at, 1);

    flight->answered = receipt;
    flight->arrived = paid->sent;
    if (paid->is_probe) {
        /* One slow probe may be chance. After two, the path has grown longer. */
        flight->round_trip = MIN(took, flight->last_probe ? flight->last_probe : took);
        flight->last_probe = took;
    } else {
        flight->round_trip = MIN(flight->round_trip, took);
        flight->per_second =
            MAX((paid->sent - paid->arrived) * 1000 / took, flight->per_second * 3 / 4);
    }
}

void flight_lose(struct flight *flight)
{
    flight->answered = flight->asked;
    flight->arrived = flight->sent;
}
