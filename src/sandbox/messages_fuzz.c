/* Any frame goes through the decoders of tasks, the shell and transfers. What one of them accepts
 * must come through its encoder and the decoder again unchanged. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "room/task_messages.h"
#include "wire/ask.h"
#include "wire/shell_frames.h"
#include "wire/transfer_frames.h"

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* Each of these decodes a frame and encodes the result; false if it is not theirs. */
typedef bool recoder(const struct frame *in, struct frame *out);

static bool recode_request(const struct frame *in, struct frame *out)
{
    struct task_request request;

    if (!task_request_parse(in, &request) || request.op == TASK_REQUEST_UNKNOWN)
        return false;
    *out = task_request_frame(&request);
    return true;
}

static bool recode_order(const struct frame *in, struct frame *out)
{
    struct task_order order;

    if (!task_order_parse(in, &order) || order.op == ORDER_UNKNOWN)
        return false;
    *out = task_order_frame(&order);
    return true;
}

static bool recode_action(const struct frame *in, struct frame *out)
{
    struct task_action action;
    struct why why;

    if (!task_action_parse(in, &action) || action.op == ACTION_UNKNOWN)
        return false;
    require(action.seconds >= 0 && action.seconds <= TASK_SECONDS_MAX);
    require(action.step.output_max >= STEP_OUTPUT_MIN && action.step.output_max <= STEP_FILE_MAX);
    if (action.op == ACTION_STEP && step_check(&action.step, &why))
        return false;
    *out = task_action_frame(&action);
    return true;
}

static bool recode_news(const struct frame *in, struct frame *out)
{
    struct task_news news;

    if (!task_news_parse(in, &news))
        return false;
    bool is_known =
        news.op == NEWS_STATE ? news.state != TASK_STATE_UNKNOWN : news.op != NEWS_UNKNOWN;
    require(news.changes.count <= CHANGES_LISTED_MAX);
    /* Paths are cleaned as they are read, and may grow, so they are left out of the comparison. */
    news.knows_changes = false;
    if (is_known)
        *out = task_news_frame(&news);
    task_changes_free(&news.changes);
    return is_known;
}

static bool recode_ask(const struct frame *in, struct frame *out)
{
    enum request_kind kind;

    if (!ask_parse(in, &kind))
        return false;
    *out = ask_frame(kind, in->bytes);
    return true;
}

static bool recode_typing(const struct frame *in, struct frame *out)
{
    if (in->kind != FRAME_TYPING)
        return false;
    *out = typing_frame(typing_parse(in));
    return true;
}

static bool recode_shell(const struct frame *in, struct frame *out)
{
    struct paint_message paint;
    struct keys_message keys;
    struct screen_request request;

    if (paint_message_parse(in, &paint))
        *out = paint_message_frame(paint);
    else if (keys_message_parse(in, &keys))
        *out = keys_message_next_frame(&keys);
    else if (screen_request_parse(in, &request))
        *out = screen_request_frame(request);
    else
        return false;
    return true;
}

static bool recode_shells(const struct frame *in, struct frame *out)
{
    struct shell_request request;
    struct shell_news news;
    struct shell_use *uses = NULL;
    struct id sandbox;
    size_t count;

    if (shell_request_parse(in, &request))
        *out = shell_request_frame(&request);
    else if (shell_news_parse(in, &news))
        *out = shell_news_frame(news);
    else if (shell_uses_parse(in, &sandbox, &uses, &count))
        *out = shell_uses_frame(sandbox, uses, count);
    else
        return false;
    free(uses);
    return true;
}

static bool recode_file(const struct frame *in, struct frame *out)
{
    struct file_message message = file_parse(in);

    if (message.op == FILE_UNKNOWN)
        return false;
    *out = file_frame(&message);
    return true;
}

static bool recode_params(const struct frame *in, struct frame *out)
{
    struct copy_params copy;

    if (in->kind != FRAME_STREAM)
        return false;
    *out = (struct frame){FRAME_STREAM, copy_params_parse(in->fields, &copy)
                                            ? copy_params_pack(&copy)
                                            : file_fetch_params(file_fetch_parse(in->fields))};
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static recoder *const recoders[] = {recode_request, recode_order,  recode_action, recode_news,
                                        recode_ask,     recode_typing, recode_shell,  recode_shells,
                                        recode_file,    recode_params};
    struct frame frame, first, second;

    if (frame_parse(span_of(data, size), &frame))
        return 0;
    for (size_t i = 0; i < COUNT(recoders); i++) {
        if (!recoders[i](&frame, &first))
            continue;
        require(first.kind == frame.kind && first.fields);
        /* An id of all zeros is written as none, and then the frame may lack one that it needs. */
        if (recoders[i](&first, &second)) {
            require(json_equal(first.fields, second.fields));
            require(span_equal(first.bytes, second.bytes));
            frame_clear(&second);
        }
        frame_clear(&first);
    }
    frame_clear(&frame);
    return 0;
}
