/* Runs tests/vectors/door_scenarios.json, and a flood of knocks. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/json_field.h"
#include "base/testing.h"
#include "base/text.h"
#include "room/door_steps.h"
#include "room/internal.h"

void step_failed(const struct step *step, const char *condition)
{
    fail_msg("%s: '%s': %s\n%s", step->scenario, step->line, condition,
             step->who ? buf_text(&step->who->log) : "");
    abort();
}

TEST(every_scenario_holds)
{
    json_t *file = json_load_file("tests/vectors/door_scenarios.json", 0, NULL), *scenario, *line;
    size_t i, j;

    assert_true(json_array_size(json_object_get(file, "scenarios")));
    json_array_foreach (json_object_get(file, "scenarios"), i, scenario) {
        struct step step = {bed_new(), json_object(), json_text_at(scenario, "name")};
        step.bed->guarded = json_is_true(json_object_get(scenario, "guarded"));
        json_array_foreach (json_object_get(scenario, "steps"), j, line) {
            step.line = json_string_value(line);
            step_take(&step);
        }
        json_decref(step.invites);
        bed_free(step.bed);
    }
    json_decref(file);
}

static struct testbed *guarded_bed(void)
{
    struct testbed *bed = bed_new();

    bed->guarded = true;
    bed_enter(bed, "ann", false);
    return bed;
}

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak)); // NOLINT

TEST(a_thousand_knocks_a_minute_neither_bury_the_screen_nor_grow_memory)
{
    struct testbed *bed = guarded_bed();
    struct bed_member *ann = bed->members, *pest = bed_enter(bed, "pest", false);
    char *invite = room_invite(ann->room, false);
    size_t before = 0;

    for (unsigned knock = 1; knock <= 1000; knock++) {
        bed_restart(pest, invite, knock);
        bed_connect(pest);
        bed_run(bed, 59);
        assert_int_equal(bed_count(pest, "waiting for ann"), 1);
        if (knock == 100 && __sanitizer_get_current_allocated_bytes)
            before = __sanitizer_get_current_allocated_bytes();
    }
    assert_true(!before || __sanitizer_get_current_allocated_bytes() < before + 2048);
    assert_in_range(bed_count(ann, "\n"), 5, 10);
    assert_int_equal(bed_count(ann, "more are knocking"), 1);

    struct bed_member *bob = bed_enter(bed, "bob", false);
    assert_int_equal(door_admit(ann->room, bob->id, 0, NULL, NULL), ERR_OK);
    bed_settle(bed);
    assert_true(room_is_connected(bob->room));
    free(invite);
    bed_free(bed);
}

static void on_proof(void *heard, struct id guest UNUSED, struct span binding, struct span proof)
{
    buf_put_span(heard, binding);
    buf_put_span(heard, proof);
}

TEST(a_proof_comes_with_the_binding_that_its_guest_has_and_the_key_is_listed)
{
    static const struct room_hooks hooks = {.proof = on_proof};
    struct testbed *bed = guarded_bed();
    struct bed_member *ann = bed->members, *bob = bed_enter(bed, "bob", false);
    uint8_t binding[BINDING_SIZE], later[BINDING_SIZE];
    struct buf heard = {0};

    room_attach(ann->room, &hooks, &heard);
    assert_true(door_binding(bob->room, binding));
    assert_int_equal(door_prove(bob->room, span_text("signed"), NULL), ERR_OK);
    bed_settle(bed);
    assert_memory_equal(heard.data, binding, BINDING_SIZE);
    assert_string_equal(buf_text(&heard) + BINDING_SIZE, "signed");

    bed_cut(bob);
    bed_connect(bob);
    bed_settle(bed);
    assert_true(door_binding(bob->room, later));
    assert_memory_not_equal(binding, later, BINDING_SIZE);
    assert_int_equal(door_admit(ann->room, bob->id, 0, "SHA256:abc", NULL), ERR_OK);
    bed_settle(bed);
    assert_string_equal(door_standing(bob->room, bob->id).key, "SHA256:abc");
    buf_free(&heard);
    bed_free(bed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_scenario_holds),
        cmocka_unit_test(a_thousand_knocks_a_minute_neither_bury_the_screen_nor_grow_memory),
        cmocka_unit_test(a_proof_comes_with_the_binding_that_its_guest_has_and_the_key_is_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
