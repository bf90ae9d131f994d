/* Logging in: two SRP requests, then the upgrade. */
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "relay/classic/private.h"

#define CHALLENGED_MAX 4096
#define NAME_SIZE_MAX 128
#define CLOSE_NO_SESSION 4002
#define CLOSE_BAD_TOKEN 4003

struct refusal {
    int status;
    const char *error;
};

static void drop_lapsed(struct sessions *list)
{
    while (!TAILQ_EMPTY(list) && TAILQ_FIRST(list)->deadline <= clock_now())
        session_free(list, TAILQ_FIRST(list));
}

void door_drop_lapsed(struct classic_relay *relay)
{
    drop_lapsed(&relay->challenged);
    drop_lapsed(&relay->verified);
}

static struct session *find(const struct sessions *list, const char *user_id)
{
    struct session *session = TAILQ_FIRST(list);

    while (session && strcmp(session->user_id, user_id) != 0)
        session = TAILQ_NEXT(session, link);
    return session;
}

static bool has_name(const struct sessions *list, const char *name)
{
    const struct session *session = TAILQ_FIRST(list);

    while (session && strcmp(session->name, name) != 0)
        session = TAILQ_NEXT(session, link);
    return session;
}

static struct span name_in(const json_t *body, const char *fallback)
{
    return json_object_get(body, "username") ? fields_span(body, "username") : span_text(fallback);
}

/* hack-house's programs print a name as it comes. */
static bool is_printable(struct span name)
{
    char *clean = text_clean(name);
    bool same = span_equal(name, span_text(clean)) && !strpbrk(clean, "\n\t");

    free(clean);
    return same;
}

static struct refusal check_place(const struct classic_relay *relay, struct span name)
{
    const char *text = (const char *)name.data;

    if (!name.len || name.len > NAME_SIZE_MAX || !is_printable(name))
        return (struct refusal){400, "Invalid username"};
    if (has_name(&relay->verified, text) || has_name(&relay->members, text))
        return (struct refusal){409, CLASSIC_NAME_TAKEN};
    if (relay->place_count >= server_limits(relay->server)->of[LIMIT_MEMBERS])
        return (struct refusal){409, CLASSIC_ROOM_FULL};
    return (struct refusal){0};
}

static void make_user_id(char text[USER_ID_SIZE])
{
    uint8_t bytes[16];
    char hex[2 * sizeof bytes + 1];

    randombytes_buf(bytes, sizeof bytes);
    /* The version and variant of a random UUID. */
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    sodium_bin2hex(hex, sizeof hex, bytes, sizeof bytes);
    snprintf(text, USER_ID_SIZE, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16,
             hex + 20);
}

static const char *make_token(const struct classic_relay *relay, const char *user_id,
                              char text[TOKEN_SIZE])
{
    uint8_t tag[crypto_auth_hmacsha256_BYTES];

    crypto_auth_hmacsha256(tag, (const uint8_t *)user_id, strlen(user_id), relay->token_key);
    return sodium_bin2hex(text, TOKEN_SIZE, tag, sizeof tag);
}

static struct refusal challenge(struct classic_relay *relay, const json_t *body, json_t **answer)
{
    struct span name = name_in(body, "unknown"), salt = span_of(relay->salt, SALT_SIZE);
    struct session session = {.relay = relay};
    uint8_t b[SRP_SECRET_SIZE];
    struct srp_number B;
    struct buf A = {0};

    if (!fields_span(body, "A").len)
        return (struct refusal){400, "Missing A"};
    struct refusal refusal = check_place(relay, name);
    if (refusal.status)
        return refusal;
    randombytes_buf(b, sizeof b);
    bool good = fields_bytes(body, "A", &A) &&
                !srp_relay_answer(b, &relay->verifier, salt, buf_span(&A), &B, &session.proofs);
    sodium_memzero(b, sizeof b);
    buf_free(&A);
    if (!good)
        return (struct refusal){400, "Invalid A"};

    if (relay->challenged_count++ == CHALLENGED_MAX)
        session_free(&relay->challenged, TAILQ_FIRST(&relay->challenged));
    make_user_id(session.user_id);
    session.name = xstrdup((const char *)name.data);
    session.deadline = clock_now() + (int64_t)relay->options.login_ms;
    struct session *kept = xmemdup(&session, sizeof session);
    TAILQ_INSERT_TAIL(&relay->challenged, kept, link);
    *answer = json_pack("{sssososo}", "user_id", kept->user_id, "B", fields_base64(srp_span(&B)),
                        "salt", fields_base64(salt), "room_salt",
                        fields_base64(span_of(relay->room_salt, sizeof relay->room_salt)));
    return refusal;
}

static bool proves(const struct session *session, const json_t *body)
{
    struct buf M = {0};
    bool good = fields_bytes(body, "M", &M) && M.len == SRP_HASH_SIZE &&
                sodium_memcmp(M.data, session->proofs.member, M.len) == 0;

    buf_free(&M);
    return good;
}

static struct refusal verify(struct classic_relay *relay, const json_t *body, json_t **answer)
{
    struct session *session = find(&relay->challenged, json_text_at(body, "user_id"));
    struct refusal refusal = {401, "Authentication failed"};
    char token[TOKEN_SIZE];

    if (!fields_span(body, "user_id").len || !fields_span(body, "M").len)
        return (struct refusal){400, "Missing user_id or M"};
    if (!session)
        return (struct refusal){401, CLASSIC_NO_SESSION};
    struct span name = name_in(body, session->name);
    if (proves(session, body))
        refusal = check_place(relay, name);
    if (refusal.status) {
        /* One challenge buys one guess. */
        session_free(&relay->challenged, session);
        return refusal;
    }
    char *first_name = session->name;
    session->name = xstrdup((const char *)name.data);
    free(first_name);
    session->deadline = clock_now() + (int64_t)relay->options.login_ms;
    TAILQ_REMOVE(&relay->challenged, session, link);
    TAILQ_INSERT_TAIL(&relay->verified, session, link);
    relay->challenged_count--;
    relay->place_count++;
    *answer =
        json_pack("{soss}", "H_AMK", fields_base64(span_of(session->proofs.relay, SRP_HASH_SIZE)),
                  "ws_token", make_token(relay, session->user_id, token));
    return refusal;
}

static void answer_step(struct classic_relay *relay, struct request *request,
                        struct refusal (*step)(struct classic_relay *, const json_t *, json_t **))
{
    json_t *body = fields_parse(request_body(request)), *answer = NULL;
    struct refusal refusal = {429, "Rate limited"};

    door_drop_lapsed(relay);
    if (login_rate_allows(relay->login_rate, request_address(request), clock_now()))
        refusal = step(relay, body, &answer);
    if (refusal.status)
        respond_error(request, refusal.status, refusal.error);
    else
        respond_json(request, 200, answer);
    json_decref(body);
}

static void answer_init(void *relay, struct request *request)
{
    answer_step(relay, request, challenge);
}

static void answer_verify(void *relay, struct request *request)
{
    answer_step(relay, request, verify);
}

static struct refusal check_entry(const struct classic_relay *relay, const char *user_id,
                                  const char *token, struct session **out)
{
    char wanted[TOKEN_SIZE];

    if (!user_id || !*user_id || !token || !*token)
        return (struct refusal){CLOSE_NO_SESSION, "user_id and ws_token required"};
    if (strlen(token) != TOKEN_SIZE - 1 ||
        sodium_memcmp(token, make_token(relay, user_id, wanted), TOKEN_SIZE) != 0)
        return (struct refusal){CLOSE_BAD_TOKEN, "Invalid token"};
    *out = find(&relay->verified, user_id);
    return (struct refusal){CLOSE_NO_SESSION, CLASSIC_NO_SESSION};
}

static void answer_upgrade(void *relay, struct request *request)
{
    char *user_id = request_query(request, "user_id"), *token = request_query(request, "ws_token");
    struct session *session = NULL;

    door_drop_lapsed(relay);
    struct refusal refusal = check_entry(relay, user_id, token, &session);
    struct peer *peer = request_upgrade(request, &member_events, session);
    if (peer && session)
        members_add(session, peer);
    else if (peer)
        peer_close(peer, refusal.status, refusal.error);
    free(user_id);
    free(token);
}

void door_add_routes(struct classic_relay *relay)
{
    server_route(relay->server, "POST", "/srp/init", answer_init, relay);
    server_route(relay->server, "POST", "/srp/verify", answer_verify, relay);
    server_route(relay->server, "GET", "/ws/chat", answer_upgrade, relay);
}
