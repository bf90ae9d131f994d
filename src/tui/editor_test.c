#include "tui/editor.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "base/text.h"
#include "term/width.h"

#define CODER "👩\u200d💻"

static void press(struct editor *editor, const char *names)
{
    struct key key;

    for (char *name; (name = text_next_word(&names)); free(name)) {
        assert_true(key_from_name(name, &key));
        assert_true(editor_key(editor, key));
    }
}

/* A bar marks the cursor. */
static void assert_holds(struct editor *editor, const char *wanted)
{
    const char *text = buf_text(&editor->text);
    char *marked = xasprintf("%.*s|%s", (int)editor->cursor, text, text + editor->cursor);

    assert_string_equal(marked, wanted);
    free(marked);
}

TEST(keys_do_what_they_do_in_readline)
{
    static const char *const cases[][3] = {
        {"one two", "ctrl-a x ctrl-e y", "xone twoy|"},
        {"one two-three", "alt-b alt-b", "one |two-three"},
        {"one two", "home alt-f", "one| two"},
        {"cd a/b  ", "ctrl-w", "cd |"},
        {"cd a/b", "alt-backspace", "cd a/|"},
        {"one two", "home alt-d end ctrl-y", " twoone|"},
        {"one two", "alt-b ctrl-u", "|two"},
        {"teh", "ctrl-t", "the|"},
        {"ab", "home backspace ctrl-t end delete", "ab|"},
        {"a", "b c ctrl-_", "a|"},
        {"kept", "ctrl-u ctrl-_", "kept|"},
        {"a" CODER "e\u0301", "backspace left", "a|" CODER},
        {"日本🇩🇪🇫🇷", "left backspace ctrl-t", "日🇫🇷本|"},
        {"日本語\nabcd", "up", "日本|語\nabcd"},
        {"one\ntwo", "ctrl-a left ctrl-u down", "\n|two"},
        {"one", "alt-enter 2", "one\n2|"},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct editor editor = {0};
        editor_paste(&editor, span_text(cases[i][0]));
        press(&editor, cases[i][1]);
        assert_holds(&editor, cases[i][2]);
        editor_release(&editor);
    }
}

TEST(history_keeps_the_draft_skips_repeats_and_forgets_the_oldest)
{
    struct editor editor = {0};
    char line[16];

    for (int i = 0; i < 2 * (EDITOR_HISTORY_MAX + 5); i++) {
        snprintf(line, sizeof line, "line\n%d", i / 2);
        editor_paste(&editor, span_text(line));
        free(editor_take(&editor));
    }
    press(&editor, "d up up");
    assert_holds(&editor, "line\n203|");
    press(&editor, "down down down");
    assert_holds(&editor, "d|");
    for (int i = 0; i < 2 * EDITOR_HISTORY_MAX; i++)
        press(&editor, "up");
    assert_holds(&editor, "line\n5|");
    editor_release(&editor);
}

TEST(a_paste_becomes_clean_lines_or_is_refused_whole)
{
    struct editor editor = {0};
    struct buf large = {0};

    assert_true(editor_paste(&editor, span_text("\ufeffa\r\nb\rc\n\033[2J\xff")));
    memset(buf_extend(&large, EDITOR_BYTES_MAX), 'x', EDITOR_BYTES_MAX);
    assert_false(editor_paste(&editor, buf_span(&large)));
    assert_holds(&editor, "a\nb\nc\n␛[2J\ufffd|");
    buf_free(&large);
    editor_release(&editor);
}

static void assert_cursor_is_on_its_grapheme(const struct editor *editor, struct rect area)
{
    struct canvas *canvas = canvas_new(area.cols, area.rows);
    struct cursor cursor = editor_draw(editor, canvas, area, STYLE_PLAIN);
    struct span rest = buf_span(&editor->text);
    struct grapheme next;

    assert_in_range(cursor.row, 0, area.rows - 1);
    assert_in_range(cursor.col, 0, area.cols - 1);
    while (editor->text.len - rest.len < editor->cursor)
        assert_true(grapheme_next(&rest, &next));
    assert_int_equal(editor->text.len - rest.len, editor->cursor);
    if (grapheme_next(&rest, &next) && next.width && next.bytes.data[0] > ' ') {
        struct cell cell = canvas_cell(canvas, cursor.row, cursor.col);
        assert_int_equal(cell.width, next.width);
        assert_int_equal(cell.text[0], (char)next.bytes.data[0]);
    }
    canvas_free(canvas);
}

TEST(any_editing_leaves_valid_text_and_the_cursor_on_a_grapheme)
{
    static const char *const pieces[] = {"a", "word ", "日", "\u0301", "\u200d", "👩",
                                         "🇩", "\n",    "\t", "\xe6",   CODER};
    static const char *const keys[] = {
        "left",      "right",  "home",   "end",    "alt-b",  "alt-f",  "up",     "down",
        "backspace", "delete", "ctrl-w", "ctrl-k", "ctrl-y", "ctrl-t", "ctrl-_", "x"};

    for (uint64_t run = 0; run < 150; run++) {
        struct editor editor = {0};
        uint64_t seed = run;
        struct rect area = {0, 0, 1 + (int)rng_below(&seed, 4), 3 + (int)rng_below(&seed, 20)};
        for (int step = 0; step < 80; step++) {
            size_t choice = rng_below(&seed, 40);
            if (choice == 0)
                free(editor_take(&editor));
            else if (choice < 18)
                editor_paste(&editor, span_text(pieces[rng_below(&seed, COUNT(pieces))]));
            else
                press(&editor, keys[rng_below(&seed, COUNT(keys))]);
            assert_true(utf8_is_valid(buf_span(&editor.text)));
            assert_cursor_is_on_its_grapheme(&editor, area);
        }
        editor_release(&editor);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_do_what_they_do_in_readline),
        cmocka_unit_test(history_keeps_the_draft_skips_repeats_and_forgets_the_oldest),
        cmocka_unit_test(a_paste_becomes_clean_lines_or_is_refused_whole),
        cmocka_unit_test(any_editing_leaves_valid_text_and_the_cursor_on_a_grapheme),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
