/* Runs tests/vectors/door_scenarios.json, and a flood of knocks. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/json_field.h"
#include "base/testing.h"
#include "base/text.h"
#include "room/internal.h"
#include "room/testbed.h"

struct step {
    struct testbed *bed;
    json_t *invites; /* by the scenario's labels */
    const char *scenario, *line;
    const char *name;
    struct bed_member *who, *whom; /* NULL for a word that is no member's name */
    const char *rest;
};

#define EXPECT(step, condition)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s: '%s': %s\n%s", (step)->scenario, (step)->line, #condition,               \
                     (step)->who ? buf_text(&(step)->who->log) : "");                              \
    } while (0)

static void note_invite(struct step *s, const char *label, char *invite)
{
    json_object_set_new(s->invites, label, json_string(invite));
    free(invite);
}

/* What people do */

static void joins(struct step *s)
{
    if (*s->rest)
        bed_add_by(s->bed, s->name, false, json_text_at(s->invites, s->rest));
    else
        bed_add(s->bed, s->name, strcmp(s->name, "bot") == 0);
}

static void cut_with_porches(struct testbed *bed, const struct bed_member *only)
{
    struct bed_member *each;

    for (size_t cursor = 0; (each = bed_next(bed, &cursor));) {
        if (!only || id_equal(each->id, only->id))
            bed_cut(each);
    }
}

static void drops(struct step *s)
{
    cut_with_porches(s->bed, s->who);
}

static void returns(struct step *s)
{
    struct bed_member *each;

    for (size_t cursor = 0; (each = bed_next(s->bed, &cursor));) {
        if (id_equal(each->id, s->who->id))
            bed_connect(each);
    }
}

/* The relay; the founder, from what it stored; or a guest, with an invite. */
static void restarts(struct step *s)
{
    if (!s->who) {
        cut_with_porches(s->bed, NULL);
        return;
    }
    json_t *saved = door_save(s->who->room);
    bed_restart(s->who, saved ? NULL : json_text_at(s->invites, s->rest), 0);
    EXPECT(s, !saved || !door_restore(s->who->room, saved, NULL));
    json_decref(saved);
    bed_connect(s->who);
}

static void quits(struct step *s)
{
    room_say_bye(s->who->room);
    bed_settle(s->bed);
    bed_cut(s->who);
}

static void passes(struct step *s)
{
    bed_run(s->bed, 1000 * strtol(s->rest, NULL, 10));
}

static void notes(struct step *s)
{
    note_invite(s, s->rest, room_invite(s->who->room, false));
}

static void issues(struct step *s)
{
    char *label = text_next_word(&s->rest), *invite;
    struct ticket_terms terms = {strstr(s->rest, "once"), strstr(s->rest, "view"),
                                 1000 * strtol(s->rest, NULL, 10)};
    unsigned number;

    EXPECT(s, !door_issue_ticket(s->who->room, terms, false, &invite, &number, NULL));
    note_invite(s, label, invite);
    free(label);
}

static void summons(struct step *s)
{
    EXPECT(s, !custody_may_claim(s->who->room, NULL));
    custody_claim(s->who->room, id_random(), "local", false);
    custody_set_phase(s->who->room, SANDBOX_READY);
}

/* It may be refused. */
static void grants(struct step *s)
{
    custody_set_grant(s->who->room, (struct grant){s->whom->id, true}, NULL);
}

static void sponsors(struct step *s)
{
    door_sponsor(s->who->room, s->whom->id);
}

/* What liars do */

static void leaks(struct step *s)
{
    note_invite(s, s->rest, bed_leak(s->who));
}

static void forges(struct step *s)
{
    struct buf bytes = {0};
    struct frame frame;

    buf_put_u8(&bytes, (uint8_t)strlen(s->rest));
    buf_put_text(&bytes, s->rest);
    buf_put_sized(&bytes, SPAN_EMPTY);
    EXPECT(s, !frame_parse(buf_span(&bytes), &frame));
    bed_forge(s->who, frame.kind);
    buf_free(&bytes);
}

/* What must be so */

static void is(struct step *s)
{
    const struct bed_member *who = s->who;
    bool is_in = room_is_connected(who->room) && !room_is_moving(who->room);

    EXPECT(s, strcmp(s->rest, who->ended ? "refused" : is_in ? "in" : "waiting") == 0);
}

/* All the chat that they have been shown, in order. */
static void reads(struct step *s)
{
    struct buf said = {0};

    for (const char *line = buf_text(&s->who->log); *line; line = strchr(line, '\n') + 1) {
        const char *text = span_starts(span_text(line), "chat ") ? strchr(line, ':') + 2 : NULL;
        if (text)
            buf_printf(&said, "%s%.*s", said.len ? " " : "", (int)strcspn(text, "\n"), text);
    }
    EXPECT(s, strcmp(buf_text(&said), s->rest) == 0);
    buf_free(&said);
}

/* The whole roster, in any order. */
static void sees(struct step *s)
{
    const struct member *member;
    size_t letters = 0;

    for (size_t cursor = 0; (member = room_next_member(s->who->room, &cursor));) {
        EXPECT(s, strstr(s->rest, member->name));
        letters += strlen(member->name) + 1;
    }
    EXPECT(s, letters == strlen(s->rest) + 1);
}

/* Verbs that are one call or one condition, which must hold. */
static bool holds(struct step *s, const char *verb)
{
    struct room *room = s->who->room;
    struct id whom = s->whom ? s->whom->id : (struct id){0};

#define VERB(name, condition)                                                                      \
    if (strcmp(verb, name) == 0)                                                                   \
    return condition
    VERB("says", !room_chat(room, span_text(s->rest), NULL));
    VERB("kicks", !room_kick(room, whom, NULL));
    VERB("kicks_with_agents", !door_kick_with_agents(room, whom, NULL));
    VERB("renews", !door_change_invite(room, NULL));
    VERB("locks", !door_set_guarded(room, true, NULL));
    VERB("unlocks", !door_set_guarded(room, false, NULL));
    VERB("admits", !door_admit(room, whom, 0, NULL, NULL));
    VERB("denies", !door_deny(room, whom, NULL));
    VERB("withdraws", !door_withdraw_ticket(room, (unsigned)strtol(s->rest, NULL, 10), NULL));
    VERB("mutes", !door_set_role(room, whom, ROLE_MUTED, true, NULL));
    VERB("unmutes", !door_set_role(room, whom, ROLE_MUTED, false, NULL));
    VERB("limits_owners", !door_limit_owners(room, true, NULL));
    VERB("lets_own", !door_set_role(room, whom, ROLE_MAY_OWN, true, NULL));
    VERB("proceeds", !door_proceed(room, NULL));
    VERB("hears", bed_count(s->who, s->rest));
    VERB("never_hears", !bed_count(s->who, s->rest));
    VERB("cannot_say", room_chat(room, span_text("no"), NULL) == ERR_DENIED);
    VERB("has_no_sandbox", !custody_sandbox(room));
    VERB("drives", s->whom && authority_allows(s->whom->room, s->who->id, RIGHT_DRIVER));
    VERB("cannot_drive", s->whom && !authority_allows(s->whom->room, s->who->id, RIGHT_DRIVER));
    return false;
}

static const struct verb {
    const char *name;
    void (*run)(struct step *);
} verbs[] = {
    {"joins", joins},     {"drops", drops},   {"returns", returns},   {"restarts", restarts},
    {"quits", quits},     {"passes", passes}, {"notes", notes},       {"issues", issues},
    {"summons", summons}, {"grants", grants}, {"sponsors", sponsors}, {"leaks", leaks},
    {"forges", forges},   {"is", is},         {"reads", reads},       {"sees", sees},
};

static struct bed_member *named(struct testbed *bed, const char *name)
{
    for (size_t i = 0; i < bed->count; i++) {
        if (strcmp(bed->members[i].person.name, name) == 0)
            return &bed->members[i];
    }
    return NULL;
}

static void take_step(struct step *s)
{
    s->rest = s->line;
    char *name = text_next_word(&s->rest), *word = text_next_word(&s->rest);
    const struct verb *verb = verbs;

    s->rest += strspn(s->rest, " ");
    s->name = name;
    s->who = named(s->bed, name);
    s->whom = named(s->bed, s->rest);
    while (verb < verbs + COUNT(verbs) && strcmp(verb->name, word) != 0)
        verb++;
    if (verb < verbs + COUNT(verbs))
        verb->run(s);
    else
        EXPECT(s, s->who && holds(s, word));
    bed_settle(s->bed);
    free(name);
    free(word);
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
            take_step(&step);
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
