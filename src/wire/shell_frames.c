#include "wire/shell_frames.h"

#include "base/alloc.h"

const char *const size_rule_names[SIZE_RULES] = {
    [SIZE_OWNER] = "owner", [SIZE_FIT] = "fit", [SIZE_FIXED] = "fixed"};

/* So that sums of line numbers cannot overflow, here or in JavaScript. */
#define LINE_NUMBER_MAX ((int64_t)1 << 50)

static const char *const request_names[SHELL_OPS] = {
    [SHELL_WATCH] = "watch", [SHELL_SCREEN] = "screen",   [SHELL_RECEIPT] = "receipt",
    [SHELL_OPEN] = "open",   [SHELL_RESTART] = "restart", [SHELL_CLOSE] = "close",
    [SHELL_SIZE] = "size",   [SHELL_COLORS] = "colors",   [SHELL_LINES] = "lines",
};

static const char *const news_names[SHELL_NEWS_OPS] = {[SHELL_ANSWER] = "answer",
                                                       [SHELL_SHOWN] = "shown",
                                                       [SHELL_ACTIVE] = "active",
                                                       [SHELL_COPY] = "copy",
                                                       [SHELL_OLD_LINES] = "lines"};

unsigned shell_number_of(const json_t *value)
{
    json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;

    return number >= 0 && number < SHELL_NONE ? (unsigned)number : SHELL_NONE;
}

static json_t *json_shell(unsigned number)
{
    return number == SHELL_NONE ? NULL : json_integer(number);
}

static bool read_shell(const struct frame *frame, struct shell_id *out)
{
    out->number = shell_number_of(json_object_get(frame->fields, "shell"));
    return frame_id(frame, "sandbox", &out->sandbox);
}

static bool read_later_shell(const struct frame *frame, struct shell_id *out)
{
    return read_shell(frame, out) && out->number != SHELL_MAIN && out->number != SHELL_NONE;
}

static json_t *json_lines(struct shell_lines lines)
{
    return lines.is_given ? json_pack("[IIII]", (json_int_t)lines.epoch, (json_int_t)lines.oldest,
                                      (json_int_t)lines.from, (json_int_t)lines.to)
                          : NULL;
}

static struct shell_lines read_lines(const struct frame *frame)
{
    const json_t *list = json_object_get(frame->fields, "lines");
    int64_t n[4];

    for (size_t i = 0; i < COUNT(n); i++) {
        n[i] = json_integer_value(json_array_get(list, i));
        if (!json_is_integer(json_array_get(list, i)) || n[i] < -LINE_NUMBER_MAX ||
            n[i] > LINE_NUMBER_MAX)
            return (struct shell_lines){0};
    }
    return n[2] <= n[3] ? (struct shell_lines){true, n[0], n[1], n[2], n[3]}
                        : (struct shell_lines){0};
}

struct frame paint_message_frame(struct paint_message paint)
{
    bool has_own_kind = paint.shell.number == SHELL_MAIN && !paint.is_direct;
    bool has_base = paint.kind == FRAME_PAINT;
    json_t *fields = json_pack(
        "{sososososo*so*so*so*so*so*}", "sandbox", json_id(paint.shell.sandbox), "number",
        json_integer(paint.number), "cols", json_integer(paint.cols), "rows",
        json_integer(paint.rows), "base", has_base ? json_integer(paint.base) : NULL, "shell",
        has_own_kind ? NULL : json_integer(paint.shell.number), "whole",
        !has_own_kind && paint.kind == FRAME_SCREEN ? json_true() : NULL, "direct",
        paint.is_direct ? json_true() : NULL, "receipt",
        paint.receipt ? json_integer(paint.receipt) : NULL, "lines", json_lines(paint.lines));

    if (!has_own_kind)
        paint.kind = has_base && !paint.is_direct ? FRAME_SHELL_PAINT : FRAME_SHELL_UPDATE;
    return (struct frame){paint.kind, fields, paint.bytes};
}

static enum frame_kind kind_of_paint(const struct frame *frame)
{
    if (frame->kind != FRAME_SHELL_UPDATE)
        return frame->kind == FRAME_SHELL_PAINT ? FRAME_PAINT : frame->kind;
    if (frame_flag(frame, "whole"))
        return FRAME_SCREEN;
    return json_object_get(frame->fields, "base") ? FRAME_PAINT : FRAME_BEAT;
}

bool paint_message_parse(const struct frame *frame, struct paint_message *out)
{
    enum frame_kind kind = kind_of_paint(frame);

    *out = (struct paint_message){.kind = kind, .bytes = frame->bytes};
    if (kind != FRAME_PAINT && kind != FRAME_BEAT && kind != FRAME_SCREEN)
        return false;
    out->number = frame_number(frame, "number", 0);
    out->base = frame_number(frame, kind == FRAME_PAINT ? "base" : "number", -1);
    out->cols = frame_number(frame, "cols", 0);
    out->rows = frame_number(frame, "rows", 0);
    out->lines = read_lines(frame);
    out->is_direct = frame->kind == FRAME_SHELL_UPDATE && frame_flag(frame, "direct");
    if (out->is_direct) {
        out->receipt = frame_number(frame, "receipt", 0);
        return read_shell(frame, &out->shell) && out->shell.number != SHELL_NONE;
    }
    /* Paint for the whole room has a kind of its own, which is posted. */
    if (frame->kind == FRAME_SHELL_UPDATE && kind == FRAME_PAINT)
        return false;
    return kind == frame->kind ? frame_id(frame, "sandbox", &out->shell.sandbox)
                               : read_later_shell(frame, &out->shell);
}

struct frame keys_message_next_frame(struct keys_message *keys)
{
    struct span head = span_head(keys->bytes, KEYS_MAX);
    bool is_main = keys->shell.number == SHELL_MAIN;

    keys->bytes = span_skip(keys->bytes, KEYS_MAX);
    return (struct frame){is_main ? FRAME_KEYS : FRAME_SHELL_KEYS,
                          json_pack("{soso*}", "sandbox", json_id(keys->shell.sandbox), "shell",
                                    is_main ? NULL : json_integer(keys->shell.number)),
                          head};
}

bool keys_message_parse(const struct frame *frame, struct keys_message *out)
{
    *out = (struct keys_message){.bytes = frame->bytes};
    if (frame->kind == FRAME_SHELL_KEYS)
        return read_later_shell(frame, &out->shell);
    return frame->kind == FRAME_KEYS && frame_id(frame, "sandbox", &out->shell.sandbox);
}

struct frame screen_request_frame(struct screen_request request)
{
    return (struct frame){FRAME_SCREEN_REQUEST,
                          json_pack("{sbso*}", "fresh", request.is_fresh, "receipts",
                                    request.gives_receipts ? json_true() : NULL)};
}

bool screen_request_parse(const struct frame *frame, struct screen_request *out)
{
    if (frame->kind != FRAME_SCREEN_REQUEST)
        return false;
    *out = (struct screen_request){frame_flag(frame, "fresh"), frame_flag(frame, "receipts")};
    return true;
}

struct frame shell_request_frame(const struct shell_request *request)
{
    json_t *also = request->also_count ? json_array() : NULL;

    for (size_t i = 0; i < request->also_count; i++)
        json_array_append_new(also, json_integer(request->also[i]));
    return (struct frame){
        FRAME_SHELL_REQUEST,
        json_pack("{sssoso*so*ss*ss*so*so*so*so*so*so*}", "op", request_names[request->op],
                  "sandbox", json_id(request->shell.sandbox), "shell",
                  json_shell(request->shell.number), "fresh",
                  request->is_fresh ? json_true() : NULL, "name", request->name, "size",
                  request->op == SHELL_SIZE ? size_rule_names[request->rule] : NULL, "cols",
                  request->cols ? json_integer(request->cols) : NULL, "rows",
                  request->rows ? json_integer(request->rows) : NULL, "also", also, "receipt",
                  request->receipt ? json_integer(request->receipt) : NULL, "lines",
                  json_lines(request->lines), "awaited", request->is_awaited ? json_true() : NULL),
        request->colors};
}

bool shell_request_parse(const struct frame *frame, struct shell_request *out)
{
    if (frame->kind != FRAME_SHELL_REQUEST)
        return false;
    const json_t *also = json_object_get(frame->fields, "also");
    *out = (struct shell_request){
        .op = frame_choice(frame, "op", request_names, SHELL_OPS),
        .is_fresh = frame_flag(frame, "fresh"),
        .name = frame_text(frame, "name"),
        .rule = frame_choice(frame, "size", size_rule_names, SIZE_RULES),
        .cols = frame_number(frame, "cols", 0),
        .rows = frame_number(frame, "rows", 0),
        .colors = frame->bytes,
        .receipt = frame_number(frame, "receipt", 0),
        .lines = read_lines(frame),
        .is_awaited = frame_flag(frame, "awaited"),
        .also_count = MIN(json_array_size(also), SHELLS_MAX),
    };
    for (size_t i = 0; i < out->also_count; i++)
        out->also[i] = shell_number_of(json_array_get(also, i));
    return out->op != SHELL_OPS && (out->op != SHELL_SIZE || out->rule != SIZE_RULES) &&
           read_shell(frame, &out->shell);
}

struct frame shell_news_frame(struct shell_news news)
{
    struct span bytes = news.op == SHELL_OLD_LINES ? news.paint : news.refusal;

    return (struct frame){FRAME_SHELL_NEWS,
                          json_pack("{sssoso*so*so*}", "op", news_names[news.op], "sandbox",
                                    json_id(news.shell.sandbox), "shell",
                                    json_shell(news.shell.number), "lines", json_lines(news.lines),
                                    "wrapped", news.is_wrapped ? json_true() : NULL),
                          news.op == SHELL_COPY ? news.copied : bytes};
}

bool shell_news_parse(const struct frame *frame, struct shell_news *out)
{
    if (frame->kind != FRAME_SHELL_NEWS)
        return false;
    *out = (struct shell_news){frame_choice(frame, "op", news_names, SHELL_NEWS_OPS),
                               .refusal = frame->bytes,
                               .copied = frame->bytes,
                               .lines = read_lines(frame),
                               .paint = frame->bytes,
                               .is_wrapped = frame_flag(frame, "wrapped")};
    return out->op != SHELL_NEWS_OPS && read_shell(frame, &out->shell);
}

struct frame shell_uses_frame(struct id sandbox, const struct shell_use *uses, size_t count)
{
    json_t *members = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(members, json_pack("{soso*so*}", "member", json_id(uses[i].member),
                                                 "watches", json_shell(uses[i].watches), "types",
                                                 json_shell(uses[i].types_in)));
    return (struct frame){FRAME_SHELL_USES,
                          json_pack("{soso}", "sandbox", json_id(sandbox), "members", members)};
}

bool shell_uses_parse(const struct frame *frame, struct id *sandbox, struct shell_use **uses,
                      size_t *count)
{
    if (frame->kind != FRAME_SHELL_USES || !frame_id(frame, "sandbox", sandbox))
        return false;
    const json_t *members = json_object_get(frame->fields, "members");
    *uses = xcalloc(json_array_size(members), sizeof **uses);
    *count = 0;
    for (size_t i = 0; i < json_array_size(members); i++) {
        struct frame entry = {.fields = json_array_get(members, i)};
        struct shell_use use = {
            .watches = shell_number_of(json_object_get(entry.fields, "watches")),
            .types_in = shell_number_of(json_object_get(entry.fields, "types")),
        };
        if (frame_id(&entry, "member", &use.member))
            (*uses)[(*count)++] = use;
    }
    return true;
}
