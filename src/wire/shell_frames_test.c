#include "wire/shell_frames.h"

#include "base/testing.h"

static uint8_t noise[3 * KEYS_MAX];

/* As the receiver has it. Its bytes lie in `wire`. */
static struct frame carry(struct frame frame, struct buf *wire)
{
    wire->len = 0;
    assert_int_equal(frame_write(&frame, wire), ERR_OK);
    frame_clear(&frame);
    assert_int_equal(frame_parse(buf_span(wire), &frame), ERR_OK);
    return frame;
}

static struct span some_bytes(uint64_t *seed)
{
    size_t len = rng_below(seed, sizeof noise + 1);

    for (size_t i = 0; i < len; i += 7)
        noise[i] = (uint8_t)rng_next(seed);
    return span_of(noise, len);
}

static struct shell_id some_shell(uint64_t *seed)
{
    struct shell_id shell = {0};

    for (size_t i = 0; i < sizeof shell.sandbox; i++)
        ((uint8_t *)&shell.sandbox)[i] = (uint8_t)rng_next(seed);
    return shell;
}

TEST(paint_arrives_as_it_was_sent)
{
    static const enum frame_kind kinds[] = {FRAME_PAINT, FRAME_BEAT, FRAME_SCREEN};
    struct buf wire = {0};

    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        struct paint_message sent = {kinds[round % COUNT(kinds)], some_shell(&seed)}, got;
        struct keys_message keys;

        sent.number = (int64_t)rng_next(&seed);
        sent.base = sent.kind == FRAME_PAINT ? (int64_t)rng_next(&seed) : sent.number;
        sent.cols = (int64_t)rng_next(&seed);
        sent.rows = (int64_t)rng_next(&seed);
        sent.bytes = some_bytes(&seed);
        struct frame frame = carry(paint_message_frame(sent), &wire);
        assert_true(paint_message_parse(&frame, &got));
        assert_int_equal(got.kind, sent.kind);
        assert_true(id_equal(got.shell.sandbox, sent.shell.sandbox));
        assert_int_equal(got.number, sent.number);
        assert_int_equal(got.base, sent.base);
        assert_int_equal(got.cols, sent.cols);
        assert_int_equal(got.rows, sent.rows);
        assert_true(span_equal(got.bytes, sent.bytes));
        assert_false(keys_message_parse(&frame, &keys));
        frame_clear(&frame);
    }
    buf_free(&wire);
}

TEST(keys_arrive_whole_in_frames_of_bounded_size)
{
    struct buf wire = {0}, typed = {0};

    for (uint64_t round = 0, seed = 2; round < 100; round++, typed.len = 0) {
        struct keys_message sent = {some_shell(&seed)}, got;
        struct paint_message paint;

        sent.bytes = some_bytes(&seed);
        for (struct keys_message rest = sent; rest.bytes.len;) {
            struct frame frame = carry(keys_message_next_frame(&rest), &wire);
            assert_true(keys_message_parse(&frame, &got));
            assert_true(id_equal(got.shell.sandbox, sent.shell.sandbox));
            assert_in_range(got.bytes.len, 1, KEYS_MAX);
            buf_put_span(&typed, got.bytes);
            assert_false(paint_message_parse(&frame, &paint));
            frame_clear(&frame);
        }
        assert_true(span_equal(buf_span(&typed), sent.bytes));
    }
    buf_free(&wire);
    buf_free(&typed);
}

static void assert_fields(struct frame frame, const char *format)
{
    char got[200] = "", expected[200];

    json_dumpb(frame.fields, got, sizeof got - 1, JSON_COMPACT);
    snprintf(expected, sizeof expected, "{\"sandbox\":\"%s\"%s}", id_hex((struct id){0}).text,
             format);
    assert_string_equal(got, expected);
    frame_clear(&frame);
}

TEST(fields_are_those_of_the_protocol)
{
    struct paint_message paint = {FRAME_PAINT, .number = 7, .base = 6, .cols = 80, .rows = 24};

    assert_fields(paint_message_frame(paint), ",\"number\":7,\"cols\":80,\"rows\":24,\"base\":6");
    paint.kind = FRAME_SCREEN;
    assert_fields(paint_message_frame(paint), ",\"number\":7,\"cols\":80,\"rows\":24");
    assert_fields(keys_message_next_frame(&(struct keys_message){.bytes = span_text("x")}), "");
}

TEST(a_request_says_whether_its_viewer_is_fresh)
{
    struct buf wire = {0};
    struct screen_request got;

    for (int sent = 0; sent <= 1; sent++) {
        struct frame frame =
            carry(screen_request_frame((struct screen_request){sent, !sent}), &wire);
        assert_true(screen_request_parse(&frame, &got));
        assert_int_equal(got.is_fresh, sent);
        assert_int_equal(got.gives_receipts, !sent);
        assert_int_equal(frame_flag(&frame, "fresh"), sent);
        frame_clear(&frame);
    }
    assert_false(screen_request_parse(&(struct frame){FRAME_SCREEN}, &got));
    buf_free(&wire);
}

TEST(a_frame_that_names_no_shell_is_refused)
{
    struct paint_message paint;
    struct keys_message keys;

    assert_false(paint_message_parse(&(struct frame){FRAME_PAINT}, &paint));
    assert_false(keys_message_parse(&(struct frame){FRAME_KEYS}, &keys));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paint_arrives_as_it_was_sent),
        cmocka_unit_test(keys_arrive_whole_in_frames_of_bounded_size),
        cmocka_unit_test(fields_are_those_of_the_protocol),
        cmocka_unit_test(a_request_says_whether_its_viewer_is_fresh),
        cmocka_unit_test(a_frame_that_names_no_shell_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
