#include "room/task_messages.h"

#include "base/testing.h"
#include "wire/ask.h"

#define ROUNDS 300

static uint64_t seed;

static struct id any_id(void)
{
    struct id id;

    for (size_t i = 0; i < ID_SIZE; i++)
        id.bytes[i] = (uint8_t)rng_next(&seed);
    return id;
}

static const char *any_text(void)
{
    static const char *const texts[] = {"", "make", "語 🙂", "\"\\\n\033[2J", "a/b c", "op"};

    return texts[rng_below(&seed, COUNT(texts))];
}

static unsigned below(unsigned bound)
{
    return (unsigned)rng_below(&seed, bound);
}

/* The frame as its receiver has it, until the next call. */
static const struct frame *sent(struct frame frame)
{
    static struct frame received;
    static struct buf wire;

    frame_clear(&received);
    wire.len = 0;
    assert_int_equal(frame_write(&frame, &wire), ERR_OK);
    assert_int_equal(frame_parse(buf_span(&wire), &received), ERR_OK);
    frame_clear(&frame);
    return &received;
}

#define SAME(field) assert_int_equal(in.field, out.field)
#define SAME_ID(field) assert_true(id_equal(in.field, out.field))
#define SAME_TEXT(field) assert_string_equal(in.field, out.field)
#define SAME_BYTES(field) assert_true(span_equal(in.field, out.field))

TEST(ask_and_typing_come_back)
{
    for (int round = 0; round < ROUNDS; round++) {
        enum request_kind kind = below(REQUEST_UNKNOWN), parsed;
        assert_true(ask_parse(sent(ask_frame(kind, span_text(any_text()))), &parsed));
        assert_int_equal(kind, parsed);

        struct typing in = {below(2), any_text(), any_id()};
        struct typing out = typing_parse(sent(typing_frame(in)));
        SAME(on);
        SAME_TEXT(failure);
        SAME_ID(asker);
    }
}

TEST(requests_come_back)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct task_request out, in = {below(TASK_REQUEST_UNKNOWN), any_id(), any_id(), any_text(),
                                       span_text(any_text())};
        assert_true(task_request_parse(sent(task_request_frame(&in)), &out));
        SAME(op);
        SAME_ID(agent);
        SAME_ID(task);
        SAME_TEXT(hash);
        SAME_BYTES(text);
    }
}

TEST(orders_come_back)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct task_order out, in = {below(ORDER_UNKNOWN), any_id(), any_id(), any_id(),
                                     .bytes = span_text(any_text())};
        in.can_run = in.op == ORDER_START && below(2);
        in.has_goose = in.op == ORDER_START && below(2);
        in.clipped = in.op == ORDER_RESULT && below(2);
        in.status = in.op == ORDER_RESULT ? (int)below(256) : 0;
        in.reason = in.op == ORDER_START ? "" : any_text();
        assert_true(task_order_parse(sent(task_order_frame(&in)), &out));
        SAME(op);
        SAME_ID(task);
        SAME_ID(agent);
        SAME_ID(asker);
        SAME(can_run);
        SAME(has_goose);
        SAME(clipped);
        SAME(status);
        SAME_TEXT(reason);
        SAME_BYTES(bytes);
    }
}

TEST(actions_come_back)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct task_action out,
            in = {below(ACTION_UNKNOWN), any_id(), span_text(any_text()), any_text(), any_text(),
                  (int)below(9999),      below(2)};
        in.step = (struct step){below(STEP_UNKNOWN),
                                span_text(any_text()),
                                any_text(),
                                STEP_OUTPUT_MIN + below(9999),
                                (int)below(9999),
                                {any_text(), any_text(), 1 + (int)below(99), (int)below(9999)},
                                below(2),
                                below(2),
                                below(2)};
        assert_true(task_action_parse(sent(task_action_frame(&in)), &out));
        SAME(op);
        SAME_ID(task);
        if (in.op == ACTION_PROPOSE) {
            SAME_BYTES(bytes);
        } else if (in.op == ACTION_BEGIN) {
            SAME_TEXT(harness);
            SAME(seconds);
        } else if (in.op == ACTION_END || in.op == ACTION_NOTE) {
            SAME_TEXT(text);
            SAME(succeeded);
        } else {
            SAME(step.kind);
            SAME(step.resumes);
            SAME(step.installs);
            SAME(step.only_asks);
            SAME_BYTES(step.bytes);
            SAME_TEXT(step.path);
            SAME(step.output_max);
            SAME(step.seconds);
            SAME_TEXT(step.model.provider);
            SAME_TEXT(step.model.name);
            SAME(step.model.turns);
            SAME(step.model.context_tokens);
        }
    }
}

TEST(news_comes_back)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct task_news out,
            in = {below(NEWS_UNKNOWN), any_id(),   any_id(),   any_id(),
                  TASK_STATE_UNKNOWN,  any_text(), any_text(), any_text(),
                  any_text(),          below(2),   below(2),   .commands = span_text(any_text())};
        if (in.op == NEWS_STATE)
            in.state = below(TASK_STATE_UNKNOWN);
        for (unsigned left = in.knows_changes ? below(4) : 0; left; left--)
            task_changes_add(&in.changes, span_text(any_text()), below(99), below(99));
        assert_true(task_news_parse(sent(task_news_frame(&in)), &out));
        SAME(op);
        SAME_ID(task);
        SAME_ID(agent);
        SAME_ID(asker);
        SAME(state);
        SAME_TEXT(text);
        SAME_TEXT(harness);
        SAME_TEXT(hash);
        SAME_TEXT(output);
        SAME(failed);
        SAME(knows_changes);
        SAME(changes.count);
        SAME_BYTES(commands);
        task_changes_free(&in.changes);
        task_changes_free(&out.changes);
    }
}

TEST(a_later_versions_op_or_step_is_taken_for_no_other)
{
    struct frame frame = {FRAME_TASK_ACTION, json_pack("{ss so ss}", "op", "step", "task",
                                                       json_id(any_id()), "kind", "dance")};
    struct task_action action;

    assert_true(task_action_parse(&frame, &action));
    assert_int_equal(step_check(&action.step, NULL), ERR_UNSUPPORTED);
    json_object_set_new(frame.fields, "op", json_string("dance"));
    assert_true(task_action_parse(&frame, &action));
    assert_int_equal(action.op, ACTION_UNKNOWN);
    json_object_del(frame.fields, "task");
    assert_false(task_action_parse(&frame, &action));
    frame_clear(&frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ask_and_typing_come_back),
        cmocka_unit_test(requests_come_back),
        cmocka_unit_test(orders_come_back),
        cmocka_unit_test(actions_come_back),
        cmocka_unit_test(news_comes_back),
        cmocka_unit_test(a_later_versions_op_or_step_is_taken_for_no_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
