#include "agent/memory/memory.h"

#include "base/buf.h"
#include "base/testing.h"
#include "base/text.h"

static bool allows_all_but(const void *index, size_t other)
{
    return !index || *(const size_t *)index != other;
}

static void add(struct memory *memory, const char *text)
{
    memory_add(memory, (struct id){0}, "ann", text, ORIGIN_MEMBER);
}

/* `expected` has a digit for each index. */
static void check(const struct memory *memory, struct memory_search search, const char *expected)
{
    size_t found[10];
    char digits[11] = {0};

    search.allows = allows_all_but;
    search.before = search.before ? search.before : memory_count(memory);
    search.most = search.most ? search.most : 4;
    for (size_t i = memory_search(memory, &search, found); i-- > 0;)
        digits[i] = (char)('0' + found[i]);
    assert_string_equal(digits, expected);
}

TEST(keywords_ignore_case_endings_and_common_words)
{
    struct memory *memory = memory_new();

    add(memory, "we Deployed the cache");
    add(memory, "what is it that you do?");
    add(memory, "数据库的密码在保险箱里");
    add(memory, "ПАРОЛЬ в сейфе");
    add(memory, "the cache is cold");
    check(memory, (struct memory_search){"who is deploying?"}, "0");
    check(memory, (struct memory_search){"what is it?"}, "");
    check(memory, (struct memory_search){"密码是什么"}, "2");
    check(memory, (struct memory_search){"где пароль?"}, "3");
    check(memory, (struct memory_search){"caches"}, "04");
    check(memory, (struct memory_search){"deploy caches", .most = 1}, "0");
    check(memory, (struct memory_search){"caches", .before = 4}, "0");
    check(memory, (struct memory_search){"caches", .context = &(size_t){0}}, "4");
    memory_free(memory);
}

TEST(the_nearest_lines_above_the_threshold_are_recalled)
{
    /* Their cosines with (1, 0) are .34, .36, .71, 1, .89, .45 and -1. */
    static const float vectors[][2] = {{0.34F, 0.94F}, {0.36F, 0.93F}, {1, 1}, {9, 0},
                                       {2, 1},         {1, 2},         {-1, 0}};
    struct vector question = {(const float[]){1, 0}, 2};
    struct memory *memory = memory_new();

    for (size_t i = 0; i < COUNT(vectors); i++) {
        add(memory, "line");
        memory_set_meaning(memory, i, (struct vector){vectors[i], 2});
    }
    check(memory, (struct memory_search){"other", question}, "2345");
    check(memory, (struct memory_search){"other", question, .most = 9}, "12345");
    check(memory, (struct memory_search){"other", {question.values, 1}}, "");
    memory_free(memory);
}

TEST(the_store_is_bounded_in_lines_and_in_bytes)
{
    struct memory *memory = memory_new();
    struct buf large = {0};

    for (size_t i = 0; i < MEMORY_LINES_MAX + 7; i++)
        add(memory, "x");
    assert_int_equal(memory_count(memory), MEMORY_LINES_MAX);
    assert_int_equal(memory_at(memory, 0)->number, 7);
    memory_set_meaning(memory, 0, (struct vector){(const float[]){1}, 1});
    assert_null(memory_at(memory, MEMORY_LINES_MAX - 7)->meaning.values);

    for (size_t i = 0; i < MEMORY_LINE_MAX; i++)
        buf_put_text(&large, i ? "🙂" : "a");
    for (size_t i = 0; i < MEMORY_TEXT_MAX / MEMORY_LINE_MAX + 1; i++)
        add(memory, buf_text(&large));
    assert_true(memory_count(memory) * MEMORY_LINE_MAX <= MEMORY_TEXT_MAX);
    assert_true(utf8_is_valid(span_text(memory_at(memory, 0)->text)));
    buf_free(&large);
    memory_free(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keywords_ignore_case_endings_and_common_words),
        cmocka_unit_test(the_nearest_lines_above_the_threshold_are_recalled),
        cmocka_unit_test(the_store_is_bounded_in_lines_and_in_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
