#include "room/door_steps.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/json_field.h"
#include "base/text.h"
#include "room/internal.h"

#define EXPECT(step, condition) ((condition) ? (void)0 : step_failed(step, #condition))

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

struct bed_member *step_member(const struct step *step, const char *name)
{
    struct testbed *bed = step->bed;

    for (size_t i = 0; i < bed->count; i++) {
        if (strcmp(bed->members[i].person.name, name) == 0)
            return &bed->members[i];
    }
    return NULL;
}

void step_take(struct step *s)
{
    s->rest = s->line;
    char *name = text_next_word(&s->rest), *word = text_next_word(&s->rest);
    const struct verb *verb = verbs;

    s->rest += strspn(s->rest, " ");
    s->name = name;
    s->who = step_member(s, name);
    s->whom = step_member(s, s->rest);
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
