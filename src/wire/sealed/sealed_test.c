#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "wire/door_frames.h"
#include "wire/sealed/door.h"
#include "wire/sealed/invite.h"
#include "wire/sealed/link.h"
#include "wire/sealed/post.h"

static json_t *vectors, *door;
static struct room_keys keys;
static struct identity identities[2];
static struct card cards[2];
static struct span next_random;

static json_t *member(size_t index)
{
    return json_array_get(json_object_get(vectors, "members"), index);
}

static const char *text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static uint64_t number(const json_t *object, const char *name)
{
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

/* The bytes last as long as the vectors do. */
static struct span hex(json_t *object, const char *name)
{
    uint8_t bytes[1024];
    size_t len;

    assert_int_equal(sodium_hex2bin(bytes, sizeof bytes, text(object, name),
                                    strlen(text(object, name)), NULL, &len, NULL),
                     0);
    json_t *kept = json_stringn_nocheck((const char *)bytes, len);
    json_array_append_new(json_object_get(vectors, "decoded"), kept);
    return span_of(json_string_value(kept), len);
}

static void assert_is(struct buf *made, struct span wanted)
{
    assert_true(span_equal(buf_span(made), wanted));
    buf_free(made);
}

static void fill_randomly(void *const out, const size_t size)
{
    randombytes_internal_implementation.buf(out, size);
    if (next_random.len == size)
        memcpy(out, next_random.data, size);
    next_random = SPAN_EMPTY;
}

static int load_vectors(void **state UNUSED)
{
    static randombytes_implementation scripted;

    scripted = randombytes_internal_implementation;
    scripted.buf = fill_randomly;
    randombytes_set_implementation(&scripted);
    vectors = json_load_file("tests/vectors/sealed.json", 0, NULL);
    if (sodium_init() < 0 || !vectors)
        return -1;
    json_object_set_new(vectors, "decoded", json_array());
    room_keys_from_secret(hex(vectors, "secret").data, &keys);
    for (size_t i = 0; i < 2; i++) {
        identity_from_seed(hex(member(i), "seed").data, &identities[i]);
        if (card_open(hex(member(i), "card"), &keys, identities[i].id, &cards[i]))
            return -1;
    }
    return 0;
}

TEST(keys_and_cards_match_the_vectors)
{
    assert_string_equal(id_hex(keys.room).text, text(vectors, "room_id"));
    assert_memory_equal(keys.key, hex(vectors, "room_key").data, KEY_SIZE);
    for (size_t i = 0; i < 2; i++) {
        struct buf card = {0}, sealed = {0};
        assert_string_equal(id_hex(identities[i].id).text, text(member(i), "id"));
        assert_string_equal(cards[i].person.name, text(member(i), "name"));
        card_write(&cards[i].person, &identities[i], keys.room, &card);
        next_random = hex(vectors, "nonce");
        card_seal(buf_span(&card), &keys, identities[i].id, &sealed);
        assert_is(&card, hex(member(i), "signed_card"));
        assert_is(&sealed, hex(member(i), "card"));
    }
}

TEST(a_card_is_good_for_one_member_in_one_room)
{
    struct span card = hex(member(0), "signed_card");
    struct card out;

    assert_int_equal(card_parse(card, keys.room, identities[1].id, &out), ERR_FORGED);
    assert_int_equal(card_parse(card, (struct id){0}, identities[0].id, &out), ERR_FORGED);
}

TEST(invites_match_the_vectors_and_any_cut_or_change_is_noticed)
{
    struct invite invite;
    json_t *vector;
    size_t index;

    json_array_foreach (json_object_get(vectors, "invites"), index, vector) {
        assert_int_equal(invite_parse(text(vector, "web"), &invite, NULL), ERR_OK);
        char *line = invite_format(&invite, false), *web = invite_format(&invite, true);
        assert_string_equal(line, text(vector, "text"));
        assert_string_equal(web, text(vector, "web"));
        assert_string_equal(invite.relay, text(vector, "relay"));
        assert_memory_equal(invite.secret, hex(vectors, "secret").data, SECRET_SIZE);
        for (char *at = strchr(line, '#') + 1; *at; at++) {
            char was = *at;
            *at = '\0';
            assert_int_equal(invite_parse(line, &invite, NULL), ERR_INCOMPLETE);
            *at = was == 'A' ? 'B' : 'A';
            assert_int_not_equal(invite_parse(line, &invite, NULL), ERR_OK);
            *at = was;
        }
        free(line);
        free(web);
    }
}

TEST(an_invite_is_found_in_whatever_was_pasted_around_and_into_it)
{
    static const char *const wrappings[] = {
        "  %.*s%s\r\n",
        "\"%.*s%s\"",
        "“%.*s%s”",
        "<%.*s%s>.",
        "%.*s\r\n  %s",
        "│ %.*s │\n│ %s │",
        "hackhouse join '%.*s%s' --name me",
    };
    const char *line = text(json_array_get(json_object_get(vectors, "invites"), 1), "text");
    struct invite invite;

    for (size_t i = 0; i < COUNT(wrappings); i++) {
        for (size_t at = strlen("hackhouse://"); at < strlen(line); at++) {
            char *pasted = xasprintf(wrappings[i], (int)at, line, line + at);
            assert_int_equal(invite_parse(pasted, &invite, NULL), ERR_OK);
            assert_string_equal(invite.relay, "[2001:db8::1]:4040");
            free(pasted);
        }
    }
}

TEST(an_entry_matches_the_vector_and_answers_one_challenge)
{
    json_t *vector = json_object_get(vectors, "enter");
    struct span challenge = hex(vector, "challenge"), body = hex(vector, "body");
    struct door_entry entry = {true, span_text(text(vector, "relay_name")),
                               span_text(text(vector, "token")), hex(member(0), "card")};
    struct buf made = {0};
    struct id id;

    door_write(&entry, challenge, &keys, &identities[0], &made);
    assert_is(&made, body);
    assert_int_equal(door_check(body, challenge, keys.room, &entry, &id), ERR_OK);
    assert_true(id_equal(id, identities[0].id));
    assert_int_equal(door_check(body, hex(vectors, "room_key"), keys.room, &entry, &id),
                     ERR_FORGED);
    assert_int_equal(door_check(body, challenge, id, &entry, &id), ERR_FORGED);
}

static enum err open_post(struct post_head head, struct span body)
{
    struct card author = cards[id_equal(head.sender, identities[1].id)];
    struct buf plain = {0};
    struct span frame;

    head.number = post_number(body);
    enum err err = post_open(&head, body, &keys, &author, &plain, &frame);
    buf_free(&plain);
    return err;
}

TEST(posts_match_the_vectors_and_cover_every_byte_the_sender_and_the_class)
{
    json_t *vector;
    size_t index;

    json_array_foreach (json_object_get(vectors, "posts"), index, vector) {
        struct post_head head = {identities[0].id, number(vector, "class"),
                                 number(vector, "number")};
        struct buf frame_bytes = {0}, body = {0};
        struct frame frame;
        assert_int_equal(frame_parse(hex(vector, "frame"), &frame), ERR_OK);
        frame_write(&frame, &frame_bytes);
        frame_clear(&frame);
        next_random = hex(vectors, "nonce");
        post_seal(&head, hex(member(0), "signed_card"), buf_span(&frame_bytes), &keys,
                  &identities[0], &body);
        assert_is(&frame_bytes, hex(vector, "frame"));

        assert_int_equal(open_post(head, buf_span(&body)), ERR_OK);
        for (size_t at = 0; at < body.len; at++) {
            body.data[at] ^= 1;
            assert_int_equal(open_post(head, buf_span(&body)), ERR_FORGED);
            body.data[at] ^= 1;
        }
        assert_int_equal(
            open_post((struct post_head){identities[1].id, head.class}, buf_span(&body)),
            ERR_FORGED);
        head.class = (head.class + 1) % CLASS_COUNT;
        assert_int_equal(open_post(head, buf_span(&body)), ERR_FORGED);
        assert_is(&body, hex(vector, "body"));
    }
}

struct end {
    struct link_owner owner;
    struct link *link;
    struct buf first_sent;
    int losses;
    uint64_t last_hello;
};

static void on_transmit(void *context, struct id to UNUSED, struct span body)
{
    struct end *end = context;

    if (!end->first_sent.len)
        buf_put_span(&end->first_sent, body);
}

static void on_lost(void *context, struct id peer UNUSED)
{
    ((struct end *)context)->losses++;
}

static void end_start(struct end *end, size_t self, json_t *vector, const char *secret)
{
    *end = (struct end){{&identities[self], &keys, &end->last_hello, end, on_transmit, on_lost},
                        .last_hello = number(vector, "number") - 1};
    end->link = link_new(&end->owner, &cards[!self]);
    link_set_reachable(end->link, true, 0);
    next_random = hex(vector, secret);
}

static bool opens(struct end *end, json_t *messages, size_t index)
{
    json_t *message = json_array_get(messages, index);
    struct buf frame = {0};
    bool opened = link_receive(end->link, hex(message, "body"), &frame);

    assert_is(&frame, opened ? hex(message, "frame") : SPAN_EMPTY);
    return opened;
}

TEST(a_link_matches_the_vectors_takes_no_repeat_and_ends_at_a_gap)
{
    json_t *vector = json_object_get(vectors, "link");
    json_t *from_caller = json_object_get(vector, "from_caller");
    uint8_t binding[KEY_SIZE];
    struct end end;

    end_start(&end, 0, vector, "caller_secret");
    link_send(end.link, span_text("anything"), 0);
    link_receive(end.link, hex(vector, "accept"), NULL);
    assert_true(opens(&end, json_object_get(vector, "from_answerer"), 0));
    assert_is(&end.first_sent, hex(vector, "hello"));
    assert_true(link_binding(end.link, binding));
    assert_memory_equal(binding, hex(door, "binding").data, sizeof binding);
    link_free(end.link);

    for (int gap = 0; gap < 2; gap++) {
        end_start(&end, 1, vector, "answerer_secret");
        link_receive(end.link, hex(vector, "hello"), NULL);
        assert_true(gap || (opens(&end, from_caller, 0) && !opens(&end, from_caller, 0)));
        assert_int_equal(opens(&end, from_caller, 1), !gap);
        assert_int_equal(end.losses, gap);
        next_random = hex(vector, "answerer_secret");
        link_receive(end.link, hex(vector, "hello"), NULL);
        assert_false(opens(&end, from_caller, 0));
        assert_is(&end.first_sent, hex(vector, "accept"));
        link_free(end.link);
    }
}

TEST(a_guarded_invite_matches_the_vectors_and_a_damaged_ticket_is_noticed)
{
    json_t *vector;
    struct invite invite;
    size_t i;

    json_array_foreach (json_object_get(door, "invites"), i, vector) {
        struct span ticket = hex(vector, "ticket");
        assert_int_equal(invite_parse(text(vector, "text"), &invite, NULL), ERR_OK);
        assert_true(invite.guarded && invite.has_ticket == (ticket.len > 0));
        assert_true(!ticket.len || span_equal(id_span(&invite.ticket), ticket));
        char *web = invite_format(&invite, true);
        assert_string_equal(web, text(vector, "web"));
        for (char *at = web + strlen(web) - 1; ticket.len && at > strstr(web, ".door") + 5; at--) {
            *at = *at == 'A' ? 'B' : 'A';
            assert_int_not_equal(invite_parse(web, &invite, NULL), ERR_OK);
            *at = 0;
            assert_int_equal(invite_parse(web, &invite, NULL), ERR_INCOMPLETE);
            memcpy(web, text(vector, "web"), strlen(text(vector, "web")) + 1);
        }
        free(web);
    }
}

TEST(the_list_and_a_move_match_the_vectors)
{
    json_t *vector = json_object_get(door, "list"), *listed;
    struct span bytes = hex(vector, "bytes");
    struct member_list list;
    struct move_message move;
    struct buf made = {0};
    struct frame frame;
    size_t i;

    for (size_t len = 0; len < bytes.len; len++)
        assert_false(member_list_parse(span_head(bytes, len), &list));
    assert_true(member_list_parse(bytes, &list));
    assert_true(list.version == number(vector, "version") && list.guarded && list.few_may_own);
    json_array_foreach (json_object_get(vector, "members"), i, listed) {
        assert_true(span_equal(id_span(&list.listings[i].id), hex(listed, "id")));
        assert_int_equal(list.listings[i].roles, number(listed, "roles"));
        assert_string_equal(list.listings[i].key, text(listed, "key"));
    }
    member_list_write(&list, &made);
    assert_is(&made, bytes);
    member_list_clear(&list);

    vector = json_object_get(door, "move");
    assert_int_equal(frame_parse(hex(vector, "frame"), &frame), ERR_OK);
    assert_true(move_message_parse(&frame, &move) && move.cause == MOVE_ADMIT);
    assert_memory_equal(move.secrets.porch.bytes, hex(vector, "porch").data, SECRET_SIZE);
    struct frame again = move_message_frame(&move);
    frame_write(&again, &made);
    assert_is(&made, hex(vector, "frame"));
    frame_clear(&again);
    frame_clear(&frame);
}

int main(void)
{
    door = json_load_file("tests/vectors/door.json", 0, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_and_cards_match_the_vectors),
        cmocka_unit_test(a_card_is_good_for_one_member_in_one_room),
        cmocka_unit_test(invites_match_the_vectors_and_any_cut_or_change_is_noticed),
        cmocka_unit_test(an_invite_is_found_in_whatever_was_pasted_around_and_into_it),
        cmocka_unit_test(an_entry_matches_the_vector_and_answers_one_challenge),
        cmocka_unit_test(posts_match_the_vectors_and_cover_every_byte_the_sender_and_the_class),
        cmocka_unit_test(a_link_matches_the_vectors_takes_no_repeat_and_ends_at_a_gap),
        cmocka_unit_test(a_guarded_invite_matches_the_vectors_and_a_damaged_ticket_is_noticed),
        cmocka_unit_test(the_list_and_a_move_match_the_vectors),
    };
    return cmocka_run_group_tests(tests, load_vectors, NULL);
}
