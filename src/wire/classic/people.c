/* Who is in the room. The relay lists ids with names, but stamps a message with the name alone. */
#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "wire/classic/private.h"

#define USERNAME_MAX 1024

static struct id hashed(const char *label, const char *text)
{
    char *labelled = xasprintf("%s %s", label, text);
    struct id id;

    crypto_generichash(id.bytes, ID_SIZE, (const uint8_t *)labelled, strlen(labelled), NULL, 0);
    free(labelled);
    return id;
}

struct id people_id(const char *user_id)
{
    struct id id;
    size_t len;

    if (sodium_hex2bin(id.bytes, ID_SIZE, user_id, strlen(user_id), "-", &len, NULL) == 0 &&
        len == ID_SIZE)
        return id;
    return hashed("user", user_id);
}

/* hack-house takes any text as a name. What ours cannot hold becomes an underscore. */
static struct person person_called(struct id id, const char *username)
{
    struct person person = {id, "_", .keys_only = true}, trial;
    struct span rest = span_text(username);
    struct buf name = {0};

    if (!person_set_name(&person, rest, NULL))
        return person;
    for (int count = 0; rest.len && count < NAME_CHARS_MAX; count++) {
        size_t before = name.len;
        utf8_put(&name, utf8_next(&rest));
        if (person_set_name(&trial, buf_span(&name), NULL)) {
            name.len = before;
            buf_put_u8(&name, '_');
        }
    }
    person_set_name(&person, buf_span(&name), NULL);
    buf_free(&name);
    return person;
}

struct person people_unlisted(const char *username)
{
    return person_called(hashed("name", username), username);
}

struct participant *people_find(const struct classic *c, struct id id)
{
    for (size_t i = 0; i < c->other_count; i++) {
        if (id_equal(c->others[i]->person.id, id))
            return c->others[i];
    }
    return NULL;
}

size_t people_count_named(const struct classic *c, const char *username)
{
    size_t count = strcmp(username, c->self.name) == 0;

    for (size_t i = 0; i < c->other_count; i++)
        count += strcmp(c->others[i]->username, username) == 0;
    return count;
}

struct participant *people_named(const struct classic *c, const char *username)
{
    for (size_t i = 0; i < c->other_count; i++) {
        if (strcmp(c->others[i]->username, username) == 0)
            return people_count_named(c, username) == 1 ? c->others[i] : NULL;
    }
    return NULL;
}

void people_take_user(struct classic *c, const json_t *user)
{
    const char *user_id = json_text_at(user, "user_id"), *username = json_text_at(user, "username");
    struct id id = people_id(user_id);
    struct participant *other = people_find(c, id);

    if (!*user_id || id_equal(id, c->self.id) || (other && other->listed) ||
        strlen(username) > USERNAME_MAX || (!other && c->other_count == CLASSIC_MEMBERS_MAX))
        return;
    if (!other) {
        other = c->others[c->other_count++] = xcalloc(1, sizeof *other);
        other->person = person_called(id, username);
        other->username = xstrdup(username);
    }
    other->listed = true;
    c->envelope.sink.arrived(c->envelope.sink.context, &other->person);
    if (people_count_named(c, username) > 1)
        classic_warn(c,
                     "the relay let in a second member called %s; until one leaves, their chat "
                     "cannot be told apart, and their keys, files and sandbox are ignored",
                     other->person.name);
}

static void forget(struct classic *c, size_t at)
{
    struct participant *other = c->others[at];

    memmove(c->others + at, c->others + at + 1, (--c->other_count - at) * sizeof *c->others);
    json_decref(other->claim.grants);
    buf_free(&other->parts);
    free(other->username);
    free(other);
}

static void leave(struct classic *c, size_t at)
{
    struct id id = c->others[at]->person.id;
    bool had_twin = people_count_named(c, c->others[at]->username) > 1;

    offers_forget(c, &id);
    forget(c, at);
    /* After a reconnect, the room finds out for itself who has gone. */
    if (c->inside)
        c->envelope.sink.left(c->envelope.sink.context, id, true);
    if (had_twin)
        cast_repeat(c);
}

void people_take_left(struct classic *c, struct id id)
{
    for (size_t at = 0; at < c->other_count; at++) {
        if (id_equal(c->others[at]->person.id, id))
            leave(c, at);
    }
}

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, ID_SIZE);
}

void people_take_list(struct classic *c, const json_t *users)
{
    size_t count = MIN(json_array_size(users), CLASSIC_MEMBERS_MAX + 1);
    struct id *ids = xcalloc(count + 1, sizeof *ids);

    for (size_t i = 0; i < count; i++)
        ids[i] = people_id(json_text_at(json_array_get(users, i), "user_id"));
    qsort(ids, count, sizeof *ids, compare_ids);
    for (size_t at = c->other_count; at-- > 0;) {
        if (!bsearch(&c->others[at]->person.id, ids, count, sizeof *ids, compare_ids))
            leave(c, at);
    }
    free(ids);
    for (size_t i = 0; i < count; i++)
        people_take_user(c, json_array_get(users, i));
}

void people_learn(struct classic *c, struct participant *who, bool agent, bool keys_only)
{
    if (who->person.agent == agent && who->person.keys_only == keys_only)
        return;
    who->person.agent = agent;
    who->person.keys_only = keys_only;
    c->envelope.sink.arrived(c->envelope.sink.context, &who->person);
}

void people_disconnected(struct classic *c)
{
    for (size_t i = 0; i < c->other_count; i++) {
        struct participant *other = c->others[i];
        other->listed = false;
        other->claim.has_screen = other->claim.was_asked = other->claim.owes_screen = false;
        buf_free(&other->parts);
    }
}

void people_free(struct classic *c)
{
    while (c->other_count)
        forget(c, c->other_count - 1);
}
