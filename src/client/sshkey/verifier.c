#include "client/sshkey/verifier.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "client/sshkey/keygen.h"
#include "room/allowance.h"
#include "room/door.h"

/* One ssh-keygen runs at a time, and a guest has one proof in the queue. Past a burst, each proof
 * that lets nobody in is followed by a pause, so strangers get a small share of one core. */
#define QUEUE_MAX 256
#define FRUITLESS_BURST 16
#define FRUITLESS_EVERY_MS 100
#define MOVE_RECHECK_MS 100

struct proof {
    struct id guest;
    uint8_t binding[BINDING_SIZE];
    struct buf bytes;
    struct ssh_signature signature;
    struct key_name key;
    bool is_listed, is_verified;
};

struct verifier {
    struct client *client;
    struct room *room;
    struct allow_list *list;
    struct proof *queue[QUEUE_MAX], *current;
    size_t queued;
    struct keygen *keygen;
    struct event *next;
    struct allowance fruitless;
    bool has_told_fault;
};

static void free_proof(struct proof *proof)
{
    if (proof)
        buf_free(&proof->bytes);
    free(proof);
}

/* A kick holds for every key of the same account. */
static bool is_barred(const struct verifier *verifier, const char *key)
{
    for (size_t i = 0; i < verifier->list->count; i++) {
        const struct key_source *source = &verifier->list->sources[i];
        if (!source->is_person || !key_source_find(source, key, ~0U))
            continue;
        for (size_t k = 0; k < source->count; k++) {
            if (door_has_removed_key(verifier->room, source->keys[k].name.text))
                return true;
        }
    }
    return door_has_removed_key(verifier->room, key);
}

/* What to call the key's holder, which may be empty; NULL unless it is on the list. */
static const char *find_holder(const struct allow_list *list, const char *key, unsigned flags)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct key_source *source = &list->sources[i];
        const struct authorized_key *line = key_source_find(source, key, flags);
        if (line)
            return source->is_person || !*line->comment ? source->name : line->comment;
    }
    return NULL;
}

bool verifier_allows(const struct verifier *verifier, struct id member)
{
    struct standing standing = door_standing(verifier->room, member);

    return standing.key && !standing.view && find_holder(verifier->list, standing.key, ~0U) &&
           !is_barred(verifier, standing.key);
}

static void refresh(struct verifier *verifier)
{
    struct words *complaints = &verifier->list->complaints;

    allow_list_refresh(verifier->list);
    for (size_t i = 0; i < complaints->count; i++)
        room_notice(verifier->room, "warning: %s", complaints->items[i]);
    words_free(complaints);
    *complaints = (struct words){0};
}

/* ERR_OK if the guest is in, and ERR_INCOMPLETE if it is too early to say. */
static enum err decide(struct verifier *verifier, const struct proof *proof)
{
    struct room *room = verifier->room;
    const char *key = proof->key.text;
    const char *holder = find_holder(verifier->list, key, proof->signature.flags);

    if (!proof->is_verified || !holder || is_barred(verifier, key)) {
        door_note_key(room, proof->guest, proof->is_verified ? key : NULL,
                      proof->is_verified && is_barred(verifier, key));
        return ERR_DENIED;
    }
    enum err err = door_admit(room, proof->guest, 0, key, NULL);
    if (!err)
        room_notice(room, "%s came in by the key %s (%s)", room_name(room, proof->guest), key,
                    holder);
    return err;
}

static void conclude(struct verifier *verifier)
{
    enum err err = decide(verifier, verifier->current);

    if (err == ERR_INCOMPLETE) {
        timer_start(verifier->next, MOVE_RECHECK_MS);
        return;
    }
    free_proof(verifier->current);
    verifier->current = NULL;
    bool may_go_on = !err || allowance_spend(&verifier->fruitless, clock_now(), 1,
                                             FRUITLESS_EVERY_MS, FRUITLESS_BURST);
    timer_start(verifier->next, may_go_on ? 0 : FRUITLESS_EVERY_MS);
}

static void on_verified(void *context, enum err err, struct span signature UNUSED,
                        const struct why *why)
{
    struct verifier *verifier = context;

    verifier->keygen = NULL;
    verifier->current->is_verified = !err;
    if (err == ERR_SYSTEM && !verifier->has_told_fault) {
        verifier->has_told_fault = true;
        room_error(verifier->room, "a guest's key cannot be checked: %s", why->text);
    }
    conclude(verifier);
}

static struct proof *take_out(struct verifier *verifier, size_t index)
{
    struct proof *proof = verifier->queue[index];

    memmove(verifier->queue + index, verifier->queue + index + 1,
            (--verifier->queued - index) * sizeof *verifier->queue);
    return proof;
}

static void on_next(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct verifier *verifier = context;
    size_t first = 0;

    refresh(verifier);
    if (verifier->current) {
        conclude(verifier);
    } else if (verifier->queued) {
        while (first < verifier->queued && !verifier->queue[first]->is_listed)
            first++;
        struct proof *proof = verifier->current = take_out(verifier, first % verifier->queued);
        verifier->keygen = keygen_verify(
            client_base(verifier->client), proof->signature.key, buf_span(&proof->bytes),
            span_of(proof->binding, BINDING_SIZE), on_verified, verifier);
    }
}

static void on_proof(void *context, struct id guest, struct span binding, struct span bytes)
{
    struct verifier *verifier = context;
    struct proof *proof = xcalloc(1, sizeof *proof);

    for (size_t i = verifier->queued; i-- > 0;) {
        struct id other = verifier->queue[i]->guest;
        if (id_equal(other, guest) || !door_still_waits(verifier->room, other))
            free_proof(take_out(verifier, i));
    }
    buf_put_span(&proof->bytes, bytes);
    if (verifier->queued == QUEUE_MAX ||
        !ssh_signature_parse(buf_span(&proof->bytes), &proof->signature)) {
        door_note_key(verifier->room, guest, NULL, false);
        free_proof(proof);
        return;
    }
    proof->guest = guest;
    memcpy(proof->binding, binding.data, BINDING_SIZE);
    proof->key = ssh_key_name(proof->signature.key);
    proof->is_listed = find_holder(verifier->list, proof->key.text, proof->signature.flags);
    verifier->queue[verifier->queued++] = proof;
    if (!verifier->current && !evtimer_pending(verifier->next, NULL))
        timer_start(verifier->next, 0);
}

static void on_list_keys(void *context, struct span binding, struct buf *tags)
{
    struct verifier *verifier = context;

    refresh(verifier);
    allow_list_tags(verifier->list, binding, tags);
}

static const struct room_hooks hooks = {.proof = on_proof, .list_keys = on_list_keys};

struct verifier *verifier_new(struct client *client, struct allow_list *list)
{
    struct verifier *verifier = xmalloc(sizeof *verifier);

    *verifier = (struct verifier){client, client_room(client), list,
                                  .next = evtimer_new(client_base(client), on_next, verifier)};
    room_attach(verifier->room, &hooks, verifier);
    /* The list's complaints wait for a front end. */
    timer_start(verifier->next, 0);
    return verifier;
}

void verifier_free(struct verifier *verifier)
{
    if (!verifier)
        return;
    room_detach(verifier->room, &hooks, verifier);
    keygen_cancel(verifier->keygen);
    free_proof(verifier->current);
    while (verifier->queued)
        free_proof(take_out(verifier, 0));
    event_free(verifier->next);
    free(verifier);
}
