/* The vector scanners against the scalar one, and that against utf8proc. */
#include "term/scan.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "base/text.h"

/* Each side of every limit in UTF-8. */
static const uint8_t edges[] = {0x00, 0x1F, 0x20, 0x7E, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF,
                                0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xED, 0xEF, 0xF0, 0xF4, 0xF5};

static void assert_scanners_agree(const uint8_t *bytes, size_t len)
{
    size_t count;
    const struct scanner *scanners = scan_available(&count);
    size_t ascii = scanners[0].ascii(bytes, len);
    size_t utf8 = scanners[0].utf8(bytes, len);

    for (size_t i = 1; i < count; i++) {
        assert_int_equal(scanners[i].ascii(bytes, len), ascii);
        assert_int_equal(scanners[i].utf8(bytes, len), utf8);
    }
}

TEST(scanners_agree_on_damaged_text_of_any_length)
{
    static const uint32_t limits[] = {0x7F, 0x800, 0xD800, 0x110000};

    for (uint64_t round = 0; round < 20000; round++) {
        uint64_t seed = round;
        struct buf text = {0};
        size_t kinds = 1 + rng_below(&seed, COUNT(limits));
        for (size_t len = 1 + rng_below(&seed, 120); text.len < len;)
            utf8_put(&text, ' ' + rng_below(&seed, limits[rng_below(&seed, kinds)] - ' '));
        for (size_t faults = rng_below(&seed, 3); faults > 0; faults--)
            text.data[rng_below(&seed, text.len)] = edges[rng_below(&seed, COUNT(edges))];

        /* An exact-size copy, so that ASan sees a read past either end. */
        uint8_t *exact = xmemdup(text.data, text.len);
        assert_scanners_agree(exact, text.len);
        free(exact);
        buf_free(&text);
    }
}

TEST(every_edge_of_utf8_is_judged_right_in_any_lane)
{
    size_t count;
    const struct scanner *scalar = scan_available(&count);
    size_t kinds = COUNT(edges);
    uint64_t seed = 1;

    for (size_t n = 0; n < kinds * kinds * kinds * kinds; n++) {
        uint8_t text[72];
        size_t at = rng_below(&seed, 40);
        bool has_control = false;
        memset(text, 'x', sizeof text);
        for (size_t i = 0, rest = n; i < 4; i++, rest /= kinds) {
            text[at + i] = edges[rest % kinds];
            has_control |= text[at + i] < ' ' || text[at + i] == 0x7F;
        }
        assert_scanners_agree(text, sizeof text);
        assert_int_equal(scalar->utf8(text + at, 4) == 4,
                         !has_control && utf8_is_valid(span_of(text + at, 4)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scanners_agree_on_damaged_text_of_any_length),
        cmocka_unit_test(every_edge_of_utf8_is_judged_right_in_any_lane),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
