#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/config/config.h"
#include "base/file.h"
#include "client/describe.h"
#include "client/transfer/copier.h"
#include "client/transfer/copy_service.h"
#include "room/stream.h"
#include "transfer/name.h"
#include "transfer/receiver.h"
#include "transfer/remover.h"
#include "transfer/sender.h"

struct files {
    char *downloads;
    struct jobs jobs;
    struct sender *sender;
    struct receiver *receiver;
    struct copier copier;
    struct copy_service *copy_service;
};

static const struct config_section files_config = {
    "files", (const struct config_key[]){
                 {"downloads", CONFIG_TEXT, .fallback.text = "~/Downloads/hackhouse",
                  .help = "where accepted files go, as --downloads"},
                 {"resume_seconds", CONFIG_NUMBER, .fallback.number = 300, .min = 0, .max = 86400,
                  .help = "how long a transfer waits for a lost connection"},
                 {0},
             }};

static struct files *files_of(const struct client *client)
{
    return client_feature(client, &transfer_feature);
}

struct jobs *client_jobs(const struct client *client)
{
    return &files_of(client)->jobs;
}

static enum err run_send(struct client *client, const struct operands *args, struct why *why)
{
    char *path = name_find_typed(args->rest);
    enum err err = sender_offer(files_of(client)->sender, args->member, path, why);

    free(path);
    return err;
}

static enum err answer(struct client *client, const char *args, bool accept, struct why *why)
{
    struct receiver *receiver = files_of(client)->receiver;
    char *pattern = name_unquote(args);
    struct meanings meanings = {0};
    const struct offer *offer;
    struct id from;

    for (size_t i = 0; (offer = receiver_offer_at(receiver, i, &from)); i++)
        meanings_add(&meanings, client_room(client), pattern, offer->name, from);
    if (meanings_settle(&meanings, pattern, why)) {
        free(pattern);
        return ERR_USAGE;
    }
    bool found = receiver_answer(receiver, pattern, accept);
    const struct offer *next = receiver_offer_at(receiver, 0, &from);

    if (!found && next)
        why_write(why, "no offer has the name or sender '%s'; /transfers lists them", pattern);
    else if (!found)
        why_write(why, "no offer is waiting; another member makes one with /send");
    else if (next)
        room_notice(client_room(client), "%s from %s is still waiting for /accept or /reject",
                    next->name, room_name(client_room(client), from));
    free(pattern);
    return found ? ERR_OK : ERR_MISSING;
}

static enum err run_accept(struct client *client, const struct operands *args, struct why *why)
{
    return answer(client, args->rest, true, why);
}

static enum err run_reject(struct client *client, const struct operands *args, struct why *why)
{
    return answer(client, args->rest, false, why);
}

static enum err run_cancel(struct client *client, const struct operands *args, struct why *why)
{
    struct files *files = files_of(client);
    char *pattern = name_unquote(args->rest);
    char *reason = xasprintf("%s cancelled it", room_self(client_room(client))->name);
    enum err err = jobs_check_meaning(&files->jobs, pattern, why);
    bool found = !err && jobs_cancel(&files->jobs, pattern, reason);

    if (!err && (*pattern || !found))
        found |= sender_cancel_standing(files->sender, pattern);
    if (!err && !found)
        err = fail_with(why, ERR_MISSING, "there is no such transfer; /transfers lists them");
    free(pattern);
    free(reason);
    return err;
}

static void put_size(struct buf *out, const char *before, uint64_t bytes, const char *after)
{
    char *size = describe_size(bytes);

    buf_printf(out, "%s%s%s", before, size, after);
    free(size);
}

static void put_job(struct buf *out, const struct job *job)
{
    buf_printf(out, "\n%s", job->label);
    put_size(out, ": ", job->done, "");
    if (job->total)
        put_size(out, " of ", job->total, "");
    if (job->waits_for)
        buf_printf(out, ", waiting for %s", job->waits_for);
    if (job->per_second)
        put_size(out, ", ", job->per_second, "/s");
    if (job->per_second && job->total > job->done)
        buf_printf(out, ", %ju s left",
                   (uintmax_t)((job->total - job->done) / job->per_second + 1));
}

static enum err run_transfers(struct client *client, const struct operands *args UNUSED,
                              struct why *why UNUSED)
{
    struct files *files = files_of(client);
    struct room *room = client_room(client);
    const struct offer *waiting;
    struct buf text = {0};
    struct id from;

    for (size_t i = 0; (waiting = receiver_offer_at(files->receiver, i, &from)); i++) {
        buf_printf(&text, "\n%s from %s", waiting->name, room_name(room, from));
        put_size(&text, ": ", waiting->size, ", waiting for /accept or /reject");
    }
    for (const struct job *job = files->jobs.first; job; job = job->next)
        put_job(&text, job);
    for (size_t i = 0; sender_standing_at(files->sender, i); i++)
        buf_printf(&text, "\n%s: offered to whoever joins", sender_standing_at(files->sender, i));
    room_notice(room, "%s; files arrive in %s%s",
                text.len ? "transfers, newest first" : "no transfers", files->downloads,
                buf_text(&text));
    buf_free(&text);
    return ERR_OK;
}

static enum err run_put(struct client *client, const struct operands *args, struct why *why)
{
    return copier_put(&files_of(client)->copier, args->rest, why);
}

static enum err run_hand_out(struct client *client, const struct operands *args, struct why *why)
{
    return copier_hand_out(&files_of(client)->copier, args->rest, why);
}

static enum err run_get(struct client *client, const struct operands *args, struct why *why)
{
    return copier_get(&files_of(client)->copier, args->rest, why);
}

static void *attach(struct client *client)
{
    const struct client_options *options = client_options(client);
    int64_t resume_ms = 1000 * config_number(options->config, &files_config, "resume_seconds");
    const char *folder = options->downloads
                             ? options->downloads
                             : config_text(options->config, &files_config, "downloads");
    struct files *files = xcalloc(1, sizeof *files);

    files->downloads = file_expand_home(*folder ? folder : ".");
    for (size_t len = strlen(files->downloads); len > 1 && files->downloads[len - 1] == '/';)
        files->downloads[--len] = '\0';
    jobs_open(&files->jobs, client_base(client), client_room(client));
    files->sender = sender_new(client_base(client), &files->jobs, resume_ms);
    files->receiver = receiver_new(client_base(client), &files->jobs, files->downloads, resume_ms);
    files->copier =
        (struct copier){.client = client, .jobs = &files->jobs, .downloads = files->downloads};
    files->copy_service = copy_service_new(client, &files->jobs);
    return files;
}

/* An offer that has no answer, or a transfer whose other side is away or silent, is not under way.
 */
static void list_work(void *context, struct work_list *list)
{
    const struct files *files = context;

    for (const struct job *job = files->jobs.first; job; job = job->next) {
        bool is_moving = job->waits_for ? job->done && job->done >= job->total
                                        : !job->measured_at ||
                                              clock_now() - job->measured_at < STREAM_STALLED_MS;

        if (job->needs_sandbox && id_equal(job->peer, (struct id){0}))
            work_list_add(list, WORK_NEEDS_SANDBOX, "the copy of %s", job->label);
        else if (job->needs_sandbox && is_moving)
            work_list_add(list, WORK_NEEDS_SANDBOX | WORK_NEEDS_ROOM, "the copy of %s", job->label);
        else if (is_moving)
            work_list_add(list, job->waits_for ? 0 : WORK_NEEDS_ROOM, "the transfer of %s",
                          job->label);
    }
}

static bool is_busy(void *context)
{
    struct files *files = context;

    return jobs_are_busy(&files->jobs) || copy_service_is_clearing(files->copy_service);
}

static void leave(void *context)
{
    struct files *files = context;

    if (!files->jobs.first)
        return;
    char *reason = xasprintf("%s left the room", room_self(files->jobs.room)->name);
    jobs_cancel(&files->jobs, "all", reason);
    free(reason);
}

static bool is_leaving(void *context)
{
    struct files *files = context;

    return remover_is_busy(files->jobs.remover);
}

static void free_files(void *context)
{
    struct files *files = context;

    leave(files);
    copy_service_free(files->copy_service);
    receiver_free(files->receiver);
    sender_free(files->sender);
    jobs_close(&files->jobs);
    free(files->downloads);
    free(files);
}

#define PATH_DETAILS                                                                               \
    "The path is the rest of the line. It may be quoted, dragged in, or start with ~."
#define CHOICE_DETAILS                                                                             \
    "Alone, it takes the newest. NAME is a file's, a member's, or FILE from MEMBER."

const struct feature transfer_feature = {
    .area = "files",
    .commands =
        (const struct command[]){
            {"send", "NAME PATH", "offer a file or folder to one member", .run = run_send,
             .operands = {OPERAND_MEMBER, OPERAND_PATH}, .details = PATH_DETAILS},
            {"sendroom", "PATH", "offer a file or folder to all, newcomers too", .run = run_send,
             .operands = {OPERAND_PATH}, .details = PATH_DETAILS},
            {"accept", "[NAME|all]", "take an offer into the download folder", .run = run_accept,
             .operands = {OPERAND_TRANSFER},
             .details = CHOICE_DETAILS " Nothing is ever overwritten."},
            {"reject", "[NAME|all]", "turn an offer down", .run = run_reject,
             .operands = {OPERAND_TRANSFER}, .details = CHOICE_DETAILS},
            {"cancel", "[NAME|all]", "stop a transfer, or withdraw an offer", .run = run_cancel,
             .operands = {OPERAND_TRANSFER}, .overtakes = OVERTAKES_ALWAYS,
             .details = CHOICE_DETAILS},
            {"transfers", "", "list offers and transfers, with their progress",
             .run = run_transfers, .operands = {OPERAND_IGNORED}, .overtakes = OVERTAKES_ALONE},
            {"sbx put", "PATH", "copy a file or folder into the sandbox", .run = run_put,
             .operands = {OPERAND_PATH},
             .details = "It goes to your shell's present folder. It needs drive, or an own shell."},
            {"sbx handout", "PATH", "copy it into each member's own home", .run = run_hand_out,
             .operands = {OPERAND_PATH}, .needs = NEEDS_MACHINE,
             .details = "Nothing is overwritten, so it can be repeated for a latecomer."},
            {"sbx get", "PATH [DESTINATION]", "copy a file or folder out of the sandbox",
             .run = run_get, .operands = {OPERAND_SANDBOX_PATH},
             .details = "The path starts at your shell's present folder, and the copy goes "
                        "to the download folder, or to DESTINATION as with cp. Nothing is "
                        "overwritten. It needs drive."},
            {0},
        },
    .config = &files_config,
    .attach = attach,
    .list_work = list_work,
    .is_busy = is_busy,
    .leave = leave,
    .is_leaving = is_leaving,
    .free = free_files,
};
