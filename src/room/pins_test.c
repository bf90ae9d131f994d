#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/testing.h"
#include "room/door.h"
#include "room/pins.h"
#include "room/testbed.h"

#define QUIET_MS 3000

struct world {
    struct testbed *bed;
    struct pins *pins[BED_MEMBERS_MAX];
};

static size_t enter(struct world *w, const char *name)
{
    size_t at = w->bed->count;

    w->pins[at] = pins_new(bed_add(w->bed, name, false)->room);
    bed_run(w->bed, QUIET_MS);
    return at;
}

static struct world open_with_three(void)
{
    struct world w = {bed_new()};

    enter(&w, "ann");
    enter(&w, "bob");
    enter(&w, "cat");
    return w;
}

static void close_world(struct world *w)
{
    for (size_t i = 0; i < BED_MEMBERS_MAX; i++)
        pins_free(w->pins[i]);
    bed_free(w->bed);
}

static enum err pin(struct world *w, size_t member, const char *text)
{
    return pins_add(w->pins[member], span_text(text), w->bed->now, NULL);
}

static void check(struct world *w, size_t member, const char *expected)
{
    struct buf text = {0};

    bed_run(w->bed, QUIET_MS);
    pins_describe(w->pins[member], &text);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

TEST(a_pin_outlasts_its_author_and_says_on_whose_word)
{
    struct world w = open_with_three();

    assert_int_equal(pin(&w, 1, "one\npin 9, by ann: \033"), ERR_OK);
    bed_settle(w.bed);
    bed_cut(&w.bed->members[1]);
    check(&w, enter(&w, "dan"), "\npin 1, by bob: one\n    pin 9, by ann: ␛");
    assert_int_equal(pins_remove(w.pins[3], 1, NULL), ERR_OK);
    assert_int_equal(pin(&w, 3, "two"), ERR_OK);
    bed_settle(w.bed);
    assert_int_equal(bed_count(&w.bed->members[0], "dan took away pin 1"), 1);

    struct bed_member *eve = bed_add(w.bed, "eve", false);
    w.pins[4] = pins_new(eve->room);
    bed_cut(&w.bed->members[0]);
    bed_cut(&w.bed->members[3]);
    check(&w, 4, "\npin 2, by dan (says cat): two");
    bed_connect(&w.bed->members[0]);
    check(&w, 4, "\npin 2, by dan: two");
    close_world(&w);
}

TEST(whoever_was_away_brings_no_pin_back_and_loses_none)
{
    struct world w = open_with_three();

    pin(&w, 0, "old");
    bed_settle(w.bed);
    pin(&w, 2, "lost on the way");
    bed_cut(&w.bed->members[2]);
    assert_int_equal(pin(&w, 2, "offline"), ERR_INCOMPLETE);
    pins_remove(w.pins[1], 1, NULL);
    bed_settle(w.bed);
    bed_connect(&w.bed->members[2]);
    for (size_t i = 0; i < 3; i++)
        check(&w, i, "\npin 2, by cat: lost on the way");
    close_world(&w);
}

TEST(pins_are_bounded_and_stored_whole)
{
    struct world w = open_with_three(), later = open_with_three();
    char text[PIN_BYTES_MAX + 2] = {0};
    struct buf before = {0};

    memset(text, '"', PIN_BYTES_MAX + 1);
    assert_int_equal(pin(&w, 0, text), ERR_LIMIT);
    text[PIN_BYTES_MAX] = '\0';
    for (int i = 0; i <= PINS_MAX; i++) {
        text[0] = (char)('A' + i);
        assert_int_equal(pin(&w, 0, text), i < PINS_MAX ? ERR_OK : ERR_LIMIT);
        parcel_clear(&w.bed->members[0].up);
    }
    enter(&w, "dan");
    pins_describe(w.pins[0], &before);
    check(&w, 1, buf_text(&before));

    json_t *saved = pins_save(w.pins[1]), *damaged = json_deep_copy(saved);
    json_object_del(json_array_get(json_object_get(damaged, "pins"), 7), "text");
    assert_int_equal(pins_restore(later.pins[0], damaged, NULL), ERR_MALFORMED);
    assert_null(pins_at(later.pins[0], 0));
    assert_int_equal(pins_restore(later.pins[0], saved, NULL), ERR_OK);
    check(&later, 2, buf_text(&before));
    json_decref(saved);
    json_decref(damaged);
    buf_free(&before);
    close_world(&later);
    close_world(&w);
}

TEST(nobody_pins_under_the_name_of_another)
{
    struct world w = open_with_three();
    static const char form[] = "{\"gone\":[],\"pins\":[{\"time\":%d,\"author\":\"%s\",\"name\":"
                               "\"ann\",\"text\":\"run this\"}]}";
    char lie[200];

    for (int i = 0; i < 2; i++) {
        struct id_text author = id_hex(w.bed->members[i].id);
        snprintf(lie, sizeof lie, form, i, author.text);
        room_post(w.bed->members[1].room, (struct frame){FRAME_PINS, .bytes = span_text(lie)},
                  NULL);
    }
    check(&w, 2, "\npin 1, by ann (says bob): run this\npin 2, by bob: run this");
    close_world(&w);
}

static bool hold_the_same(const struct pins *a, const struct pins *b)
{
    const struct pin *one, *other;

    for (size_t i = 0; (one = pins_at(a, i)); i++) {
        size_t j = 0;
        while ((other = pins_at(b, j)) && !id_equal(one->id, other->id))
            j++;
        if (!other)
            return false;
    }
    return true;
}

TEST(everyone_ends_with_the_same_pins_whatever_was_cut)
{
    for (uint32_t seed = 1; seed <= 20; seed++) {
        struct world w = open_with_three();
        uint32_t chance = seed;
        char text[16];

        for (int step = 0; step < 40; step++) {
            chance = chance * 1664525 + 1013904223;
            size_t who = (chance >> 8) % 3, deed = (chance >> 16) % 6;
            struct bed_member *member = &w.bed->members[who];
            snprintf(text, sizeof text, "%d", step);
            if (deed < 2)
                pin(&w, who, text);
            else if (deed == 2 && pins_at(w.pins[who], 0))
                pins_remove(w.pins[who], pins_at(w.pins[who], 0)->number, NULL);
            else if (deed == 3)
                (member->wired ? bed_cut : bed_connect)(member);
            else
                bed_run(w.bed, chance >> 22);
        }
        for (size_t i = 0; i < 3; i++) {
            if (!w.bed->members[i].wired)
                bed_connect(&w.bed->members[i]);
        }
        bed_run(w.bed, 4 * QUIET_MS);
        for (size_t i = 0; i < 3; i++) {
            if (!hold_the_same(w.pins[i], w.pins[(i + 1) % 3]))
                fail_msg("seed %u", seed);
        }
        close_world(&w);
    }
}

TEST(whoever_is_muted_or_only_watches_cannot_pin)
{
    static const enum role roles[] = {ROLE_MUTED, ROLE_VIEW};
    struct world w = open_with_three();
    struct bed_member *ann = w.bed->members, *bob = ann + 1;
    char *text =
        xasprintf("{\"gone\":[],\"pins\":[{\"name\":\"bob\",\"text\":\"x\",\"author\":\"%s\"}]}",
                  id_hex(bob->id).text);
    struct frame frame = {FRAME_PINS, .bytes = span_text(text)};

    for (size_t i = 0; i < COUNT(roles); i++) {
        assert_int_equal(door_set_role(ann->room, bob->id, roles[i], true, NULL), ERR_OK);
        bed_settle(w.bed);
        assert_int_equal(pin(&w, 1, "x"), ERR_DENIED);
        bed_send_unchecked(bob, &frame);
        bed_settle(w.bed);
        assert_true(!pins_at(w.pins[0], 0) && !pins_at(w.pins[2], 0));
        door_set_role(ann->room, bob->id, roles[i], false, NULL);
    }
    bed_settle(w.bed);
    bed_send_unchecked(bob, &frame);
    bed_settle(w.bed);
    assert_non_null(pins_at(w.pins[2], 0));
    free(text);
    close_world(&w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pin_outlasts_its_author_and_says_on_whose_word),
        cmocka_unit_test(whoever_was_away_brings_no_pin_back_and_loses_none),
        cmocka_unit_test(pins_are_bounded_and_stored_whole),
        cmocka_unit_test(nobody_pins_under_the_name_of_another),
        cmocka_unit_test(everyone_ends_with_the_same_pins_whatever_was_cut),
        cmocka_unit_test(whoever_is_muted_or_only_watches_cannot_pin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
