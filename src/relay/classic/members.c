/* The room itself: arrivals, departures and messages. */
#include <sodium.h>

#include "base/clock.h"
#include "relay/classic/private.h"

/* hack-house's Python programs hang up on anything longer. */
#define MESSAGE_SIZE_MAX (1024 * 1024 - 1)
#define MESSAGE_HEAD "{\"type\": \"message\", \"data\": "
#define INIT_HEAD "{\"type\": \"init\", \"messages\": ["
#define SEPARATOR ", "
/* A message this long is part of a file or of a flood, whose sender can wait. */
#define HOLD_SIZE_MIN 32768
#define HOLD_LOOK_MS 5
#define STALLED_MS 1000
#define REQUEST_SIZE_MAX 1024
#define PASSWORD_BYTES 15
#define CLOSE_NORMAL 1000

static void send_frame(struct session *to, struct packet *frame)
{
    to->sent += frame->len;
    peer_send(to->peer, frame);
}

static void send_text(struct classic_relay *relay, struct span text, const struct session *only,
                      const struct session *except)
{
    struct packet *frame = ws_encode(WS_TEXT, text, SPAN_EMPTY, NULL);
    struct session *member;

    TAILQ_FOREACH (member, &relay->members, link) {
        if (member != except && (!only || member == only))
            send_frame(member, frame);
    }
    packet_release(frame);
}

static void send_json(struct classic_relay *relay, json_t *message, const struct session *only,
                      const struct session *except)
{
    struct buf text = {0};

    fields_write(message, JSON_ENSURE_ASCII, &text);
    send_text(relay, buf_span(&text), only, except);
    buf_free(&text);
}

static json_t *list_users(const struct classic_relay *relay)
{
    json_t *users = json_array();
    const struct session *member;

    TAILQ_FOREACH (member, &relay->members, link)
        json_array_append_new(
            users, json_pack("{ssss}", "user_id", member->user_id, "username", member->name));
    return users;
}

static void send_roster(struct classic_relay *relay)
{
    const struct session *host = TAILQ_FIRST(&relay->members);
    json_int_t capacity = (json_int_t)server_limits(relay->server)->of[LIMIT_MEMBERS];

    send_json(relay,
              json_pack("{sssosIss?}", "type", "roster", "users", list_users(relay), "capacity",
                        capacity, "host", host ? host->name : NULL),
              NULL, NULL);
}

static void send_init(struct session *to)
{
    const struct chat_log *history = &to->relay->history;
    const struct chat_log_line *line;
    struct buf text = {0}, tail = {0};

    buf_put_text(&tail, "], \"users\": ");
    fields_write(list_users(to->relay), JSON_ENSURE_ASCII, &tail);
    buf_put_text(&tail, "}");

    size_t size =
        strlen(INIT_HEAD) + history->bytes + history->count * strlen(SEPARATOR) + tail.len;
    buf_put_text(&text, INIT_HEAD);
    STAILQ_FOREACH (line, &history->lines, link) {
        if (size > MESSAGE_SIZE_MAX) {
            size -= line->frame->len + strlen(SEPARATOR);
            continue;
        }
        buf_put(&text, line->frame->data, line->frame->len);
        buf_put_text(&text, STAILQ_NEXT(line, link) ? SEPARATOR : "");
    }
    buf_put_span(&text, buf_span(&tail));
    send_text(to->relay, buf_span(&text), to, NULL);
    buf_free(&text);
    buf_free(&tail);
}

void members_add(struct session *session, struct peer *peer)
{
    struct classic_relay *relay = session->relay;

    session->peer = peer;
    fields_write(json_string(session->name), JSON_ENSURE_ASCII, &session->stamp);
    TAILQ_REMOVE(&relay->verified, session, link);
    TAILQ_INSERT_TAIL(&relay->members, session, link);
    peer_admit(peer);
    send_init(session);
    send_json(relay,
              json_pack("{ssssss}", "type", "user_joined", "user_id", session->user_id, "username",
                        session->name),
              NULL, session);
    send_roster(relay);
}

/* Whether someone is far behind and still reading. Whoever has stopped is left to the limit. */
static bool has_slow_reader(struct classic_relay *relay)
{
    uint64_t far_behind = server_limits(relay->server)->of[LIMIT_QUEUE] / 4;
    int64_t now = clock_now();
    struct session *member;
    bool found = false;

    TAILQ_FOREACH (member, &relay->members, link) {
        size_t backlog = peer_backlog(member->peer);
        uint64_t taken = member->sent - MIN(member->sent, backlog);
        if (taken != member->taken)
            member->last_took = now;
        member->taken = taken;
        found |= backlog > far_behind && now - member->last_took < STALLED_MS;
    }
    return found;
}

void members_release(int fd UNUSED, short what UNUSED, void *context)
{
    struct classic_relay *relay = context;
    struct session *member;

    if (has_slow_reader(relay)) {
        timer_start(relay->release_timer, HOLD_LOOK_MS);
        return;
    }
    TAILQ_FOREACH (member, &relay->members, link) {
        if (member->held)
            peer_pause(member->peer, false);
        member->held = false;
    }
}

/* The protocol has no flow control, so TCP's is lent to it: a file would otherwise outrun a slower
 * receiver's queue. */
static void hold_if_outrunning(struct session *sender)
{
    if (!has_slow_reader(sender->relay))
        return;
    sender->held = true;
    peer_pause(sender->peer, true);
    timer_start(sender->relay->release_timer, HOLD_LOOK_MS);
}

static void put_string(struct span text, struct buf *out)
{
    bool is_plain = true;

    for (size_t i = 0; i < text.len; i++)
        is_plain &= (text.data[i] >= '#') & (text.data[i] <= '~') & (text.data[i] != '\\');
    if (!is_plain) {
        fields_write(json_stringn_nocheck((const char *)text.data, text.len), JSON_ENSURE_ASCII,
                     out);
        return;
    }
    buf_put_text(out, "\"");
    buf_put_span(out, text);
    buf_put_text(out, "\"");
}

static void pass_on(struct classic_relay *relay, struct span message)
{
    struct span data = span_skip(span_head(message, message.len - 1), strlen(MESSAGE_HEAD));
    struct packet *kept = packet_copy(data);

    chat_log_add(&relay->history, (struct id){0}, kept);
    packet_release(kept);
    send_text(relay, message, NULL, NULL);
}

/* hack-house's programs ignore this type, and ours show it. */
static void refuse(struct session *sender, size_t size, bool is_text)
{
    struct why why = {"it was not text"};

    if (is_text)
        why_write(&why, "it was over %ju characters long",
                  (uintmax_t)sender->relay->options.token_max);
    send_json(sender->relay,
              json_pack("{sssssI}", "type", "error", "error", why.text, "size", (json_int_t)size),
              sender, NULL);
}

/* Everyone is sent away, and those who may come back are told the new password. */
static void kick(struct session *host, const struct session *target)
{
    struct classic_relay *relay = host->relay;
    uint8_t secret[PASSWORD_BYTES];
    char password[2 * PASSWORD_BYTES + 1];

    randombytes_buf(secret, sizeof secret);
    change_password(relay, sodium_bin2hex(password, sizeof password, secret, sizeof secret));
    send_json(relay,
              json_pack("{ssssss}", "type", "kicked", "username", target->name, "by", host->name),
              NULL, NULL);
    send_json(relay, json_pack("{ssss}", "type", "password_rotated", "password", password), NULL,
              target);
    for (struct session *member; (member = TAILQ_FIRST(&relay->members));) {
        peer_close(member->peer, CLOSE_NORMAL, "the password has changed");
        session_free(&relay->members, member);
    }
    server_log(relay->server, "a member was kicked; those who stay have a new password");
    sodium_memzero(secret, sizeof secret);
    sodium_memzero(password, sizeof password);
}

static void take_kick(struct session *sender, const char *name)
{
    struct session *host = TAILQ_FIRST(&sender->relay->members), *target = TAILQ_NEXT(host, link);

    while (target && strcmp(target->name, name) != 0)
        target = TAILQ_NEXT(target, link);
    if (sender == host && target) {
        kick(host, target);
        return;
    }
    json_t *reason =
        sender == host
            ? json_string("no other member has that name")
            : json_sprintf("only %s, who has been connected longest, can kick", host->name);
    send_json(sender->relay, json_pack("{ssso}", "type", "kick_denied", "reason", reason), sender,
              NULL);
}

/* A request comes in the clear, and no token starts as JSON does. It may end `sender`. */
static bool take_request(struct session *sender, struct span text)
{
    json_t *request =
        span_starts(text, "{") && text.len < REQUEST_SIZE_MAX ? fields_parse(text) : NULL;
    bool is_kick = strcmp(json_text_at(request, "type"), "kick") == 0;

    if (is_kick)
        take_kick(sender, json_text_at(request, "target"));
    json_decref(request);
    return is_kick;
}

static void on_message(void *context, struct span token, bool is_text)
{
    struct session *sender = context;
    struct buf message = {0};
    char now[TIMESTAMP_SIZE];

    if (is_text && take_request(sender, token))
        return;
    if (is_text && token.len <= sender->relay->options.token_max) {
        buf_reserve(&message, token.len + sender->stamp.len + 128);
        buf_put_text(&message, MESSAGE_HEAD "{\"text\": ");
        put_string(token, &message);
        buf_printf(&message, ", \"timestamp\": \"%s\", \"username\": %s}}", timestamp_now(now),
                   buf_text(&sender->stamp));
    }
    if (message.len && message.len <= MESSAGE_SIZE_MAX)
        pass_on(sender->relay, buf_span(&message));
    else
        refuse(sender, token.len, is_text);
    if (token.len >= HOLD_SIZE_MIN)
        hold_if_outrunning(sender);
    buf_free(&message);
}

static void on_closed(void *context)
{
    struct session *session = context;
    struct classic_relay *relay = session->relay;
    json_t *left = json_pack("{ssss}", "type", "user_left", "user_id", session->user_id);

    session_free(&relay->members, session);
    send_json(relay, left, NULL, NULL);
    send_roster(relay);
}

const struct peer_events member_events = {.message = on_message, .closed = on_closed};
