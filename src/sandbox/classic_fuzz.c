/* A member of a classic room hears anything from the relay, and from two members with the key,
 * while it owns, watches, offers and accepts. The input is lines: a letter of `step`, then text. */
#include <stdlib.h>

#include "base/fuzz.h"
#include "room/custody.h"
#include "room/host.h"
#include "room/stream.h"
#include "sandbox/screen_sender.h"
#include "sandbox/viewer.h"
#include "wire/classic/classic.h"
#include "wire/classic/fernet.h"
#include "wire/classic/fields.h"

#define STEPS_MAX 40
#define INIT                                                                                       \
    "{\"type\":\"init\",\"users\":[{\"user_id\":\"a\",\"username\":\"ann\"},"                      \
    "{\"user_id\":\"b\",\"username\":\"bob\"}]}"

struct world {
    struct room *room;
    struct term *term;
    struct screen_sender *screen_sender;
    int64_t now;
    json_t *sent;        /* tokens that the relay has yet to echo */
    struct buf offer_id; /* of our last offer, which `$` in a message stands for */
};

/* What a member has before any login. */
static const struct fernet_key key;

static int64_t now(void *context)
{
    return ((struct world *)context)->now;
}

static void wake(void *context UNUSED, int64_t when UNUSED)
{
}

static size_t backlog(void *context UNUSED)
{
    return 0;
}

/* Whatever happens, hack-house must be able to read what we send. */
static void transmit(void *context, struct span token, bool is_text)
{
    struct world *world = context;
    struct buf text = {0};

    if (!is_text || token.len > CLASSIC_TOKEN_MAX || fernet_open(&key, token, &text))
        abort();
    json_t *control = fields_parse(buf_span(&text));
    if (!control && span_starts(buf_span(&text), "{\"_"))
        abort();
    if (strcmp(json_text_at(control, "_ft"), "offer") == 0) {
        world->offer_id.len = 0;
        buf_put_span(&world->offer_id, fields_span(control, "id"));
    }
    json_array_append_new(world->sent, json_stringn((const char *)token.data, token.len));
    json_decref(control);
    buf_free(&text);
}

static void pass_on(struct world *world, const char *sender, const char *token)
{
    struct buf message = {0};

    fields_write(
        json_pack("{sss{ssss}}", "type", "message", "data", "username", sender, "text", token), 0,
        &message);
    room_receive(world->room, buf_span(&message));
    buf_free(&message);
}

static void hear(struct world *world, const char *sender, struct span line)
{
    static const uint8_t iv[FERNET_BLOCK];
    struct buf text = {0}, token = {0};

    for (size_t i = 0; i < line.len; i++)
        buf_put_span(&text,
                     line.data[i] == '$' ? buf_span(&world->offer_id) : span_of(line.data + i, 1));
    fernet_seal(&key, buf_span(&text), (uint64_t)world->now, iv, &token);
    pass_on(world, sender, buf_text(&token));
    buf_free(&text);
    buf_free(&token);
}

static void echo(struct world *world)
{
    json_t *sent = world->sent;

    world->sent = json_array();
    for (size_t i = 0; i < json_array_size(sent); i++)
        pass_on(world, "me", json_string_value(json_array_get(sent, i)));
    json_decref(sent);
}

static void release(void *stream)
{
    stream_release(stream);
}

static const struct stream_hooks sending = {.end = release}, receiving = {0};

static enum err serve_file(void *context UNUSED, struct stream *stream,
                           const struct member *from UNUSED, const json_t *params UNUSED,
                           struct why *why UNUSED)
{
    stream_adopt(stream, &sending, stream);
    stream_write(stream, span_text("data"));
    stream_end(stream);
    return ERR_OK;
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct world *world = context;
    struct stream *stream;
    struct why why;

    if (frame->kind == FRAME_OFFER || strcmp(frame_text(frame, "op"), "offer") == 0)
        stream_open(world->room, from->id, "file", json_pack("{ss}", "id", frame_text(frame, "id")),
                    &receiving, NULL, &stream, &why);
    /* Nobody is ever granted anything. */
    if (frame->kind == FRAME_KEYS)
        abort();
}

static void summon(struct world *world)
{
    if (world->screen_sender || custody_may_claim(world->room, NULL))
        return;
    custody_claim(world->room, (struct id){0}, "local", false);
    world->term = term_new(20, 5, TERM_SCROLLBACK_DEFAULT);
    world->screen_sender = screen_sender_new(world->room, (struct shell_id){0}, world->term);
    custody_set_phase(world->room, SANDBOX_READY);
}

static void try_login(struct span body)
{
    struct envelope *envelope =
        classic_new(&(struct classic_options){&(struct person){.name = "me"}, ""});
    struct login_reply reply = {span_starts(body, "{") ? 200 : 400, body};
    struct login_request next = {0};
    struct why why;

    for (enum err err = ERR_OK; !err; next = (struct login_request){0}) {
        err = envelope->ops->login(envelope, &reply, &next, &why);
        /* The relay cannot have proved itself to a login that was never begun. */
        if (!err && !next.body)
            abort();
        free(next.path);
        free(next.body);
    }
    envelope->ops->free(envelope);
}

static void step(struct world *world, uint8_t letter, struct span text)
{
    switch (letter) {
    case 'a':
    case 'b':
        hear(world, letter == 'a' ? "ann" : "bob", text);
        break;
    case 'r':
        room_receive(world->room, text);
        break;
    case 'e':
        echo(world);
        break;
    case 'd':
        room_disconnected(world->room, "cut");
        room_receive(world->room, text.len ? text : span_text(INIT));
        break;
    case 'c':
        room_chat(world->room, text, NULL);
        break;
    case 's':
        summon(world);
        break;
    case 'o':
        room_post(world->room, (struct frame){FRAME_OFFER, json_pack("{ss}", "id", "ours")}, NULL);
        break;
    case 'l':
        try_login(text);
        break;
    default:
        break;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct room_hooks hooks = {.frame = on_frame};
    struct world world = {.sent = json_array()};
    struct room_host host = {
        .context = &world, .now = now, .wake = wake, .transmit = transmit, .backlog = backlog};
    struct span rest = span_of(data, size);

    world.room =
        room_new(classic_new(&(struct classic_options){&(struct person){.name = "me"}, ""}), &host);
    struct viewer *viewer = viewer_new(world.room, SHELL_MAIN);
    room_attach(world.room, &hooks, &world);
    stream_serve(world.room, "file", RIGHT_ANYONE, serve_file, NULL);
    room_receive(world.room, span_text(INIT));
    for (int count = 0; count < STEPS_MAX && rest.len; count++) {
        const uint8_t *end = memchr(rest.data, '\n', rest.len);
        struct span line = span_head(rest, end ? (size_t)(end - rest.data) : rest.len);
        world.now += 2500;
        step(&world, rest.data[0], span_skip(line, 1));
        room_tick(world.room);
        rest = span_skip(rest, line.len + 1);
    }
    screen_sender_free(world.screen_sender);
    term_free(world.term);
    viewer_free(viewer);
    room_free(world.room);
    json_decref(world.sent);
    buf_free(&world.offer_id);
    return 0;
}
