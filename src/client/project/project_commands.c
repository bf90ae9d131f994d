/* Work under git: into the sandbox, looked at, and home again. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "client/agent/agent_commands.h"
#include "client/commands.h"
#include "client/project/private.h"
#include "client/project/project_commands.h"
#include "project/packer.h"
#include "room/custody.h"
#include "transfer/name.h"

static struct projects *projects_of(const struct client *client)
{
    return client_feature(client, &project_feature);
}

const char *projects_explain(const char *reason)
{
    return strcmp(reason, "that service is not offered here") == 0
               ? "the sandbox's owner has an older hackhouse, which cannot do that"
               : reason;
}

void projects_report(struct projects *projects, const char *state, const char *path,
                     const char *branch)
{
    char *text = text_clean_line(span_text(path));

    room_report(projects->room,
                &(struct report){REPORT_PROJECT, .text = text, .detail = branch, .state = state});
    free(text);
}

static void forget_brought(struct projects *projects)
{
    for (struct brought *brought; (brought = projects->brought); free(brought)) {
        projects->brought = brought->next;
        free(brought->checkout);
        free(brought->folder);
    }
}

static void on_sandbox_changed(void *context)
{
    struct projects *projects = context;
    const struct machine *machine = owner_machine(client_owner(projects->client));
    char *checkout = projects->waiting;

    if (!machine) {
        forget_brought(projects);
        if (projects->bring)
            bring_cancel(projects->bring, "the sandbox has stopped");
    } else if (checkout && machine_is_ready(machine) && !projects->bring) {
        projects->waiting = NULL;
        bring_start(projects, checkout);
        free(checkout);
    }
}

static const struct room_hooks hooks = {.sandbox_changed = on_sandbox_changed};

void project_bring_when_ready(struct client *client, const char *checkout)
{
    struct projects *projects = projects_of(client);

    projects->waiting = xstrdup(checkout);
    on_sandbox_changed(projects);
}

static enum err run_bring(struct client *client, const struct operands *args, struct why *why)
{
    struct projects *projects = projects_of(client);
    enum err err = client_need_machine(client, "/project", why);
    char *checkout;

    /* A sandbox can take minutes to start, which is longer than a typed line waits. */
    if (err && !(err == ERR_INCOMPLETE && owner_machine(client_owner(client))))
        return err;
    if (projects->bring || projects->waiting)
        return fail_with(why, ERR_INCOMPLETE, "another project is on its way in; try again soon");

    char *path = name_find_typed(args->rest);
    if (!(err = packer_find_checkout(path, &checkout, why))) {
        project_bring_when_ready(client, checkout);
        if (projects->waiting)
            room_notice(projects->room, "%s goes in once the sandbox is ready", checkout);
    }
    free(checkout);
    free(path);
    return err;
}

static enum err may_review(const struct client *client, const char *what, unsigned needs,
                           struct why *why)
{
    if (projects_of(client)->review)
        return fail_with(why, ERR_INCOMPLETE, "the owner has yet to answer your last request");
    return command_need(client, NEEDS_SERVICE | needs, what, why);
}

enum err project_review_task(struct client *client, bool is_undo, const struct id *agent,
                             struct why *why)
{
    enum err err =
        may_review(client, is_undo ? "/ai undo" : "/ai diff", is_undo ? NEEDS_DRIVE : 0, why);

    if (err)
        return err;
    json_t *params = json_pack("{ss so*}", "of", "task", "agent", agent ? json_id(*agent) : NULL);
    return review_start(projects_of(client), is_undo ? SERVICE_UNDO : SERVICE_DIFF, params,
                        is_undo ? NULL : "What the last task changed", why);
}

static enum err run_diff(struct client *client, const struct operands *args UNUSED, struct why *why)
{
    enum err err = may_review(client, "/project diff", 0, why);

    if (err)
        return err;
    return review_start(projects_of(client), SERVICE_DIFF, json_pack("{ss}", "of", "project"),
                        "What has changed since the project came in", why);
}

static enum err run_pull(struct client *client, const struct operands *args, struct why *why)
{
    struct projects *projects = projects_of(client);

    if (projects->pull || projects->bring)
        return fail_with(why, ERR_INCOMPLETE, "a project is on its way already; try again soon");
    if (command_is_bare(args->rest) && !custody_is_ours(projects->room))
        return fail_with(
            why, ERR_USAGE,
            "say where it goes: /project pull PATH, with your own clone or a new folder");

    char *path = command_is_bare(args->rest) ? NULL : name_find_typed(args->rest);
    enum err err = pull_start(projects, path, why);
    free(path);
    return err;
}

static void *attach(struct client *client)
{
    struct projects *projects = xmalloc(sizeof *projects);

    *projects = (struct projects){
        .client = client,
        .room = client_room(client),
        .jobs = client_jobs(client),
        .services = git_services_new(client_owner(client), client_checkpoints(client)),
    };
    room_attach(projects->room, &hooks, projects);
    return projects;
}

static void list_work(void *context, struct work_list *list)
{
    const struct projects *projects = context;

    if (projects->bring)
        work_list_add(list, WORK_NEEDS_SANDBOX, "the project to come in");
    if (git_services_are_pulled(projects->services))
        work_list_add(list, WORK_NEEDS_SANDBOX, "a pull of the project");
    if (git_services_are_undoing(projects->services))
        work_list_add(list, WORK_NEEDS_SANDBOX, "the undoing of a task");
}

static bool is_busy(void *context)
{
    const struct projects *projects = context;

    return projects->review || (projects->waiting && owner_machine(client_owner(projects->client)));
}

static void leave(void *context)
{
    struct projects *projects = context;

    if (projects->bring)
        bring_cancel(projects->bring, "you have left");
    if (projects->pull)
        pull_cancel(projects->pull, "you have left");
    if (projects->review)
        review_cancel(projects->review);
}

static bool is_leaving(void *context)
{
    return ((const struct projects *)context)->bring;
}

static void projects_free(void *context)
{
    struct projects *projects = context;

    leave(projects);
    room_detach(projects->room, &hooks, projects);
    git_services_free(projects->services);
    forget_brought(projects);
    free(projects->waiting);
    free(projects);
}

const struct feature project_feature = {
    .area = "files",
    .commands =
        (const struct command[]){
            {"project", "PATH", "bring a git checkout into the sandbox", .run = run_bring,
             .operands = {OPERAND_PATH},
             .details = "Its history and uncommitted work go in, and the shell goes there. Ignored "
                        "files, hooks and git's settings stay here."},
            {"project diff", "", "show what has changed since it came in", .run = run_diff},
            {"project pull", "[PATH]", "bring the work home, to a new branch", .run = run_pull,
             .operands = {OPERAND_PATH}, .needs = NEEDS_SERVICE | NEEDS_DRIVE,
             .details =
                 "Work left uncommitted comes as one last commit. Your files and other branches "
                 "stay as they are. A driver names their own clone, or a new folder."},
            {0},
        },
    .attach = attach,
    .list_work = list_work,
    .is_busy = is_busy,
    .leave = leave,
    .is_leaving = is_leaving,
    .free = projects_free,
};
