#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "wire/door_frames.h"
#include "wire/sealed/bulk_cipher.h"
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
    struct buf first_sent, sent[4]; /* the latter, since the test last emptied them */
    size_t sent_count;
    bool keeps_sent;
    int losses;
    uint64_t last_hello;
};

static void on_transmit(void *context, struct id to UNUSED, struct span body)
{
    struct end *end = context;

    if (!end->first_sent.len)
        buf_put_span(&end->first_sent, body);
    if (end->keeps_sent) {
        assert_in_range(end->sent_count, 0, COUNT(end->sent) - 1);
        buf_put_span(&end->sent[end->sent_count++], body);
    }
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

/* Hands over what `from` has sent, and returns how many frames came of it. */
static size_t pass(struct end *from, struct end *to, struct span expected)
{
    size_t frames = 0;

    for (size_t i = 0; i < from->sent_count; i++) {
        struct buf frame = {0};
        bool opened = link_receive(to->link, buf_span(&from->sent[i]), &frame);
        assert_is(&frame, opened ? expected : SPAN_EMPTY);
        buf_free(&from->sent[i]);
        frames += opened;
    }
    from->sent_count = 0;
    return frames;
}

TEST(a_link_changes_cipher_for_bulk_and_still_takes_nothing_altered_or_out_of_turn)
{
    enum {
        SOUND,
        ALTERED,
        SKIPPED,
        RENUMBERED,
        UNASKED,
        FAULTS
    };
    enum {
        WANTED = 5,
        BULK = 6,
        COUNTER_END = 16
    };
    static const uint8_t zeros[16384];
    const struct span bulk = span_of(zeros, sizeof zeros), key = span_text("k");
    json_t *vector = json_object_get(vectors, "link");
    bool is_available = bulk_cipher_is_available();

    for (int fault = 0; fault < (is_available ? FAULTS : 1); fault++) {
        struct end a, b;
        end_start(&a, 0, vector, "caller_secret");
        a.keeps_sent = true;
        link_send(a.link, fault == UNASKED ? key : bulk, 0);
        end_start(&b, 1, vector, "answerer_secret");
        b.keeps_sent = true;
        pass(&a, &b, SPAN_EMPTY);
        pass(&b, &a, SPAN_EMPTY);
        assert_int_equal(pass(&a, &b, fault == UNASKED ? key : bulk), 1);
        assert_int_equal(b.sent_count, is_available && fault != UNASKED);
        if (fault == UNASKED) {
            buf_put_u8(&b.sent[b.sent_count++], WANTED);
            buf_put(&b.sent[0], hex(vector, "hello").data + 9, 8);
        }
        pass(&b, &a, SPAN_EMPTY);
        link_send(a.link, key, 0);
        link_send(a.link, key, 0);
        assert_int_equal(a.sent[0].data[0] == BULK, is_available);
        a.sent[0].data[a.sent[0].len - 1] ^= fault == ALTERED;
        a.sent[0].len *= fault != SKIPPED && fault != RENUMBERED;
        a.sent[1].data[COUNTER_END] -= fault == RENUMBERED;
        buf_put_span(&a.sent[a.sent_count++], buf_span(&a.sent[1]));
        assert_int_equal(pass(&a, &b, key), fault == SOUND ? 2 : 0);
        assert_int_equal(b.losses, fault != SOUND);
        pass(&b, &a, SPAN_EMPTY);
        for (struct end **end = (struct end *[]){&a, &b, NULL}; *end; end++) {
            buf_free(&(*end)->first_sent);
            link_free((*end)->link);
        }
    }
}

TEST(the_bulk_cipher_takes_a_new_key_for_each_period)
{
    /* Worked out from the protocol page, for a key of zeros. */
    static const struct {
        uint64_t counter;
        const char *sealed;
    } cases[] = {
        {1, "f4d8713452b51ceacdacbdfba6d43e6343dc69"},
        {65535, "2a37af93d25582079d46b68ad6e41151168530"},
        {65536, "162ca4616d47af801d43cc9b3f3e8eeb3db858"},
    };
    struct bulk_cipher sealing = {0}, opening = {0};

    for (size_t i = 0; i < COUNT(cases); i++) {
        struct buf sealed = {0}, plain = {0};
        char text[64];
        bulk_cipher_seal(&sealing, cases[i].counter, span_text("abc"), &sealed);
        assert_string_equal(sodium_bin2hex(text, sizeof text, sealed.data, sealed.len),
                            cases[i].sealed);
        assert_true(bulk_cipher_open(&opening, cases[i].counter, buf_span(&sealed), &plain));
        assert_is(&plain, span_text("abc"));
        buf_free(&sealed);
    }
    bulk_cipher_clear(&sealing);
    bulk_cipher_clear(&opening);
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
        cmocka_unit_test(
            a_link_changes_cipher_for_bulk_and_still_takes_nothing_altered_or_out_of_turn),
        cmocka_unit_test(the_bulk_cipher_takes_a_new_key_for_each_period),
        cmocka_unit_test(a_guarded_invite_matches_the_vectors_and_a_damaged_ticket_is_noticed),
        cmocka_unit_test(the_list_and_a_move_match_the_vectors),
    };
    return cmocka_run_group_tests(tests, load_vectors, NULL);
}
