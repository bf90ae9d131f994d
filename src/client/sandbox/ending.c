#include "client/sandbox/ending.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "client/commands.h"
#include "client/work_list.h"
#include "sandbox/engine/names.h"
#include "sandbox/engine/steward/protocol.h"
#include "sandbox/engine/survey.h"
#include "sandbox/owner.h"

#define RECHECK_MS 25
#define QUESTION_MS 60000
/* After a signal, or the room's end, nobody may be there to give up waiting. */
#define UNATTENDED_PATIENCE_MS (60L * 60 * 1000)

/* What is done about unsaved changes. */
enum remedy {
    REMEDY_NONE,
    REMEDY_TELL,
    REMEDY_ASK,
    REMEDY_RESCUE,
};

struct ending {
    struct client *client;
    struct room *room;
    struct changes *changes;
    struct event *timer;
    const struct machine *machine; /* as last seen */

    enum goal goal;
    enum leaving how;
    enum remedy remedy;
    bool wants_save, is_confirmed, is_looking, is_rescuing, has_lost_room;
    bool is_outside; /* the last wish came from `hackhouse stop` */
    int64_t patience_ends;
    char *awaited; /* what was last said to be waited for */
    char *rescue_label;
    char *save_label; /* of the save that this leaving has made, unless the room remembers it */

    enum goal asked_about;
    int64_t question_ends;
    struct why status;

    struct buf farewell;
    bool has_failed;
};

static bool is_full_screen(const struct ending *ending)
{
    return client_front_end(ending->client)->command;
}

static struct machine *machine_of(const struct ending *ending)
{
    return owner_machine(client_owner(ending->client));
}

static bool has_snapshots(const struct machine *machine)
{
    return machine_engine(machine)->abilities & ENGINE_SNAPSHOTS;
}

static const char *command_for(const struct ending *ending)
{
    return ending->goal == GOAL_STOP ? "/sbx stop" : ending->is_outside ? "stop" : "/quit";
}

static PRINTF(3, 4) void conclude(struct ending *ending, bool is_failure, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);

    (is_failure ? room_error : room_notice)(ending->room, "%s", text);
    buf_printf(&ending->farewell, "hackhouse: %s\n", text);
    ending->has_failed |= is_failure;
    free(text);
}

static void reset(struct ending *ending)
{
    changes_cancel(ending->changes);
    event_del(ending->timer);
    free(ending->awaited);
    free(ending->save_label);
    ending->awaited = ending->save_label = NULL;
    ending->goal = GOAL_NONE;
    ending->is_looking = ending->wants_save = false;
}

/* Waiting */

/* A transfer between members leaves its original where it was, so a signal does not wait for it. */
static bool is_awaited(const void *context, unsigned needs)
{
    const struct ending *ending = context;

    if (ending->has_lost_room && needs & WORK_NEEDS_ROOM)
        return false;
    if (ending->goal == GOAL_STOP)
        return needs & WORK_NEEDS_SANDBOX;
    return ending->how != LEAVE_NOW || ending->is_outside || needs != WORK_NEEDS_ROOM;
}

static void say_awaited(struct ending *ending, const char *work)
{
    const char *way_out = ending->is_outside       ? " --now"
                          : is_full_screen(ending) ? " now"
                          : ending->goal == GOAL_STOP || ending->how == LEAVE_ASKING
                              ? " now or Ctrl-C"
                              : NULL;

    if (ending->awaited && strcmp(ending->awaited, work) == 0)
        return;
    free(ending->awaited);
    ending->awaited = xstrdup(work);
    why_write(&ending->status, "waiting for %.300s before %s; %s%s gives up", work,
              ending->goal == GOAL_STOP ? "stopping" : "leaving",
              way_out ? command_for(ending) : "Ctrl-C", way_out ? way_out : "");
    room_notice(ending->room, "%s", ending->status.text);
}

static bool must_wait(struct ending *ending)
{
    struct work_list list = {.is_wanted = is_awaited, .context = ending};
    bool gives_up = ending->how == LEAVE_AT_ONCE || clock_now() >= ending->patience_ends;

    work_list_fill(&list, ending->client);
    if (list.count && !gives_up)
        say_awaited(ending, buf_text(&list.text));
    else if (list.count && ending->goal == GOAL_LEAVE)
        conclude(ending, true, "gave up waiting for %s", buf_text(&list.text));
    else if (list.count)
        room_notice(ending->room, "gave up waiting for %s", buf_text(&list.text));
    /* A yes may have counted on that work, and it may fail. */
    if (list.count)
        ending->is_confirmed = false;
    buf_free(&list.text);
    if (gives_up)
        ending->remedy = REMEDY_NONE;
    return !gives_up &&
           (list.count || (ending->how == LEAVE_WHEN_DONE && client_is_busy(ending->client)));
}

/* Unsaved changes */

/* For the caller to free. */
static char *describe(const struct unsaved *unsaved)
{
    if (!unsaved->is_known)
        return xstrdup("the sandbox could not be searched, and may hold unsaved changes");
    return xasprintf("%zu changed file%s only in the sandbox (%s%s)", unsaved->count,
                     unsaved->count == 1 ? " is" : "s are", unsaved->names,
                     unsaved->count > UNSAVED_NAMED_MAX ? " and more" : "");
}

static void ask(struct ending *ending, const char *facts)
{
    const struct machine *machine = machine_of(ending);
    const char *command = command_for(ending);
    const char *save = ending->is_outside ? "--save" : "save";
    const char *fate = machine_is_kept(machine) ? "goes on without" : "discards";

    if (has_snapshots(machine)) {
        room_notice(ending->room,
                    "warning: %s. %s %s saves first; /sbx get PATH and /project pull copy work "
                    "out; %s again %s",
                    facts, command, save, command,
                    machine_is_kept(machine) ? "goes on unsaved" : "discards the changes");
        why_write(&ending->status, "Unsaved changes: %s %s saves them, %s again %s them", command,
                  save, command, fate);
    } else {
        room_notice(ending->room,
                    "warning: %s, and %s has no snapshots. /sbx get PATH and /project pull copy "
                    "work out; %s again discards the changes",
                    facts, machine_engine(machine)->name, command);
        why_write(&ending->status, "Unsaved changes: /sbx get PATH copies, %s again discards them",
                  command);
    }
    ending->asked_about = ending->goal == GOAL_STOP ? GOAL_STOP : GOAL_LEAVE;
    ending->question_ends = clock_now() + QUESTION_MS;
    reset(ending);
}

static void rescue(struct ending *ending, const char *facts)
{
    struct why why;

    if (has_snapshots(machine_of(ending))) {
        char *dated = snapshot_label_of_now("unsaved");

        /* Closing one terminal can end several rooms in the same second. */
        ending->rescue_label = xasprintf("%s-%.4s", dated, id_hex(id_random()).text);
        free(dated);
    }
    char *line = ending->rescue_label ? xasprintf("/sbx save %s", ending->rescue_label)
                                      : xstrdup("/sbx get " SHELL_HOME);
    room_notice(ending->room, "%s, so: %s", facts, line);
    ending->is_rescuing = !client_run(ending->client, line, &why);
    if (!ending->is_rescuing)
        conclude(ending, true, "%s, and %s failed: %s", facts, line, why.text);
    free(line);
}

static void finish_rescue(struct ending *ending)
{
    struct machine *machine = machine_of(ending);

    ending->is_rescuing = false;
    if (!ending->rescue_label || !machine || machine_is_kept(machine))
        return;
    conclude(ending, false, "the sandbox had unsaved changes; /sbx load %s brings it back",
             ending->rescue_label);
    if (*machine_left_out(machine))
        machine_keep(machine);
}

static void on_found(void *context, const struct unsaved *unsaved)
{
    struct ending *ending = context;
    const struct machine *machine = machine_of(ending);
    enum remedy remedy = ending->remedy;

    ending->is_looking = false;
    ending->remedy = REMEDY_NONE;
    timer_start(ending->timer, 0);
    if (!machine || (unsaved->is_known && !unsaved->count))
        return;
    char *facts = describe(unsaved);
    if (remedy == REMEDY_ASK && !ending->is_confirmed)
        ask(ending, facts);
    else if (remedy == REMEDY_RESCUE)
        rescue(ending, facts);
    else if (unsaved->count && !machine_is_kept(machine))
        room_notice(ending->room, "discarding changes: %s", facts);
    free(facts);
}

static void save(struct ending *ending)
{
    const char *kept_as = client_options(ending->client)->kept_as;
    char *prefix = xasprintf("%s%s", kept_as ? "room-" : "snap", kept_as ? kept_as : "");
    char *label = snapshot_label_of_now(prefix), *line = xasprintf("/sbx save %s", label);
    struct why why;

    if (client_run(ending->client, line, &why))
        room_error(ending->room, "%s", why.text);
    else if (ending->goal == GOAL_LEAVE && !kept_as)
        ending->save_label = xstrdup(label);
    free(line);
    free(label);
    free(prefix);
}

/* The room's notice of it goes with the screen. */
static void tell_of_save(struct ending *ending)
{
    const char *saved = client_last_snapshot(ending->client).label;

    if (ending->save_label && saved && strcmp(saved, ending->save_label) == 0)
        buf_printf(&ending->farewell,
                   "hackhouse: the sandbox is saved; /sbx load %s brings it back\n", saved);
}

static void advance(struct ending *ending)
{
    enum goal goal = ending->goal;

    if (ending->is_looking)
        return;
    if (goal != GOAL_WARN && must_wait(ending)) {
        timer_start(ending->timer, RECHECK_MS);
    } else if (ending->wants_save) {
        ending->wants_save = false;
        save(ending);
        timer_start(ending->timer, 0);
    } else if (ending->remedy != REMEDY_NONE && changes_can_be_lost(ending->changes)) {
        ending->is_looking = true;
        changes_find(ending->changes, on_found, ending);
    } else {
        if (ending->is_rescuing)
            finish_rescue(ending);
        tell_of_save(ending);
        reset(ending);
        if (goal == GOAL_STOP)
            owner_stop(client_owner(ending->client));
        else if (goal == GOAL_LEAVE)
            client_depart(ending->client, ending->how);
    }
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    advance(context);
}

enum leaving ending_wish(const struct operands *args)
{
    return operands_have(args, "save")  ? LEAVE_SAVING
           : operands_have(args, "now") ? LEAVE_AT_ONCE
                                        : LEAVE_ASKING;
}

static bool is_asking(const struct ending *ending)
{
    return ending->machine && clock_now() < ending->question_ends;
}

static bool is_unattended(const struct ending *ending)
{
    return ending->goal == GOAL_LEAVE && ending->how == LEAVE_NOW;
}

static bool saves_on_leaving(const struct ending *ending)
{
    const struct machine *machine = machine_of(ending);

    return client_options(ending->client)->kept_as && machine && machine_is_ready(machine) &&
           has_snapshots(machine);
}

static enum remedy choose_remedy(const struct ending *ending)
{
    bool can_ask = is_full_screen(ending) || ending->is_outside;

    if (ending->how != LEAVE_NOW)
        return can_ask ? REMEDY_ASK : REMEDY_TELL;
    /* A script that happens to be attached did not make the changes. */
    return can_ask || client_front_end(ending->client)->detach ? REMEDY_RESCUE : REMEDY_TELL;
}

static enum err begin(struct ending *ending, enum goal goal, enum leaving how, bool is_outside,
                      struct why *why)
{
    const struct machine *machine = machine_of(ending);
    bool wants_save = how == LEAVE_SAVING && changes_can_be_lost(ending->changes);

    if (wants_save && !has_snapshots(machine))
        return fail_with(why, ERR_UNSUPPORTED,
                         "%s has no snapshots; /sbx get PATH and /project pull copy work out",
                         machine_engine(machine)->name);
    if (goal < ending->goal ||
        (goal == GOAL_WARN && (is_asking(ending) || saves_on_leaving(ending))))
        return ERR_OK;
    if (goal == ending->goal && (how == LEAVE_WHEN_DONE || ending->how == LEAVE_AT_ONCE ||
                                 (is_unattended(ending) && how != LEAVE_AT_ONCE)))
        return ERR_OK;
    wants_save |= ending->wants_save && how != LEAVE_AT_ONCE;
    reset(ending);
    ending->is_confirmed = how == LEAVE_ASKING && is_asking(ending) &&
                           ending->asked_about == goal && ending->is_outside == is_outside;
    ending->is_outside = is_outside;
    ending->question_ends = 0;
    ending->goal = goal;
    ending->how = how;
    /* A yes follows a save that has failed. */
    ending->wants_save = wants_save || (goal == GOAL_LEAVE && how != LEAVE_AT_ONCE &&
                                        !ending->is_confirmed && saves_on_leaving(ending));
    ending->patience_ends = how == LEAVE_NOW ? clock_now() + UNATTENDED_PATIENCE_MS : CLOCK_NEVER;
    ending->remedy = choose_remedy(ending);
    if (goal == GOAL_STOP)
        advance(ending);
    else
        timer_start(ending->timer, 0);
    return ERR_OK;
}

enum err ending_begin(struct ending *ending, enum goal goal, enum leaving how, struct why *why)
{
    return begin(ending, goal, how, false, why);
}

enum err ending_begin_from_outside(struct ending *ending, enum leaving how, struct why *why)
{
    return begin(ending, GOAL_LEAVE, how, true, why);
}

void ending_lose_room(struct ending *ending)
{
    bool was_leaving = ending->goal == GOAL_LEAVE;

    ending->has_lost_room = true;
    ending_begin(ending, GOAL_LEAVE, LEAVE_NOW, NULL);
    /* Not even a script chose this. */
    if (!was_leaving)
        ending->remedy = REMEDY_RESCUE;
}

enum goal ending_goal(const struct ending *ending)
{
    return ending->goal;
}

bool ending_has_failed(const struct ending *ending)
{
    return ending->has_failed;
}

const char *client_awaits(const struct client *client)
{
    const struct ending *ending = client_ending(client);

    return ending->awaited ? ending->status.text : NULL;
}

const char *client_question(const struct client *client)
{
    const struct ending *ending = client_ending(client);

    return is_asking(ending) ? ending->status.text : NULL;
}

void client_foresee_leaving(struct client *client)
{
    ending_begin(client_ending(client), GOAL_WARN, LEAVE_ASKING, NULL);
}

void client_stay(struct client *client)
{
    struct ending *ending = client_ending(client);

    ending->question_ends = 0;
    if (ending->goal < GOAL_STOP || is_unattended(ending))
        return;
    room_notice(ending->room, "%s is called off", command_for(ending));
    reset(ending);
}

const char *client_farewell(const struct client *client)
{
    return buf_text(&client_ending(client)->farewell);
}

static void on_report(void *context, const struct report *report)
{
    struct ending *ending = context;

    if (report->kind != REPORT_FILE || !ending->is_rescuing || ending->rescue_label)
        return;
    bool has_failed = strcmp(report->state, "failed") == 0;
    if (has_failed)
        buf_printf(&ending->farewell, "hackhouse: %s was not copied: %s\n", report->text,
                   report->detail);
    else
        buf_printf(&ending->farewell, "hackhouse: the sandbox had unsaved changes; see %s\n",
                   report->text);
    ending->has_failed |= has_failed;
}

static void on_sandbox_changed(void *context)
{
    struct ending *ending = context;
    const struct machine *before = ending->machine;

    ending->machine = machine_of(ending);
    if (!before || ending->machine)
        return;
    ending->question_ends = 0;
    if (!machine_is_kept(before))
        return;
    char *text = survey_kept(machine_engine(before), machine_name(before));
    conclude(ending, true, "%s", text);
    free(text);
}

static const struct room_hooks hooks = {.report = on_report, .sandbox_changed = on_sandbox_changed};

struct ending *ending_new(struct client *client, struct changes *changes)
{
    struct ending *ending = xmalloc(sizeof *ending);

    *ending = (struct ending){.client = client,
                              .room = client_room(client),
                              .changes = changes,
                              .timer = evtimer_new(client_base(client), on_timer, ending)};
    room_attach(ending->room, &hooks, ending);
    return ending;
}

void ending_free(struct ending *ending)
{
    room_detach(ending->room, &hooks, ending);
    reset(ending);
    event_free(ending->timer);
    buf_free(&ending->farewell);
    free(ending->rescue_label);
    free(ending);
}
