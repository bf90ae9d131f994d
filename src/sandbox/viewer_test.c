/* What viewers end up with, and how soon, on a clock that the test moves. */
#include "sandbox/viewer.h"

#include <stdlib.h>

#include "base/testing.h"
#include "room/custody.h"
#include "room/testbed.h"
#include "sandbox/screen_sender.h"

#define SEEDS 24
#define CROWD 6 /* more than get a feed of their own */

struct stage {
    struct testbed *bed;
    struct term *term;
    struct screen_sender *sender;
    struct shell_id shell;
    struct viewer *viewers[CROWD];
    struct id members[CROWD];
    size_t count, paints[CROWD];
    uint64_t rng;
    int printed;
};

static void count_paint(void *paints, const struct report *report)
{
    *(size_t *)paints += report->kind == REPORT_PAINT;
}

static struct bed_member *member_of(const struct stage *stage, size_t viewer)
{
    return &stage->bed->members[1 + viewer];
}

static void add_viewer(struct stage *stage)
{
    static const struct room_hooks hooks = {.report = count_paint};
    size_t at = stage->count++;
    struct bed_member *member = bed_enter(stage->bed, (char[]){(char)('a' + at), 0}, false);

    stage->members[at] = member->id;
    screen_sender_set_watchers(stage->sender, stage->members, stage->count);
    stage->viewers[at] = viewer_new(member->room, stage->shell.number);
    room_attach(member->room, &hooks, &stage->paints[at]);
    bed_settle(stage->bed);
}

static void open_stage(struct stage *stage, int cols, int rows, unsigned shell)
{
    *stage = (struct stage){bed_new(), term_new(cols, rows, TERM_SCROLLBACK_DEFAULT)};

    struct room *owner = bed_enter(stage->bed, "owner", false)->room;
    stage->shell = (struct shell_id){id_random(), shell};
    custody_claim(owner, stage->shell.sandbox, "local", false);
    stage->sender = screen_sender_new(owner, stage->shell, stage->term);
    custody_set_phase(owner, SANDBOX_READY);
    add_viewer(stage);
    bed_run(stage->bed, 1000);
}

static void close_stage(struct stage *stage)
{
    for (size_t i = 0; i < stage->count; i++)
        viewer_free(stage->viewers[i]);
    screen_sender_free(stage->sender);
    term_free(stage->term);
    bed_free(stage->bed);
}

static void print(struct stage *stage, struct span text)
{
    term_feed(stage->term, text);
    screen_sender_update(stage->sender);
}

static void print_lines(struct stage *stage, size_t count)
{
    static const char *const tails[] = {"", "", " \033[31mred\033[m", "日本語日本語日本語日本語",
                                        "-and-so-much-more-that-it-wraps-twice"};
    struct buf text = {0};

    while (count--)
        buf_printf(&text, "%d%s\r\n", ++stage->printed,
                   tails[rng_below(&stage->rng, COUNT(tails))]);
    print(stage, buf_span(&text));
    buf_free(&text);
}

static char *text_of(const struct term *term)
{
    struct buf text = {0};

    for (int row = -term_scrollback(term); row < term_size(term).rows; row++) {
        term_row_text(term, row, &text);
        buf_printf(&text, " %u%s\n", term_cell(term, row, 7).style.fg,
                   term_row_wraps(term, row) ? "+" : "");
    }
    return buf_take_text(&text);
}

static bool shows(const struct stage *stage, size_t viewer, const char *part)
{
    char *text = text_of(viewer_term(stage->viewers[viewer]));
    bool found = strstr(text, part);

    free(text);
    return found;
}

static void assert_whole(const struct stage *stage, uint64_t seed)
{
    char *want = text_of(stage->term);

    for (size_t i = 0; i < stage->count; i++) {
        char *got = text_of(viewer_term(stage->viewers[i]));
        size_t at = 0;

        while (want[at] && want[at] == got[at])
            at++;
        if (want[at] != got[at])
            fail_msg("seed %d, viewer %zu, byte %zu:\n%.80s\nis not\n%.80s", (int)seed, i, at,
                     got + at - MIN(at, 30), want + at - MIN(at, 30));
        free(got);
    }
    free(want);
}

static void step(struct stage *stage)
{
    size_t roll = rng_below(&stage->rng, 100), who = rng_below(&stage->rng, stage->count);

    if (roll < 45) {
        print_lines(stage, rng_below(&stage->rng, roll < 12 ? 300 : 8));
    } else if (roll < 47) {
        screen_sender_flush(stage->sender);
        term_resize(stage->term, 14 + (int)who, 3 + (int)rng_below(&stage->rng, 4));
        screen_sender_update(stage->sender);
    } else if (roll < 48) {
        print(stage, span_text("\033[3J"));
    } else if (roll < 52) {
        print(stage, span_text("\033[?1049hvim"));
        bed_run(stage->bed, 50);
        print(stage, span_text("\033[?1049l"));
    } else if (roll < 58) {
        bed_cut(&stage->bed->members[rng_below(&stage->rng, stage->count + 1)]);
    } else if (roll < 72) {
        bed_connect(&stage->bed->members[rng_below(&stage->rng, stage->count + 1)]);
    } else if (roll < 80) {
        viewer_awaits_lines(stage->viewers[who], TERM_SCROLLBACK_MAX);
    } else if (roll < 90) {
        screen_sender_expect_answer(stage->sender, &stage->members[who]);
    }
    if (rng_below(&stage->rng, 3))
        bed_run(stage->bed, (int64_t)rng_below(&stage->rng, roll % 8 ? 60 : 1000));
}

TEST(every_viewer_ends_with_every_line)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct stage stage;

        open_stage(&stage, 16, 4, seed % 4 < 3 ? SHELL_MAIN : 1);
        stage.rng = seed;
        print_lines(&stage, seed % 5 ? 0 : 1200);
        while (stage.count < (seed % 2 ? CROWD : 1))
            add_viewer(&stage);
        for (int i = 0; i < 80; i++)
            step(&stage);
        for (size_t i = 0; i <= stage.count; i++)
            bed_connect(&stage.bed->members[i]);
        bed_run(stage.bed, 30000);
        assert_whole(&stage, seed);
        close_stage(&stage);
    }
}

TEST(a_gap_is_marked_until_it_is_filled)
{
    struct stage stage;

    open_stage(&stage, 60, 4, SHELL_MAIN);
    print_lines(&stage, 503);
    bed_settle(stage.bed);
    bed_cut(&stage.bed->members[0]);
    bed_run(stage.bed, 10000);
    assert_true(shows(&stage, 0, "500 lines are missing here"));
    assert_false(viewer_awaits_lines(stage.viewers[0], 100));
    bed_connect(&stage.bed->members[0]);
    bed_run(stage.bed, 5000);
    assert_whole(&stage, 0);
    close_stage(&stage);
}

TEST(a_reader_gets_lines_at_once_and_waits_for_no_endless_flood)
{
    struct stage stage;
    int waited = 0;

    open_stage(&stage, 60, 4, SHELL_MAIN);
    print_lines(&stage, 12000);
    bed_settle(stage.bed);
    for (; viewer_awaits_lines(stage.viewers[0], TERM_SCROLLBACK_MAX); waited += 10)
        bed_run(stage.bed, 10);
    assert_in_range(waited, 10, 290);
    assert_whole(&stage, 0);

    print_lines(&stage, 3000);
    bed_run(stage.bed, 40);
    for (waited = 0; viewer_awaits_lines(stage.viewers[0], TERM_SCROLLBACK_MAX); waited += 40) {
        assert_in_range(waited, 0, 400);
        print_lines(&stage, 300);
        bed_run(stage.bed, 40);
    }
    close_stage(&stage);
}

TEST(a_resize_takes_no_old_line_out_of_view)
{
    struct stage stage;

    open_stage(&stage, 60, 4, SHELL_MAIN);
    print(&stage, span_text("the first error\r\n"));
    print_lines(&stage, 3000);
    bed_run(stage.bed, 5000);
    term_resize(stage.term, 70, 4);
    screen_sender_update(stage.sender);
    for (int ms = 0; ms < 2000; ms += 50) {
        const struct term *term = viewer_term(stage.viewers[0]);

        bed_run(stage.bed, 50);
        assert_int_equal(term_scrollback(term), term_scrollback(stage.term));
        assert_int_equal(term_cell(term, -term_scrollback(term), 0).text[0], 't');
    }
    assert_whole(&stage, 0);
    close_stage(&stage);
}

/* The way from the relay to the first viewer, with a queue that drops nothing. */
struct path {
    int64_t round_trip, bytes_per_ms;
    struct parcel *held;
    int64_t due[256], free_at;
    size_t entered, left;
};

static void pass_a_millisecond(struct stage *stage, struct path *path)
{
    struct bed_member *far = member_of(stage, 0);
    int64_t now = stage->bed->now;
    struct parcel *parcel;

    for (size_t i = 0; i <= stage->count; i++) {
        struct bed_member *member = &stage->bed->members[i];
        while (bed_pass_up(member) || (member != far && bed_pass_down(member)))
            ;
    }
    while ((parcel = parcel_pop(&far->down))) {
        assert_in_range(path->entered - path->left, 0, COUNT(path->due) - 1);
        path->free_at = MAX(path->free_at, now) + (int64_t)parcel->len / path->bytes_per_ms;
        path->due[path->entered++ % COUNT(path->due)] = path->free_at + path->round_trip;
        parcel_push(&path->held, span_of(parcel->bytes, parcel->len));
        free(parcel);
    }
    for (; path->held && path->due[path->left % COUNT(path->due)] <= now; path->left++) {
        parcel = parcel_pop(&path->held);
        room_receive(far->room, span_of(parcel->bytes, parcel->len));
        free(parcel);
    }
    bed_advance(stage->bed, 1);
}

/* Floods a screen of 7.5 kB for `span`, then answers a key. Returns how long that took to show. */
static int64_t interrupt(struct stage *stage, struct path *path, int64_t span)
{
    char line[152] = {[150] = '\r', [151] = '\n'};

    for (int64_t at = 0; at < span; at++) {
        for (int i = 0; at % 30 == 0 && i < 60; i++) {
            for (size_t col = 0; col < 150; col++)
                line[col] = (char)('A' + rng_below(&stage->rng, 26));
            print(stage, span_of(line, sizeof line));
        }
        pass_a_millisecond(stage, path);
    }

    int64_t began = stage->bed->now;
    screen_sender_expect_answer(stage->sender, &stage->members[0]);
    print(stage, span_text("$"));
    while (term_cell(viewer_term(stage->viewers[0]), 49, 0).text[0] != '$') {
        assert_in_range(stage->bed->now - began, 0, 5000);
        pass_a_millisecond(stage, path);
    }
    parcel_clear(&path->held);
    return stage->bed->now - began;
}

TEST(a_slow_path_holds_little_and_slows_no_other_viewer)
{
    static const struct {
        struct path path;
        int64_t most_ms;
        size_t least_paints;
    } cases[] = {
        {{0, 125}, 125, 22},
        {{100, 125}, 250, 11},
        {{100, 12500}, 140, 40},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct path path = cases[i].path;
        struct stage stage;

        open_stage(&stage, 160, 50, SHELL_MAIN);
        add_viewer(&stage);
        for (int echoes = 0; echoes < 2; echoes++) {
            print(&stage, span_text("."));
            for (int ms = 0; ms < 500; ms++)
                pass_a_millisecond(&stage, &path);
        }
        assert_in_range(interrupt(&stage, &path, 2000), path.round_trip, cases[i].most_ms);
        assert_in_range(stage.paints[0], cases[i].least_paints, 70);
        assert_in_range(stage.paints[1], 50, 70);
        close_stage(&stage);
    }
}

TEST(the_paint_for_a_crowd_does_not_pile_up_before_a_slow_typist)
{
    struct path path = {100, 125};
    struct stage stage;

    open_stage(&stage, 160, 50, SHELL_MAIN);
    while (stage.count < CROWD)
        add_viewer(&stage);
    screen_sender_expect_answer(stage.sender, &stage.members[0]);
    assert_in_range(interrupt(&stage, &path, 2000), path.round_trip, 900);
    assert_in_range(stage.paints[1], 50, 70);
    assert_in_range(stage.paints[CROWD - 1], 10, 70);
    close_stage(&stage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_viewer_ends_with_every_line),
        cmocka_unit_test(a_gap_is_marked_until_it_is_filled),
        cmocka_unit_test(a_reader_gets_lines_at_once_and_waits_for_no_endless_flood),
        cmocka_unit_test(a_resize_takes_no_old_line_out_of_view),
        cmocka_unit_test(a_slow_path_holds_little_and_slows_no_other_viewer),
        cmocka_unit_test(the_paint_for_a_crowd_does_not_pile_up_before_a_slow_typist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
