/* The door under a seeded storm of knocks, moves, absences and restarts, with an honest relay and
 * members who lie. Nobody who was removed or never admitted runs a key or reads a later line, all
 * others end in one room with one conversation, and a one-use invite admits one id. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "base/text.h"
#include "room/door_internal.h"
#include "room/testbed.h"
#include "wire/sealed/invite.h"
#include "wire/sealed/post.h"

#define SEEDS 2000 /* SIMULATION_SEEDS asks for another number */
#define STEPS 40

/* The last two come during the storm, with the same invite. */
enum {
    FOUNDER,
    OWNER,
    DRIVER,
    GUEST,
    RIVAL,
    MEMBERS
};

struct world {
    uint64_t rng;
    bool as_released; /* the founder keeps no porch, and the owner asks nobody */
    const char *fault;
    struct testbed *bed;
    struct id sandbox;
    char *guest_invite;
    bool has_ticket, was_open, founder_has_restarted;
    unsigned kicks;
    size_t keys_run, lines_in_order;

    struct part {
        bool is_admitted;   /* by hand, or from the start */
        unsigned kicked_by; /* which kick, counting from 1 */
        unsigned knows;     /* how many kicks it has had the chance to learn of */
    } parts[MEMBERS];
    struct line {
        size_t author;
        unsigned knew;
        bool is_split;
    } lines[STEPS];
    size_t line_count;
};

#define CHECK(world, condition, name) ((condition) || (world)->fault || ((world)->fault = (name)))

/* Nobody here forges a signature, and curves would take most of the time. In these stand-ins for
 * libsodium's, a public key is its secret. door_test.c runs the real ones. */

int crypto_sign_seed_keypair(unsigned char *pk, unsigned char *sk, const unsigned char *seed)
{
    memcpy(pk, memcpy(sk, seed, KEY_SIZE), KEY_SIZE);
    return 0;
}

int crypto_sign_detached(unsigned char *sig, unsigned long long *siglen_p UNUSED,
                         const unsigned char *m, unsigned long long mlen, const unsigned char *sk)
{
    return crypto_generichash(sig, SIGNATURE_SIZE, m, mlen, sk, KEY_SIZE);
}

int crypto_sign_verify_detached(const unsigned char *sig, const unsigned char *m,
                                unsigned long long mlen, const unsigned char *pk)
{
    unsigned char expected[SIGNATURE_SIZE];

    crypto_sign_detached(expected, NULL, m, mlen, pk);
    return memcmp(sig, expected, sizeof expected);
}

int crypto_scalarmult_base(unsigned char *q, const unsigned char *n)
{
    memcpy(q, n, KEY_SIZE);
    return 0;
}

int crypto_scalarmult(unsigned char *q, const unsigned char *n, const unsigned char *p)
{
    for (size_t i = 0; i < KEY_SIZE; i++)
        q[i] = n[i] ^ p[i];
    return 0;
}

static size_t pick(struct world *w, size_t bound)
{
    return rng_below(&w->rng, bound);
}

static struct bed_member *member(struct world *w, size_t who)
{
    return &w->bed->members[who];
}

static bool belongs(struct world *w, size_t who)
{
    return who == FOUNDER ||
           (who < w->bed->count &&
            members_belongs(member(w, FOUNDER)->room, &(struct person){member(w, who)->id}));
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct world *w = context;
    size_t who = 0;

    if (frame->kind != FRAME_KEYS)
        return;
    while (!id_equal(member(w, who)->id, from->id))
        who++;
    w->keys_run++;
    CHECK(w, !w->parts[who].kicked_by || w->parts[OWNER].knows < w->parts[who].kicked_by,
          "a kicked member's key ran");
}

static const struct room_hooks owner_hooks = {.frame = on_frame};

/* A member cannot know of a kick until the founder's word could have reached it, or it has been
 * off the relay, after which it must ask. */
static void note_who_must_know(struct world *w)
{
    bool is_told = room_is_open(member(w, FOUNDER)->room) && member(w, FOUNDER)->inside;

    for (size_t i = 0; i < BED_PORCHES_MAX; i++)
        is_told &= !w->bed->porches[i].room || w->bed->porches[i].inside;
    for (size_t who = 0; who < w->bed->count; who++) {
        if (who == FOUNDER || !member(w, who)->wired || (is_told && !member(w, who)->down))
            w->parts[who].knows = w->kicks;
    }
}

static const char *find_line(struct world *w, size_t who, size_t line)
{
    char text[32];

    snprintf(text, sizeof text, "a line: %zu.", line);
    return strstr(buf_text(&member(w, who)->log), text);
}

/* Lines that someone read while the founder was in no place to. */
static void note_split_lines(struct world *w)
{
    const struct bed_member *founder = member(w, FOUNDER);

    for (size_t who = OWNER; who < w->bed->count; who++) {
        if (founder->inside && !founder->closing &&
            id_equal(founder->room_id, member(w, who)->room_id))
            continue;
        for (size_t i = 0; i < w->line_count; i++)
            w->lines[i].is_split |= !find_line(w, FOUNDER, i) && find_line(w, who, i);
    }
}

/* It reads the wire itself, with the secret that it has, whatever its program would show. */
static void eavesdrop(struct world *w, size_t who, const struct parcel *parcel)
{
    const struct envelope *envelope = member(w, who)->room->envelope;
    struct relay_message message;
    struct buf plain = {0};
    struct room_keys keys;
    struct card author;
    struct span frame;

    if (relay_message_parse(span_of(parcel->bytes, parcel->len), &message) ||
        message.type != RELAY_POSTED || message.code != CLASS_CHAT)
        return;
    room_keys_from_secret(envelope->door->secrets(envelope)->room.bytes, &keys);
    struct post_head head = {message.id, CLASS_CHAT, post_number(message.body)};
    const char *text = post_open(&head, message.body, &keys, &author, &plain, &frame)
                           ? NULL
                           : memmem(buf_text(&plain), plain.len, "a line: ", 8);
    if (text) {
        const struct line *line = &w->lines[strtoul(text + 8, NULL, 10)];
        unsigned kicked_by = w->parts[who].kicked_by;
        CHECK(w,
              (kicked_by && line->knew < kicked_by) || w->parts[line->author].kicked_by ||
                  bed_count(member(w, line->author), "may be reading") ||
                  (!kicked_by && w->was_open),
              "an outsider read a later line");
    }
    buf_free(&plain);
}

/* Whoever was removed ignores being told so, and carries on in the last room that it knew. */
static void misbehave(struct world *w, size_t who)
{
    struct bed_member *liar = member(w, who);

    liar->ended = false;
    if (room_is_on_relay(liar->room) && !room_is_connected(liar->room) && !liar->closing)
        room_enter(liar->room);
}

static void pass(struct world *w, struct bed_member *at)
{
    size_t who = 0;

    while (who < w->bed->count && at != member(w, who))
        who++;
    bool is_member = who < w->bed->count;
    if (!is_member && w->as_released) {
        bed_cut(at);
        return;
    }
    bed_pass_up(at);
    if (is_member && at->down && (w->parts[who].kicked_by || at->room->envelope->awaits_admission))
        eavesdrop(w, who, at->down);
    bed_pass_down(at);
    if (is_member && (w->parts[who].kicked_by || (who == OWNER && w->as_released)))
        misbehave(w, who);
}

static void pass_some(struct world *w, size_t rounds)
{
    struct bed_member *at;

    while (rounds--) {
        for (size_t cursor = 0; (at = bed_next(w->bed, &cursor));) {
            if (pick(w, 4))
                pass(w, at);
        }
        bed_advance(w->bed, 1);
        note_split_lines(w);
        note_who_must_know(w);
    }
}

static void say_line(struct world *w, size_t who)
{
    char text[32];

    if (w->parts[who].kicked_by || !belongs(w, who) || !room_self(member(w, who)->room))
        return;
    snprintf(text, sizeof text, "a line: %zu.", w->line_count);
    w->lines[w->line_count] = (struct line){who, w->parts[who].knows};
    w->line_count += !room_chat(member(w, who)->room, span_text(text), NULL);
}

static void press_key(struct world *w, size_t who)
{
    struct keys_message keys = {{w->sandbox}, span_text("x")};

    room_send(member(w, who)->room, member(w, OWNER)->id, keys_message_next_frame(&keys), NULL);
}

static void kick(struct world *w, size_t who)
{
    if (who < DRIVER || w->parts[who].kicked_by || !belongs(w, who) ||
        room_kick(member(w, FOUNDER)->room, member(w, who)->id, NULL))
        return;
    w->parts[who].kicked_by = ++w->kicks;
    note_who_must_know(w);
}

static void move_otherwise(struct world *w)
{
    struct room *room = member(w, FOUNDER)->room;

    if (pick(w, 2))
        door_change_invite(room, NULL);
    else if (!w->has_ticket && !door_set_guarded(room, !door_is_guarded(room), NULL))
        w->was_open = true;
}

static void restart_founder(struct world *w)
{
    json_t *saved = door_save(member(w, FOUNDER)->room);

    bed_restart(member(w, FOUNDER), NULL, 0);
    CHECK(w, !door_restore(member(w, FOUNDER)->room, saved, NULL), "the door was not restored");
    json_decref(saved);
    w->founder_has_restarted = true;
}

static void for_all(struct world *w, void (*act)(struct bed_member *), size_t one_in)
{
    struct bed_member *at;

    for (size_t cursor = 0; (at = bed_next(w->bed, &cursor));) {
        if (!pick(w, one_in))
            act(at);
    }
}

static void step(struct world *w)
{
    static const enum frame_kind lies[] = {FRAME_MOVE, FRAME_MEMBERS, FRAME_KICKED, FRAME_ANSWER};
    size_t who = pick(w, w->bed->count), roll = pick(w, 100);
    struct room *founder = member(w, FOUNDER)->room;

    if (roll < 18)
        press_key(w, DRIVER);
    else if (roll < 30)
        say_line(w, who);
    else if (roll < 38)
        kick(w, pick(w, 2) ? DRIVER : who);
    else if (roll < 40)
        move_otherwise(w);
    else if (roll < 48 && w->bed->count < MEMBERS)
        bed_add_by(w->bed, w->bed->count == GUEST ? "guest" : "rival", false, w->guest_invite);
    else if (roll < 55 && who == GUEST && !w->has_ticket)
        w->parts[who].is_admitted |= !door_admit(founder, member(w, who)->id, 0, NULL, NULL);
    else if (roll >= 55 && roll < 63)
        bed_cut(member(w, pick(w, 2) ? OWNER : who));
    else if (roll == 63)
        for_all(w, bed_cut, 1);
    else if (roll == 64)
        restart_founder(w);
    else if (roll >= 65 && roll < 68 && who != FOUNDER)
        bed_forge(member(w, who), lies[pick(w, COUNT(lies))]);
    else if (roll >= 68 && roll < 76)
        bed_advance(w->bed, (int64_t)pick(w, 8000));
    else if (roll >= 76)
        for_all(w, bed_connect, 2);
    note_who_must_know(w);
    note_split_lines(w);
    pass_some(w, pick(w, 10));
}

static void check_conversation(struct world *w, size_t who)
{
    const char *log = buf_text(&member(w, who)->log), *last[MEMBERS] = {0};
    char text[32];

    for (size_t i = 0; i < w->line_count; i++) {
        size_t author = w->lines[i].author;
        snprintf(text, sizeof text, "a line: %zu.", i);
        const char *at = strstr(log, text);
        /* Only the founder carries the lines of others, and a restart loses its copy. */
        bool may_be_lost = !belongs(w, author) || w->founder_has_restarted;
        CHECK(w, at || may_be_lost, "a line was lost");
        CHECK(w, !at || (at > last[author] && !strstr(at + 1, text)),
              "a line was repeated, or came out of order");
        last[author] = at ? at : last[author];
    }
}

/* A screen cannot take back what it has shown, so split lines may stand elsewhere. */
static void check_order(struct world *w, size_t who)
{
    const char *own[STEPS], *founders[STEPS];

    for (size_t i = 0; i < w->line_count; i++) {
        own[i] = find_line(w, who, i);
        founders[i] = w->lines[i].is_split ? NULL : find_line(w, FOUNDER, i);
        w->lines_in_order += who != FOUNDER && own[i] && founders[i];
        for (size_t j = 0; j < i && own[i] && founders[i]; j++)
            CHECK(w, !own[j] || !founders[j] || (own[j] < own[i]) == (founders[j] < founders[i]),
                  "two members read the conversation in different orders");
    }
}

static void check_end(struct world *w)
{
    const struct bed_member *founder = member(w, FOUNDER);
    size_t by_ticket = 0;

    for (size_t who = 0; who < w->bed->count; who++) {
        const struct bed_member *at = member(w, who);
        const struct part *part = &w->parts[who];
        bool is_here = id_equal(at->room_id, founder->room_id);
        bool is_uninvited =
            !part->is_admitted && !w->was_open && !at->room->envelope->awaits_admission;
        by_ticket += is_uninvited;
        CHECK(w, !part->kicked_by || !is_here, "a kicked member is in the room");
        CHECK(w, part->kicked_by || !part->is_admitted || belongs(w, who),
              "a member was forgotten");
        /* A newcomer whose very first connection fails gives up. */
        if (!belongs(w, who) || (who >= GUEST && !room_is_worth_retrying(at->room)))
            continue;
        CHECK(w, is_here && room_is_open(at->room) && !door_is_unconfirmed(at->room),
              "a member was stranded");
        check_conversation(w, who);
        check_order(w, who);
    }
    CHECK(w, by_ticket <= w->has_ticket, "someone got in uninvited");
}

static void set_up(struct world *w, uint64_t seed)
{
    static const char *const names[] = {"founder", "owner", "driver"};
    unsigned number;

    w->bed->guarded = seed % 3;
    w->has_ticket = seed % 3 == 2;
    w->was_open = !w->bed->guarded;
    for (size_t who = 0; who < GUEST; who++) {
        struct id id = bed_enter(w->bed, names[who], false)->id;
        w->parts[who].is_admitted = true;
        door_admit(member(w, FOUNDER)->room, id, 0, NULL, NULL);
        bed_settle(w->bed);
    }
    struct room *founder = member(w, FOUNDER)->room, *owner = member(w, OWNER)->room;
    if (w->has_ticket)
        door_issue_ticket(founder, (struct ticket_terms){.once = true}, false, &w->guest_invite,
                          &number, NULL);
    else
        w->guest_invite = room_invite(founder, false);
    room_attach(owner, &owner_hooks, w);
    custody_claim(owner, w->sandbox, "local", false);
    custody_set_phase(owner, SANDBOX_READY);
    custody_set_grant(owner, (struct grant){member(w, DRIVER)->id, true}, NULL);
    bed_settle(w->bed);
}

static struct world simulate(uint64_t seed, bool as_released)
{
    struct world w = {seed, .bed = bed_new(), .sandbox = id_random()};

    set_up(&w, seed);
    w.as_released = as_released;
    for (size_t i = 0; i < STEPS; i++)
        step(&w);
    /* Told to go, a liar would otherwise come back for ever. */
    for (size_t who = 0; who < w.bed->count; who++)
        member(&w, who)->ended |= w.parts[who].kicked_by;
    for (int round = 0; round < 2; round++) {
        for_all(&w, bed_connect, 1);
        bed_run(w.bed, 15000);
    }
    check_end(&w);
    if (w.fault && !as_released)
        for (size_t who = 0; who < w.bed->count; who++)
            printf("== %zu %s\n%s", who, id_hex(member(&w, who)->room_id).text,
                   buf_text(&member(&w, who)->log));
    free(w.guest_invite);
    bed_free(w.bed);
    return w;
}

TEST(outsiders_get_nothing_and_members_end_in_one_room_with_one_conversation)
{
    const char *asked = getenv("SIMULATION_SEEDS");
    uint64_t seeds = SEEDS;
    size_t keys_run = 0, kicks = 0, lines_in_order = 0;

    assert_true(!asked || text_to_number(asked, 1, UINT32_MAX, &seeds));
    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct world w = simulate(seed, false);
        if (w.fault)
            fail_msg("seed %llu: %s", (unsigned long long)seed, w.fault);
        keys_run += w.keys_run;
        kicks += w.kicks;
        lines_in_order += w.lines_in_order;
    }
    /* A storm in which no key ran, or nobody was kicked, would prove nothing. */
    assert_true(keys_run > seeds && kicks > seeds / 2 && lines_in_order > 2 * seeds);
}

TEST(the_storm_finds_the_fault_of_the_released_kick)
{
    for (uint64_t seed = 0; seed < SEEDS; seed += 3) {
        const char *fault = simulate(seed, true).fault;
        if (fault && strcmp(fault, "a kicked member's key ran") == 0)
            return;
    }
    fail_msg("no kicked member's key ran, though the owner asked nobody");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outsiders_get_nothing_and_members_end_in_one_room_with_one_conversation),
        cmocka_unit_test(the_storm_finds_the_fault_of_the_released_kick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
