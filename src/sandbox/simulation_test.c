/* A room with a shared screen, under a seeded storm of faults. Whatever the relay does, no key runs
 * without a grant or runs twice, and no line is shown twice. Once it behaves, screens converge. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "base/text.h"
#include "room/custody.h"
#include "room/testbed.h"
#include "sandbox/screen_sender.h"
#include "sandbox/viewer.h"
#include "wire/sealed/relay_message.h"

#define MEMBERS 3
#define STEPS 90
#define SEEDS 1000 /* of each kind; SIMULATION_SEEDS asks for another number */

struct world {
    uint64_t seed, rng;
    bool lies;
    struct testbed *bed;
    struct bed_member *owner;
    struct id sandbox;
    struct term *term;
    struct screen_sender *screen_sender;
    struct viewer *viewers[MEMBERS];
    bool granted[MEMBERS];
    int64_t keys_sent, last_run[MEMBERS];
    size_t keys_run, lines_said;
    struct parcel *overheard;
    size_t overheard_count;
};

#define CHECK(world, condition)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %llu: %s", (unsigned long long)(world)->seed, #condition);              \
    } while (0)

static size_t pick(struct world *w, size_t bound)
{
    return rng_below(&w->rng, bound);
}

static void print_in_shell(struct world *w)
{
    static const char *const outputs[] = {
        "\r\n", "\033[31mred ", "日本語", "\033[H\033[2J", "\033[2;3H", "a long line that wraps",
    };

    term_feed(w->term, span_text(outputs[pick(w, COUNT(outputs))]));
    screen_sender_update(w->screen_sender);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct world *w = context;
    int64_t key = frame_number(frame, "key", 0);
    size_t sender = 0;

    if (frame->kind != FRAME_KEYS)
        return;
    while (!id_equal(w->bed->members[sender].id, from->id))
        sender++;
    CHECK(w, w->granted[sender]);
    CHECK(w, frame_number(frame, "sender", -1) == (int64_t)sender);
    CHECK(w, key > w->last_run[sender]);
    w->last_run[sender] = key;
    w->keys_run++;
    print_in_shell(w);
}

static const struct room_hooks owner_hooks = {.frame = on_frame};

static void press_key(struct world *w, size_t who)
{
    json_t *fields = json_pack("{sosIsi}", "sandbox", json_id(w->sandbox), "key",
                               (json_int_t)++w->keys_sent, "sender", (int)who);

    room_send(w->bed->members[who].room, w->owner->id, (struct frame){FRAME_KEYS, fields}, NULL);
}

static void set_grant(struct world *w, size_t who, bool drive)
{
    if (&w->bed->members[who] == w->owner)
        return;
    w->granted[who] = drive;
    custody_set_grant(w->owner->room, (struct grant){w->bed->members[who].id, drive}, NULL);
}

static void say_line(struct world *w, struct bed_member *member)
{
    char *text = xasprintf("line %zu.", w->lines_said++);

    CHECK(w, !room_chat(member->room, span_text(text), NULL));
    free(text);
}

/* Does something to the next message for `member` that no honest relay would. */
static void lie(struct world *w, struct bed_member *member)
{
    struct parcel *next = member->down, *old = w->overheard;
    struct id other = w->bed->members[pick(w, MEMBERS)].id;
    uint8_t left[1 + ID_SIZE] = {RELAY_LEFT};
    size_t how = pick(w, 6);

    for (size_t skip = pick(w, w->overheard_count); skip; skip--)
        old = old->next;
    memcpy(left + 1, other.bytes, ID_SIZE);
    if (how == 0 && old) {
        parcel_push(&member->down, span_of(old->bytes, old->len));
    } else if (how == 1) {
        parcel_push(&member->down, span_of(left, sizeof left));
    } else if (!next || next->len <= sizeof left || next->bytes[0] == RELAY_CHALLENGE) {
        free(parcel_pop(&member->down));
    } else if (how == 2) {
        next->bytes[1 + pick(w, next->len - 1)] ^= 1U << pick(w, 8);
    } else if (how == 3) {
        memcpy(next->bytes + 1, other.bytes, ID_SIZE);
    } else {
        if (how == 4)
            parcel_push(&member->down, span_of(next->bytes, next->len));
        free(parcel_pop(&member->down));
    }
}

static void pass_down(struct world *w, struct bed_member *member)
{
    const struct parcel *next = member->down;
    bool is_paint = next && next->len > 1 + ID_SIZE && next->bytes[0] == RELAY_POSTED &&
                    next->bytes[1 + ID_SIZE] == CLASS_PAINT;

    if (next && w->lies) {
        parcel_push(&w->overheard, span_of(next->bytes, next->len));
        w->overheard_count++;
    }
    if (is_paint && !pick(w, 4))
        free(parcel_pop(&member->down));
    else
        bed_pass_down(member);
}

static void pass_some(struct world *w)
{
    for (size_t turns = pick(w, 12); turns; turns--) {
        struct bed_member *member = &w->bed->members[pick(w, MEMBERS)];
        if (w->lies && !pick(w, 10))
            lie(w, member);
        bed_pass_up(member);
        pass_down(w, member);
    }
}

static void step(struct world *w)
{
    size_t who = pick(w, MEMBERS), roll = pick(w, 100);
    struct bed_member *member = &w->bed->members[who];

    if (roll < 25) {
        press_key(w, who);
    } else if (roll < 30) {
        set_grant(w, who, pick(w, 3));
    } else if (roll < 35) {
        print_in_shell(w);
    } else if (roll < 36) {
        screen_sender_flush(w->screen_sender);
        term_resize(w->term, 10 + (int)pick(w, 9), 3 + (int)pick(w, 3));
        screen_sender_update(w->screen_sender);
    } else if (roll < 40) {
        say_line(w, member);
    } else if (roll < 42) {
        bed_cut(member);
    } else if (roll < 43) {
        for (size_t i = 0; i < MEMBERS; i++)
            bed_cut(&w->bed->members[i]);
    } else if (roll < 70) {
        bed_connect(member);
    } else if (roll < 85) {
        bed_advance(w->bed, (int64_t)pick(w, pick(w, 8) ? 40 : 8000));
    }
    pass_some(w);
}

static bool same_screen(const struct term *a, const struct term *b)
{
    struct term_size size = term_size(a);
    bool same = b && size.cols == term_size(b).cols && size.rows == term_size(b).rows &&
                term_cursor(a).row == term_cursor(b).row &&
                term_cursor(a).col == term_cursor(b).col;

    for (int at = 0; same && at < size.rows * size.cols; at++) {
        struct cell one = term_cell(a, at / size.cols, at % size.cols);
        struct cell other = term_cell(b, at / size.cols, at % size.cols);
        same = strcmp(one.text, other.text) == 0 && style_equal(one.style, other.style);
    }
    return same;
}

static void check_member(struct world *w, size_t who)
{
    struct bed_member *member = &w->bed->members[who];
    char line[40];

    CHECK(w, room_is_connected(member->room) && !custody_is_away(member->room));
    CHECK(w, member == w->owner || same_screen(w->term, viewer_term(w->viewers[who])));
    for (size_t i = 0; i < MEMBERS; i++)
        CHECK(w, custody_grant(member->room, w->bed->members[i].id).drive == w->granted[i]);
    for (size_t i = 0; i < w->lines_said; i++) {
        snprintf(line, sizeof line, ": line %zu.\n", i);
        size_t shown = bed_count(member, line), lost = bed_count(member, "lost a message");
        CHECK(w, w->lies ? shown <= 1 + lost : shown == 1);
    }
}

/* Returns how many keys ran. */
static size_t simulate(uint64_t seed, bool lies)
{
    struct world w = {seed, seed, lies, bed_new(), .sandbox = id_random()};
    struct id ids[MEMBERS];

    for (size_t i = 0; i < MEMBERS; i++)
        w.viewers[i] =
            viewer_new(bed_enter(w.bed, (char[]){(char)('a' + i), 0}, false)->room, SHELL_MAIN);
    w.owner = &w.bed->members[seed % MEMBERS];
    w.granted[seed % MEMBERS] = true;
    room_attach(w.owner->room, &owner_hooks, &w);
    custody_claim(w.owner->room, w.sandbox, "local", false);
    w.term = term_new(16, 4, TERM_SCROLLBACK_DEFAULT);
    w.screen_sender = screen_sender_new(w.owner->room, (struct shell_id){w.sandbox}, w.term);
    /* A sender that knows its watchers gives each a feed of its own. */
    for (size_t i = 0; i < MEMBERS; i++)
        ids[i] = w.bed->members[i].id;
    if (seed % 2)
        screen_sender_set_watchers(w.screen_sender, ids, MEMBERS);
    custody_set_phase(w.owner->room, SANDBOX_READY);
    set_grant(&w, (seed + 1) % MEMBERS, true);

    for (size_t i = 0; i < STEPS; i++)
        step(&w);
    /* What a liar dropped stays dropped, until the next connection. */
    for (size_t i = 0; lies && i < MEMBERS; i++)
        bed_cut(&w.bed->members[i]);
    for (size_t i = 0; i < MEMBERS; i++)
        bed_connect(&w.bed->members[i]);
    bed_run(w.bed, 20000);
    for (size_t i = 0; i < MEMBERS; i++)
        check_member(&w, i);

    for (size_t i = 0; i < MEMBERS; i++)
        viewer_free(w.viewers[i]);
    screen_sender_free(w.screen_sender);
    term_free(w.term);
    parcel_clear(&w.overheard);
    bed_free(w.bed);
    return w.keys_run;
}

static void simulate_many(bool lies)
{
    const char *asked = getenv("SIMULATION_SEEDS");
    uint64_t seeds = SEEDS;
    size_t keys_run = 0;

    assert_true(!asked || text_to_number(asked, 1, UINT32_MAX, &seeds));
    for (uint64_t seed = 0; seed < seeds; seed++)
        keys_run += simulate(seed, lies);
    /* A storm so wild that no key ever ran would prove nothing. */
    assert_true(keys_run > 5 * seeds);
}

TEST(delays_cuts_and_restarts_lose_no_chat_and_leave_one_screen)
{
    simulate_many(false);
}

TEST(a_lying_relay_runs_no_key_twice_or_without_a_grant)
{
    simulate_many(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(delays_cuts_and_restarts_lose_no_chat_and_leave_one_screen),
        cmocka_unit_test(a_lying_relay_runs_no_key_twice_or_without_a_grant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
