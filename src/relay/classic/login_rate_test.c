#include "relay/classic/login_rate.h"

#include <string.h>

#include "base/testing.h"

static bool allows(struct login_rate *rate, const char *text, int64_t now)
{
    struct address address;

    assert_true(address_parse(text, &address));
    return login_rate_allows(rate, &address, now);
}

TEST(the_window_slides_and_refusals_do_not_count)
{
    struct login_rate *rate = login_rate_new(2);

    assert_true(allows(rate, "192.0.2.1", 0));
    assert_true(allows(rate, "192.0.2.1", 30000));
    assert_false(allows(rate, "192.0.2.1", 59999));
    assert_true(allows(rate, "192.0.2.2", 59999));
    assert_true(allows(rate, "192.0.2.1", 60000));
    assert_false(allows(rate, "192.0.2.1", 89999));
    assert_true(allows(rate, "192.0.2.1", 90000));
    login_rate_free(rate);
}

TEST(an_ipv6_network_is_one_caller)
{
    struct login_rate *rate = login_rate_new(1);

    assert_true(allows(rate, "2001:db8::1", 0));
    assert_false(allows(rate, "2001:db8::2", 0));
    assert_true(allows(rate, "2001:db8:0:1::1", 0));
    login_rate_free(rate);
}

TEST(a_crowd_of_addresses_shuts_nobody_out)
{
    struct login_rate *rate = login_rate_new(1);
    struct address address = {{0x20}};

    for (uint32_t i = 0; i < LOGIN_RATE_REMEMBERED + 10; i++) {
        memcpy(address.bytes + 4, &i, sizeof i);
        assert_true(login_rate_allows(rate, &address, 0));
    }
    assert_false(login_rate_allows(rate, &address, 0));
    login_rate_free(rate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_window_slides_and_refusals_do_not_count),
        cmocka_unit_test(an_ipv6_network_is_one_caller),
        cmocka_unit_test(a_crowd_of_addresses_shuts_nobody_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
