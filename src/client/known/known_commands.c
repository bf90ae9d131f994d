/* The file is read at each use, since other rooms and its owner's editor change it too. */
#include "client/known/known_commands.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "client/commands.h"
#include "client/known/known_file.h"
#include "room/authority.h"
#include "room/door.h"
#include "room/look.h"

#define FILE_NAME "known_people"
/* Members of whom nothing is said again when they reconnect. Past it, all are forgotten. */
#define TOLD_MAX 4096

struct known {
    struct room *room;
    char *path;
    struct buf told; /* of struct person */
    bool has_complained;
};

static enum err load(const struct known *known, struct buf *file, struct why *why)
{
    enum err err = file_read(known->path, KNOWN_FILE_MAX, file, why);

    if (!err && file->len && memchr(file->data, 0, file->len))
        err = fail_with(why, ERR_MALFORMED, "%s is not UTF-8 text; save it as that", known->path);
    if (err)
        file->len = 0;
    return err == ERR_MISSING ? ERR_OK : err;
}

/* Whole or not at all, and through a link, as people keep their settings. */
static enum err store(const struct known *known, struct span text, struct why *why)
{
    char *real = realpath(known->path, NULL), *folder = xstrdup(known->path);
    const char *path = real ? real : known->path;
    char *draft = xasprintf("%s.XXXXXX", path);
    enum err err = text.len > KNOWN_FILE_MAX
                       ? fail_with(why, ERR_LIMIT, "%s is full; /forget someone first", path)
                       : file_make_folders(dirname(folder), 0700, why);
    int fd = err ? -1 : mkostemp(draft, O_CLOEXEC);

    if (!err && (fd < 0 || !file_write_all(fd, text) || fsync(fd) != 0 || rename(draft, path) != 0))
        err = fail_with(why, ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0 && err)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    free(draft);
    free(folder);
    free(real);
    return err;
}

static enum err check_lines(const struct known *known, struct span rest, struct why *why)
{
    struct person person;

    for (size_t number = 1; rest.len; number++) {
        if (known_file_next(&rest, &person) == KNOWN_UNREADABLE)
            return fail_with(why, ERR_MALFORMED,
                             "line %zu of %s is passed over: it is not an id of 32 hex digits and "
                             "a name in UTF-8",
                             number, known->path);
    }
    return ERR_OK;
}

static bool next_person(struct span *rest, struct person *out)
{
    while (rest->len) {
        if (known_file_next(rest, out) == KNOWN_PERSON)
            return true;
    }
    return false;
}

static bool is_same_name(const char *a, const char *b)
{
    char *one = text_fold(a), *other = text_fold(b);
    bool is_same = one && other && strcmp(one, other) == 0;

    free(one);
    free(other);
    return is_same;
}

/* What the file says of someone. A name is empty where there is no such line. */
struct acquaintance {
    struct person by_key, by_look;
    bool is_listed; /* with this key and this name */
};

static struct acquaintance look_up(struct span rest, struct id id, const char *name)
{
    struct acquaintance found = {0};
    struct look look = look_of(name);

    for (struct person person; next_person(&rest, &person);) {
        struct look other = look_of(person.name);
        if (id_equal(person.id, id)) {
            found.by_key = person;
            found.is_listed |= is_same_name(person.name, name);
        } else if (looks_alike(&look, &other)) {
            found.by_look = person;
        }
    }
    return found;
}

/* The ssh key that the member proved at the door, with its stand-in for an id; or NULL. */
static const char *proven_key(const struct room *room, struct id member, struct id *out)
{
    const char *key = door_standing(room, member).key;

    return key && strlen(key) == KNOWN_KEY_LENGTH && known_file_id(key, out) ? key : NULL;
}

static bool is_key_here(const struct room *room, struct id wanted)
{
    const struct member *member;
    struct id key;

    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        if (id_equal(member->id, wanted) ||
            (proven_key(room, member->id, &key) && id_equal(key, wanted)))
            return true;
    }
    return false;
}

static bool is_told_already(struct known *known, struct id id)
{
    struct person person = {id};

    snprintf(person.name, sizeof person.name, "%s", room_bare_name(known->room, id));
    for (size_t at = 0; at < known->told.len; at += sizeof person) {
        const struct person *told = (const void *)(known->told.data + at);
        if (id_equal(told->id, id) && strcmp(told->name, person.name) == 0)
            return true;
    }
    if (known->told.len == TOLD_MAX * sizeof person)
        known->told.len = 0;
    buf_put(&known->told, &person, sizeof person);
    return false;
}

static void introduce(struct known *known, struct span file, const struct member *member)
{
    struct room *room = known->room;

    if (!file.len || room_is_self(room, member->id) || is_told_already(known, member->id))
        return;
    struct acquaintance found = look_up(file, member->id, room_bare_name(room, member->id));
    const char *source = "";
    struct id key;

    if (!*found.by_key.name && proven_key(room, member->id, &key)) {
        found = look_up(file, key, room_bare_name(room, member->id));
        if (!authority_allows(room, room_self(room)->id, RIGHT_FOUNDER))
            source = ", by the host's word";
    }
    if (found.is_listed)
        room_notice(room, "%s has the key that you remember%s", member->name, source);
    if (!found.is_listed && *found.by_look.name)
        room_notice(room,
                    "warning: %s has another key than the %s whom you remember: this is someone "
                    "else, or they came without their --identity. If you are sure, /remember %s",
                    member->name, found.by_look.name, member->name);
    if (!found.is_listed && *found.by_key.name)
        room_notice(room, "%s has the key that you remember as %s's%s", member->name,
                    found.by_key.name, source);
}

/* With no `member`, everyone present. */
static void on_arrived(void *context, const struct member *member)
{
    struct known *known = context;
    struct buf file = {0};
    struct why why;

    if (room_need(known->room, CAN_RESUME, "", NULL) || room_self(known->room)->agent)
        return;
    if ((load(known, &file, &why) || check_lines(known, buf_span(&file), &why)) &&
        !known->has_complained) {
        known->has_complained = true;
        room_notice(known->room, "warning: %s", why.text);
    }
    if (member)
        introduce(known, buf_span(&file), member);
    else
        for (size_t cursor = 0; (member = room_next_member(known->room, &cursor));)
            introduce(known, buf_span(&file), member);
    buf_free(&file);
}

static void on_connection(void *context, bool up)
{
    if (up)
        on_arrived(context, NULL);
}

static enum err remember(struct client *client, const struct operands *args, struct why *why)
{
    struct known *known = client_feature(client, &known_feature);
    struct id id = args->member->id;
    const char *name = room_bare_name(known->room, id);
    struct id_text hex = id_hex(id);
    struct buf file = {0};
    enum err err = room_need(known->room, CAN_RESUME, "/remember", why);

    if (!err && room_is_self(known->room, id))
        err = fail_with(why, ERR_USAGE, "that is you; name someone else");
    if (!err)
        err = load(known, &file, why);
    const char *key = proven_key(known->room, args->member->id, &id);
    struct acquaintance found = look_up(buf_span(&file), id, name);
    if (!err && !found.is_listed) {
        bool is_open_line = file.len && file.data[file.len - 1] != '\n';
        buf_printf(&file, "%s%s %s\n", is_open_line ? "\n" : "", key ? key : hex.text, name);
        err = store(known, buf_span(&file), why);
    }
    if (!err)
        room_notice(known->room, "remembered %s's key, %s%s%s", name, key ? key : hex.text,
                    *found.by_look.name ? ", beside an earlier one" : "",
                    key ? "" : "; they keep it for next time only with --identity FILE");
    buf_free(&file);
    return err;
}

static enum err list(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    struct known *known = client_feature(client, &known_feature);
    struct buf file = {0}, text = {0};
    enum err err = load(known, &file, why);
    struct span rest = buf_span(&file);

    while (rest.len) {
        struct span from = rest;
        struct person person;
        struct id id;
        if (known_file_next(&rest, &person) != KNOWN_PERSON)
            continue;
        const char *at =
            memmem(from.data, from.len - rest.len, KNOWN_KEY_PREFIX, strlen(KNOWN_KEY_PREFIX));
        struct span tail =
            at ? span_skip(from, (size_t)(at - (const char *)from.data)) : SPAN_EMPTY;
        char *key = text_clean_line(span_head(tail, KNOWN_KEY_LENGTH));
        struct id_text hex = id_hex(person.id);
        buf_printf(&text, "\n%s %s%s",
                   known_file_id(key, &id) && id_equal(id, person.id) ? key : hex.text, person.name,
                   is_key_here(known->room, person.id) ? " (here)" : "");
        free(key);
    }
    if (!err) {
        room_notice(known->room, "%s in %s%s", text.len ? "remembered" : "nobody is remembered",
                    known->path, buf_text(&text));
        err = check_lines(known, buf_span(&file), why);
    }
    buf_free(&file);
    buf_free(&text);
    return err;
}

static enum err forget(struct client *client, const struct operands *args, struct why *why)
{
    struct known *known = client_feature(client, &known_feature);
    const char *word = args->words[0];
    struct buf file = {0}, kept = {0};
    enum err err = load(known, &file, why);
    struct person person;
    struct id id;
    bool is_id = known_file_id(word, &id);

    for (struct span rest = buf_span(&file); rest.len;) {
        struct span from = rest;
        if (known_file_next(&rest, &person) != KNOWN_PERSON ||
            !(is_id ? id_equal(id, person.id) : is_same_name(word, person.name)))
            buf_put(&kept, from.data, from.len - rest.len);
    }
    if (!err && kept.len == file.len)
        err =
            fail_with(why, ERR_MISSING, "you remember no %.80s; /remember alone lists them", word);
    if (!err && !(err = store(known, buf_span(&kept), why)))
        room_notice(known->room, "forgot %s", word);
    buf_free(&file);
    buf_free(&kept);
    return err;
}

static const struct room_hooks hooks = {.arrived = on_arrived, .connection = on_connection};

static void *attach(struct client *client)
{
    struct known *known = xmalloc(sizeof *known);

    *known = (struct known){client_room(client), file_config_path(FILE_NAME)};
    room_attach(known->room, &hooks, known);
    return known;
}

static void free_known(void *context)
{
    struct known *known = context;

    room_detach(known->room, &hooks, known);
    buf_free(&known->told);
    free(known->path);
    free(known);
}

const struct feature known_feature = {
    .area = "room",
    .commands =
        (const struct command[]){
            {"remember", "[NAME]", "note whose key this is, or list those noted", .run = remember,
             .operands = {OPERAND_MEMBER}, .run_alone = list,
             .details = "In any later room, you are warned if that name, or one like it, comes "
                        "with another key."},
            {"forget", "NAME", "drop the keys remembered for a name", .run = forget,
             .operands = {OPERAND_NAME}, .details = "An id in place of the name drops one key."},
            {0},
        },
    .attach = attach,
    .free = free_known,
};
