/* The parts of net/ that need no socket. relay/server_test.c and tests/relay/ cover the rest. */
#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "net/backoff.h"
#include "net/conn.h"
#include "net/http.h"
#include "net/proxy.h"
#include "net/send_queue.h"
#include "net/ws.h"

#define PIN "00112233445566778899aabbccddeeff"
#define BYTES(literal) span_of(literal, sizeof(literal) - 1)

TEST(urls_are_read_as_people_write_them)
{
    static const char *const cases[][2] = {
        {"https://Relay.Example", "https://relay.example:443"},
        {" HTTP://box:8080/\r\n", "http://box:8080"},
        {"wss://[::1]:9/team/hh//", "https://[::1]:9/team/hh"},
        {"https://[2001:DB8::1]/a#pin=" PIN, "https://[2001:db8::1]:443/a#pin=" PIN},
        {"https://10.0.0.1:1#pin=00112233445566778899AABBCCDDEEFF", "https://10.0.0.1:1#pin=" PIN},
    };
    struct url url;

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(url_parse(cases[i][0], &url, NULL), ERR_OK);
        char *text = url_format(&url);

        assert_string_equal(text, cases[i][1]);
        free(text);
    }
}

TEST(bad_urls_are_refused_without_repeating_a_secret)
{
    static const char *const cases[] = {
        "",
        "box:443",
        "hackhouse://box:1#SECRET",
        "https://box/#SECRET",
        "https://",
        "https://box:0",
        "https://box:",
        "https://box:65536",
        "https://[::1",
        "https://[box]:1",
        "https://[::1]x",
        "https://a b",
        "https://me@box",
        "https://box/a b",
        "https://box/?x",
        "https://box#pin=0011",
        "https://box#pin=zz112233445566778899aabbccddeeff",
        "http://box#pin=00112233445566778899aabbccddeeff",
    };
    struct url url;
    struct why why;

    for (size_t i = 0; i < COUNT(cases); i++) {
        if (url_parse(cases[i], &url, &why) != ERR_USAGE)
            fail_msg("'%s' was accepted", cases[i]);
        assert_null(strstr(why.text, "SECRET"));
    }
}

TEST(no_proxy_takes_names_domains_ports_and_ranges)
{
    static const struct {
        const char *list, *url;
        bool bypassed;
    } cases[] = {
        {"*", "https://a.example", true},
        {"other, Example", "https://a.example", true},
        {".a.example", "https://a.example", true},
        {"*.example", "https://b.a.example", true},
        {"ample", "https://a.example", false},
        {"a.example:443", "https://a.example", true},
        {"a.example:80", "https://a.example", false},
        {"10.0.0.0/9", "https://10.127.0.1", true},
        {"10.0.0.0/9", "https://10.128.0.1", false},
        {"0.1", "https://10.0.0.1", false},
        {"2001:db8::/32", "https://[2001:db8::5]", true},
        {"[2001:db8::5]:443", "https://[2001:db8::5]", true},
        {"0.0.0.0/0", "https://[2001:db8::5]", false},
        {",., ", "https://a.example", false},
    };
    struct url url;

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(url_parse(cases[i].url, &url, NULL), ERR_OK);
        if (proxy_is_bypassed(cases[i].list, &url) != cases[i].bypassed)
            fail_msg("'%s' is wrong for %s", cases[i].list, cases[i].url);
    }
}

TEST(a_proxy_is_chosen_by_scheme_and_never_for_loopback)
{
    struct proxy proxy;
    struct url url;
    struct why why;

    assert_int_equal(clearenv(), 0);
    setenv("HTTP_PROXY", "ignored:1", 1);
    setenv("HTTPS_PROXY", "http://me:p%40ss@gate:3128/", 1);
    url_parse("https://a.example", &url, NULL);
    assert_string_equal(proxy_variable(&url), "HTTPS_PROXY");
    assert_int_equal(proxy_read("HTTPS_PROXY", &proxy, NULL), ERR_OK);
    assert_string_equal(proxy.url.host, "gate");
    assert_int_equal(proxy.url.port, 3128);
    assert_true(span_equal(proxy.login, span_text("me:p%40ss")));

    setenv("https_proxy", "https://me:SECRET@gate", 1);
    assert_int_equal(proxy_read(proxy_variable(&url), &proxy, &why), ERR_USAGE);
    assert_null(strstr(why.text, "SECRET"));

    static const char *const direct[] = {"http://a.example", "https://localhost", "https://[::1]",
                                         "https://127.1.2.3"};
    for (size_t i = 0; i < COUNT(direct); i++) {
        url_parse(direct[i], &url, NULL);
        assert_null(proxy_variable(&url));
    }
    setenv("ALL_PROXY", "socks5h://gate", 1);
    url_parse("http://a.example", &url, NULL);
    assert_string_equal(proxy_variable(&url), "ALL_PROXY");
}

TEST(a_request_is_incomplete_until_its_last_byte)
{
    struct span in =
        span_text("GET /a?b HTTP/1.1\r\nconnection:  keep-alive, Upgrade \r\nX:\n\r\n");
    struct http_head head;

    for (size_t len = 0; len < in.len; len++)
        assert_int_equal(http_parse_request(span_head(in, len), &head), ERR_INCOMPLETE);
    assert_int_equal(http_parse_request(in, &head), ERR_OK);
    assert_int_equal(head.size, in.len);
    assert_true(span_equal(head.target, span_text("/a?b")));
    assert_true(http_header_lists(&head, "Connection", "upgrade"));
    assert_false(http_header_lists(&head, "Connection", "keep"));
}

TEST(ambiguous_requests_are_refused)
{
    static const char *const cases[] = {
        "\x16\x03\x01",
        "GET /\r\n",
        "GET  / HTTP/1.1\r\n",
        "PRI * HTTP/2.0\r\n",
        "GET / HTTP/1.1\r\nName : x\r\n",
        "GET / HTTP/1.1\r\nA: x\r\n folded: y\r\n",
        "GET / HTTP/1.1\r\nA: x\rB: y\r\n",
        "GET / HTTP/1.1\r\nnocolon\r\n",
    };
    static const char *const lengths[] = {
        "+1", "1, 1", "", "0x1", "99999999999999999999", "1\r\nContent-Length: 2"};
    struct http_head head;
    uint64_t length;

    for (size_t i = 0; i < COUNT(cases); i++)
        assert_int_equal(http_parse_request(span_text(cases[i]), &head), ERR_MALFORMED);
    for (size_t i = 0; i < COUNT(lengths); i++) {
        char *text = xasprintf("POST / HTTP/1.1\r\nContent-Length: %s\r\n\r\n", lengths[i]);

        assert_int_equal(http_parse_request(span_text(text), &head), ERR_OK);
        assert_int_equal(http_content_length(&head, &length), ERR_MALFORMED);
        free(text);
    }
}

TEST(a_body_may_be_counted_chunked_or_cut_by_the_end)
{
    static const char *const cases[] = {
        "HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\nhello world",
        "HTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\nh\r\nA\r\nello world\r\n0\r\n",
        "HTTP/1.0 200 OK\r\n\r\nhello world",
    };
    struct http_head head;
    struct buf body = {0};

    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(http_parse_response(span_text(cases[i]), &head), ERR_OK);
        struct span rest = span_text(cases[i] + head.size);

        for (size_t len = 0; len < rest.len; len++)
            assert_int_equal(http_response_body(&head, span_head(rest, len), false, &body),
                             ERR_INCOMPLETE);
        body.len = 0;
        assert_int_equal(http_response_body(&head, rest, i == 2, &body), ERR_OK);
        assert_string_equal(buf_text(&body), "hello world");
    }
    buf_free(&body);
}

TEST(the_accept_key_is_that_of_rfc_6455)
{
    char accept[WS_ACCEPT_CHARS + 1];

    ws_accept_key(span_text("dGhlIHNhbXBsZSBub25jZQ=="), accept);
    assert_string_equal(accept, "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
}

TEST(any_message_survives_fragments_and_masks)
{
    static uint8_t payload[70000];
    uint64_t seed = 1;

    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (uint8_t)rng_next(&seed);
    for (int round = 0; round < 300; round++) {
        struct span whole = span_of(payload, rng_below(&seed, round % 10 ? 300 : sizeof payload));
        struct ws_decoder decoder = {.message_max = whole.len, .from_client = round % 3};
        struct ws_message message = {0};
        struct span rest = whole;

        for (bool first = true, last = false; !last; first = false) {
            last = rng_below(&seed, 3) == 0;
            struct span part = last ? rest : span_head(rest, rng_below(&seed, rest.len));
            struct packet *frame = ws_encode(first ? WS_BINARY : WS_CONTINUATION, part, SPAN_EMPTY,
                                             decoder.from_client ? payload + round : NULL);
            size_t used;

            frame->bytes[0] &= last ? 0xff : 0x7f;
            assert_int_equal(
                ws_decode(&decoder, frame->bytes, rng_below(&seed, frame->len), &used, &message),
                ERR_INCOMPLETE);
            assert_int_equal(ws_decode(&decoder, frame->bytes, frame->len, &used, &message),
                             ERR_OK);
            assert_int_equal(used, frame->len);
            assert_int_equal(message.opcode, last ? WS_BINARY : WS_CONTINUATION);
            assert_true(!last || span_equal(message.payload, whole));
            rest = span_skip(rest, part.len);
            buf_free(&message.storage);
            packet_release(frame);
        }
    }
}

TEST(bad_frames_give_the_code_to_close_with)
{
    const struct {
        struct span bytes;
        int code;
    } cases[] = {
        {BYTES("\xc2\x00"), WS_CLOSE_PROTOCOL},
        {BYTES("\x83\x00"), WS_CLOSE_PROTOCOL},
        {BYTES("\x80\x00"), WS_CLOSE_PROTOCOL},
        {BYTES("\x02\x00\x82\x00"), WS_CLOSE_PROTOCOL},
        {BYTES("\x09\x00"), WS_CLOSE_PROTOCOL},
        {BYTES("\x89\x7e\x00\x7e"), WS_CLOSE_PROTOCOL},
        {BYTES("\x82\x80\0\0\0\0"), WS_CLOSE_PROTOCOL},
        {BYTES("\x88\x01\x03"), WS_CLOSE_PROTOCOL},
        {BYTES("\x88\x02\x03\xed"), WS_CLOSE_PROTOCOL},
        {BYTES("\x81\x01\xff"), WS_CLOSE_BAD_TEXT},
        {BYTES("\x01\x01\xc3\x80\x01x"), WS_CLOSE_BAD_TEXT},
        {BYTES("\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff"), WS_CLOSE_TOO_BIG},
        {BYTES("\x02\x03xyz\x80\x02"), WS_CLOSE_TOO_BIG},
    };

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct ws_decoder decoder = {.message_max = 4};
        uint8_t *data = xmemdup(cases[i].bytes.data, cases[i].bytes.len);
        struct ws_message message;
        size_t at = 0, used;
        enum err err;

        while (!(err = ws_decode(&decoder, data + at, cases[i].bytes.len - at, &used, &message)))
            at += used;
        assert_int_not_equal(err, ERR_INCOMPLETE);
        assert_int_equal(message.code, cases[i].code);
        ws_decoder_clear(&decoder);
        free(data);
    }
}

TEST(a_queue_gives_back_its_bytes_in_order)
{
    struct send_queue queue = {0};
    uint8_t scratch[100], next_in = 0, next_out = 0;
    uint64_t seed = 2;

    for (int step = 0; step < 5000; step++) {
        if (rng_below(&seed, 100) < (step / 500 % 2 ? 20U : 70U)) {
            struct packet *packet = packet_new(rng_below(&seed, 150));

            for (size_t i = 0; i < packet->len; i++)
                packet->bytes[i] = next_in++;
            send_queue_push(&queue, packet);
            packet_release(packet);
            continue;
        }
        struct span next = send_queue_peek(&queue, scratch, sizeof scratch);
        size_t taken = rng_below(&seed, next.len + 1);

        assert_int_equal(next.len, MIN(queue.bytes, sizeof scratch));
        for (size_t i = 0; i < taken; i++)
            assert_int_equal(next.data[i], next_out++);
        send_queue_advance(&queue, taken);
    }
    send_queue_clear(&queue);
}

TEST(back_off_starts_short_and_stays_under_its_cap)
{
    struct backoff backoff = {0};

    assert_in_range(backoff_next(&backoff), BACKOFF_FIRST_MS / 2, BACKOFF_FIRST_MS);
    for (int i = 0; i < 100; i++)
        assert_in_range(backoff_next(&backoff), i < 5 ? BACKOFF_FIRST_MS : BACKOFF_CAP_MS / 2,
                        BACKOFF_CAP_MS);
}

struct pair_end {
    struct buf got;
    bool closed;
};

static size_t keep_bytes(void *context, uint8_t *data, size_t len)
{
    buf_put(&((struct pair_end *)context)->got, data, len);
    return len;
}

static void note_closed(void *context, int error, struct span unread UNUSED)
{
    assert_int_equal(error, 0);
    ((struct pair_end *)context)->closed = true;
}

TEST(a_pair_pushes_back_while_paused_and_ends_after_its_last_byte)
{
    static const struct conn_events events = {keep_bytes, note_closed};
    static uint8_t bytes[1 << 20];
    struct event_base *base = event_base_new();
    struct pair_end near = {0}, far = {0};
    struct conn *writer = conn_new(base, CONN_NO_SOCKET, NULL, &events, &near);
    struct conn *reader = conn_new(base, CONN_NO_SOCKET, NULL, &events, &far);

    randombytes_buf_deterministic(bytes, sizeof bytes, (uint8_t[randombytes_SEEDBYTES]){0});
    conn_pair(writer, reader);
    conn_pause_reading(reader, true);
    conn_send_copy(writer, span_of(bytes, sizeof bytes));
    conn_finish(writer);
    event_base_dispatch(base);
    assert_true(conn_is_blocked(writer) && !far.got.len && !far.closed);

    conn_pause_reading(reader, false);
    event_base_dispatch(base);
    assert_int_equal(far.got.len, sizeof bytes);
    assert_memory_equal(far.got.data, bytes, sizeof bytes);
    assert_true(far.closed && !near.closed);

    conn_free(reader);
    event_base_dispatch(base);
    assert_true(near.closed);
    conn_free(writer);
    buf_free(&far.got);
    event_base_free(base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_read_as_people_write_them),
        cmocka_unit_test(bad_urls_are_refused_without_repeating_a_secret),
        cmocka_unit_test(no_proxy_takes_names_domains_ports_and_ranges),
        cmocka_unit_test(a_proxy_is_chosen_by_scheme_and_never_for_loopback),
        cmocka_unit_test(a_request_is_incomplete_until_its_last_byte),
        cmocka_unit_test(ambiguous_requests_are_refused),
        cmocka_unit_test(a_body_may_be_counted_chunked_or_cut_by_the_end),
        cmocka_unit_test(the_accept_key_is_that_of_rfc_6455),
        cmocka_unit_test(any_message_survives_fragments_and_masks),
        cmocka_unit_test(bad_frames_give_the_code_to_close_with),
        cmocka_unit_test(a_queue_gives_back_its_bytes_in_order),
        cmocka_unit_test(a_pair_pushes_back_while_paused_and_ends_after_its_last_byte),
        cmocka_unit_test(back_off_starts_short_and_stays_under_its_cap),
    };

    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
