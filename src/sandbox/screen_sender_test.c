/* When paint goes out, on a clock that the test moves. */
#include "sandbox/screen_sender.h"

#include "base/testing.h"
#include "room/custody.h"
#include "room/stream.h"
#include "room/testbed.h"

struct stage {
    struct testbed *bed;
    struct bed_member *owner, *viewer;
    struct term *term;
    struct screen_sender *screen_sender;
    size_t paints;
    bool saw_prompt;
};

static void on_frame(void *context, const struct member *from UNUSED, const struct frame *frame)
{
    struct stage *stage = context;

    if (frame->kind != FRAME_PAINT)
        return;
    stage->paints++;
    stage->saw_prompt |= memchr(frame->bytes.data, '$', frame->bytes.len) != NULL;
}

static void open_stage(struct stage *stage)
{
    static const struct room_hooks hooks = {.frame = on_frame};
    struct id sandbox = id_random();

    *stage = (struct stage){bed_new()};
    stage->owner = bed_enter(stage->bed, "owner", false);
    stage->viewer = bed_enter(stage->bed, "viewer", false);
    struct room *owner = stage->owner->room;
    room_attach(stage->viewer->room, &hooks, stage);
    custody_claim(owner, sandbox, "local", false);
    stage->term = term_new(16, 4, TERM_SCROLLBACK_DEFAULT);
    stage->screen_sender = screen_sender_new(owner, (struct shell_id){sandbox}, stage->term);
    custody_set_phase(owner, SANDBOX_READY);
    bed_run(stage->bed, 1000);
}

static void close_stage(struct stage *stage)
{
    screen_sender_free(stage->screen_sender);
    term_free(stage->term);
    bed_free(stage->bed);
}

static void print(struct stage *stage, const char *text, int64_t pause)
{
    term_feed(stage->term, span_text(text));
    screen_sender_update(stage->screen_sender);
    bed_settle(stage->bed);
    bed_run(stage->bed, pause);
}

TEST(no_second_has_more_than_thirty_paints_even_with_a_key_held_down)
{
    for (int64_t pause = 1; pause <= 20; pause += 3) {
        struct stage stage;

        open_stage(&stage);
        for (int64_t elapsed = 0; elapsed + pause < 1000; elapsed += pause) {
            screen_sender_expect_answer(stage.screen_sender, NULL);
            print(&stage, "y\r\n", pause);
        }
        assert_in_range(stage.paints, 24, 30);
        close_stage(&stage);
    }
}

TEST(the_prompt_after_a_key_waits_for_no_flood)
{
    for (int length = 200; length < 240; length += 5) {
        struct stage stage;

        open_stage(&stage);
        for (int i = 0; i < length; i++)
            print(&stage, "y\r\n", 1);
        screen_sender_expect_answer(stage.screen_sender, NULL);
        print(&stage, "y\r\n", 1);
        print(&stage, "^C\r\n$ ", 3);
        assert_true(stage.saw_prompt);
        close_stage(&stage);
    }
}

static enum err take_stream(void *context UNUSED, struct stream *stream UNUSED,
                            const struct member *from UNUSED, const json_t *params UNUSED,
                            struct why *why UNUSED)
{
    return ERR_OK;
}

TEST(an_echo_waits_for_no_transfer)
{
    static const uint8_t bulk[2 * STREAM_CHUNK];
    struct stage stage;
    struct stream *stream;

    open_stage(&stage);
    stream_serve(stage.viewer->room, "bulk", RIGHT_ANYONE, take_stream, NULL);
    stream_open(stage.owner->room, stage.viewer->id, "bulk", NULL, NULL, NULL, &stream, NULL);
    bed_run(stage.bed, 1000);
    stream_write(stream, span_of(bulk, sizeof bulk));
    assert_in_range(room_backlog(stage.owner->room), sizeof bulk, SIZE_MAX);
    print(&stage, "$", 1);
    assert_true(stage.saw_prompt);
    close_stage(&stage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_second_has_more_than_thirty_paints_even_with_a_key_held_down),
        cmocka_unit_test(the_prompt_after_a_key_waits_for_no_flood),
        cmocka_unit_test(an_echo_waits_for_no_transfer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
