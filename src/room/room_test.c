
#include <stdlib.h>

#include "base/testing.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/door.h"
#include "room/stream.h"
#include "room/testbed.h"
#include "wire/sealed/link.h"

struct trio {
    struct testbed *bed;
    struct bed_member *ann, *bob, *cat;
};

static struct trio trio_new(void)
{
    struct trio t = {bed_new()};

    t.ann = bed_enter(t.bed, "ann", false);
    t.bob = bed_enter(t.bed, "bob", false);
    t.cat = bed_enter(t.bed, "cat", false);
    return t;
}

static void say(struct bed_member *member, const char *text)
{
    assert_int_equal(room_chat(member->room, span_text(text), NULL), ERR_OK);
}

static void summon(struct bed_member *member)
{
    assert_int_equal(custody_may_claim(member->room, NULL), ERR_OK);
    custody_claim(member->room, id_random(), "local", false);
    custody_set_phase(member->room, SANDBOX_READY);
}

static void grant(struct bed_member *owner, const struct bed_member *member)
{
    assert_int_equal(custody_set_grant(owner->room, (struct grant){member->id, true}, NULL), 0);
    bed_settle(owner->bed);
}

static bool believes_in(const struct bed_member *member, const struct bed_member *owner)
{
    return authority_allows(member->room, owner->id, RIGHT_OWNER);
}

static void reconnect(struct bed_member *member)
{
    bed_connect(member);
    bed_settle(member->bed);
}

TEST(chat_whose_echo_was_lost_arrives_once)
{
    struct trio t = trio_new();

    say(t.bob, "one");
    bed_pass_up(t.bob);
    bed_cut(t.bob);
    say(t.bob, "two");
    reconnect(t.bob);
    for (size_t i = 0; i < t.bed->count; i++) {
        assert_int_equal(bed_count(&t.bed->members[i], "chat bob: one"), 1);
        assert_int_equal(bed_count(&t.bed->members[i], "chat bob: two"), 1);
    }
    assert_int_equal(room_unsent(t.bob->room), 0);
    bed_free(t.bed);
}

TEST(a_room_that_forms_again_has_its_history_in_order)
{
    struct trio t = trio_new();

    say(t.ann, "one");
    bed_settle(t.bed);
    bed_cut(t.cat);
    say(t.bob, "two");
    bed_settle(t.bed);
    bed_cut(t.ann);
    bed_cut(t.bob);
    reconnect(t.cat);
    reconnect(t.bob);
    reconnect(t.ann);
    assert_string_equal(buf_text(&bed_enter(t.bed, "dan", false)->log),
                        "chat ann: one\nchat bob: two\n");
    assert_int_equal(bed_count(t.cat, "chat "), 2);
    bed_free(t.bed);
}

TEST(a_private_message_waits_for_its_reader_and_is_given_up_aloud)
{
    struct trio t = trio_new();

    assert_int_equal(room_whisper(t.ann->room, t.bob->id, span_text("psst"), NULL), ERR_OK);
    bed_cut(t.bob);
    bed_run(t.bed, 1000);
    assert_int_equal(bed_count(t.ann, "psst"), 0);
    reconnect(t.bob);
    assert_int_equal(bed_count(t.ann, "private ann: psst"), 1);
    assert_int_equal(bed_count(t.bob, "private ann: psst"), 1);
    assert_int_equal(bed_count(t.cat, "psst"), 0);

    assert_int_equal(room_whisper(t.ann->room, t.bob->id, span_text("again"), NULL), ERR_OK);
    bed_cut(t.bob);
    bed_run(t.bed, 61000);
    assert_int_equal(bed_count(t.ann, "error bob has not confirmed"), 1);
    bed_free(t.bed);
}

TEST(a_private_message_is_not_lost_to_the_one_after_it)
{
    struct trio t = trio_new();

    /* Bob's machine sleeps, so the link is given up as the second line is typed. */
    assert_int_equal(room_whisper(t.ann->room, t.bob->id, span_text("one"), NULL), ERR_OK);
    bed_advance(t.bed, LINK_HANDSHAKE_MS);
    assert_int_equal(room_whisper(t.ann->room, t.bob->id, span_text("two"), NULL), ERR_OK);
    bed_settle(t.bed);
    assert_int_equal(bed_count(t.bob, "private ann: one\nprivate ann: two\n"), 1);
    assert_int_equal(bed_count(t.bob, "private "), 2);
    assert_int_equal(room_unsent(t.ann->room), 0);
    bed_free(t.bed);
}

TEST(two_ids_with_one_name_both_need_a_suffix)
{
    struct trio t = trio_new();
    struct bed_member *twin = bed_enter(t.bed, "ＢＯＢ", false);
    const struct member *found;
    struct why why;

    assert_int_equal(room_find_member(t.ann->room, "bob", &found, &why), ERR_USAGE);
    assert_non_null(strstr(why.text, "bob#"));
    assert_int_equal(room_find_member(t.ann->room, room_name(t.ann->room, twin->id), &found, NULL),
                     ERR_OK);
    assert_true(id_equal(found->id, twin->id));
    assert_int_equal(room_find_member(t.ann->room, "@Cat", &found, NULL), ERR_OK);
    bed_free(t.bed);
}

TEST(drive_holds_only_on_the_shell_that_the_room_has)
{
    struct trio t = trio_new();

    summon(t.bob);
    grant(t.bob, t.cat);
    const struct shell_id shells[] = {{custody_sandbox(t.bob->room)->id}, {id_random()}};
    for (size_t i = 0; i < COUNT(shells); i++) {
        struct frame keys =
            keys_message_next_frame(&(struct keys_message){shells[i], span_text("x")});
        assert_int_equal(authority_allows_frame(t.bob->room, t.cat->id, &keys), i == 0);
        assert_false(authority_allows_frame(t.bob->room, t.ann->id, &keys));
        frame_clear(&keys);
    }
    assert_false(authority_allows_frame(t.bob->room, t.cat->id, &(struct frame){FRAME_KEYS}));
    bed_free(t.bed);
}

TEST(an_owner_who_is_away_keeps_the_sandbox_for_a_minute)
{
    struct trio t = trio_new();

    summon(t.bob);
    grant(t.bob, t.cat);
    bed_cut(t.bob);
    bed_run(t.bed, OWNER_AWAY_MS - 1);
    assert_int_equal(bed_count(t.cat, "sandbox bob: away"), 1);
    assert_int_equal(custody_may_claim(t.ann->room, NULL), ERR_DENIED);
    reconnect(t.bob);
    assert_false(custody_is_away(t.cat->room));
    assert_true(authority_allows(t.bob->room, t.cat->id, RIGHT_DRIVER));
    bed_free(t.bed);
}

TEST(a_sandbox_that_replaces_another_has_no_grants_and_its_owner_gives_way)
{
    struct trio t = trio_new();

    summon(t.bob);
    grant(t.bob, t.cat);
    bed_cut(t.bob);
    bed_run(t.bed, OWNER_AWAY_MS);
    summon(t.ann);
    reconnect(t.bob);
    for (size_t i = 0; i < t.bed->count; i++) {
        assert_true(believes_in(&t.bed->members[i], t.ann));
        assert_false(custody_grant(t.bed->members[i].room, t.cat->id).drive);
    }
    custody_set_phase(t.ann->room, SANDBOX_STOPPED);
    bed_settle(t.bed);
    assert_true(believes_in(t.cat, t.bob));
    assert_false(authority_allows(t.bob->room, t.cat->id, RIGHT_DRIVER));
    bed_free(t.bed);
}

TEST(two_who_summon_at_once_end_with_one_sandbox)
{
    struct trio t = trio_new();

    summon(t.bob);
    summon(t.cat);
    bed_settle(t.bed);
    for (size_t i = 0; i < t.bed->count; i++)
        assert_true(believes_in(&t.bed->members[i], t.bob));
    bed_free(t.bed);
}

TEST(a_task_needs_drive_for_agent_and_asker_unless_the_grant_is_open)
{
    struct trio t = trio_new();
    struct bed_member *agent = bed_enter(t.bed, "oracle", true);

    summon(t.ann);
    assert_false(authority_may_task(t.ann->room, t.ann->id, agent->id));
    grant(t.ann, agent);
    assert_true(authority_may_task(t.ann->room, t.ann->id, agent->id));
    assert_false(authority_may_task(t.ann->room, t.bob->id, agent->id));
    assert_false(authority_allows(t.ann->room, agent->id, RIGHT_DRIVER));
    custody_set_grant(t.ann->room, (struct grant){agent->id, .drive = true, .open = true}, NULL);
    assert_true(authority_may_task(t.ann->room, t.bob->id, agent->id));
    bed_free(t.bed);
}

TEST(a_kick_ends_one_grant_and_keeps_those_of_members_who_are_away)
{
    struct trio t = trio_new();
    struct bed_member *dan = bed_enter(t.bed, "dan", false);

    summon(t.bob);
    grant(t.bob, t.cat);
    grant(t.bob, dan);
    grant(t.bob, t.ann);
    bed_cut(dan);
    bed_settle(t.bed);
    assert_int_equal(room_kick(t.bob->room, t.cat->id, NULL), ERR_DENIED);
    assert_int_equal(room_kick(t.ann->room, t.cat->id, NULL), ERR_OK);
    say(t.ann, "after");
    bed_run(t.bed, 10000);
    assert_true(t.cat->ended);
    assert_int_equal(bed_count(t.cat, "after"), 0);
    assert_int_equal(bed_count(t.bob, "chat ann: after"), 1);
    assert_true(believes_in(t.ann, t.bob));
    assert_true(custody_grant(t.bob->room, t.ann->id).drive);
    assert_false(custody_grant(t.bob->room, t.cat->id).drive);
    assert_true(custody_grant(t.bob->room, dan->id).drive);
    bed_free(t.bed);
}

static void come_back(struct bed_member *member, int64_t wait)
{
    bed_cut(member);
    bed_connect(member);
    bed_run(member->bed, wait);
    assert_true(room_is_connected(member->room));
}

static void give_drive(struct bed_member *owner, const struct bed_member *driver)
{
    assert_int_equal(custody_set_grant(owner->room, (struct grant){driver->id, true}, NULL),
                     ERR_OK);
}

TEST(a_room_whose_founder_has_crashed_stays_usable)
{
    struct trio t = trio_new();

    bed_cut(t.ann);
    come_back(t.bob, 8000);
    summon(t.bob);
    give_drive(t.bob, t.cat);
    assert_true(authority_allows(t.bob->room, t.cat->id, RIGHT_DRIVER));

    come_back(t.bob, 8000);
    assert_false(authority_allows(t.bob->room, t.cat->id, RIGHT_DRIVER));
    assert_int_equal(door_proceed(t.bob->room, NULL), ERR_OK);
    come_back(t.bob, 1);
    assert_true(authority_allows(t.bob->room, t.cat->id, RIGHT_DRIVER));

    /* Only the owner holds: an agent that came back must not go on refusing tasks. */
    struct bed_member *bot = bed_enter(t.bed, "bot", true);
    give_drive(t.bob, bot);
    bed_connect(t.ann);
    bed_run(t.bed, 1000);
    bed_cut(t.ann);
    come_back(bot, 8000);
    assert_true(authority_may_task(bot->room, t.cat->id, bot->id));
    come_back(t.bob, 8000);
    assert_false(authority_allows(t.bob->room, t.cat->id, RIGHT_DRIVER));
    bed_free(t.bed);
}

TEST(whoever_came_after_the_founder_left_never_waits_for_it)
{
    struct trio t = trio_new();

    say(t.ann, "I am off");
    room_say_bye(t.ann->room);
    bed_settle(t.bed);
    bed_cut(t.ann);
    struct bed_member *dan = bed_enter(t.bed, "dan", false);
    bed_run(t.bed, 3000);
    summon(dan);
    give_drive(dan, t.cat);
    come_back(dan, 1);
    assert_true(authority_allows(dan->room, t.cat->id, RIGHT_DRIVER));
    assert_int_equal(bed_count(dan, "may be reading"), 0);
    bed_free(t.bed);
}

TEST(whoever_is_away_for_a_week_follows_and_the_porch_then_closes)
{
    const int64_t day = (int64_t)24 * 3600 * 1000;
    struct trio t = trio_new();

    bed_cut(t.bob);
    assert_int_equal(room_kick(t.ann->room, t.cat->id, NULL), ERR_OK);
    bed_run(t.bed, 7 * day);
    bed_connect(t.bob);
    bed_run(t.bed, 1000);
    assert_true(room_is_connected(t.bob->room) && id_equal(t.bob->room_id, t.ann->room_id));
    assert_non_null(t.bed->porches[0].room);
    bed_run(t.bed, day);
    assert_null(t.bed->porches[0].room);
    bed_free(t.bed);
}

TEST(the_founder_hears_who_can_no_longer_follow)
{
    struct trio t = trio_new();
    char *invite;

    /* Each room that is left has someone who was away, and eight are kept. */
    for (unsigned moves = 1; moves <= 9; moves++) {
        assert_int_equal(bed_count(t.ann, "too many moves"), 0);
        bed_cut(t.cat);
        assert_int_equal(door_change_invite(t.ann->room, NULL), ERR_OK);
        bed_run(t.bed, 1000);
        bed_restart(t.cat, invite = room_invite(t.ann->room, false), moves);
        bed_connect(t.cat);
        bed_run(t.bed, 1000);
        free(invite);
    }
    assert_int_equal(bed_count(t.ann, "too many moves"), 1);
    bed_free(t.bed);
}

/* One end of a stream, which carries the numbers from 0 up. */
struct counter {
    struct stream *stream;
    uint8_t written, read;
};

static void on_counted(void *context, struct span bytes)
{
    struct counter *counter = context;

    for (size_t i = 0; i < bytes.len; i++)
        assert_int_equal(bytes.data[i], counter->read++);
}

static void on_count_closed(void *context, enum err err UNUSED, const char *reason UNUSED)
{
    ((struct counter *)context)->stream = NULL;
}

static const struct stream_hooks counting = {.data = on_counted, .closed = on_count_closed};

static enum err accept_count(void *context, struct stream *stream, const struct member *from UNUSED,
                             const json_t *params UNUSED, struct why *why UNUSED)
{
    ((struct counter *)context)->stream = stream;
    stream_adopt(stream, &counting, context);
    return ERR_OK;
}

static void open_count(struct bed_member *from, struct bed_member *to, struct counter ends[2])
{
    stream_serve(to->room, "count", RIGHT_ANYONE, accept_count, &ends[1]);
    assert_int_equal(
        stream_open(from->room, to->id, "count", NULL, &counting, ends, &ends->stream, NULL), 0);
    bed_settle(from->bed);
}

static void count_on(struct counter *counter)
{
    assert_non_null(counter->stream);
    stream_write(counter->stream, span_of(&counter->written, 1));
    counter->written++;
}

/* Each move begins as soon as the founder can, while others may still be on their way. */
TEST(streams_lose_and_repeat_nothing_over_moves)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        struct trio t = trio_new();
        struct counter ends[4] = {0};
        uint32_t dice = seed;

        open_count(t.bob, t.cat, ends);
        open_count(t.ann, t.bob, ends + 2);
        for (int moves = 0; moves < 3 || room_is_moving(t.ann->room);) {
            dice = dice * 1664525 + 1013904223;
            struct bed_member *member = &t.bed->members[(dice >> 8) % 3];
            unsigned deed = (dice >> 20) % 32;
            if (deed < COUNT(ends))
                count_on(&ends[deed]);
            else if (deed == COUNT(ends) && moves < 3)
                moves += !door_change_invite(t.ann->room, NULL);
            else if (deed % 2)
                bed_pass_down(member);
            else
                while (bed_pass_up(member) && member == t.ann)
                    continue;
            bed_advance(t.bed, 1);
        }
        bed_run(t.bed, 60000);
        for (size_t i = 0; i < COUNT(ends); i++) {
            count_on(&ends[i]);
            bed_settle(t.bed);
            assert_int_equal(ends[i ^ 1].read, ends[i].written);
        }
        bed_free(t.bed);
    }
}

TEST(a_stream_ends_for_whoever_is_kicked_or_misses_the_move)
{
    struct trio t = trio_new();
    struct counter kicked[2] = {0}, cut_off[2] = {0};

    open_count(t.cat, t.ann, kicked);
    open_count(t.bob, t.ann, cut_off);
    assert_int_equal(room_kick(t.ann->room, t.cat->id, NULL), ERR_OK);
    bed_advance(t.bed, 0);
    assert_null(kicked[1].stream);
    count_on(&cut_off[1]);
    bed_cut(t.bob);
    bed_settle(t.bed);
    assert_non_null(cut_off[1].stream);
    bed_connect(t.bob);
    bed_settle(t.bed);
    assert_true(room_is_connected(t.bob->room));
    assert_true(!cut_off[0].stream && !cut_off[1].stream && !cut_off[0].read);
    bed_free(t.bed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chat_whose_echo_was_lost_arrives_once),
        cmocka_unit_test(a_room_that_forms_again_has_its_history_in_order),
        cmocka_unit_test(a_private_message_waits_for_its_reader_and_is_given_up_aloud),
        cmocka_unit_test(a_private_message_is_not_lost_to_the_one_after_it),
        cmocka_unit_test(two_ids_with_one_name_both_need_a_suffix),
        cmocka_unit_test(drive_holds_only_on_the_shell_that_the_room_has),
        cmocka_unit_test(an_owner_who_is_away_keeps_the_sandbox_for_a_minute),
        cmocka_unit_test(a_sandbox_that_replaces_another_has_no_grants_and_its_owner_gives_way),
        cmocka_unit_test(two_who_summon_at_once_end_with_one_sandbox),
        cmocka_unit_test(a_task_needs_drive_for_agent_and_asker_unless_the_grant_is_open),
        cmocka_unit_test(a_kick_ends_one_grant_and_keeps_those_of_members_who_are_away),
        cmocka_unit_test(a_room_whose_founder_has_crashed_stays_usable),
        cmocka_unit_test(whoever_came_after_the_founder_left_never_waits_for_it),
        cmocka_unit_test(whoever_is_away_for_a_week_follows_and_the_porch_then_closes),
        cmocka_unit_test(the_founder_hears_who_can_no_longer_follow),
        cmocka_unit_test(streams_lose_and_repeat_nothing_over_moves),
        cmocka_unit_test(a_stream_ends_for_whoever_is_kicked_or_misses_the_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
