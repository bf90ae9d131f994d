/* The real client against the real server, on one loop. */
#include "relay/server.h"

#include <event2/event.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "net/exchange.h"
#include "net/ws_client.h"
#include "relay/relay.h"
#include "wire/sealed/door.h"
#include "wire/sealed/relay_message.h"

struct rig {
    struct event_base *base;
    struct tls_server *tls;
    struct server *server;
    struct endpoint endpoint;

    struct peer *peer;
    size_t server_got;
    bool peer_closed, server_drained;

    struct ws_client *client;
    bool opened, drained, closed, free_on_message, last_was_text;
    size_t messages;
    struct buf last;
    enum err err;
    int code;
    struct why why;
};

#define RUN_UNTIL(rig, condition)                                                                  \
    while (!(condition))                                                                           \
    event_base_loop((rig)->base, EVLOOP_ONCE)

static void send_message(struct peer *peer, enum ws_opcode opcode, struct span message)
{
    struct packet *frame = ws_encode(opcode, message, SPAN_EMPTY, NULL);

    peer_send(peer, frame);
    packet_release(frame);
}

static void echo(void *context, struct span message, bool is_text)
{
    struct rig *rig = context;

    rig->server_got += message.len;
    send_message(rig->peer, is_text ? WS_TEXT : WS_BINARY, message);
}

static void note_peer_closed(void *context)
{
    ((struct rig *)context)->peer_closed = true;
}

static void upgrade(void *context, struct request *request)
{
    static const struct peer_events events = {.message = echo, .closed = note_peer_closed};
    struct rig *rig = context;

    rig->peer = request_upgrade(request, &events, rig);
    peer_admit(rig->peer);
}

static void describe(void *context UNUSED, struct request *request)
{
    char *name = request_query(request, "name");
    struct buf text = {0};

    buf_printf(&text, "%s ", name);
    buf_put_span(&text, request_last_segment(request));
    buf_put_span(&text, request_body(request));
    request_respond(request, &(struct response){409, "application/json", .body = buf_span(&text)});
    buf_free(&text);
    free(name);
}

static void on_opened(void *context)
{
    ((struct rig *)context)->opened = true;
}

static void on_message(void *context, struct span message, bool is_text)
{
    struct rig *rig = context;

    rig->messages++;
    rig->last.len = 0;
    rig->last_was_text = is_text;
    buf_put_span(&rig->last, message);
    if (rig->free_on_message) {
        ws_client_free(rig->client);
        rig->client = NULL;
    }
}

static void on_drained(void *context)
{
    ((struct rig *)context)->drained = true;
}

static void on_closed(void *context, enum err err, int code, const struct why *why)
{
    struct rig *rig = context;

    ws_client_free(rig->client);
    rig->client = NULL;
    rig->closed = true;
    rig->err = err;
    rig->code = code;
    rig->why = *why;
}

static void note_server_drained(void *context)
{
    ((struct rig *)context)->server_drained = true;
}

static struct rig *rig_new(bool tls)
{
    struct rig *rig = xcalloc(1, sizeof *rig);

    rig->base = event_base_new();
    if (tls)
        assert_int_equal(tls_server_generate(NULL, &rig->tls, NULL), ERR_OK);
    rig->server = server_new(
        rig->base, &(struct server_options){.limits = limits_embedded(), .tls = rig->tls});
    assert_int_equal(server_listen(rig->server, "127.0.0.1:0", NULL), ERR_OK);
    server_route(rig->server, "GET", "/echo", upgrade, rig);
    server_route(rig->server, "POST", "/describe/*", describe, rig);
    rig->endpoint.url = server_url(rig->server);
    return rig;
}

static void rig_free(struct rig *rig)
{
    ws_client_free(rig->client);
    server_free(rig->server);
    tls_server_free(rig->tls);
    event_base_free(rig->base);
    buf_free(&rig->last);
    free(rig);
}

static void start(struct rig *rig, const char *path)
{
    static const struct ws_client_events events = {
        .opened = on_opened, .message = on_message, .drained = on_drained, .closed = on_closed};

    rig->opened = rig->closed = false;
    rig->client = ws_client_open(rig->base, &rig->endpoint, path, &events, rig);
}

static struct rig *rig_connected(bool tls)
{
    struct rig *rig = rig_new(tls);

    start(rig, "/echo");
    RUN_UNTIL(rig, rig->opened || rig->closed);
    assert_string_equal(rig->why.text, "");
    return rig;
}

static void expect_failure(struct rig *rig, const char *path, enum err err, const char *words)
{
    start(rig, path);
    RUN_UNTIL(rig, rig->opened || rig->closed);
    if (!strstr(rig->why.text, words))
        fail_msg("'%s' lacks '%s'", rig->why.text, words);
    assert_int_equal(rig->err, err);
}

TEST(messages_of_every_size_come_back_whole)
{
    static const size_t sizes[] = {0, 1, 125, 126, 16383, 16384, 65535, 65536, 1 << 20};
    uint8_t *bytes = xmalloc(1 << 20);

    randombytes_buf(bytes, 1 << 20);
    for (int tls = 0; tls < 2; tls++) {
        struct rig *rig = rig_connected(tls);

        for (size_t i = 0; i < COUNT(sizes); i++) {
            ws_client_send(rig->client, span_of(bytes, sizes[i]));
            RUN_UNTIL(rig, rig->messages > i);
            assert_true(span_equal(buf_span(&rig->last), span_of(bytes, sizes[i])));
        }
        ws_client_send_text(rig->client, span_text("é"));
        RUN_UNTIL(rig, rig->messages > COUNT(sizes));
        assert_true(rig->last_was_text && rig->drained);
        assert_int_equal(ws_client_backlog(rig->client), 0);
        rig_free(rig);
    }
    free(bytes);
}

TEST(closing_first_sends_all_that_is_queued)
{
    static const uint8_t chunk[20000];

    for (int tls = 0; tls < 2; tls++) {
        struct rig *rig = rig_connected(tls);

        for (int i = 0; i < 300; i++)
            ws_client_send(rig->client, span_of(chunk, sizeof chunk));
        assert_true(ws_client_backlog(rig->client) > 300 * sizeof chunk);
        ws_client_close(rig->client, WS_CLOSE_NORMAL, "bye");
        RUN_UNTIL(rig, rig->closed && rig->peer_closed);
        assert_int_equal(rig->server_got, 300 * sizeof chunk);
        assert_int_equal(rig->err, ERR_OK);
        assert_int_equal(rig->messages, 0);
        rig_free(rig);
    }
}

TEST(a_client_freed_in_its_callback_hears_no_more)
{
    struct rig *rig = rig_connected(true);

    rig->free_on_message = true;
    for (int i = 0; i < 3; i++)
        send_message(rig->peer, WS_BINARY, span_text("x"));
    RUN_UNTIL(rig, rig->peer_closed);
    assert_int_equal(rig->messages, 1);
    assert_false(rig->closed);
    rig_free(rig);
}

TEST(a_client_can_be_freed_or_closed_at_any_stage)
{
    struct rig *rig = rig_new(true);

    for (int turns = 0; turns < 24; turns++) {
        start(rig, "/echo");
        for (int i = 0; i < turns / 2; i++)
            event_base_loop(rig->base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
        if (turns % 2) {
            ws_client_close(rig->client, WS_CLOSE_NORMAL, NULL);
            RUN_UNTIL(rig, rig->closed);
            assert_int_equal(rig->err, ERR_OK);
        }
        ws_client_free(rig->client);
        rig->client = NULL;
    }
    rig_free(rig);
}

TEST(the_servers_last_words_arrive_with_their_code)
{
    struct rig *rig = rig_connected(true);

    send_message(rig->peer, WS_BINARY, span_text("last"));
    peer_close(rig->peer, 4003, "wrong token");
    RUN_UNTIL(rig, rig->closed);
    assert_string_equal(buf_text(&rig->last), "last");
    assert_int_equal(rig->code, 4003);
    assert_string_equal(rig->why.text, "wrong token");
    assert_false(rig->peer_closed);
    rig_free(rig);
}

TEST(each_failure_has_its_own_error)
{
    struct rig *rig = rig_new(true), *plain = rig_new(false);

    expect_failure(rig, "/nothing", ERR_MISSING, "404: nothing is at this path");
    expect_failure(rig, "/healthz", ERR_UNSUPPORTED, "not a hackhouse relay");
    rig->endpoint.url.pin[URL_PIN_BYTES - 1] ^= 1;
    rig->endpoint.insecure = true;
    expect_failure(rig, "/echo", ERR_FORGED, "does not match its pin");
    rig->endpoint.url.has_pin = rig->endpoint.insecure = false;
    expect_failure(rig, "/echo", ERR_FORGED, "is not trusted");
    rig->endpoint.ca_file = "/nonexistent";
    expect_failure(rig, "/echo", ERR_USAGE, "cannot read certificates");
    rig->endpoint.url.tls = false;
    expect_failure(rig, "/echo", ERR_UNSUPPORTED, "this port speaks TLS");

    plain->endpoint.url.tls = plain->endpoint.insecure = true;
    expect_failure(plain, "/echo", ERR_UNSUPPORTED, "does not speak TLS");
    memcpy(plain->endpoint.url.host, "relay.invalid", sizeof "relay.invalid");
    expect_failure(plain, "/echo", ERR_OFFLINE, "cannot find relay.invalid");
    rig_free(plain);
    rig_free(rig);
}

static void on_answer(void *context, enum err err, const struct exchange_answer *answer,
                      const struct why *why UNUSED)
{
    struct rig *rig = context;

    rig->closed = true;
    rig->err = err;
    if (err)
        return;
    rig->code = answer->head->status;
    buf_put_span(&rig->last, answer->body);
}

TEST(a_post_reaches_its_route_under_a_prefix)
{
    struct rig *rig = rig_new(true);

    memcpy(rig->endpoint.url.prefix, "/team/hh", sizeof "/team/hh");
    rig->endpoint.url.has_pin = false;
    rig->endpoint.insecure = true;
    struct exchange *post = exchange_post(rig->base, &rig->endpoint, "/describe/it?x=1&name=a%20b",
                                          span_text("{}"), on_answer, rig);

    RUN_UNTIL(rig, rig->closed);
    assert_int_equal(rig->code, 409);
    assert_string_equal(buf_text(&rig->last), "a b it{}");
    exchange_free(post);
    rig_free(rig);
}

static struct relay_message last_message(struct rig *rig)
{
    struct relay_message message = {0};

    assert_int_equal(relay_message_parse(buf_span(&rig->last), &message), ERR_OK);
    return message;
}

static void knock(struct rig *rig, const struct room_keys *keys)
{
    static const uint8_t seed[KEY_SIZE];
    struct id_text room = id_hex(keys->room);
    char *path = xasprintf(RELAY_ROOM_PATH "%s", room.text);
    struct identity identity;
    struct buf enter = {0};

    rig->messages = 0;
    start(rig, path);
    RUN_UNTIL(rig, rig->messages);
    identity_from_seed(seed, &identity);
    buf_put_u8(&enter, RELAY_ENTER);
    door_write(&(struct door_entry){.may_open = true}, last_message(rig).body, keys, &identity,
               &enter);
    ws_client_send(rig->client, buf_span(&enter));
    RUN_UNTIL(rig, rig->closed || last_message(rig).type == RELAY_READY);
    buf_free(&enter);
    free(path);
}

TEST(an_embedded_relay_serves_only_the_hosts_room)
{
    static const uint8_t secret[SECRET_SIZE];
    struct rig *rig = rig_new(false);
    struct relay *relay =
        relay_new(rig->base, rig->server, &(struct relay_options){.only_allowed_rooms = true});
    struct room_keys keys;

    room_keys_from_secret(secret, &keys);
    knock(rig, &keys);
    assert_int_equal(last_message(rig).code, REFUSED_NO_ROOM);

    relay_allow_room(relay, keys.room.bytes);
    knock(rig, &keys);
    relay_close_room(relay, keys.room.bytes);
    RUN_UNTIL(rig, rig->closed);
    assert_int_equal(last_message(rig).code, REFUSED_CLOSED);
    knock(rig, &keys);
    assert_int_equal(last_message(rig).code, REFUSED_NO_ROOM);

    relay_allow_room(relay, keys.room.bytes);
    knock(rig, &keys);
    relay_shut_down(relay, RELAY_HOST_LEFT, note_server_drained, rig);
    RUN_UNTIL(rig, rig->closed && rig->server_drained);
    assert_int_equal(last_message(rig).code, REFUSED_CLOSED);
    rig_free(rig);
    relay_free(relay);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_of_every_size_come_back_whole),
        cmocka_unit_test(closing_first_sends_all_that_is_queued),
        cmocka_unit_test(a_client_freed_in_its_callback_hears_no_more),
        cmocka_unit_test(a_client_can_be_freed_or_closed_at_any_stage),
        cmocka_unit_test(the_servers_last_words_arrive_with_their_code),
        cmocka_unit_test(each_failure_has_its_own_error),
        cmocka_unit_test(a_post_reaches_its_route_under_a_prefix),
        cmocka_unit_test(an_embedded_relay_serves_only_the_hosts_room),
    };

    signal(SIGPIPE, SIG_IGN);
    /* No proxy of the machine's may be asked for the name that does not exist. */
    setenv("no_proxy", "*", 1);
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
