#include "route/banner.h"

#include <stdlib.h>

#include "base/testing.h"
#include "base/text.h"

static void assert_gives(const char *raw, const char *scheme, const char *expected)
{
    char *clean = text_clean_line(span_text(raw)), *line = banner_plain(clean);
    struct buf found = {0};
    struct url url;

    for (const char *rest = line; banner_next_address(&rest, scheme, &url);)
        buf_printf(&found, "%s:%u ", url.host, url.port);
    assert_string_equal(buf_text(&found), expected);
    buf_free(&found);
    free(line);
    free(clean);
}

TEST(each_shape_of_banner_gives_its_address)
{
    assert_gives("INF |  https://a-b.example     |", "https://", "a-b.example:443 ");
    assert_gives("x.example tunneled with tls, https://X.example", "https://", "x.example:443 ");
    assert_gives("\033[44mHTTPS\033[0m: \033[1;32mhttps://c.example/\033[0m", "https://",
                 "c.example:443 ");
    assert_gives("msg=started url=https://d.example:8443", "https://", "d.example:8443 ");
    assert_gives("tcp://e.example:40123 tcp://[::1]:7.", "tcp://", "e.example:40123 ::1:7 ");
}

TEST(pages_and_logged_requests_are_no_addresses)
{
    assert_gives("see https://a.example/docs/ or http://b.example", "https://", "");
    assert_gives("GET /?next=https://a.example dest=https://b.example", "https://", "");
    assert_gives("https:// https://user@a.example https://a.example:0", "https://", "");
    assert_gives("tcp://no-port.example", "tcp://", "");
}

TEST(an_address_is_found_among_any_colours)
{
    static const char *const noise[] = {"\033[0m", "\033[1;38;5;200m", "\033[?25l", "\033[K"};
    uint64_t seed = 1;

    for (int round = 0; round < 500; round++) {
        struct buf line = {0};

        for (const char *at = "go to https://a.example now"; *at; at++) {
            if (rng_below(&seed, 3) == 0)
                buf_put_text(&line, noise[rng_below(&seed, COUNT(noise))]);
            buf_put_u8(&line, (uint8_t)*at);
        }
        assert_gives(buf_text(&line), "https://", "a.example:443 ");
        buf_free(&line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_of_banner_gives_its_address),
        cmocka_unit_test(pages_and_logged_requests_are_no_addresses),
        cmocka_unit_test(an_address_is_found_among_any_colours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
