#include "wire/classic/login.h"

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "wire/classic/fields.h"

#define NOT_CLASSIC                                                                                \
    "that is no classic relay; check the address, or use 'hackhouse join' for a sealed room"
#define REASON_MAX 200
#define SALT_MAX 1024

static void ask(struct login_request *next, const char *path, json_t *body)
{
    struct buf text = {0};

    fields_write(body, JSON_COMPACT, &text);
    *next = (struct login_request){xstrdup(path), buf_take_text(&text)};
}

static void start(struct login *login, struct login_request *next)
{
    struct srp_number A;

    login->has_proved = false;
    randombytes_buf(login->secret, sizeof login->secret);
    srp_member_start(login->secret, &A);
    ask(next, "/srp/init",
        json_pack("{ssso}", "username", login->name, "A", fields_base64(srp_span(&A))));
}

static enum err prove(struct login *login, const json_t *answer, struct login_request *next,
                      struct why *why)
{
    struct span password = span_text(login->password), user_id = fields_span(answer, "user_id");
    struct buf B = {0}, salt = {0}, room_salt = {0};
    enum err err = ERR_OK;

    if (!user_id.len || user_id.len >= sizeof login->user_id || !fields_bytes(answer, "B", &B) ||
        !fields_bytes(answer, "salt", &salt) || salt.len > SALT_MAX ||
        !fields_bytes(answer, "room_salt", &room_salt))
        err = fail_with(why, ERR_MALFORMED, NOT_CLASSIC);
    else if (srp_member_prove(login->secret, password, buf_span(&salt), buf_span(&B),
                              &login->proofs))
        err = fail_with(why, ERR_FORGED, "the relay's challenge is unsafe; check its address");
    else if (fernet_derive(password, buf_span(&room_salt), &login->key))
        err = fail_with(why, ERR_SYSTEM, "OpenSSL has no HKDF; check its configuration");
    if (!err) {
        login->has_proved = true;
        snprintf(login->user_id, sizeof login->user_id, "%s", json_text_at(answer, "user_id"));
        ask(next, "/srp/verify",
            json_pack("{ssssso}", "user_id", login->user_id, "username", login->name, "M",
                      fields_base64(span_of(login->proofs.member, SRP_HASH_SIZE))));
    }
    sodium_memzero(login->secret, sizeof login->secret);
    buf_free(&B);
    buf_free(&salt);
    buf_free(&room_salt);
    return err;
}

static void put_parameter(struct buf *path, const char *name, const char *value)
{
    buf_put_text(path, name);
    for (const unsigned char *c = (const unsigned char *)value; *c; c++)
        buf_printf(path, isalnum(*c) || *c == '-' ? "%c" : "%%%02X", *c);
}

static enum err finish(const struct login *login, const json_t *answer, struct login_request *next,
                       struct why *why)
{
    struct buf proof = {0}, path = {0};
    bool knows_password = fields_bytes(answer, "H_AMK", &proof) && proof.len == SRP_HASH_SIZE &&
                          sodium_memcmp(proof.data, login->proofs.relay, proof.len) == 0;

    buf_free(&proof);
    if (!knows_password)
        return fail_with(why, ERR_FORGED,
                         "the relay let us in without knowing the password, so it is not the "
                         "room's; check its address");
    put_parameter(&path, "/ws/chat?user_id=", login->user_id);
    put_parameter(&path, "&ws_token=", json_text_at(answer, "ws_token"));
    *next = (struct login_request){.path = buf_take_text(&path)};
    return ERR_OK;
}

static enum err explain(const struct login *login, const struct login_reply *reply,
                        const char *error, struct why *why)
{
    /* After a lost connection, the name may be held by our own dead session for a while. */
    if (strcmp(error, CLASSIC_NAME_TAKEN) == 0)
        return fail_with(why, ERR_LIMIT, "the name %s is taken in this room; choose another",
                         login->name);
    if (reply->status == 409)
        return fail_with(why, ERR_LIMIT, "the room is full; try again when someone has left");
    if (reply->status == 429)
        return fail_with(why, ERR_LIMIT,
                         "the relay has had too many logins from this address; wait a minute");
    if (strcmp(error, CLASSIC_NO_SESSION) == 0)
        return fail_with(why, ERR_LIMIT, "the login took too long; try again");
    if (reply->status == 401)
        return fail_with(why, ERR_DENIED, "wrong password; ask whoever runs the relay for it");
    /* A proxy says this of a relay that is restarting. */
    if (reply->status == 404 || reply->status == 405)
        return fail_with(why, ERR_LIMIT, NOT_CLASSIC);

    char *text = text_clean_line(utf8_prefix(*error ? span_text(error) : reply->body, REASON_MAX));
    why_write(why, "the relay refused the login (HTTP %d): %s", reply->status, text);
    free(text);
    return reply->status > 500 ? ERR_OFFLINE : ERR_LIMIT;
}

enum err login_step(struct login *login, const struct login_reply *reply,
                    struct login_request *next, struct why *why)
{
    if (!reply) {
        start(login, next);
        return ERR_OK;
    }
    json_t *answer = fields_parse(reply->body);
    enum err err = reply->status != 200 ? explain(login, reply, json_text_at(answer, "error"), why)
                   : login->has_proved  ? finish(login, answer, next, why)
                                        : prove(login, answer, next, why);

    json_decref(answer);
    return err;
}
