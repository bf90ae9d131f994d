#include "term/keys.h"

#include "base/testing.h"

#define CSI "\033["
/* In the cases below, the user pauses here. */
#define PAUSE "\xFF"

static void describe(const struct input *input, struct buf *out)
{
    static const char *const actions[] = {"press", "release", "move"};
    struct mouse mouse = input->mouse;
    char name[KEY_NAME_MAX];

    if (out->len)
        buf_put_u8(out, ' ');
    if (input->kind == INPUT_KEY)
        buf_put_text(out, key_name(input->key, name));
    else if (input->kind == INPUT_MOUSE)
        buf_printf(out, "%s(%d+%u,%d,%d)", actions[mouse.action], mouse.button, mouse.mods,
                   mouse.row, mouse.col);
    else if (input->kind == INPUT_PASTE)
        buf_printf(out, "paste(%.*s)", (int)input->text.len, (const char *)input->text.data);
    else
        buf_put_text(out, input->kind == INPUT_REPORT ? "report" : input->focused ? "in" : "out");
}

/* Each case is bytes, which arrive one at a time, and the events that they give. */
static void assert_decodes(const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct keys *keys = keys_new();
        struct buf events = {0};
        for (const char *at = cases[i][0]; *at; at++) {
            if (*at == PAUSE[0]) {
                assert_true(keys_wait(keys) > 0);
                keys_expire(keys);
            } else {
                keys_feed(keys, span_of(at, 1));
            }
            for (struct input input; keys_next(keys, &input);)
                describe(&input, &events);
        }
        assert_string_equal(buf_text(&events), cases[i][1]);
        assert_int_equal(keys_wait(keys), -1);
        buf_free(&events);
        keys_free(keys);
    }
}

#define ASSERT_DECODES(...)                                                                        \
    static const char *const cases[][2] = {__VA_ARGS__};                                           \
    assert_decodes(cases, COUNT(cases))

TEST(text_and_controls_are_keys)
{
    ASSERT_DECODES({"aZ é日🚀", "a Z space é 日 🚀"},
                   {"\r\t\x7f\b\n\x18\x1d", "enter tab backspace ctrl-h ctrl-j ctrl-x ctrl-]"},
                   {"\033x\033é\033\r\033\x01", "alt-x alt-é alt-enter ctrl-alt-a"},
                   {"\xe6x\x80", "\ufffd x \ufffd"});
}

TEST(each_terminals_home_end_delete_and_f5_are_the_same_keys)
{
    ASSERT_DECODES({CSI "H" CSI "F" CSI "3~" CSI "15~", "home end delete f5"}, /* xterm */
                   {"\033OH\033OF\033OA\033OP", "home end up f1"},
                   {CSI "7~" CSI "8~" CSI "3~" CSI "15~", "home end delete f5"}, /* rxvt */
                   {CSI "1~" CSI "4~" CSI "3~" CSI "[E", "home end delete f5"},  /* Linux */
                   {CSI "1~" CSI "4~" CSI "3~" CSI "15~", "home end delete f5"} /* tmux */);
}

TEST(modifiers_are_read_in_every_dialect)
{
    ASSERT_DECODES(
        {CSI "1;5C" CSI "3;2~" CSI "Z", "ctrl-right shift-delete shift-tab"},
        {"\033Oc" CSI "a" CSI "3$" CSI "7^\033" CSI "D",
         "ctrl-right shift-up shift-delete ctrl-home alt-left"},
        {CSI "13;2u" CSI "120;5u" CSI "97;2u", "shift-enter ctrl-x A"},
        {CSI "27;6;88~", "ctrl-shift-x"},
        {CSI "44:60;4u" CSI "1089::99;5u" CSI "99;69u" CSI "57376u", "alt-< ctrl-c ctrl-c f13"},
        {CSI "97;1:3u" CSI "1;1:3A" CSI "1;1:2A", "report report up"});
}

TEST(a_half_sequence_times_out_and_swallows_nothing)
{
    ASSERT_DECODES({"\033" PAUSE "x", "esc x"}, {"\033O" PAUSE "x", "alt-O x"},
                   {CSI PAUSE "x", "alt-[ x"}, {"\033]" PAUSE "x", "alt-] x"},
                   {"\033P" PAUSE "1", "alt-P 1"}, {CSI "1;" PAUSE "x", "alt-[ 1 ; x"},
                   {"\033\033" PAUSE, "esc esc"}, {CSI "\x03", "alt-[ ctrl-c"},
                   {"\xe6\x97" PAUSE "x", "\ufffd x"});
}

TEST(a_report_in_two_parts_is_never_typed)
{
    static const char *const reports[] = {CSI "<64;21;9M", CSI "?997;2n", CSI "200~a" CSI "201~"};

    for (size_t i = 0; i < COUNT(reports); i++) {
        for (size_t cut = 1; cut < strlen(reports[i]); cut++) {
            struct keys *keys = keys_new();
            struct input input;
            keys_feed(keys, span_of(reports[i], cut));
            assert_false(keys_next(keys, &input));
            if (keys_wait(keys) < KEYS_REST_WAIT) {
                /* These cannot be told from Esc and Alt-[. */
                assert_true(cut <= 2);
                keys_expire(keys);
                assert_true(keys_next(keys, &input) && !key_is_text(input.key));
            }
            keys_feed(keys, span_text(reports[i] + cut));
            assert_true(keys_next(keys, &input) && input.kind != INPUT_KEY);
            assert_false(keys_next(keys, &input));
            keys_free(keys);
        }
    }
    ASSERT_DECODES({CSI "<64;2" PAUSE "x", "report x"}, {"\033" PAUSE "[<", "esc [ <"});
}

TEST(the_mouse_is_read_in_every_encoding_and_far_to_the_right)
{
    ASSERT_DECODES({CSI "<0;260;3M" CSI "<0;260;3m", "press(0+0,2,259) release(0+0,2,259)"},
                   {CSI "<65;260;3M" CSI "<48;1;1M", "press(65+0,2,259) move(0+4,0,0)"},
                   {CSI "M \xc0#" CSI "M#!!", "press(0+0,2,159) release(3+0,0,0)"},
                   {CSI "34;260;3M", "press(2+0,2,259)"},
                   {"\033" CSI "<0;1;1M", "esc press(0+0,0,0)"});
}

TEST(answers_and_focus_are_not_typed)
{
    ASSERT_DECODES({CSI "I" CSI "O", "in out"}, {CSI "?62;22c" CSI "12;40Rx", "report report x"},
                   {"\033]11;rgb:00/00/00\a\033P>|tmux\033\\", "report report"});
}

TEST(a_paste_is_one_event_whatever_it_holds)
{
    ASSERT_DECODES(
        {CSI "200~a\rb\r/quit\r\x18" CSI "A" CSI "201~x", "paste(a\rb\r/quit\r\x18" CSI "A) x"},
        {CSI "200~" CSI "201~", "paste()"}, {CSI "200~cut" PAUSE "x", "paste(cut) x"});
}

TEST(a_paste_past_the_limit_goes_on_in_the_next_event)
{
    struct keys *keys = keys_new();
    struct buf bytes = {0};
    struct input input;

    buf_put_text(&bytes, CSI "200~");
    memset(buf_extend(&bytes, KEYS_PASTE_MAX - 1), 'x', KEYS_PASTE_MAX - 1);
    buf_put_text(&bytes, "日本" CSI "201~");
    keys_feed(keys, buf_span(&bytes));
    assert_true(keys_next(keys, &input) && input.continues);
    assert_int_equal(input.text.len, KEYS_PASTE_MAX - 1);
    assert_true(keys_next(keys, &input) && !input.continues);
    assert_true(span_equal(input.text, span_text("日本")));
    buf_free(&bytes);
    keys_free(keys);
}

TEST(input_is_encoded_for_the_programs_modes)
{
    static const struct {
        const char *typed;
        struct term_modes modes;
        const char *sent;
    } cases[] = {
        {CSI "7~" CSI "4~" CSI "[E\033OA", {0}, CSI "H" CSI "F" CSI "15~" CSI "A"},
        {CSI "7~" CSI "A" CSI "3$", {.app_cursor = true}, "\033OH\033OA" CSI "3;2~"},
        {"\033Oq\033OM", {0}, "1\r"},
        {"\033Oq1", {.app_keypad = true}, "\033Oq1"},
        {"é\x03\033x\x7f\b" CSI "Z" CSI "99;5u", {0}, "é\x03\033x\x7f\b" CSI "Z\x03"},
        {CSI "I" CSI "<0;1;1M" CSI "?1;2c", {0}, ""},
        {CSI "13;2u" CSI "27u" CSI "44:60;4u", {0}, "\r\033\033<"},
        {CSI "13;2u\r\t\x7f"
             "aA" CSI "32;2u" CSI "27u",
         {.key_flags = 1},
         CSI "13;2u\r\t\x7f"
             "aA " CSI "27u"},
        {"\x03\033A" CSI "Z" CSI "27;6;88~" CSI "1089::99;5u",
         {.key_flags = 1},
         CSI "99;5u" CSI "97;4u" CSI "9;2u" CSI "120;6u" CSI "99;5u"},
        {CSI "44:60;4u" CSI "1089::99;5u\033A",
         {.key_flags = 5},
         CSI "44:60;4u" CSI "1089::99;5u" CSI "97:65;4u"},
        {"\033OA\033OP\033OR" CSI "1;5C" CSI "25~",
         {.app_cursor = true, .key_flags = 1},
         CSI "A" CSI "P" CSI "13~" CSI "1;5C" CSI "57376u"},
        {CSI "13;2u\x03" CSI "49;5u\033\r",
         {.other_keys = 1},
         CSI "27;2;13~\x03" CSI "27;5;49~\033\r"},
        {"A\x03" CSI "120;6u" CSI "Z" CSI "27u",
         {.other_keys = 2},
         "A" CSI "27;5;99~" CSI "27;6;88~" CSI "Z\033"},
        {CSI "I", {.focus_events = true}, CSI "I"},
        {CSI "<64;1;1M", {.alt_screen = true}, CSI "A"},
        {CSI "<0;2;3M" CSI "<0;2;3m", {.mouse = MOUSE_MODE_PRESS}, CSI "M \"#"},
        {CSI "<32;2;3M" CSI "<0;2;3m", {.mouse = MOUSE_MODE_CLICK}, CSI "M#\"#"},
        {CSI "<0;260;3M", {.mouse = MOUSE_MODE_CLICK}, ""},
        {CSI "<0;260;3M",
         {.mouse = MOUSE_MODE_CLICK, .mouse_encoding = MOUSE_ENCODING_UTF8},
         CSI "M \u0124#"},
        {CSI "<32;260;3M" CSI "<35;1;1M",
         {.mouse = MOUSE_MODE_DRAG, .mouse_encoding = MOUSE_ENCODING_SGR},
         CSI "<32;260;3M"},
        {CSI "200~a\r\nb\nc" CSI "201~", {0}, "a\rb\rc"},
        {CSI "200~a\x03\033\033[20\0331~\tb" CSI "201~",
         {.bracketed_paste = true},
         CSI "200~a[201~\tb" CSI "201~"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct keys *keys = keys_new();
        struct buf sent = {0};
        keys_feed(keys, span_text(cases[i].typed));
        for (struct input input; keys_next(keys, &input);)
            keys_encode(&input, cases[i].modes, &sent);
        assert_string_equal(buf_text(&sent), cases[i].sent);
        buf_free(&sent);
        keys_free(keys);
    }
}

TEST(keys_are_named_as_people_write_them)
{
    static const char *const cases[][2] = {
        {"Ctrl-X", "ctrl-x"}, {"^X", "ctrl-x"},     {"C-M-a", "ctrl-alt-a"},
        {"F2", "f2"},         {"ctrl--", "ctrl--"}, {"Alt+Return", "alt-enter"},
        {"shift-a", "A"},     {"PgUp", "pageup"},   {"page-down", "pagedown"},
    };
    static const char *const wrong[] = {"", "ctrl-", "f0", "f21", "hyper-x", "ab", "\033", "\xe6"};
    char name[KEY_NAME_MAX];
    struct key key;

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_true(key_from_name(cases[i][0], &key));
        assert_string_equal(key_name(key, name), cases[i][1]);
    }
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_false(key_from_name(wrong[i], &key));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_and_controls_are_keys),
        cmocka_unit_test(each_terminals_home_end_delete_and_f5_are_the_same_keys),
        cmocka_unit_test(modifiers_are_read_in_every_dialect),
        cmocka_unit_test(a_half_sequence_times_out_and_swallows_nothing),
        cmocka_unit_test(a_report_in_two_parts_is_never_typed),
        cmocka_unit_test(the_mouse_is_read_in_every_encoding_and_far_to_the_right),
        cmocka_unit_test(answers_and_focus_are_not_typed),
        cmocka_unit_test(a_paste_is_one_event_whatever_it_holds),
        cmocka_unit_test(a_paste_past_the_limit_goes_on_in_the_next_event),
        cmocka_unit_test(input_is_encoded_for_the_programs_modes),
        cmocka_unit_test(keys_are_named_as_people_write_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
