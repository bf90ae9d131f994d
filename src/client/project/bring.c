#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "client/project/private.h"
#include "gate/keystrokes.h"
#include "project/packer.h"
#include "sandbox/script.h"
#include "transfer/name.h"

#define FOLDER_MAX 4096
#define NAME_MAX_BYTES 200 /* leaves room for a number */
#define SUBMODULES_MAX 1000
#define PROMPT_POLL_MS 10
#define PROMPT_PATIENCE_MS 3000

struct bring {
    struct projects *projects;
    struct owner *owner;
    struct job job;
    char *name;

    /* The project comes first, and each submodule is added as it is found. */
    struct words checkouts, destinations;
    size_t at;
    struct packer *packer;
    const struct checkout_facts *facts;
    struct script *script;
    uint64_t sent;
    struct why failure; /* empty if there is none */
    bool is_cancelled;

    char *folder; /* of the project, once it is in */
    struct event *timer;
    int64_t give_up_at;
    bool has_typed;
};

static void end(struct bring *bring)
{
    struct machine *machine = owner_machine(bring->owner);

    if (machine)
        machine_shell_cancel_ask(machine, bring);
    bring->projects->bring = NULL;
    client_hold_lines(bring->projects->client, false);
    job_end(&bring->job);
    packer_free(bring->packer);
    event_free(bring->timer);
    words_free(&bring->checkouts);
    words_free(&bring->destinations);
    free(bring->folder);
    free(bring->name);
    free(bring);
}

/* Taking the shell there */

static void announce(struct bring *bring, bool is_shell_there)
{
    struct projects *projects = bring->projects;

    room_announce(projects->room,
                  "the project is in %s%s. /project diff shows what has changed, and "
                  "/project pull brings the work home",
                  bring->folder, is_shell_there ? "" : "; the shell is busy, so cd there yourself");
    if (!machine_engine(owner_machine(bring->owner))->isolates)
        room_notice(projects->room, "that copy is on your own disk, and stays until you delete it");
    projects_report(projects, "ready", bring->folder, NULL);
    end(bring);
}

/* The one that the owner watches, unless that is a member's own: a project is for sharing. */
static struct shell *shell_of(const struct bring *bring)
{
    unsigned number = owner_shell_used_by(bring->owner, room_self(bring->projects->room)->id);
    struct shell *shell = shell_set_find(owner_shells(bring->owner), number);

    return shell && !shell_entry(shell)->is_own ? shell : owner_shell(bring->owner);
}

static void type_cd(struct bring *bring)
{
    struct buf command = {0}, keys = {0};

    buf_put_text(&command, "cd '");
    for (const char *at = bring->folder; *at; at++)
        buf_printf(&command, *at == '\'' ? "'\\''" : "%c", *at);
    buf_put_u8(&command, '\'');
    keystrokes_for(buf_span(&command), false, &keys);
    bring->has_typed = !shell_type(shell_of(bring), buf_span(&keys), NULL);
    buf_free(&command);
    buf_free(&keys);
}

static void on_prompt(void *context, bool at_prompt)
{
    struct bring *bring = context;

    if ((at_prompt && bring->has_typed) || clock_now() >= bring->give_up_at) {
        announce(bring, bring->has_typed);
        return;
    }
    if (at_prompt)
        type_cd(bring);
    timer_start(bring->timer, PROMPT_POLL_MS);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct bring *bring = context;
    struct shell *shell = shell_of(bring);

    if (!shell_is_running(shell))
        shell_start(shell, NULL);
    machine_shell_ask(owner_machine(bring->owner), shell_entry(shell)->number, on_prompt, bring);
}

/* One checkout */

static void start_next(struct bring *bring);

static void go_on(struct bring *bring)
{
    struct room *room = bring->projects->room;
    const char *checkout = bring->checkouts.items[bring->at];

    packer_free(bring->packer);
    bring->packer = NULL;
    if (*bring->failure.text)
        room_error(room, "cannot bring in %s%s: %s", bring->at ? "the submodule " : "", checkout,
                   bring->failure.text);
    *bring->failure.text = '\0';
    if (!bring->folder || bring->is_cancelled || !owner_machine(bring->owner)) {
        end(bring);
    } else if (++bring->at < bring->checkouts.count) {
        start_next(bring);
    } else {
        job_end(&bring->job);
        bring->give_up_at = clock_now() + PROMPT_PATIENCE_MS;
        timer_start(bring->timer, 0);
    }
}

static void remember(struct bring *bring, const char *folder)
{
    struct projects *projects = bring->projects;
    const struct checkout_facts *facts = bring->facts;
    const char *checkout = bring->checkouts.items[bring->at];
    struct brought *brought = xmalloc(sizeof *brought);

    *brought = (struct brought){.next = projects->brought,
                                .checkout = xstrdup(checkout),
                                .folder = xstrdup(folder),
                                .had_commit = *facts->commit,
                                .had_uncommitted_work = facts->has_uncommitted_work};
    projects->brought = brought;
    client_note_safe(projects->client, folder, client_moment(), PROJECT_START);
    if (!bring->folder) {
        bring->folder = xstrdup(folder);
        git_services_set_project(projects->services, folder);
    }
    for (size_t i = 0; i < facts->submodules.count; i++) {
        if (bring->checkouts.count > SUBMODULES_MAX) {
            why_write(&bring->failure, "it has submodules past the first %d", SUBMODULES_MAX);
            break;
        }
        words_printf(&bring->checkouts, "%s/%s", checkout, facts->submodules.items[i]);
        words_printf(&bring->destinations, "%s/%s", folder, facts->submodules.items[i]);
    }
}

static void on_taken(void *context, struct span output, const char *failure)
{
    struct bring *bring = context;
    struct span line = span_take(&output, '\n');

    bring->script = NULL;
    if (!failure && !span_starts(line, "/"))
        failure = "the sandbox did not say where it is";
    if (failure && !*bring->failure.text)
        why_write(&bring->failure, "%s", failure);
    if (!failure) {
        char *folder = xstrndup((const char *)line.data, line.len);
        *bring->failure.text = '\0';
        remember(bring, folder);
        free(folder);
    }
    go_on(bring);
}

static void on_drained(void *context)
{
    struct bring *bring = context;

    packer_pause(bring->packer, false);
}

static void on_data(void *context, struct span bytes)
{
    struct bring *bring = context;
    struct channel *input = script_input(bring->script);

    channel_write(input, bytes);
    packer_pause(bring->packer, channel_queued(input));
    job_advance(&bring->job, bring->sent += bytes.len);
}

/* A script whose input is cut short removes what it has made. */
static void on_packed(void *context, const char *failure)
{
    struct bring *bring = context;

    if (failure && !*bring->failure.text)
        why_write(&bring->failure, "%s", failure);
    if (bring->script)
        channel_end(script_input(bring->script));
    else
        go_on(bring);
}

static void tell_differences(struct room *room, const char *checkout,
                             const struct checkout_facts *facts)
{
    if (facts->lfs_files)
        room_notice(room,
                    "%s keeps %zu file%s in Git LFS, and only the pointers go in; /sbx put copies "
                    "the content",
                    checkout, facts->lfs_files, facts->lfs_files == 1 ? "" : "s");
    if (facts->absent_submodules)
        room_notice(room,
                    "%s has %zu submodule%s not checked out, which will be empty; git submodule "
                    "update --init gets them",
                    checkout, facts->absent_submodules, facts->absent_submodules == 1 ? "" : "s");
    if (facts->lacks_history)
        room_notice(room, "%s is a partial clone, so only its last commit goes in", checkout);
}

static void on_ready(void *context, const struct checkout_facts *facts)
{
    static const struct script_events events = {.drained = on_drained, .done = on_taken};
    struct bring *bring = context;
    struct script_spec spec = {.text = embedded_project_sh,
                               .args =
                                   WORDS("take", bring->destinations.items[bring->at],
                                         git_object_format(facts->working_tree), facts->branch,
                                         facts->commit, facts->staged_tree, facts->working_tree),
                               .output_max = FOLDER_MAX};

    bring->facts = facts;
    tell_differences(bring->projects->room, bring->checkouts.items[bring->at], facts);
    if (script_start(bring->owner, &spec, &events, bring, &bring->script, &bring->failure))
        go_on(bring);
    else
        packer_send(bring->packer);
}

static void start_next(struct bring *bring)
{
    static const struct packer_events events = {
        .ready = on_ready, .data = on_data, .done = on_packed};

    bring->packer =
        packer_start(owner_base(bring->owner), bring->checkouts.items[bring->at], &events, bring);
}

void bring_cancel(struct bring *bring, const char *reason)
{
    if (bring->is_cancelled)
        return;
    bring->is_cancelled = true;
    job_end(&bring->job);
    if (!bring->packer) {
        end(bring);
        return;
    }
    packer_stop(bring->packer);
    on_packed(bring, reason);
}

static void on_cancel(void *context, const char *reason)
{
    bring_cancel(context, reason);
}

void bring_start(struct projects *projects, const char *checkout)
{
    struct bring *bring = projects->bring = xmalloc(sizeof *bring);
    struct owner *owner = client_owner(projects->client);
    char *name = name_make_safe(checkout);

    name[utf8_prefix(span_text(name), NAME_MAX_BYTES).len] = '\0';
    *bring = (struct bring){.projects = projects,
                            .owner = owner,
                            .job = {.name = name, .context = bring, .cancel = on_cancel},
                            .name = name,
                            .timer = evtimer_new(owner_base(owner), on_timer, bring)};
    words_add(&bring->checkouts, checkout);
    if (machine_engine(owner_machine(owner))->isolates) {
        words_add(&bring->destinations, name);
    } else {
        /* Its home is the owner's own. */
        char *folder = file_state_path("projects");
        file_make_folders(folder, 0700, NULL);
        words_printf(&bring->destinations, "%s/%s", folder, name);
        free(folder);
    }
    client_hold_lines(projects->client, true);
    job_start(projects->jobs, &bring->job, "the project %s to the sandbox", name);
    start_next(bring);
}
