#include "tui/transcript.h"

#include <limits.h>
#include <stdio.h>

#include "base/testing.h"
#include "term/testbed.h"

static void add(struct transcript *transcript, enum entry_kind kind, const char *who,
                const char *text)
{
    transcript_add(transcript, entry_new(kind, who, NULL, text, 0));
}

static void assert_shows(const struct transcript *transcript, struct rect area, const char *wanted)
{
    struct canvas *canvas = canvas_new(area.cols, area.rows);
    struct theme theme = {.name_count = 1};
    struct buf text = {0};
    int used = transcript_draw(transcript, canvas, area, &(struct entry_look){&theme});

    for (int row = 0; row < used; row++) {
        canvas_row_text(canvas, row, &text);
        buf_put_u8(&text, '|');
    }
    assert_string_equal(buf_text(&text), wanted);
    buf_free(&text);
    canvas_free(canvas);
}

TEST(wrapped_tables_lists_and_code_keep_their_indent)
{
    struct transcript transcript = {0};

    add(&transcript, ENTRY_PAGE, NULL, "tor  your own account, as it is");
    add(&transcript, ENTRY_CHAT, "bo", "see:\n  one that wraps here\n```\nfor each in a b c\n```");
    assert_shows(&transcript, (struct rect){0, 0, 20, 20},
                 "tor  your own|     account, as it|     is|"
                 "bo: see:|    one that wraps|    here|  │ for each in a b|  │ c|");
    transcript_clear(&transcript);
}

TEST(a_narrow_pane_stacks_a_table_and_sets_the_rows_of_a_list_apart)
{
    struct transcript transcript = {0};

    add(&transcript, ENTRY_ANSWER, NULL,
        "here:\n  podman     a rootless container\n  local      ready\n"
        "pin 1: staging is at 10.0.0.5\nplain words that wrap as prose");
    assert_shows(&transcript, (struct rect){0, 0, 20, 26},
                 "· here:|    podman|      a rootless container|    local      ready|"
                 "  pin 1: staging is at|    10.0.0.5|  plain words that wrap as|  prose|");
    transcript_clear(&transcript);
}

static void add_notices(struct transcript *transcript, const char *names)
{
    for (; *names; names++)
        add(transcript, ENTRY_NOTICE, NULL, (char[]){*names, '\0'});
}

TEST(notices_that_were_read_fold_and_come_back_for_scrolling_and_search)
{
    struct transcript transcript = {0};
    struct rect area = {0, 0, 20, 20};
    const char *whole = "· a|· b|· c|! w|· d|bo: hi|· e|· f|· g|· h|· i|";
    const char *folded = "+ 3 notices|! w|· d|bo: hi|+ 2 notices|· g|· h|· i|";

    add_notices(&transcript, "abc");
    add(&transcript, ENTRY_WARNING, NULL, "w");
    add_notices(&transcript, "d");
    add(&transcript, ENTRY_CHAT, "bo", "hi");
    add_notices(&transcript, "efghi");
    transcript_fold(&transcript, INT64_MIN);
    assert_shows(&transcript, area, whole);
    transcript_fold(&transcript, INT64_MAX);
    assert_shows(&transcript, area, folded);
    assert_shows(&transcript, (struct rect){0, 0, 5, 20}, "bo: hi|+ 2 notices|· g|· h|· i|");

    transcript_scroll(&transcript, area, 1);
    assert_shows(&transcript, area, whole);
    transcript_scroll(&transcript, area, -1);
    assert_shows(&transcript, area, folded);
    assert_true(transcript_search(&transcript, area, span_text("a"), true));
    assert_shows(&transcript, area, whole);
    transcript_clear(&transcript);
}

TEST(a_fold_counts_only_the_notices_that_are_still_kept)
{
    struct transcript transcript = {0};

    for (int i = 0; i < TRANSCRIPT_ENTRIES_MAX + 7; i++) {
        add_notices(&transcript, "n");
        transcript_fold(&transcript, INT64_MAX);
    }
    assert_shows(&transcript, (struct rect){0, 0, 9, 20}, "+ 9997 notices|· n|· n|· n|");
    transcript_clear(&transcript);
}

TEST(a_fence_hides_no_text)
{
    struct transcript transcript = {0};

    add(&transcript, ENTRY_CHAT, "bo", "```ls```\nprose\n```sh\nls\n``` and more");
    assert_shows(&transcript, (struct rect){0, 0, 20, 20},
                 "bo: ```ls```|  prose|  │ ls|  ``` and more|");
    transcript_clear(&transcript);
}

TEST(scrolling_stops_at_both_ends_and_holds_still_for_news)
{
    struct transcript transcript = {0};
    struct rect area = {0, 0, 2, 10};

    add(&transcript, ENTRY_PAGE, NULL, "a\nb\nc");
    add(&transcript, ENTRY_PAGE, NULL, "d\ne");
    transcript_scroll(&transcript, area, 1);
    add(&transcript, ENTRY_PAGE, NULL, "f");
    assert_shows(&transcript, area, "c|d|");
    assert_int_equal(transcript.unseen, 1);
    transcript_scroll(&transcript, area, INT_MAX);
    assert_shows(&transcript, area, "a|b|");
    transcript_scroll(&transcript, area, -100);
    add(&transcript, ENTRY_PAGE, NULL, "g");
    assert_shows(&transcript, area, "f|g|");
    assert_int_equal(transcript.unseen, 0);
    transcript_clear(&transcript);
}

TEST(the_oldest_entries_go_even_from_under_a_search)
{
    struct transcript transcript = {0};
    struct rect area = {0, 0, 2, 10};
    char text[16];

    for (int i = 0; i < TRANSCRIPT_ENTRIES_MAX + 7; i++) {
        snprintf(text, sizeof text, "<%d>", i);
        add(&transcript, ENTRY_PAGE, NULL, text);
        if (i == 100)
            assert_true(transcript_search(&transcript, area, span_text("<3>"), true));
    }
    assert_null(transcript.found);
    assert_shows(&transcript, area, "<7>|<8>|");
    assert_false(transcript_search(&transcript, area, span_text("<3>"), true));
    transcript_clear(&transcript);
}

TEST(a_search_ignores_case_even_where_that_changes_the_length)
{
    struct transcript transcript = {0};
    struct rect area = {0, 0, 1, 20};

    add(&transcript, ENTRY_PAGE, NULL, "Ⱥ ПРИВЕТ World");
    add(&transcript, ENTRY_PAGE, NULL, "other");
    assert_false(transcript_search(&transcript, area, span_text("привет!"), true));
    assert_false(transcript_search(&transcript, area, SPAN_EMPTY, true));
    assert_true(transcript_search(&transcript, area, span_text("ⱥ привет wORLD"), true));
    assert_shows(&transcript, area, "Ⱥ ПРИВЕТ World|");
    transcript_clear(&transcript);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrapped_tables_lists_and_code_keep_their_indent),
        cmocka_unit_test(a_narrow_pane_stacks_a_table_and_sets_the_rows_of_a_list_apart),
        cmocka_unit_test(notices_that_were_read_fold_and_come_back_for_scrolling_and_search),
        cmocka_unit_test(a_fold_counts_only_the_notices_that_are_still_kept),
        cmocka_unit_test(a_fence_hides_no_text),
        cmocka_unit_test(scrolling_stops_at_both_ends_and_holds_still_for_news),
        cmocka_unit_test(the_oldest_entries_go_even_from_under_a_search),
        cmocka_unit_test(a_search_ignores_case_even_where_that_changes_the_length),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
