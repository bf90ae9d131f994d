#include "sandbox/owner.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/custody.h"

#define DRIVE_REQUEST_GAP_MS 3000

struct owner {
    struct event_base *base;
    struct room *room;
    struct term_size size;
    struct id sandbox;
    struct machine *machine;
    struct shell_set *shells;
    bool stopping, has_no_window;
    struct id last_asker;
    int64_t last_asked;
    void (*exited)(void *context, int status);
    void *exited_context;
};

static void on_progress(void *context, const char *line)
{
    struct owner *owner = context;

    room_announce(owner->room, "%s", line);
}

static void on_warning(void *context, const char *line)
{
    struct owner *owner = context;

    room_announce(owner->room, "warning: %s", line);
}

static void on_failed(void *context, const char *reason)
{
    struct owner *owner = context;

    room_error(owner->room, "%s", reason);
    owner_stop(owner);
}

static void on_shell_output(void *context, unsigned number, struct span bytes)
{
    shell_set_take_output(owner_shells(context), number, bytes);
}

static void on_shell_exited(void *context, unsigned number, int status)
{
    struct owner *owner = context;

    /* First, while the screen is as the program left it. */
    if (number == SHELL_MAIN && owner->exited)
        owner->exited(owner->exited_context, status);
    shell_take_exit(shell_set_find(owner->shells, number));
    /* Any other says so on its screen, to those whom it concerns. */
    if (number != SHELL_MAIN || owner->exited)
        return;
    room_announce(owner->room,
                  "the shell exited with status %d; the files are intact, and a driver's next key "
                  "or /sbx shell starts another",
                  status);
}

static void on_ready(void *context)
{
    struct owner *owner = context;
    struct why why;

    owner->shells = shell_set_new(owner->room, owner->machine, owner->sandbox, owner->size);
    if (owner->has_no_window)
        shell_set_have_no_window(owner->shells);
    if (shell_start(owner_shell(owner), &why))
        on_failed(owner, why.text);
    else
        custody_set_phase(owner->room, SANDBOX_READY);
}

static void take_drive_request(struct owner *owner, const struct member *from)
{
    if (custody_grant(owner->room, from->id).drive ||
        (id_equal(from->id, owner->last_asker) &&
         clock_now() - owner->last_asked < DRIVE_REQUEST_GAP_MS))
        return;
    owner->last_asker = from->id;
    owner->last_asked = clock_now();
    room_report(owner->room, &(struct report){REPORT_DRIVE_REQUEST, .who = from->name});
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    if (frame->kind == FRAME_DRIVE_REQUEST)
        take_drive_request(context, from);
}

static const struct room_hooks hooks = {.frame = on_frame};

struct owner *owner_new(struct event_base *base, struct room *room, struct term_size size)
{
    struct owner *owner = xcalloc(1, sizeof *owner);

    *owner = (struct owner){base, room, size};
    room_attach(room, &hooks, owner);
    return owner;
}

void owner_free(struct owner *owner)
{
    if (!owner)
        return;
    if (owner->machine)
        machine_stop(owner->machine, NULL, NULL);
    shell_set_free(owner->shells);
    room_detach(owner->room, &hooks, owner);
    free(owner);
}

enum err owner_may_start(const struct owner *owner, struct why *why)
{
    if (owner->stopping)
        return fail_with(why, ERR_INCOMPLETE,
                         "your last sandbox is still stopping; try again soon");
    return custody_may_claim(owner->room, why);
}

enum err owner_start(struct owner *owner, const struct engine *engine,
                     const struct machine_options *options, struct why *why)
{
    static const struct machine_events events = {
        .progress = on_progress,
        .warning = on_warning,
        .ready = on_ready,
        .failed = on_failed,
        .shell_output = on_shell_output,
        .shell_exited = on_shell_exited,
    };

    enum err err = owner_may_start(owner, why);
    if (!err)
        err = machine_start(owner->base, engine, options, &events, owner, &owner->machine, why);
    if (err)
        return err;
    if (!engine->isolates)
        room_notice(owner->room,
                    "warning: %s is not a sandbox. This shell is your own account on this machine: "
                    "everyone sees it, and anyone you /grant can do all that you can. F12 or "
                    "/panic revokes everyone",
                    engine->name);
    owner->sandbox = id_random();
    custody_claim(owner->room, owner->sandbox, engine->name, engine->isolates);
    if (engine->isolates)
        custody_name_machine(owner->room, machine_name(owner->machine));
    return ERR_OK;
}

void owner_watch_exit(struct owner *owner, void (*exited)(void *context, int status), void *context)
{
    owner->exited = exited;
    owner->exited_context = context;
}

static void on_stopped(void *context)
{
    struct owner *owner = context;

    owner->stopping = false;
    custody_set_phase(owner->room, SANDBOX_STOPPED);
}

void owner_stop(struct owner *owner)
{
    struct machine *machine = owner->machine;

    if (!machine)
        return;
    owner->machine = NULL;
    owner->stopping = true;
    custody_revoke_all(owner->room);
    shell_set_free(owner->shells);
    owner->shells = NULL;
    machine_stop(machine, on_stopped, owner);
}

bool owner_is_idle(const struct owner *owner)
{
    return !owner->machine && !owner->stopping;
}

struct event_base *owner_base(const struct owner *owner)
{
    return owner->base;
}

struct room *owner_room(const struct owner *owner)
{
    return owner->room;
}

struct machine *owner_machine(const struct owner *owner)
{
    return owner->machine;
}

struct shell *owner_shell(const struct owner *owner)
{
    return shell_set_find(owner->shells, SHELL_MAIN);
}

struct shell_set *owner_shells(const struct owner *owner)
{
    return owner->shells;
}

unsigned owner_shell_used_by(const struct owner *owner, struct id member)
{
    if (!owner->shells || !custody_is_ours(owner->room))
        return SHELL_MAIN;
    unsigned shell = audience_shell_of(shell_set_audience(owner->shells), member);
    const struct shell_entry *own = custody_shell_of(owner->room, member);
    if (custody_drives(owner->room, member, shell))
        return shell;
    return own && !custody_grant(owner->room, member).drive ? own->number : SHELL_MAIN;
}

void owner_have_no_window(struct owner *owner)
{
    owner->has_no_window = true;
    if (owner->shells)
        shell_set_have_no_window(owner->shells);
}

void owner_resize(struct owner *owner, struct term_size size)
{
    if (size.cols == owner->size.cols && size.rows == owner->size.rows && !owner->has_no_window)
        return;
    owner->has_no_window = false;
    owner->size = size;
    if (owner->shells)
        shell_set_resize(owner->shells, size);
}

void owner_refuse(struct owner *owner, struct id member, const char *reason)
{
    room_send(owner->room, member, (struct frame){FRAME_REFUSAL, .bytes = span_text(reason)}, NULL);
}
