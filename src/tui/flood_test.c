#include "base/testing.h"
#include "tui/flood.h"

static int shown(struct flood *flood, struct report report, int count, int64_t now, int *warnings)
{
    int verdicts[3] = {0};

    while (count--)
        verdicts[flood_judge(flood, &report, now)]++;
    *warnings = verdicts[FLOOD_WARN];
    return verdicts[FLOOD_SHOW];
}

TEST(each_member_has_a_burst_and_then_a_rate_for_all_that_it_can_show)
{
    struct flood flood = {0};
    struct report chat = {REPORT_CHAT, "eve", "hi"}, notice = {REPORT_NOTICE, "eve", "hi"};
    int warnings;

    assert_int_equal(shown(&flood, chat, 1000, 1000, &warnings), 200);
    assert_int_equal(warnings, 1);
    assert_int_equal(shown(&flood, notice, 1000, 2000, &warnings), 2);
    assert_int_equal(warnings, 0);
    for (char name[] = "A"; name[0] <= 'z'; name[0]++)
        assert_int_equal(
            shown(&flood, (struct report){REPORT_CHAT, name, "hi"}, 3, 2000, &warnings), 3);
    assert_int_equal(shown(&flood, chat, 1000, 12000, &warnings), 20);
    assert_int_equal(warnings, 1);
    chat.chat.history = true;
    assert_int_equal(shown(&flood, chat, 1000, 12000, &warnings), 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_member_has_a_burst_and_then_a_rate_for_all_that_it_can_show),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
