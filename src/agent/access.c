#include "agent/access.h"

#include <stdlib.h>
#include <strings.h>

#include "agent/request.h"
#include "base/alloc.h"
#include "base/text.h"
#include "room/authority.h"

enum mark {
    MARK_OWNER = 1,
    MARK_MANAGER = 2,
    MARK_ALLOWED = 4,
    MARK_REJECTED = 8,
    MARK_SERVED = 16,
};

struct listed {
    char *name; /* until there is an id; for good where ids do not last */
    struct id id;
    unsigned marks;
};

struct access {
    struct room *room;
    struct listed *people;
    size_t count;
    bool has_owner, is_private, asks_first, serves_all;
};

static bool ids_last(const struct access *access)
{
    return !room_need(access->room, CAN_RESUME, "", NULL);
}

static bool is_person(const struct access *access, const struct listed *person, struct id member)
{
    if (!person->name)
        return id_equal(person->id, member);
    return !ids_last(access) && room_member(access->room, member) &&
           strcmp(person->name, room_name(access->room, member)) == 0;
}

static unsigned marks_of(const struct access *access, struct id member)
{
    bool is_default_owner =
        !access->has_owner && authority_allows(access->room, member, RIGHT_FOUNDER);
    unsigned marks = is_default_owner ? MARK_OWNER : 0;

    for (size_t i = 0; i < access->count; i++)
        marks |= is_person(access, &access->people[i], member) ? access->people[i].marks : 0;
    return marks;
}

static void add_person(struct access *access, struct listed person)
{
    access->people = xreallocarray(access->people, access->count + 1, sizeof person);
    access->people[access->count++] = person;
}

static void add_list(struct access *access, const char *list, enum mark mark)
{
    for (struct span rest = span_text(list ? list : ""); rest.len;) {
        struct span word = text_trim(span_take(&rest, ','));
        if (!word.len)
            continue;
        struct listed person = {xstrndup((const char *)word.data, word.len), .marks = mark};
        if (id_parse(person.name, &person.id)) {
            free(person.name);
            person.name = NULL;
        }
        add_person(access, person);
    }
}

static void settle_names(struct access *access)
{
    const struct member *member;

    for (size_t i = 0; i < access->count && ids_last(access); i++) {
        struct listed *person = &access->people[i];
        if (person->name && !room_find_member(access->room, person->name, &member, NULL)) {
            free(person->name);
            *person = (struct listed){.id = member->id, .marks = person->marks};
        }
    }
}

static void on_report(void *context, const struct report *report)
{
    if (report->kind == REPORT_ROSTER)
        settle_names(context);
}

static const struct room_hooks hooks = {.report = on_report};

struct access *access_new(struct room *room, const struct access_options *options)
{
    struct access *access = xmalloc(sizeof *access);

    *access = (struct access){
        .room = room,
        .has_owner = options->owner,
        .is_private = options->is_private,
        .asks_first = options->asks_first,
        .serves_all = options->served && strcmp(options->served, "all") == 0,
    };
    add_list(access, options->owner, MARK_OWNER);
    add_list(access, options->allowed, MARK_ALLOWED);
    add_list(access, options->served, MARK_SERVED);
    room_attach(room, &hooks, access);
    return access;
}

void access_free(struct access *access)
{
    if (!access)
        return;
    room_detach(access->room, &hooks, access);
    for (size_t i = 0; i < access->count; i++)
        free(access->people[i].name);
    free(access->people);
    free(access);
}

bool access_manages(const struct access *access, struct id member)
{
    return marks_of(access, member) & (MARK_OWNER | MARK_MANAGER);
}

enum access_verdict access_to_ask(const struct access *access, struct id member)
{
    unsigned marks = marks_of(access, member);

    if (marks & (MARK_OWNER | MARK_MANAGER))
        return ACCESS_YES;
    if (marks & MARK_REJECTED || (access->is_private && !(marks & MARK_ALLOWED)))
        return ACCESS_NO;
    return access->asks_first ? ACCESS_ON_APPROVAL : ACCESS_YES;
}

bool access_serves(const struct access *access, struct id sandbox_owner)
{
    /* A classic room has no founder, and no gateway for an owner to use. */
    return access->serves_all || request_travels_as_chat(access->room) ||
           marks_of(access, sandbox_owner) & (MARK_OWNER | MARK_SERVED) ||
           authority_allows(access->room, sandbox_owner, RIGHT_FOUNDER);
}

/* Commands */

static const struct marking {
    const char *verb;
    unsigned sets, clears;
    bool needs_owner;
    const char *outcome;
} markings[] = {
    {"allow", MARK_ALLOWED, MARK_REJECTED, .outcome = "may ask me"},
    {"reject", MARK_REJECTED, MARK_ALLOWED | MARK_SERVED, .outcome = "may not ask me"},
    {"serve", MARK_SERVED, MARK_REJECTED, .outcome = "may have me work in their sandbox"},
    {"grant", MARK_MANAGER, MARK_REJECTED, true, "may now choose who asks me"},
    {"revoke", 0, MARK_MANAGER, true, "no longer chooses who asks me"},
};

static enum err mark_member(struct access *access, struct id by, const struct marking *marking,
                            const char *name, struct why *why)
{
    const struct member *member;
    bool is_listed = false;

    if (marking->needs_owner && !(marks_of(access, by) & MARK_OWNER))
        return fail_with(why, ERR_DENIED, "only my owner may use /ai %s", marking->verb);
    if (room_find_member(access->room, name, &member, NULL) &&
        room_find_known(access->room, name, &member, why))
        return ERR_MISSING;
    if (marking->sets == MARK_REJECTED && access_manages(access, member->id))
        return fail_with(why, ERR_DENIED, "%s manages me, and so may always ask", member->name);
    for (size_t i = 0; i < access->count; i++) {
        struct listed *person = &access->people[i];
        if (is_person(access, person, member->id)) {
            person->marks = (person->marks & ~marking->clears) | marking->sets;
            is_listed = true;
        }
    }
    if (!is_listed && access->count >= ACCESS_PEOPLE_MAX)
        return fail_with(why, ERR_LIMIT, "my list holds %d people; start me again with --allow",
                         ACCESS_PEOPLE_MAX);
    if (!is_listed)
        add_person(access, (struct listed){ids_last(access) ? NULL : xstrdup(member->name),
                                           member->id, marking->sets});
    why_write(why, "%s %s", member->name, marking->outcome);
    return ERR_OK;
}

enum err access_command(struct access *access, struct id by, const char *verb, const char *word,
                        struct why *why)
{
    const struct marking *marking = NULL;
    bool is_mode = !word && (strcasecmp(verb, "public") == 0 || strcasecmp(verb, "private") == 0);

    for (size_t i = 0; i < COUNT(markings); i++)
        marking = strcasecmp(verb, markings[i].verb) == 0 ? &markings[i] : marking;
    if (!marking && !is_mode && strcasecmp(verb, "ask-mode") != 0)
        return ERR_UNSUPPORTED;
    if (!access_manages(access, by))
        return fail_with(why, ERR_DENIED,
                         "only my owner chooses who may ask me; for an agent of your own, write "
                         "/ai NAME %s",
                         verb);
    if (marking)
        return word ? mark_member(access, by, marking, word, why)
                    : fail_with(why, ERR_USAGE, "usage: /ai %s NAME", marking->verb);
    if (is_mode) {
        access->is_private = strcasecmp(verb, "private") == 0;
        why_write(why, access->is_private ? "only those who are allowed may ask me"
                                          : "anyone who is not rejected may ask me");
        return ERR_OK;
    }
    if (!word || (strcasecmp(word, "on") != 0 && strcasecmp(word, "off") != 0))
        return fail_with(why, ERR_USAGE, "usage: /ai ask-mode on|off");
    access->asks_first = strcasecmp(word, "on") == 0;
    why_write(why, access->asks_first ? "requests wait for my owner's approval"
                                      : "new requests need no approval");
    return ERR_OK;
}
