#include "cli/keep/keep.h"

#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json_field.h"
#include "base/room_name.h"
#include "base/text.h"
#include "cli/keep/stored_room.h"
#include "cli/keep/whole_file.h"
#include "client/feature.h"
#include "client/pins/pin_commands.h"
#include "net/tls.h"
#include "room/custody.h"
#include "room/door.h"
#include "sandbox/owner.h"
#include "wire/sealed/sealed.h"

#define CHAT_GAP_MS 500
#define DISK_POLL_MS 10
#define RETRY_MS 5000
#define REMINDER_GAP_MS 60000

struct keep {
    char *name, *folder, *path;
    struct stored_room stored;
    json_t *as_opened; /* its fields */
    uint64_t pins_revision;
    bool is_new, is_ready, is_changed, has_failed, has_seen_machine;
    char *origin; /* the snapshot that the latest sandbox started from, or NULL */

    struct client *client;
    struct room *room;
    struct envelope *envelope;
    struct event *timer;
    struct whole_file *writing;
    int64_t next_write, next_reminder;
};

/* Reading */

static enum err refuse(const struct keep *keep, enum err err, const char *file, const char *fault,
                       struct why *why)
{
    if (err == ERR_UNSUPPORTED)
        return fail_with(why, err,
                         "the stored room '%s' is from a newer hackhouse; update this one",
                         keep->name);
    return fail_with(why, ERR_MALFORMED,
                     "the stored room '%s' is damaged, and is left as it is: %s/%s %s; restore it, "
                     "or remove that folder to start afresh",
                     keep->name, keep->folder, file, fault);
}

static enum err read_room(struct keep *keep, struct why *why)
{
    struct buf file = {0};
    struct stat facts;
    struct why fault;

    if (stat(keep->folder, &facts) == 0 && facts.st_mode & (S_IRWXG | S_IRWXO))
        return fail_with(why, ERR_DENIED, "other users can open %s; run chmod 700 on it",
                         keep->folder);
    enum err err = file_read(keep->path, STORED_ROOM_MAX, &file, why);
    if (err == ERR_MISSING && lstat(keep->path, &facts) != 0) {
        keep->is_new = true;
        keep->stored.fields = json_object();
        err = file_make_folders(keep->folder, 0700, why);
    } else if (!err && (err = stored_room_parse(buf_span(&file), &keep->stored, &fault))) {
        refuse(keep, err, ROOM_NAME_STORED_FILE, fault.text, why);
    }
    buf_free_wiped(&file);
    return err;
}

enum err keep_open(const char *name, struct keep **out, struct why *why)
{
    struct keep *keep = *out = xcalloc(1, sizeof *keep);

    keep->name = xstrdup(name);
    keep->folder = room_name_stored_folder(name);
    keep->path = xasprintf("%s/" ROOM_NAME_STORED_FILE, keep->folder);
    enum err err = read_room(keep, why);
    keep->as_opened = json_copy(keep->stored.fields);
    return err;
}

const char *keep_text(const struct keep *keep, const char *key)
{
    return keep ? json_string_value(json_object_get(keep->as_opened, key)) : NULL;
}

void keep_set_text(struct keep *keep, const char *key, const char *text)
{
    if (keep && text)
        json_object_set_new(keep->stored.fields, key, json_string(text));
    else if (keep)
        json_object_del(keep->stored.fields, key);
}

enum err keep_certificate(struct keep *keep, struct tls_server **out, struct why *why)
{
    char *path = xasprintf("%s/relay.pem", keep->folder);
    enum err err = ERR_OK;

    if (!keep_text(keep, "listen"))
        err = tls_server_keep(path, out, why);
    else if (tls_server_load(path, path, out, why))
        err = refuse(keep, ERR_MALFORMED, "relay.pem",
                     "is missing, or holds no certificate and key", why);
    free(path);
    return err;
}

void keep_founding(struct keep *keep, struct identity *identity, struct invite *invite)
{
    struct invite stored;

    if (keep->is_new) {
        crypto_sign_ed25519_sk_to_seed(keep->stored.seed, identity->key.secret_key);
        return;
    }
    identity_from_seed(keep->stored.seed, identity);
    invite_parse(keep_text(keep, "invite"), &stored, NULL);
    memcpy(invite->secret, stored.secret, sizeof stored.secret);
    sodium_memzero(&stored, sizeof stored);
}

char *keep_sandbox(const struct keep *keep, const char *sbx)
{
    const char *label = keep_text(keep, "snapshot"), *rest = sbx ? sbx : "";
    const char *with_home = keep_text(keep, "home_engine");
    char *engine = text_next_word(&rest);

    if (engine && strcasecmp(engine, "launch") == 0) {
        free(engine);
        engine = text_next_word(&rest);
    }
    bool resumes = with_home && (!engine || strcasecmp(engine, with_home) == 0);
    bool loads =
        label && (!engine || strcasecmp(engine, json_text_at(keep->stored.fields, "engine")) == 0);
    free(engine);
    if (resumes) {
        bool was_offline = json_is_true(json_object_get(keep->stored.fields, "home_offline"));
        return xasprintf("%s%s%s", with_home, was_offline ? " offline " : " ", rest);
    }
    if (!loads)
        return NULL;
    bool is_offline = json_is_true(json_object_get(keep->stored.fields, "offline")) ||
                      strcasestr(rest, "offline");
    return xasprintf("load %s%s", label, is_offline ? " offline" : "");
}

/* Writing */

/* Once the door has closed, what was last gathered stands. */
static void gather_door(struct keep *keep)
{
    json_t *door = door_save(keep->room);

    if (door)
        json_object_set_new(keep->stored.fields, "door", door);
}

/* Whether a snapshot is new. */
static bool gather_files(struct keep *keep)
{
    struct last_snapshot snapshot = client_last_snapshot(keep->client);
    json_t *fields = keep->stored.fields;

    if (!snapshot.engine)
        return false;
    if (!snapshot.label) {
        keep_set_text(keep, "home_engine", snapshot.engine->name);
        json_object_set_new(fields, "home_offline", json_boolean(snapshot.is_offline));
        return false;
    }
    bool is_new = strcmp(snapshot.label, json_text_at(fields, "snapshot")) != 0;
    if (is_new)
        keep_set_text(keep, "parent", keep->origin);
    keep_set_text(keep, "home_engine", NULL);
    keep_set_text(keep, "snapshot", snapshot.label);
    keep_set_text(keep, "engine", snapshot.engine->name);
    json_object_set_new(fields, "offline", json_boolean(snapshot.is_offline));
    return is_new;
}

static void gather(struct keep *keep)
{
    const struct pins *pins = client_pins(keep->client);
    char *invite = room_invite(keep->room, false);

    keep_set_text(keep, "invite", invite);
    free_wiped(invite, strlen(invite));
    json_object_set_new(keep->stored.fields, "pins", pins_save(pins));
    keep->pins_revision = pins_revision(pins);
    gather_door(keep);
    gather_files(keep);
    buf_free_wiped(&keep->stored.chat);
    sealed_save_chat(keep->envelope, &keep->stored.chat);
}

static enum err begin_writing(struct keep *keep, struct why *why)
{
    struct buf file = {0};

    gather(keep);
    stored_room_write(&keep->stored, &file);
    keep->writing = whole_file_begin(keep->path, buf_span(&file), why);
    keep->is_changed = !keep->writing;
    keep->next_write = clock_now() + CHAT_GAP_MS;
    buf_free_wiped(&file);
    return keep->writing ? ERR_OK : ERR_SYSTEM;
}

static enum err finish_writing(struct keep *keep, struct why *why)
{
    enum err err = keep->writing ? whole_file_finish(keep->writing, why) : ERR_OK;

    keep->writing = NULL;
    keep->is_changed |= err != ERR_OK;
    return err;
}

/* Waits for the disk. */
static enum err write_now(struct keep *keep, struct why *why)
{
    finish_writing(keep, NULL);
    enum err err = begin_writing(keep, why);
    return err ? err : finish_writing(keep, why);
}

static void schedule(struct keep *keep)
{
    if (keep->writing)
        timer_start(keep->timer, DISK_POLL_MS);
    else if (keep->is_changed && keep->is_ready)
        timer_start(keep->timer, keep->next_write - clock_now());
}

static void take_outcome(struct keep *keep, enum err err, const struct why *why)
{
    bool had_failed = keep->has_failed;

    keep->has_failed = err;
    if (err)
        keep->next_write = clock_now() + RETRY_MS;
    if (err && !had_failed)
        room_error(keep->room, "the room's latest changes are not stored: %s; trying again",
                   why->text);
    else if (!err && had_failed)
        room_notice(keep->room, "the room is stored again");
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct keep *keep = context;
    struct why why;

    if (!keep->writing && !keep->is_changed)
        return;
    if (!keep->writing && begin_writing(keep, &why))
        take_outcome(keep, ERR_SYSTEM, &why);
    else if (whole_file_is_ready(keep->writing))
        take_outcome(keep, finish_writing(keep, &why), &why);
    schedule(keep);
}

static void note_change(struct keep *keep)
{
    keep->is_changed = true;
    if (!evtimer_pending(keep->timer, NULL))
        schedule(keep);
}

static void on_door_changed(void *context)
{
    struct keep *keep = context;

    if (client_is_leaving(keep->client))
        gather_door(keep);
    keep->is_changed = true;
    keep->next_write = 0;
    schedule(keep);
}

/* Before a new invite is shown: it must work tomorrow, and the one that a kick has ended must not.
 */
static void on_uses_room(void *context, struct id room UNUSED, enum room_use use)
{
    struct keep *keep = context;
    struct why why;

    if (use != ROOM_AS_ROOM || !keep->is_ready || (!keep->is_changed && !keep->writing))
        return;
    take_outcome(keep, write_now(keep, &why), &why);
    schedule(keep);
}

static void take_ready(struct keep *keep, const char *invite)
{
    const char *before = keep_text(keep, "invite");

    if (keep->is_ready)
        return;
    room_notice(keep->room, "%s is kept in %s",
                before ? "the room is open again, and" : "this new room", keep->folder);
    if (before && strncmp(invite, before, strcspn(before, "#") + 1) != 0)
        room_notice(keep->room, "the room's address has changed, so guests need its new invite");
    keep->is_ready = true;
    note_change(keep);
}

static void look_for_changes(struct keep *keep)
{
    if (gather_files(keep) || pins_revision(client_pins(keep->client)) != keep->pins_revision)
        note_change(keep);
}

static void on_frame(void *context, const struct member *from UNUSED, const struct frame *frame)
{
    if (frame->kind == FRAME_PINS)
        look_for_changes(context);
}

static void on_report(void *context, const struct report *report)
{
    struct keep *keep = context;

    if (report->kind == REPORT_READY)
        take_ready(keep, report->text);
    else if (report->kind == REPORT_CHAT)
        note_change(keep);
    else if (report->kind == REPORT_NOTICE)
        look_for_changes(keep);
}

/* The stored snapshot has just proved whole, so the one that it grew from can go, if leaving made
 * that one. A snapshot that somebody named, or whose work was not carried on, stays. */
static void remove_parent(const struct keep *keep, struct machine *machine)
{
    const char *parent = keep_text(keep, "parent"), *stored = keep_text(keep, "snapshot");
    char *prefix = xasprintf("room-%s-", keep->name);

    if (parent && stored && keep->origin && strcmp(keep->origin, stored) == 0 &&
        strcmp(parent, stored) != 0 && span_starts(span_text(parent), prefix) &&
        strlen(parent) == strlen(prefix) + strlen("YYYYMMDD-HHMMSS") &&
        !parent[strlen(prefix) + strspn(parent + strlen(prefix), "0123456789-")])
        machine_remove_snapshot(machine, parent);
    free(prefix);
}

static void on_sandbox_changed(void *context)
{
    struct keep *keep = context;
    struct machine *machine = owner_machine(client_owner(keep->client));

    if (!machine)
        keep->has_seen_machine = false;
    if (!machine || !machine_is_ready(machine) || keep->has_seen_machine)
        return;
    keep->has_seen_machine = true;
    free(keep->origin);
    keep->origin = machine_origin(machine) ? xstrdup(machine_origin(machine)) : NULL;
    remove_parent(keep, machine);
    if (!machine_kept_home(machine))
        return;
    note_change(keep);
    room_notice(keep->room, "the sandbox's home is kept in %s; its /tmp is not",
                machine_kept_home(machine));
}

static void on_arrived(void *context, const struct member *member)
{
    struct keep *keep = context;

    if (member->agent || clock_now() < keep->next_reminder)
        return;
    keep->next_reminder = clock_now() + REMINDER_GAP_MS;
    room_announce(keep->room, "I keep this room, and its chat, on my disk. Whoever joins with "
                              "--keep is the same member next time");
}

static const struct room_hooks hooks = {.report = on_report,
                                        .arrived = on_arrived,
                                        .sandbox_changed = on_sandbox_changed,
                                        .frame = on_frame,
                                        .door_changed = on_door_changed,
                                        .uses_room = on_uses_room};

enum err keep_follow(struct keep *keep, struct client *client, struct envelope *envelope,
                     struct why *why)
{
    keep->client = client;
    keep->room = client_room(client);
    keep->envelope = envelope;
    keep->timer = evtimer_new(client_base(client), on_timer, keep);
    room_attach(keep->room, &hooks, keep);
    if (keep->is_new)
        return write_now(keep, why);
    enum err err = door_restore(keep->room, json_object_get(keep->as_opened, "door"), NULL);
    if (!err)
        err = pins_restore(client_pins(client), json_object_get(keep->as_opened, "pins"), NULL);
    if (err)
        return refuse(keep, err, ROOM_NAME_STORED_FILE, "has members or pins that cannot be read",
                      why);
    sealed_restore_chat(envelope, buf_span(&keep->stored.chat));
    return ERR_OK;
}

enum err keep_close(struct keep *keep, enum err outcome, struct why *why)
{
    struct why cause;

    if (!keep)
        return outcome;
    if (keep->is_ready && write_now(keep, &cause))
        outcome =
            fail_with(why, ERR_SYSTEM, "the room's latest changes are not stored: %s", cause.text);
    if (keep->client) {
        room_detach(keep->room, &hooks, keep);
        event_free(keep->timer);
    }
    stored_room_clear(&keep->stored);
    json_decref(keep->as_opened);
    free(keep->origin);
    free(keep->name);
    free(keep->folder);
    free(keep->path);
    free(keep);
    return outcome;
}
