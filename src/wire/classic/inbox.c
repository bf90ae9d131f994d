/* The relay's messages: who is here, history, our own echoes, and what others say. */
#include <stdlib.h>

#include "base/text.h"
#include "wire/classic/private.h"

/* Between a tag and the end of its token, where the padding is. */
#define TAG_MARGIN 4
#define REASON_MAX 200

static const struct verb {
    const char *kind, *name;
    taker *take;
} verbs[] = {
    {"_sbx", "status", watch_take_status},  {"_sbx", "resize", watch_take_resize},
    {"_sbx", "data", watch_take_data},      {"_sbx", "input", cast_take_input},
    {"_sbx", "vm", watch_take_vm},          {"_sbx", "hello", agents_take_hello},
    {"_sbx", "frame", carry_take},          {"_perm", "acl", watch_take_acl},
    {"_ai", "typing", agents_take_typing},  {"_ai", "stream", agents_take_stream},
    {"_ft", "offer", offers_in_take_offer}, {"_ft", "accept", offers_take_accept},
    {"_ft", "reject", offers_take_reject},  {"_ft", "chunk", offers_in_take_chunk},
    {"_ft", "done", offers_in_take_done},   {"_web", "presence", NULL},
};

/* NULL for chat. */
static const char *kind_of(struct span text)
{
    for (size_t i = 0; span_starts(text, "{\"") && i < COUNT(verbs); i++) {
        struct span rest = span_skip(text, 2);
        if (span_starts(rest, verbs[i].kind) &&
            span_starts(span_skip(rest, strlen(verbs[i].kind)), "\":"))
            return verbs[i].kind;
    }
    return NULL;
}

static void take_control(struct classic *c, struct participant *from, const char *kind,
                         struct span text)
{
    json_t *control = fields_parse(text);

    for (size_t i = 0; i < COUNT(verbs); i++) {
        if (verbs[i].take && !strcmp(verbs[i].kind, kind) &&
            !strcmp(verbs[i].name, json_text_at(control, kind)))
            verbs[i].take(c, from, control);
    }
    json_decref(control);
}

struct tag inbox_tag(struct span token)
{
    struct tag tag = {0};

    if (token.len >= sizeof tag + TAG_MARGIN)
        memcpy(&tag, token.data + token.len - TAG_MARGIN - sizeof tag, sizeof tag);
    return tag;
}

static bool was_shown(const struct classic *c, struct tag tag)
{
    for (size_t i = 0; i < MIN(c->shown_count, TAGS_REMEMBERED); i++) {
        if (memcmp(&c->shown[i], &tag, sizeof tag) == 0)
            return true;
    }
    return false;
}

/* The relay keeps order, so whatever was sent before it will never come. */
static bool find_echo(struct classic *c, struct tag tag, struct echo *out)
{
    for (size_t at = 0; at < c->echoes.len; at += sizeof *out) {
        memcpy(out, c->echoes.data + at, sizeof *out);
        if (memcmp(&out->tag, &tag, sizeof tag) == 0) {
            buf_consume(&c->echoes, at + sizeof *out);
            return true;
        }
    }
    return false;
}

static void take_message(struct classic *c, const json_t *data)
{
    const char *username = json_text_at(data, "username");
    struct span token = fields_span(data, "text");
    struct tag tag = inbox_tag(token);
    struct echo echo = {0};
    bool has_our_name = strcmp(username, c->self.name) == 0;
    bool is_echo = has_our_name && find_echo(c, tag, &echo);
    bool is_ours = is_echo || (has_our_name && people_count_named(c, username) == 1);
    struct buf text = {0};

    if (is_echo && echo.kind != ECHO_CHAT) {
        offers_take_echo(c, &echo);
        return;
    }
    if (c->inside ? is_ours && !is_echo : c->has_entered && was_shown(c, tag))
        return;
    if (fernet_open(&c->login.key, token, &text)) {
        if (c->inside)
            classic_warn(c, "a message from %s is unreadable", people_unlisted(username).name);
        buf_free(&text);
        return;
    }
    struct participant *from = people_named(c, username);
    const char *kind = kind_of(buf_span(&text));

    if (kind && from && c->inside)
        take_control(c, from, kind, buf_span(&text));
    if (!kind) {
        struct person author = is_ours ? c->self : from ? from->person : people_unlisted(username);
        c->shown[c->shown_count++ % TAGS_REMEMBERED] = tag;
        talk_show(c, &author, buf_span(&text), fernet_time(token), is_echo ? echo.number : 0);
        if (from)
            agents_take_chat(c, from, buf_span(&text));
    }
    buf_free_wiped(&text);
}

static void take_init(struct classic *c, const json_t *message)
{
    const json_t *history = json_object_get(message, "messages");
    bool is_first = !c->has_entered;

    c->self.id = people_id(c->login.user_id);
    people_take_list(c, json_object_get(message, "users"));
    for (size_t i = 0; i < json_array_size(history); i++)
        take_message(c, json_array_get(history, i));
    c->echoes.len = 0;
    c->inside = c->has_entered = true;
    agents_say_hello(c);
    agents_announce(c);
    cast_repeat(c);
    c->envelope.sink.entered(c->envelope.sink.context, &c->self);
    if (is_first)
        classic_warn(c, "this is a classic room: its relay knows the password, and so can read "
                        "everything in it");
}

static void take_joined(struct classic *c, const json_t *message)
{
    /* hack-house's relay may have listed them already, before they could hear anything. */
    agents_say_hello(c);
    cast_repeat(c);
    people_take_user(c, message);
}

/* Our relay gives the length of what it refused. Being in order, that is the oldest so long. */
static bool find_refused(struct classic *c, json_int_t token_len, struct echo *out)
{
    for (size_t at = 0; at < c->echoes.len; at += sizeof *out) {
        memcpy(out, c->echoes.data + at, sizeof *out);
        if ((json_int_t)out->token_len == token_len)
            return find_echo(c, out->tag, out);
    }
    return false;
}

static void take_error(struct classic *c, const json_t *message)
{
    char *reason = text_clean_line(utf8_prefix(fields_span(message, "error"), REASON_MAX));
    struct echo echo;
    struct why why;

    why_write(&why, "the relay refused a message of yours: %s", reason);
    if (!find_refused(c, json_integer_value(json_object_get(message, "size")), &echo))
        classic_warn(c, "%s", why.text);
    else if (echo.kind == ECHO_CHAT)
        c->envelope.sink.chat_refused(c->envelope.sink.context, echo.number, reason);
    else
        offers_out_take_refusal(c, echo.number, why.text);
    free(reason);
}

void inbox_take(struct classic *c, const json_t *message)
{
    const char *type = json_text_at(message, "type");

    if (!c->inside) {
        if (strcmp(type, "init") == 0)
            take_init(c, message);
    } else if (strcmp(type, "message") == 0) {
        take_message(c, json_object_get(message, "data"));
    } else if (strcmp(type, "user_joined") == 0) {
        take_joined(c, message);
    } else if (strcmp(type, "user_left") == 0) {
        people_take_left(c, people_id(json_text_at(message, "user_id")));
    } else if (strcmp(type, "roster") == 0 && json_is_array(json_object_get(message, "users"))) {
        c->relay_kicks = json_object_get(message, "host");
        people_take_list(c, json_object_get(message, "users"));
    } else if (strcmp(type, "kicked") == 0) {
        kick_take_notice(c, message);
    } else if (strcmp(type, "password_rotated") == 0) {
        kick_take_password(c, message);
    } else if (strcmp(type, "kick_denied") == 0) {
        kick_take_denial(c, message);
    } else if (strcmp(type, "error") == 0) {
        take_error(c, message);
    }
}
