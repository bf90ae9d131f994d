#include "mcp/journal.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"

TEST(a_mention_is_the_whole_name)
{
    static const char *const yes[] = {"@bot",    "hi @Bot.", "(@BOT)",     "bot: hi",
                                      "Bot, hi", "@ｂｏｔ",  "@bots @bot", "@bot's turn"};
    static const char *const no[] = {"",      "bot",    "a bot: hi", "@bots",
                                     "@bot2", "@bot-2", "me@bot.io", "robot: hi"};

    for (size_t i = 0; i < COUNT(yes); i++)
        assert_true(journal_line_mentions(yes[i], "bot"));
    for (size_t i = 0; i < COUNT(no); i++)
        assert_false(journal_line_mentions(no[i], "bot"));
    assert_true(journal_line_mentions("@ЁЖ привет", "ёж"));
}

TEST(the_oldest_go_first_and_lost_mentions_are_counted)
{
    struct journal journal = {0};

    for (int i = 0; i < JOURNAL_ENTRIES_MAX + 5; i++)
        journal_add(&journal, (struct entry){.from = "a", "b", .mention = i < 2 ? "m" : NULL});
    assert_int_equal(journal.count, JOURNAL_ENTRIES_MAX);
    assert_int_equal(journal.oldest->number, 6);
    assert_int_equal(journal.missed, 2);

    char *large = xcalloc(JOURNAL_BYTES_MAX / 2 + 1, 1);
    memset(large, 'x', JOURNAL_BYTES_MAX / 2);
    for (int i = 0; i < 3; i++)
        journal_add(&journal, (struct entry){.from = "a", large});
    assert_int_equal(journal.count, 2);
    assert_int_equal(journal.newest->number, JOURNAL_ENTRIES_MAX + 8);
    free(large);
    journal_clear(&journal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mention_is_the_whole_name),
        cmocka_unit_test(the_oldest_go_first_and_lost_mentions_are_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
