#include "transfer/job.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "transfer/remover.h"

#define REPORT_GAP_MS 200
#define FROM " from "
#define CHOICES_MAX 4

struct outcome {
    struct outcome *next;
    bool is_sending;
    char *path, *peer, *failure;
};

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
    job->label = FORMAT_ARGUMENTS(label);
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
    UNLINK(&job->jobs->first, job);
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

static void tell(struct jobs *jobs, struct outcome *outcome)
{
    const char *state = outcome->is_sending ? "sent" : "received";

    room_report(jobs->room,
                &(struct report){REPORT_FILE, outcome->peer, outcome->path, outcome->failure,
                                 outcome->failure ? "failed" : state, .on = outcome->is_sending});
    free(outcome->path);
    free(outcome->peer);
    free(outcome->failure);
    free(outcome);
}

static void tell_held(void *context)
{
    struct jobs *jobs = context;

    for (struct outcome *outcome; (outcome = jobs->held);) {
        jobs->held = outcome->next;
        tell(jobs, outcome);
    }
}

void jobs_report_outcome(struct jobs *jobs, bool is_sending, const char *path, const char *peer,
                         const char *failure)
{
    struct outcome *outcome = xmalloc(sizeof *outcome), **at = &jobs->held;

    *outcome = (struct outcome){
        .is_sending = is_sending,
        .path = text_clean_line(span_text(path)),
        .peer = xstrdup(peer),
        .failure = failure ? text_clean_line(span_text(failure)) : NULL,
    };
    if (!failure || !remover_is_busy(jobs->remover)) {
        tell(jobs, outcome);
        return;
    }
    while (*at)
        at = &(*at)->next;
    *at = outcome;
}

void jobs_open(struct jobs *jobs, struct event_base *base, struct room *room)
{
    *jobs = (struct jobs){.room = room, .remover = remover_new(base, tell_held, jobs)};
}

void jobs_close(struct jobs *jobs)
{
    remover_free(jobs->remover);
    tell_held(jobs);
}

bool jobs_are_busy(const struct jobs *jobs)
{
    const struct job *job = jobs->first;

    while (job && job->busy_until <= clock_now())
        job = job->next;
    return job || remover_is_busy(jobs->remover);
}

static bool means_name(const char *pattern, const char *name)
{
    return !*pattern || !strcmp(pattern, "all") || !strcmp(pattern, name);
}

bool job_is_meant(const struct room *room, const char *pattern, const char *name, struct id peer)
{
    const struct member *member;

    if (span_starts(span_text(pattern), name) &&
        span_starts(span_text(pattern + strlen(name)), FROM))
        pattern += strlen(name) + strlen(FROM);
    else if (means_name(pattern, name))
        return true;
    return (!room_find_known(room, pattern, &member, NULL) && id_equal(member->id, peer));
}

void meanings_add(struct meanings *meanings, const struct room *room, const char *pattern,
                  const char *name, struct id peer)
{
    if (!*pattern || !strcmp(pattern, "all") || !job_is_meant(room, pattern, name, peer))
        return;
    if (!meanings->count++)
        meanings->peer = peer;
    meanings->differ |= !id_equal(meanings->peer, peer);
    if (meanings->count <= CHOICES_MAX)
        buf_printf(&meanings->choices, "%s'%s" FROM "%s'", meanings->choices.len ? " or " : "",
                   name, room_name(room, peer));
}

enum err meanings_settle(struct meanings *meanings, const char *pattern, struct why *why)
{
    if (meanings->differ)
        why_write(why, "'%s' could mean more than one; say %s", pattern,
                  buf_text(&meanings->choices));
    buf_free(&meanings->choices);
    return meanings->differ ? ERR_USAGE : ERR_OK;
}

enum err jobs_check_meaning(const struct jobs *jobs, const char *pattern, struct why *why)
{
    const struct job *by_name = NULL, *by_member = NULL;

    for (const struct job *job = jobs->first; job; job = job->next) {
        if (job_is_meant(jobs->room, pattern, job->name, job->peer))
            *(means_name(pattern, job->name) ? &by_name : &by_member) = job;
    }
    if (!by_name || !by_member)
        return ERR_OK;
    return fail_with(why, ERR_USAGE, "'%s' could mean more than one; say '%s' or '%s'", pattern,
                     by_name->label, by_member->label);
}

bool jobs_cancel(struct jobs *jobs, const char *pattern, const char *reason)
{
    bool found = false;

    do {
        struct job *job = jobs->first;
        while (job && strcmp(pattern, job->label) != 0 &&
               !job_is_meant(jobs->room, pattern, job->name, job->peer))
            job = job->next;
        if (!job)
            break;
        found = true;
        bool is_by_member = !means_name(pattern, job->name);
        (is_by_member && job->cancel_alone ? job->cancel_alone : job->cancel)(job->context, reason);
    } while (!strcmp(pattern, "all"));
    return found;
}
