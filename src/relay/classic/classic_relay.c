#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "relay/classic/private.h"

/* hack-house's Python programs hang up on a message of over 1 MiB, and history goes out as one. */
#define HISTORY_BYTES_MAX (1024 * 1024)
#define BULK_MIN 16384
#define BEARER "Bearer "

void session_free(struct sessions *list, struct session *session)
{
    struct classic_relay *relay = session->relay;

    TAILQ_REMOVE(list, session, link);
    if (list == &relay->challenged)
        relay->challenged_count--;
    else
        relay->place_count--;
    free(session->name);
    buf_free(&session->stamp);
    free_wiped(session, sizeof *session);
}

void respond_json(struct request *request, int status, json_t *body)
{
    struct buf text = {0};

    fields_write(body, JSON_COMPACT, &text);
    request_respond(request, &(struct response){status, "application/json", NULL, buf_span(&text)});
    buf_free(&text);
}

void respond_error(struct request *request, int status, const char *error)
{
    respond_json(request, status, json_pack("{ss}", "error", error));
}

const char *timestamp_now(char text[TIMESTAMP_SIZE])
{
    struct timespec now;
    struct tm parts;

    clock_gettime(CLOCK_REALTIME, &now);
    size_t len = strftime(text, TIMESTAMP_SIZE, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(text + len, TIMESTAMP_SIZE - len, ".%06ld+00:00", now.tv_nsec / 1000);
    return text;
}

static void answer_health(void *context, struct request *request)
{
    struct classic_relay *relay = context;
    char now[TIMESTAMP_SIZE];

    door_drop_lapsed(relay);
    respond_json(request, 200,
                 json_pack("{sssIsIss}", "status", "ok", "messages",
                           (json_int_t)relay->history.count, "users",
                           (json_int_t)relay->place_count, "timestamp", timestamp_now(now)));
}

static void answer_clear(void *context, struct request *request)
{
    struct classic_relay *relay = context;
    struct span header = request_header(request, "Authorization");
    struct span token = span_skip(header, strlen(BEARER));

    if (!span_starts(header, BEARER) || token.len != strlen(relay->admin_token) ||
        sodium_memcmp(token.data, relay->admin_token, token.len) != 0) {
        respond_error(request, 401, "Unauthorized");
        return;
    }
    chat_log_clear(&relay->history);
    respond_json(request, 200, json_pack("{ss}", "status", "cleared"));
}

static void make_secrets(struct classic_relay *relay, const char *password)
{
    uint8_t admin[TOKEN_SIZE / 2];

    /* Python's srp reads the salt as a number, and would lose a leading zero. */
    while (!relay->salt[0])
        randombytes_buf(relay->salt, sizeof relay->salt);
    randombytes_buf(relay->room_salt, sizeof relay->room_salt);
    randombytes_buf(relay->token_key, sizeof relay->token_key);
    randombytes_buf(admin, sizeof admin);
    sodium_bin2hex(relay->admin_token, TOKEN_SIZE, admin, sizeof admin);
    srp_verifier(span_text(password), span_of(relay->salt, SALT_SIZE), &relay->verifier);
}

void change_password(struct classic_relay *relay, const char *password)
{
    srp_verifier(span_text(password), span_of(relay->salt, SALT_SIZE), &relay->verifier);
    while (!TAILQ_EMPTY(&relay->challenged))
        session_free(&relay->challenged, TAILQ_FIRST(&relay->challenged));
    while (!TAILQ_EMPTY(&relay->verified))
        session_free(&relay->verified, TAILQ_FIRST(&relay->verified));
    chat_log_clear(&relay->history);
    /* Everyone logs in again at once, perhaps from one address. */
    login_rate_free(relay->login_rate);
    relay->login_rate = login_rate_new(relay->options.login_rate);
}

struct classic_relay *classic_relay_new(struct event_base *base, struct server *server,
                                        const struct classic_relay_options *options)
{
    struct classic_relay *relay = xcalloc(1, sizeof *relay);
    const uint64_t *limit = server_limits(server)->of;

    relay->server = server;
    relay->options = *options;
    relay->options.password = NULL;
    make_secrets(relay, options->password);
    relay->login_rate = login_rate_new(options->login_rate);
    relay->release_timer = evtimer_new(base, members_release, relay);
    TAILQ_INIT(&relay->challenged);
    TAILQ_INIT(&relay->verified);
    TAILQ_INIT(&relay->members);
    chat_log_init(&relay->history, limit[LIMIT_HISTORY],
                  MIN(limit[LIMIT_HISTORY_BYTES], HISTORY_BYTES_MAX));
    relay->history.bulk_min = BULK_MIN;

    door_add_routes(relay);
    server_route(server, "GET", "/health", answer_health, relay);
    server_route(server, "DELETE", "/clear", answer_clear, relay);
    return relay;
}

void classic_relay_free(struct classic_relay *relay)
{
    if (!relay)
        return;
    struct sessions *lists[] = {&relay->challenged, &relay->verified, &relay->members};

    for (size_t i = 0; i < COUNT(lists); i++) {
        while (!TAILQ_EMPTY(lists[i]))
            session_free(lists[i], TAILQ_FIRST(lists[i]));
    }
    chat_log_clear(&relay->history);
    login_rate_free(relay->login_rate);
    event_free(relay->release_timer);
    free_wiped(relay, sizeof *relay);
}

const char *classic_relay_admin_token(const struct classic_relay *relay)
{
    return relay->admin_token;
}
