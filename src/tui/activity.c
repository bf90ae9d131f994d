#include "tui/activity.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "client/agent/observer.h"
#include "client/describe.h"
#include "tui/pen.h"

#define BAR_COLS_MAX 20
#define LABEL_COLS_WANTED 20

static void drop(struct activities *activities, struct activity_row *activity)
{
    free(activity->label);
    entry_free(activity->reply);
    activities->count--;
    memmove(activity, activity + 1,
            (size_t)(activities->all + activities->count - activity) * sizeof *activity);
}

void activities_clear(struct activities *activities)
{
    while (activities->count)
        drop(activities, activities->all);
}

static struct activity_row *find(struct activities *activities, enum report_kind kind,
                                 const struct report *report)
{
    for (struct activity_row *each = activities->all; each < activities->all + activities->count;
         each++) {
        if (each->kind == kind && (kind == REPORT_PROGRESS ? each->key == report->amount.key
                                                           : !strcmp(each->label, report->who)))
            return each;
    }
    return NULL;
}

static void update(struct activities *activities, const struct report *report, bool goes_on)
{
    struct activity_row *activity = find(activities, report->kind, report);

    if (activity && !goes_on)
        drop(activities, activity);
    if (!goes_on || (!activity && activities->count == ACTIVITIES_MAX))
        return;
    if (activity) {
        free(activity->label);
        entry_free(activity->reply);
    } else {
        activity = &activities->all[activities->count++];
    }
    *activity = (struct activity_row){
        report->kind,         xstrdup(report->kind == REPORT_PROGRESS ? report->text : report->who),
        report->amount.key,   report->amount.done,
        report->amount.total, report->amount.per_second,
    };
    if (report->kind == REPORT_PREVIEW && report->text && *report->text)
        activity->reply = entry_new_reply(report->who, report->text, clock_wall());
}

static void drop_the_absent(struct activities *activities, const struct room *room)
{
    const struct member *member;

    for (size_t i = activities->count; i-- > 0;) {
        struct activity_row *activity = &activities->all[i];
        if (activity->kind != REPORT_PROGRESS &&
            (!room_is_connected(room) || room_find_member(room, activity->label, &member, NULL)))
            drop(activities, activity);
    }
}

void activities_follow(struct activities *activities, const struct room *room,
                       const struct report *report)
{
    if (report->kind == REPORT_PREVIEW || report->kind == REPORT_PROGRESS)
        update(activities, report, report->on);
    else if (report->kind == REPORT_CHAT && !report->chat.history)
        update(activities, &(struct report){REPORT_PREVIEW, report->who}, false);
    else if (report->kind == REPORT_ROSTER || report->kind == REPORT_CONNECTION)
        drop_the_absent(activities, room);
}

void activities_read_tasks(struct activities *activities, const struct client *client)
{
    const struct activity *agent;

    for (size_t i = activities->count; i-- > 0;) {
        if (activities->all[i].kind == REPORT_TASK)
            drop(activities, &activities->all[i]);
    }
    for (size_t i = 0; (agent = observer_at(client_observer(client), i)); i++) {
        if (!agent->has_task || activities->count == ACTIVITIES_MAX)
            continue;
        activities->all[activities->count++] = (struct activity_row){
            REPORT_TASK, xstrdup(room_name(client_room(client), agent->agent)),
            .is_held = agent->is_held};
    }
}

bool activities_spin(const struct activities *activities)
{
    for (size_t i = 0; i < activities->count; i++) {
        if (activities->all[i].kind != REPORT_PROGRESS && !activities->all[i].is_held)
            return true;
    }
    return false;
}

bool activities_have_transfer(const struct activities *activities)
{
    for (size_t i = 0; i < activities->count; i++) {
        if (activities->all[i].kind == REPORT_PROGRESS)
            return true;
    }
    return false;
}

static int reply_rows(const struct activity_row *activity, int cols)
{
    return activity->reply ? entry_rows(activity->reply, cols) : 0;
}

/* An agent that waits for a confirmation is not writing, though its plan still shows. */
static bool has_line(const struct activities *activities, const struct activity_row *activity)
{
    for (size_t i = 0; activity->kind == REPORT_PREVIEW && i < activities->count; i++) {
        if (activities->all[i].is_held && strcmp(activities->all[i].label, activity->label) == 0)
            return false;
    }
    return true;
}

int activities_rows(const struct activities *activities, struct rect pane)
{
    int lines = 0, rows = 0;
    bool is_held = false;

    for (size_t i = 0; i < activities->count; i++) {
        lines += has_line(activities, &activities->all[i]);
        rows += reply_rows(&activities->all[i], pane.cols);
        is_held |= activities->all[i].is_held;
    }
    /* The step that waits, in the chat above, matters more than a plan. */
    if (is_held)
        rows = MIN(rows, MAX(0, pane.rows / 3 - lines));
    return MAX(0, MIN(lines + rows, pane.rows * 3 / 4));
}

static void write_time_left(struct pen *pen, const struct activity_row *activity,
                            struct style style)
{
    uint64_t left = activity->total - MIN(activity->done, activity->total);
    uint64_t seconds = (left + activity->per_second - 1) / activity->per_second;
    char *rate = describe_size(activity->per_second);

    if (seconds >= 3600)
        pen_write_right(pen, style, " %" PRIu64 "h%02" PRIu64 "m left", seconds / 3600,
                        seconds / 60 % 60);
    else
        pen_write_right(pen, style, " %" PRIu64 ":%02" PRIu64 " left", seconds / 60, seconds % 60);
    pen_write_right(pen, style, " %10s/s", rate);
    free(rate);
}

static void write_bar(struct pen *pen, const struct activity_row *activity,
                      const struct theme *theme)
{
    double part = MIN(1, (double)activity->done / (double)activity->total);

    if (activity->per_second && pen_room(pen) > 2 * LABEL_COLS_WANTED)
        write_time_left(pen, activity, theme->muted);
    pen_write_right(pen, theme->text, " %3d%%", (int)(100 * part));

    int cols = MIN(BAR_COLS_MAX, pen_room(pen) - LABEL_COLS_WANTED);
    for (int i = cols; i > 0; i--) {
        bool is_done = i <= part * cols;
        pen_write_right(pen, is_done ? theme->accent : theme->border, is_done ? "█" : "░");
    }
}

static void draw_progress(const struct activity_row *activity, struct pen pen,
                          const struct theme *theme)
{
    if (activity->total) {
        write_bar(&pen, activity, theme);
    } else {
        char *done = describe_size(activity->done);
        pen_write_right(&pen, theme->text, " %s so far", done);
        free(done);
    }
    pen.end--;
    pen_write(&pen, theme->text, "%s", activity->label);
}

static void draw_agent(const struct activity_row *activity, struct pen pen,
                       const struct theme *theme, const char *spinner)
{
    if (activity->is_held) {
        pen_write(&pen, style_with(theme->warning, ATTR_BOLD),
                  "%s waits for /ai confirm, refuse or cancel", activity->label);
        return;
    }
    pen_write(&pen, theme->accent, "%s ", spinner);
    pen_write(&pen, theme->muted, "%s is %s", activity->label,
              activity->kind == REPORT_TASK ? "at work in the sandbox"
              : activity->reply             ? "writing"
                                            : "thinking");
}

void activities_draw(const struct activities *activities, struct canvas *canvas, struct rect area,
                     const struct entry_look *look, const char *spinner)
{
    int spare = area.rows;

    for (size_t i = 0; i < activities->count; i++)
        spare -= has_line(activities, &activities->all[i]);
    for (size_t i = 0; i < activities->count && area.rows > 0; i++) {
        const struct activity_row *activity = &activities->all[i];
        int rows = reply_rows(activity, area.cols), shown = MAX(0, MIN(rows, spare));
        for (int y = rows - shown; y < rows; y++, area.row++, area.rows--, spare--)
            entry_draw(activity->reply, y, canvas, area, look);
        if (!has_line(activities, activity))
            continue;

        struct pen pen = pen_at(canvas, area);
        area.row++;
        area.rows--;
        if (activity->kind == REPORT_PROGRESS)
            draw_progress(activity, pen, look->theme);
        else
            draw_agent(activity, pen, look->theme, spinner);
    }
}
