/* Names that can be mistaken, claims that have lapsed, and requests that come too fast. */
#include "base/testing.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/internal.h"
#include "room/testbed.h"

static void check_pairs(const json_t *pairs, bool alike)
{
    assert_true(json_array_size(pairs) > 0);
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        struct testbed *bed = bed_new();
        const char *names[2];
        const struct member *found;

        for (size_t j = 0; j < 2; j++) {
            names[j] = json_string_value(json_array_get(json_array_get(pairs, i), j));
            bed_enter(bed, names[j], false);
        }
        for (size_t j = 0; j < 2; j++) {
            struct room *room = bed->members[0].room;
            if ((strchr(room_name(room, bed->members[j].id), '#') != NULL) != alike)
                fail_msg("%s and %s", names[0], names[1]);
            assert_int_equal(room_find_member(room, names[j], &found, NULL),
                             alike ? ERR_USAGE : ERR_OK);
            assert_int_equal(
                room_find_member(room, room_name(room, bed->members[j].id), &found, NULL), ERR_OK);
            assert_true(id_equal(found->id, bed->members[j].id));
        }
        bed_free(bed);
    }
}

TEST(names_that_can_be_taken_for_each_other_get_a_suffix)
{
    json_t *names = json_load_file("tests/vectors/names.json", 0, NULL);
    const json_t *suffixed = json_object_get(names, "suffixed");

    check_pairs(json_object_get(names, "alike"), true);
    check_pairs(json_object_get(names, "apart"), false);
    for (size_t i = 0; i < json_array_size(suffixed); i++)
        assert_true(look_of(json_string_value(json_array_get(suffixed, i))).needs_suffix);
    json_decref(names);
}

TEST(a_change_of_name_is_told_and_frees_nothing)
{
    struct testbed *bed = bed_new();
    struct bed_member *ann = bed_enter(bed, "ann", false), *bob = bed_enter(bed, "bob", false);

    roster_arrived(ann->room, &(struct person){bob->id, "robert"});
    assert_int_equal(bed_count(ann, "notice bob is now called robert\n"), 1);
    assert_non_null(strchr(room_name(ann->room, bed_enter(bed, "bob", false)->id), '#'));
    assert_string_equal(room_name(ann->room, bob->id), "robert");
    bed_free(bed);
}

TEST(a_bare_name_is_a_newcomers_only_once_the_other_has_left_for_good)
{
    for (int for_good = 0; for_good < 2; for_good++) {
        struct testbed *bed = bed_new();
        struct bed_member *ann = bed_enter(bed, "ann", false), *bob = bed_enter(bed, "bob", false);
        const struct member *found;

        if (for_good)
            room_say_bye(bob->room);
        bed_settle(bed);
        bed_cut(bob);
        bed_enter(bed, "bob", false);
        for (int twice = 0; twice < 2; twice++)
            assert_int_equal(room_find_reader(ann->room, "bob", &found, NULL),
                             for_good ? ERR_OK : ERR_USAGE);
        assert_int_equal(bed_count(ann, "is not the bob who was here before"), for_good);
        assert_int_equal(room_find_member(ann->room, "bob", &found, NULL), ERR_USAGE);
        bed_free(bed);
    }
}

static void summon(struct bed_member *member)
{
    custody_claim(member->room, id_random(), "local", false);
    custody_set_phase(member->room, SANDBOX_READY);
    bed_settle(member->bed);
}

TEST(a_claim_made_against_a_present_owner_does_not_outlast_her)
{
    struct testbed *bed = bed_new();
    struct bed_member *ann = bed_enter(bed, "ann", false), *bob = bed_enter(bed, "bob", false),
                      *cat = bed_enter(bed, "cat", false);
    struct sandbox_status claim = {.id = id_random(), .phase = SANDBOX_READY};

    summon(ann);
    room_post(cat->room, (struct frame){FRAME_STATUS, status_fields(&claim)}, NULL);
    bed_settle(bed);
    custody_set_phase(ann->room, SANDBOX_STOPPED);
    bed_settle(bed);
    assert_null(custody_sandbox(ann->room));
    assert_null(custody_sandbox(bob->room));
    bed_free(bed);
}

TEST(whoever_missed_a_change_of_owner_finds_the_new_one)
{
    struct testbed *bed = bed_new();
    struct bed_member *ann = bed_enter(bed, "ann", false), *bob = bed_enter(bed, "bob", false),
                      *cat = bed_enter(bed, "cat", false);

    summon(bob);
    bed_cut(cat);
    custody_set_phase(bob->room, SANDBOX_STOPPED);
    bed_settle(bed);
    summon(ann);
    bed_connect(cat);
    bed_settle(bed);
    assert_true(authority_allows(cat->room, ann->id, RIGHT_OWNER));
    bed_free(bed);
}

static void count_frame(void *context, const struct member *from UNUSED,
                        const struct frame *frame UNUSED)
{
    ++*(int *)context;
}

static void ask_for_screens(struct bed_member *member, struct id owner, int count)
{
    while (count--) {
        room_send(member->room, owner, (struct frame){FRAME_SCREEN_REQUEST}, NULL);
        bed_settle(member->bed);
    }
}

TEST(each_member_has_its_own_allowance_of_screens)
{
    static const struct room_hooks hooks = {.frame = count_frame};
    struct testbed *bed = bed_new();
    struct bed_member *ann = bed_enter(bed, "ann", false), *bob = bed_enter(bed, "bob", false),
                      *cat = bed_enter(bed, "cat", false);
    int heard = 0;

    summon(ann);
    room_attach(ann->room, &hooks, &heard);
    ask_for_screens(bob, ann->id, 100);
    assert_int_equal(heard, 50);
    ask_for_screens(cat, ann->id, 1);
    assert_int_equal(heard, 51);
    bed_run(bed, 1000);
    ask_for_screens(bob, ann->id, 100);
    assert_int_equal(heard, 61);
    bed_free(bed);
}

static size_t endless_backlog(void *context UNUSED)
{
    return SIZE_MAX / 2;
}

TEST(replies_cannot_pile_up_on_a_slow_uplink_without_end)
{
    struct testbed *bed = bed_new();
    struct bed_member *ann = bed_enter(bed, "ann", false), *bob = bed_enter(bed, "bob", false);

    ann->room->host.backlog = endless_backlog;
    room_whisper(bob->room, ann->id, span_text("answer this"), NULL);
    while (bed_pass_up(bob) || bed_pass_down(ann))
        ;
    assert_null(ann->up);
    assert_int_equal(bed_count(ann, "refused too much was waiting"), 1);
    bed_free(bed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_can_be_taken_for_each_other_get_a_suffix),
        cmocka_unit_test(a_change_of_name_is_told_and_frees_nothing),
        cmocka_unit_test(a_bare_name_is_a_newcomers_only_once_the_other_has_left_for_good),
        cmocka_unit_test(a_claim_made_against_a_present_owner_does_not_outlast_her),
        cmocka_unit_test(whoever_missed_a_change_of_owner_finds_the_new_one),
        cmocka_unit_test(each_member_has_its_own_allowance_of_screens),
        cmocka_unit_test(replies_cannot_pile_up_on_a_slow_uplink_without_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
