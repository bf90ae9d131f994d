#include "transfer/job.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define REPORT_GAP_MS 200

static void report(struct job *job, bool goes_on)
{
    if (goes_on || job->is_shown)
        room_report(job->jobs->room,
                    &(struct report){REPORT_PROGRESS, .text = job->label, .on = goes_on,
                                     .amount = {job->key, job->done, job->total, job->per_second}});
    job->is_shown = goes_on;
}

void job_start(struct jobs *jobs, struct job *job, const char *label, ...)
{
    va_list args;

    va_start(args, label);
    job->label = xvasprintf(label, args);
    va_end(args);
    randombytes_buf(&job->key, sizeof job->key);
    job->busy_until = CLOCK_NEVER;
    job->jobs = jobs;
    job->next = jobs->first;
    jobs->first = job;
}

void job_end(struct job *job)
{
    if (!job->jobs)
        return;
    struct job **at = &job->jobs->first;
    while (*at != job)
        at = &(*at)->next;
    *at = job->next;
    report(job, false);
    free(job->label);
    job->jobs = NULL;
}

void job_advance(struct job *job, uint64_t done)
{
    int64_t now = clock_now(), elapsed = now - job->measured_at;

    job->done = done;
    job->waits_for = NULL;
    job->busy_until = CLOCK_NEVER;
    if (job->measured_at && done >= job->measured_done) {
        if (elapsed < REPORT_GAP_MS)
            return;
        uint64_t rate = (done - job->measured_done) * 1000 / (uint64_t)elapsed;
        job->per_second = job->per_second ? (3 * job->per_second + rate) / 4 : rate;
        report(job, true);
    }
    job->measured_at = now;
    job->measured_done = done;
}

void job_wait(struct job *job, const char *what, int64_t busy_until)
{
    job->waits_for = what;
    job->busy_until = busy_until;
    job->per_second = 0;
    job->measured_at = 0;
    if (job->is_shown)
        report(job, true);
}

void jobs_report_outcome(struct jobs *jobs, bool is_sending, const char *path, const char *peer,
                         const char *failure)
{
    char *clean_path = text_clean_line(span_text(path));
    char *reason = failure ? text_clean_line(span_text(failure)) : NULL;
    const char *state = is_sending ? "sent" : "received";

    room_report(jobs->room, &(struct report){REPORT_FILE, peer, clean_path, reason,
                                             failure ? "failed" : state, .on = is_sending});
    free(clean_path);
    free(reason);
}

bool jobs_are_busy(const struct jobs *jobs)
{
    const struct job *job = jobs->first;

    while (job && job->busy_until <= clock_now())
        job = job->next;
    return job;
}

static bool means_name(const char *pattern, const char *name)
{
    return !*pattern || !strcmp(pattern, "all") || !strcmp(pattern, name);
}

bool job_is_meant(const struct room *room, const char *pattern, const char *name, struct id peer)
{
    const struct member *member;

    return means_name(pattern, name) ||
           (!room_find_known(room, pattern, &member, NULL) && id_equal(member->id, peer));
}

bool jobs_cancel(struct jobs *jobs, const char *pattern, const char *reason)
{
    bool found = false;

    do {
        struct job *job = jobs->first;
        while (job && !job_is_meant(jobs->room, pattern, job->name, job->peer))
            job = job->next;
        if (!job)
            break;
        found = true;
        bool is_by_member = !means_name(pattern, job->name);
        (is_by_member && job->cancel_alone ? job->cancel_alone : job->cancel)(job->context, reason);
    } while (!strcmp(pattern, "all"));
    return found;
}
