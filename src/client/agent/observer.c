#include "client/agent/observer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "client/agent/recap.h"
#include "room/custody.h"
#include "room/task_messages.h"
#include "wire/ask.h"

#define LINE_BYTES_MAX 4096
#define NOTICING_MS 5000 /* for a person who is typing to see that the screen has changed */

struct observer {
    struct room *room;
    struct activity *activities; /* one at most for each agent present */
    size_t count;
    struct id sandbox;
    bool expects_change;
    int64_t unsure_until; /* a held step went without this member's doing */
    char gone_hash[sizeof((struct activity *)0)->hash]; /* its own; "" if several went */
};

const struct activity *observer_at(const struct observer *observer, size_t index)
{
    return index < observer->count ? &observer->activities[index] : NULL;
}

static size_t index_of(const struct observer *observer, struct id agent)
{
    size_t index = 0;

    while (index < observer->count && !id_equal(observer->activities[index].agent, agent))
        index++;
    return index;
}

struct activity observer_of(const struct observer *observer, struct id agent)
{
    const struct activity *found = observer_at(observer, index_of(observer, agent));

    return found ? *found : (struct activity){agent};
}

static void note_gone(struct observer *observer, const char *hash)
{
    bool is_another =
        clock_now() < observer->unsure_until && strcmp(hash, observer->gone_hash) != 0;

    snprintf(observer->gone_hash, sizeof observer->gone_hash, "%s", is_another ? "" : hash);
    observer->unsure_until = clock_now() + NOTICING_MS;
}

bool observer_has_seen_held(struct observer *observer)
{
    bool is_sure = true;

    for (size_t i = 0; i < observer->count && clock_now() < observer->unsure_until; i++) {
        const struct activity *activity = &observer->activities[i];
        is_sure &= !activity->is_held || strcmp(activity->hash, observer->gone_hash) == 0;
    }

    observer->unsure_until = 0;
    observer->expects_change = is_sure;
    return is_sure;
}

void observer_expect_change(struct observer *observer)
{
    observer->unsure_until = 0;
    observer->expects_change = true;
}

static void store(struct observer *observer, struct activity activity)
{
    const struct member *agent = room_member(observer->room, activity.agent);
    size_t index = index_of(observer, activity.agent);

    if (index < observer->count)
        observer->activities[index] = observer->activities[--observer->count];
    if (!agent || !agent->present || (!activity.is_writing && !activity.has_task))
        return;
    observer->activities =
        xreallocarray(observer->activities, observer->count + 1, sizeof activity);
    observer->activities[observer->count++] = activity;
}

/* Replies */

static void show_writing(struct observer *observer, struct id agent, bool on, const char *text)
{
    struct activity activity = observer_of(observer, agent);

    activity.is_writing = on;
    store(observer, activity);
    room_report(observer->room,
                &(struct report){REPORT_PREVIEW, room_name(observer->room, agent), text, .on = on});
}

static void take_typing(struct observer *observer, struct id agent, struct typing typing)
{
    struct room *room = observer->room;
    char *failure = field_line(typing.failure, LINE_BYTES_MAX);

    if (*failure && room_is_self(room, typing.asker))
        room_error(room, "%s cannot answer: %s", room_name(room, agent), failure);
    else if (*failure)
        room_notice(room, "%s cannot answer: %s", room_name(room, agent), failure);
    free(failure);
    show_writing(observer, agent, typing.on, NULL);
}

static void take_preview(struct observer *observer, struct id agent, const struct frame *frame)
{
    char *text = text_clean(utf8_prefix(frame->bytes, CHAT_MAX));

    show_writing(observer, agent, true, text);
    free(text);
}

/* Tasks */

static void take_state(struct room *room, struct activity *activity, const struct task_news *news)
{
    const struct task_changes *changes = &news->changes;
    char *harness = field_line(news->harness, LINE_BYTES_MAX),
         *text = field_line(news->text, LINE_BYTES_MAX);

    activity->has_task = news->state == TASK_STARTED;
    activity->task = news->task;
    room_report(room, &(struct report){REPORT_TASK, room_name(room, activity->agent),
                                       *text ? text : NULL, harness, task_state_name(news->state),
                                       .changed = {changes->files, changes->count, changes->more,
                                                   news->knows_changes}});
    free(harness);
    free(text);
}

static void take_held(struct room *room, struct activity *activity, const struct task_news *news)
{
    char *commands = text_clean(text_trim(news->commands)),
         *reason = field_line(news->text, LINE_BYTES_MAX);

    activity->has_task = activity->is_held = true;
    activity->can_refuse = news->can_refuse;
    activity->task = news->task;
    snprintf(activity->hash, sizeof activity->hash, "%s", news->hash);
    room_report(
        room, &(struct report){REPORT_CONFIRM, room_name(room, activity->agent), commands, reason});
    free(commands);
    free(reason);
}

static void tell(struct room *room, const char *raw, bool is_failure)
{
    char *text = text_clean(span_text(raw));

    room_report(room, &(struct report){REPORT_NOTICE, .text = text, .on = is_failure});
    free(text);
}

static void take_note(struct room *room, const struct task_news *news)
{
    const struct member *agent = room_member(room, news->agent);
    bool is_of_agent = agent && agent->agent;
    struct id owner = custody_sandbox(room) ? custody_sandbox(room)->owner : (struct id){0};
    /* The owner wrote it, and may speak for an agent alone. */
    char *line = xasprintf("%s%s%s %s", is_of_agent ? "" : room_name(room, owner),
                           is_of_agent ? "" : ": ", room_name(room, news->agent), news->text);

    char *one_line = text_clean_line(span_text(line));

    tell(room, is_of_agent ? line : one_line, news->failed);
    if (*news->output && is_of_agent)
        tell(room, news->output, true);
    free(one_line);
    free(line);
}

void observer_take_task(struct observer *observer, const struct frame *frame)
{
    struct task_news news;

    if (!task_news_parse(frame, &news))
        return;
    struct activity activity = observer_of(observer, news.agent);
    const struct member *subject = room_member(observer->room, news.agent);
    /* A person has no tasks and no plans. In a classic room, an agent may not be known as one yet.
     */
    if (news.op != NEWS_NOTE && subject && !subject->agent && !activity.has_task &&
        !room_need(observer->room, CAN_RESUME, "", NULL)) {
        task_changes_free(&news.changes);
        return;
    }
    if (activity.is_held && id_equal(news.task, activity.task)) {
        activity.is_held = false;
        if (!observer->expects_change)
            note_gone(observer, activity.hash);
    }
    observer->expects_change &= news.op != NEWS_HELD;
    if (news.op == NEWS_STATE && news.state != TASK_STATE_UNKNOWN)
        take_state(observer->room, &activity, &news);
    else if (news.op == NEWS_HELD)
        take_held(observer->room, &activity, &news);
    else if (news.op == NEWS_NOTE)
        take_note(observer->room, &news);
    task_changes_free(&news.changes);
    store(observer, activity);
}

/* Only a held step that we have missed is news. */
static void take_recap(struct observer *observer, const struct frame *repeated)
{
    struct id agent;

    if (strcmp(frame_text(repeated, "op"), "held") == 0 && frame_id(repeated, "agent", &agent) &&
        !observer_of(observer, agent).is_held)
        observer_take_task(observer, repeated);
}

/* The room's hooks */

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct frame repeated;

    if (frame->kind == FRAME_TYPING)
        take_typing(context, from->id, typing_parse(frame));
    else if (frame->kind == FRAME_PREVIEW)
        take_preview(context, from->id, frame);
    else if (recap_unwrap(frame, &repeated))
        take_recap(context, &repeated);
    else if (frame->kind == FRAME_TASK)
        observer_take_task(context, frame);
}

static void forget(struct observer *observer, struct id agent)
{
    if (observer_of(observer, agent).is_writing)
        show_writing(observer, agent, false, NULL);
    store(observer, (struct activity){agent});
}

static void on_left(void *context, const struct member *member, bool for_good UNUSED)
{
    forget(context, member->id);
}

static void on_connection(void *context, bool up)
{
    struct observer *observer = context;

    /* A task outlives a move, or else its owner says so in the new room. */
    for (size_t i = observer->count; !up && i-- > 0;) {
        struct activity activity = observer->activities[i];
        if (!room_is_moving(observer->room))
            forget(observer, activity.agent);
        else if (activity.is_writing)
            show_writing(observer, activity.agent, false, NULL);
    }
}

static void on_sandbox_changed(void *context)
{
    struct observer *observer = context;
    const struct sandbox_status *sandbox = custody_sandbox(observer->room);
    struct id now = sandbox ? sandbox->id : (struct id){0};

    for (size_t i = 0; !id_equal(now, observer->sandbox) && i < observer->count; i++)
        observer->activities[i].has_task = observer->activities[i].is_held = false;
    observer->sandbox = now;
}

static const struct room_hooks hooks = {
    .frame = on_frame,
    .left = on_left,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
};

struct observer *observer_new(struct room *room)
{
    struct observer *observer = xmalloc(sizeof *observer);

    *observer = (struct observer){room};
    room_attach(room, &hooks, observer);
    return observer;
}

void observer_free(struct observer *observer)
{
    if (!observer)
        return;
    room_detach(observer->room, &hooks, observer);
    free(observer->activities);
    free(observer);
}
