#include "tui/predict.h"

#include "base/clock.h"
#include "base/testing.h"
#include "base/text.h"

#define COLS 40
#define ROWS 2
#define ECHO_MS 200

struct rig {
    struct predictor predictor;
    struct term *term;
    struct canvas *canvas;
    struct buf shown;
    int64_t now;
};

static void rig_start(struct rig *rig)
{
    *rig =
        (struct rig){.term = term_new(COLS, ROWS, 0), .canvas = canvas_new(COLS, ROWS), .now = 1};
    term_feed(rig->term, span_text("$ "));
}

static void rig_end(struct rig *rig)
{
    term_free(rig->term);
    canvas_free(rig->canvas);
    buf_free(&rig->shown);
}

static void press(struct rig *rig, uint32_t code)
{
    predict_input(&rig->predictor, rig->term, &(struct input){INPUT_KEY, {code}}, rig->now);
}

static void type(struct rig *rig, const char *keys)
{
    for (struct span rest = span_text(keys); rest.len;)
        press(rig, utf8_next(&rest));
}

static void feed(struct rig *rig, const char *output)
{
    term_feed(rig->term, span_text(output));
    predict_screen(&rig->predictor, rig->term, rig->now);
}

static void echo(struct rig *rig, const char *output)
{
    rig->now += ECHO_MS;
    feed(rig, output);
}

/* The cursor's row, with an underscore before each guess and a bar at the cursor. */
static const char *shown(struct rig *rig)
{
    struct rect area = {0, 0, ROWS, COLS};

    canvas_blit(rig->canvas, area, rig->term, 0, 0, STYLE_PLAIN);
    struct cursor cursor =
        predict_draw(&rig->predictor, rig->term, rig->canvas, area, 0, 0, STYLE_PLAIN);
    rig->shown.len = 0;
    for (int col = 0; col < COLS; col++) {
        struct cell cell = canvas_cell(rig->canvas, cursor.row, col);
        if (col == cursor.col)
            buf_put_u8(&rig->shown, '|');
        if (cell.width && cell.style.attrs & ATTR_UNDERLINE)
            buf_put_u8(&rig->shown, '_');
        buf_put_text(&rig->shown, cell.text);
    }
    rig->shown.len = text_trim(buf_span(&rig->shown)).len;
    return buf_text(&rig->shown);
}

static void rig_start_echoing(struct rig *rig)
{
    rig_start(rig);
    type(rig, "l");
    assert_string_equal(shown(rig), "$ |");
    echo(rig, "l");
}

TEST(typing_shows_once_the_line_has_echoed_and_is_marked_until_confirmed)
{
    struct rig rig;

    rig_start_echoing(&rig);
    assert_int_equal(rig.predictor.echo_ms, ECHO_MS);
    type(&rig, "s日x");
    assert_string_equal(shown(&rig), "$ l_s_日_x|");
    echo(&rig, "s日");
    assert_string_equal(shown(&rig), "$ ls日_x|");
    type(&rig, "\x7f\x7f");
    assert_string_equal(shown(&rig), "$ ls|");
    echo(&rig, "x\b \b\b\b  \b\b");
    assert_string_equal(shown(&rig), "$ ls|");
    assert_true(predict_deadline(&rig.predictor) == CLOCK_NEVER);
    rig_end(&rig);
}

TEST(typing_inside_a_line_moves_its_rest_along)
{
    struct rig rig;

    rig_start(&rig);
    feed(&rig, "tail\b\b\b\b");
    type(&rig, "ab");
    echo(&rig, "\033[@a");
    assert_string_equal(shown(&rig), "$ a_b|tail");
    rig_end(&rig);
}

TEST(a_wrong_guess_goes_with_the_next_screen_or_at_its_deadline)
{
    struct rig rig;

    rig_start_echoing(&rig);
    type(&rig, "ab");
    assert_in_range(predict_deadline(&rig.predictor), rig.now + ECHO_MS, rig.now + 5000);
    echo(&rig, "A");
    assert_string_equal(shown(&rig), "$ lA|");
    rig_end(&rig);
}

TEST(no_kind_of_password_prompt_shows_a_key)
{
    /* The prompt, and what it shows for each key. */
    static const char *const prompts[][2] = {
        {"\r\nPassword: ", ""}, {"\r\nPassword: ", "*"}, {"\r\n", "•"}, {"\r\ns", ""}, {"", " "},
    };

    for (size_t i = 0; i < COUNT(prompts); i++) {
        struct rig rig;
        rig_start_echoing(&rig);
        type(&rig, "\r");
        echo(&rig, prompts[i][0]);
        for (const char *key = "* sesame"; *key; key++) {
            press(&rig, (uint32_t)*key);
            assert_null(strchr(shown(&rig), '_'));
            echo(&rig, prompts[i][1]);
        }
        rig_end(&rig);
    }
}

TEST(a_prompt_that_someone_else_brings_up_ends_the_guessing)
{
    struct rig rig;

    rig_start_echoing(&rig);
    echo(&rig, "\r\nPassword: ");
    type(&rig, "ll");
    assert_string_equal(shown(&rig), "Password: |");
    rig_end(&rig);
}

/* Lines that echo alternate with passwords that do not, typed ahead at any pace on a link that
 * stalls. Both use the same two letters, so that echoes are easily mistaken; a password ends in a
 * letter of its own. */
TEST(a_password_typed_ahead_is_never_drawn_whatever_the_timing)
{
    enum {
        KEYS = 120
    };
    size_t guesses = 0;

    for (uint64_t run = 0; run < 120; run++) {
        struct {
            int64_t due;
            const char *output;
        } echoes[KEYS];
        uint64_t seed = run;
        size_t sent = 0, arrived = 0, length = 0;
        int64_t delay = 40 + (int64_t)rng_below(&seed, 900),
                pace = 5 + (int64_t)rng_below(&seed, 200);
        bool is_secret = false;
        struct rig rig;

        for (rig_start(&rig); arrived < KEYS; rig.now += 1 + (int64_t)rng_below(&seed, pace)) {
            rig.now += rng_below(&seed, 12) ? 0 : 2000;
            while (arrived < sent && echoes[arrived].due <= rig.now) {
                feed(&rig, echoes[arrived++].output);
                assert_null(strchr(shown(&rig), 'Z'));
            }
            if (sent < KEYS) {
                const char *key = length > 30 || !rng_below(&seed, 9) ? "\r"
                                  : is_secret && length > 1           ? "Z"
                                  : rng_below(&seed, 2)               ? "a"
                                                                      : "b";
                type(&rig, key);
                length = *key == '\r' ? 0 : length + 1;
                is_secret ^= *key == '\r';
                int64_t stall = rng_below(&seed, 25) ? 0 : (int64_t)rng_below(&seed, 4000);
                echoes[sent].due = rig.now + delay + stall;
                echoes[sent++].output = *key == '\r' ? "\r\n$ " : is_secret ? "" : key;
            }
            const char *row = shown(&rig);
            assert_null(strchr(row, 'Z'));
            guesses += strchr(row, '_') != NULL;
        }
        rig_end(&rig);
    }
    assert_true(guesses > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(typing_shows_once_the_line_has_echoed_and_is_marked_until_confirmed),
        cmocka_unit_test(typing_inside_a_line_moves_its_rest_along),
        cmocka_unit_test(a_wrong_guess_goes_with_the_next_screen_or_at_its_deadline),
        cmocka_unit_test(no_kind_of_password_prompt_shows_a_key),
        cmocka_unit_test(a_prompt_that_someone_else_brings_up_ends_the_guessing),
        cmocka_unit_test(a_password_typed_ahead_is_never_drawn_whatever_the_timing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
