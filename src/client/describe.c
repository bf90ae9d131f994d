#include "client/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/door.h"

#define CHANGES_SHOWN 10

char *describe_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes / 1024;
    size_t unit = 0;

    if (bytes < 1024)
        return xasprintf("%u byte%s", (unsigned)bytes, bytes == 1 ? "" : "s");
    for (; size >= 1024 && unit + 1 < COUNT(units); unit++)
        size /= 1024;
    return xasprintf("%.1f %s", size, units[unit]);
}

char *describe_roster(const struct room *room)
{
    const struct member *member;
    struct buf out = {0};

    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        struct grant grant = custody_grant(room, member->id);
        bool owns = authority_allows(room, member->id, RIGHT_OWNER);
        struct standing standing = door_standing(room, member->id);
        const char *badges[] = {
            room_is_self(room, member->id) ? "you" : NULL,
            authority_allows(room, member->id, RIGHT_FOUNDER) ? "host" : NULL,
            member->agent ? "agent" : NULL,
            owns          ? "owner"
            : grant.drive ? "driver"
            : grant.own   ? "own shell"
                          : NULL,
            grant.open ? "open" : NULL,
            grant.sudo ? "sudo" : NULL,
            standing.view ? "view only" : NULL,
            standing.muted ? "muted" : NULL,
            standing.key,
        };
        bool any = false;
        buf_printf(&out, "%s%s", out.len ? ", " : "here: ", member->name);
        for (size_t i = 0; i < COUNT(badges); i++) {
            if (badges[i])
                buf_printf(&out, "%s%s", any ? ", " : " (", badges[i]);
            any |= badges[i] != NULL;
        }
        buf_put_text(&out, any ? ")" : "");
    }
    return buf_take_text(&out);
}

static char *describe_sandbox(const struct report *report)
{
    const char *rest = !strcmp(report->state, "stopped") ? "has stopped"
                       : !strcmp(report->state, "away")  ? "keeps running while they are away"
                       : !strcmp(report->state, "ready") ? "is ready"
                                                         : "is starting";

    return xasprintf("%s's %s sandbox %s", report->who, report->text, rest);
}

static char *describe_offer(const struct report *report)
{
    char *size = describe_size(report->amount.total);
    char *text = xasprintf("%s offers %s (%s%s%s); /accept or /reject", report->who, report->text,
                           size, report->detail ? ", " : "", report->detail ? report->detail : "");

    free(size);
    return text;
}

static char *describe_file(const struct report *report)
{
    const char *way = report->on ? "to" : "from";

    if (report->detail)
        return xasprintf("%s %s %s failed: %s", report->text, way, report->who, report->detail);
    return xasprintf("%s %s %s %s", report->state, report->text, way, report->who);
}

static char *describe_knock(const struct report *report)
{
    /* A guest called "all" must not have the host let everyone in. */
    const char *word = strcasecmp(report->who, "all") == 0 ? report->text : report->who;

    return xasprintf("%s knocks, with the fingerprint %s%s%s; /admit %s or /deny %s", report->who,
                     report->text, report->key ? " and the key " : "",
                     report->key ? report->key : "", word, word);
}

/* The counts come first, so that they line up however long the paths are. */
static int put_counts(char *out, size_t size, const struct file_change *file)
{
    if (file->added < 0 || file->removed < 0)
        return snprintf(out, size, "binary");
    return snprintf(out, size, "+%" PRId64 " -%" PRId64, file->added, file->removed);
}

char *describe_changes(const struct report *report)
{
    const struct file_change *files = report->changed.files;
    size_t total = report->changed.count + report->changed.more;
    size_t shown = MIN(report->changed.count, (size_t)CHANGES_SHOWN);
    struct buf out = {0};
    char counts[48];
    int width = 0;

    if (!report->changed.known)
        return NULL;
    if (!total)
        return xstrdup("no file changed");
    for (size_t i = 0; i < shown; i++)
        width = MAX(width, put_counts(counts, sizeof counts, &files[i]));
    buf_printf(&out, "%zu file%s changed:\n", total, total == 1 ? "" : "s");
    for (size_t i = 0; i < shown; i++) {
        put_counts(counts, sizeof counts, &files[i]);
        buf_printf(&out, "%-*s  %s\n", width, counts, files[i].path);
    }
    if (total > shown)
        buf_printf(&out, "and %zu more\n", total - shown);
    buf_put_text(&out, "/ai diff shows the change, and /ai undo takes it back");
    return buf_take_text(&out);
}

/* `text`, then `more` if there is any. Frees `text`. */
static char *and_then(char *text, const char *separator, const char *more)
{
    char *joined = xasprintf("%s%s%s", text, more ? separator : "", more ? more : "");

    free(text);
    return joined;
}

char *describe_report(const struct report *report)
{
    switch (report->kind) {
    case REPORT_READY:
        return and_then(xstrdup("you are in the room"),
                        "; others can enter with 'hackhouse join' and this invite:\n",
                        report->text);
    case REPORT_CONNECTION:
        return report->on
                   ? xstrdup("connected again")
                   : and_then(xstrdup("disconnected, and trying to get back"), ": ", report->text);
    case REPORT_SANDBOX:
        return describe_sandbox(report);
    case REPORT_CONFIRM:
        return xasprintf("%s is waiting to run this (%s):\n%s\n/ai confirm runs it, /ai refuse "
                         "skips it, and /ai cancel stops the task",
                         report->who, report->detail ? report->detail : "held", report->text);
    case REPORT_TASK:
        return and_then(xasprintf("%s's task (%s): %s", report->who, report->detail, report->state),
                        ": ", report->text);
    case REPORT_OFFER:
        return describe_offer(report);
    case REPORT_FILE:
        return describe_file(report);
    case REPORT_FORWARD:
        return xasprintf("%s %s is at %s", strcmp(report->detail, "desktop") ? "port" : "the",
                         report->detail, report->text);
    case REPORT_WAITING:
        return xasprintf(report->on
                             ? "waiting for %s to let you in; your fingerprint is %s"
                             : "waiting for %s, who is away, to let you in; your fingerprint is %s",
                         report->who, report->text);
    case REPORT_KNOCK:
        return report->on ? describe_knock(report) : NULL;
    case REPORT_INVITE:
        return and_then(xstrdup(report->text), "\n", report->detail);
    case REPORT_DRIVE_REQUEST:
        return xasprintf("%s asks for drive; /grant %s gives it", report->who, report->who);
    case REPORT_NOTICE:
    case REPORT_ERROR:
        return xstrdup(report->text);
    case REPORT_CHAT:
    case REPORT_ROSTER:
    case REPORT_SCREEN:
    case REPORT_DIFF:
    case REPORT_PROJECT:
    case REPORT_PREVIEW:
    case REPORT_PROGRESS:
    case REPORT_COPY:
    case REPORT_PAINT:
    case REPORT_SHELLS:
        break;
    }
    return NULL;
}
