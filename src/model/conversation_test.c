
#include "base/testing.h"
#include "base/text.h"
#include "model/conversation.h"

#define SYSTEM "You are terse."
#define TASK "the task: "

static const char *random_text(uint64_t *seed, const char *start, struct buf *text)
{
    static const char *const words[] = {"word ", "1234", "Привет", "🙂", "{\"a\":", "\n", "\xff"};

    text->len = 0;
    buf_put_text(text, start);
    for (size_t count = rng_below(seed, rng_below(seed, 6) ? 20 : 600); count; count--)
        buf_put_text(text, words[rng_below(seed, COUNT(words))]);
    return buf_text(text);
}

static void add_random_turns(uint64_t *seed, struct conversation *conversation)
{
    struct model_call calls[] = {{"1", "run", "{}"}, {"2", "run", "{}"}};
    struct buf text = {0};

    for (size_t count = rng_below(seed, 8); count; count--) {
        struct model_reply reply = {"", calls, rng_below(seed, COUNT(calls) + 1)};
        if (!reply.call_count)
            conversation_add_user(conversation, random_text(seed, "", &text));
        else
            conversation_add_reply(conversation, &reply);
        for (size_t i = 0; i < reply.call_count; i++)
            conversation_add_result(conversation, &calls[i], random_text(seed, "", &text), false);
    }
    buf_free(&text);
}

static void check_whole(const struct conversation *conversation)
{
    size_t tasks = 0, unanswered = 0;

    assert_string_equal(conversation->system, SYSTEM);
    for (size_t i = 0; i < conversation->count; i++) {
        const struct turn *turn = &conversation->turns[i];
        assert_true(utf8_is_valid(span_text(turn->text)));
        assert_int_equal(turn->role == TURN_RESULT, unanswered > 0);
        unanswered = turn->role == TURN_RESULT ? unanswered - 1 : turn->call_count;
        tasks += span_starts(span_text(turn->text), TASK);
    }
    assert_int_equal(tasks, 1);
    assert_int_equal(unanswered, 0);
}

TEST(fitting_keeps_the_task_and_every_call_with_its_results)
{
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        struct conversation conversation = {0};
        struct buf task = {0};
        size_t budget = 600 + rng_below(&seed, 2000);

        conversation_set_system(&conversation, SYSTEM);
        add_random_turns(&seed, &conversation);
        conversation_add_task(&conversation, random_text(&seed, TASK, &task));
        add_random_turns(&seed, &conversation);
        assert_true(conversation_fit(&conversation, budget));
        assert_true(conversation_tokens(&conversation) <= budget);
        check_whole(&conversation);
        conversation_clear(&conversation);
        buf_free(&task);
    }
}

TEST(only_as_many_old_turns_go_as_must)
{
    struct conversation conversation = {0};

    conversation_add_user(&conversation, "oldest");
    conversation_add_assistant(&conversation, "older");
    conversation_add_task(&conversation, "now");
    assert_true(conversation_fit(&conversation, conversation_tokens(&conversation)));
    assert_int_equal(conversation.count, 3);
    assert_true(conversation_fit(&conversation, conversation_tokens(&conversation) - 1));
    assert_string_equal(conversation.turns[0].text, "older");
    conversation_clear(&conversation);
}

TEST(a_system_prompt_is_never_cut)
{
    struct conversation conversation = {0};

    conversation_set_system(&conversation, SYSTEM);
    conversation_add_task(&conversation, TASK);
    assert_false(conversation_fit(&conversation, 4));
    check_whole(&conversation);
    conversation_clear(&conversation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fitting_keeps_the_task_and_every_call_with_its_results),
        cmocka_unit_test(only_as_many_old_turns_go_as_must),
        cmocka_unit_test(a_system_prompt_is_never_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
