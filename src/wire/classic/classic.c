/* The envelope's operations, and the way out for each of our frames. */
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "wire/classic/private.h"

#define PAINTS_PER_SECOND 10
#define LACKS "in a classic room the relay knows the password, and every member sees every frame"

static struct classic *classic_of(struct envelope *envelope)
{
    return (struct classic *)envelope;
}

enum err classic_say(struct classic *c, struct span text, const struct echo *echo, struct why *why)
{
    uint8_t iv[FERNET_BLOCK];
    struct buf token = {0};

    if (text.len > FERNET_TEXT_MAX(CLASSIC_TOKEN_MAX))
        return fail_with(why, ERR_LIMIT, "that is more than the %d bytes that a message holds here",
                         FERNET_TEXT_MAX(CLASSIC_TOKEN_MAX));
    randombytes_buf(iv, sizeof iv);
    fernet_seal(&c->login.key, text, (uint64_t)clock_wall() / 1000, iv, &token);
    if (echo) {
        struct echo watched = *echo;
        watched.tag = inbox_tag(buf_span(&token));
        watched.token_len = token.len;
        buf_put(&c->echoes, &watched, sizeof watched);
    }
    c->envelope.sink.transmit(c->envelope.sink.context, buf_span(&token), true);
    buf_free(&token);
    return ERR_OK;
}

void classic_control(struct classic *c, json_t *control, const struct echo *echo)
{
    struct buf text = {0};
    struct why why;

    fields_write(control, JSON_COMPACT, &text);
    if (classic_say(c, buf_span(&text), echo, &why))
        classic_warn(c, "a control frame was not sent: %s", why.text);
    buf_free_wiped(&text);
}

void classic_deliver(struct classic *c, const struct person *from, struct frame frame)
{
    c->envelope.sink.deliver(c->envelope.sink.context, &(struct delivery){from, frame});
    frame_clear(&frame);
}

void classic_warn(struct classic *c, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    c->envelope.sink.warn(c->envelope.sink.context, text);
    free(text);
}

static enum err give_nothing(struct classic *c UNUSED, struct participant *to UNUSED,
                             const struct frame *frame UNUSED, struct why *why UNUSED)
{
    return ERR_OK;
}

/* A kind that is missing here cannot work in a classic room. */
static giver *const givers[FRAME_KIND_COUNT] = {
    [FRAME_BYE] = give_nothing,  /* every departure is for good */
    [FRAME_BEAT] = give_nothing, /* the relay drops no paint */
    [FRAME_KICKED] = kick_give,
    [FRAME_NOTICE] = carry_give,
    [FRAME_STATUS] = cast_give_status,
    [FRAME_PAINT] = cast_give_paint,
    [FRAME_SCREEN] = cast_give_screen,
    [FRAME_SCREEN_REQUEST] = watch_give_screen_request,
    [FRAME_KEYS] = watch_give_keys,
    [FRAME_DRIVE_REQUEST] = watch_give_drive_request,
    [FRAME_REFUSAL] = carry_give,
    [FRAME_TYPING] = agents_give_typing,
    [FRAME_PREVIEW] = agents_give_preview,
    [FRAME_TASK_REQUEST] = carry_give,
    [FRAME_TASK_ORDER] = carry_give,
    [FRAME_TASK_ACTION] = carry_give,
    [FRAME_TASK] = carry_give,
    [FRAME_PINS] = carry_give,
    [FRAME_OFFER] = offers_out_give,
    [FRAME_FILE] = offers_give_file,
    [FRAME_STREAM] = offers_give_stream,
};

bool classic_is_carried(enum frame_kind kind)
{
    return givers[kind] == carry_give || kind == FRAME_STATUS || kind == FRAME_SCREEN_REQUEST ||
           kind == FRAME_DRIVE_REQUEST;
}

static enum err give(struct classic *c, struct participant *to, const struct frame *frame,
                     struct why *why)
{
    if (!givers[frame->kind] || !to == (frame_route(frame->kind) == ROUTE_LINK))
        return fail_with(why, ERR_UNSUPPORTED, "that cannot work here: " LACKS);
    return givers[frame->kind](c, to, frame, why);
}

static enum err post(struct envelope *envelope, const struct frame *frame, uint64_t *number,
                     struct why *why)
{
    if (frame->kind == FRAME_CHAT)
        return talk_give(classic_of(envelope), frame->bytes, number, why);
    return give(classic_of(envelope), NULL, frame, why);
}

static enum err send_to(struct envelope *envelope, struct id to, const struct frame *frame,
                        int64_t now UNUSED, struct why *why)
{
    struct participant *other = people_find(classic_of(envelope), to);

    if (!other)
        return fail_with(why, ERR_MISSING, "that member is not in the room");
    return give(classic_of(envelope), other, frame, why);
}

static void flush(struct envelope *envelope)
{
    struct classic *c = classic_of(envelope);

    if (!c->inside)
        return;
    cast_flush(c);
    watch_flush(c);
    offers_out_flush(c);
}

static bool is_holding(const struct envelope *envelope)
{
    return offers_out_is_holding((const struct classic *)envelope);
}

static void receive(struct envelope *envelope, struct span bytes, int64_t now UNUSED)
{
    struct classic *c = classic_of(envelope);
    json_t *message = fields_parse(bytes);

    inbox_take(c, message);
    json_decref(message);
    if (c->inside)
        cast_flush(c);
}

static enum err login(struct envelope *envelope, const struct login_reply *reply,
                      struct login_request *next, struct why *why)
{
    return login_step(&classic_of(envelope)->login, reply, next, why);
}

static void disconnected(struct envelope *envelope)
{
    struct classic *c = classic_of(envelope);

    c->inside = c->previewing = false;
    offers_forget(c, NULL);
    people_disconnected(c);
}

static void classic_free(struct envelope *envelope)
{
    struct classic *c = classic_of(envelope);

    disconnected(envelope);
    people_free(c);
    json_decref(c->cast.status);
    json_decref(c->cast.acl);
    buf_free(&c->echoes);
    free(c->model);
    free_wiped(c->password, strlen(c->password));
    free_wiped(c, sizeof *c);
}

static const struct envelope_ops ops = {
    .login = login,
    .receive = receive,
    .disconnected = disconnected,
    .post = post,
    .send = send_to,
    .flush = flush,
    .is_holding = is_holding,
    .free = classic_free,
};

struct envelope *classic_new(const struct classic_options *options)
{
    struct classic *c = xcalloc(1, sizeof *c);

    c->envelope = (struct envelope){
        .ops = &ops,
        .lacks = LACKS,
        .paints_per_second = PAINTS_PER_SECOND,
        /* One byte is kept for escaping. */
        .chat_max = FERNET_TEXT_MAX(CLASSIC_TOKEN_MAX) - 1,
    };
    c->self = *options->self;
    c->password = xstrdup(options->password);
    c->password_changed = options->password_changed;
    c->context = options->context;
    c->model = options->model ? xstrdup(options->model) : NULL;
    c->login = (struct login){c->self.name, c->password};
    return &c->envelope;
}
