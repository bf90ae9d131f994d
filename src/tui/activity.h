/* activity.h: work that is under way, shown below the chat and updated in place: agents' replies
 * so far, their tasks, and transfers. Start from {0}. */
#pragma once
#include "client/client.h"
#include "tui/entry.h"

#define ACTIVITIES_MAX 16
#define SPINNER_STEP_MS 120

struct activity_row {
    enum report_kind kind;
    char *label; /* an agent's name, or what the progress is of */
    uint64_t key, done, total, per_second;
    struct entry *reply;
    bool is_held; /* the task waits for a confirmation */
};

struct activities {
    struct activity_row all[ACTIVITIES_MAX];
    size_t count;
};

void activities_clear(struct activities *activities);
/* Give it every report. */
void activities_follow(struct activities *activities, const struct room *room,
                       const struct report *report);
/* Call before drawing: a task can end, or be held, with no report of its own. */
void activities_read_tasks(struct activities *activities, const struct client *client);

/* Whether a spinner turns, so that it is to be drawn again each SPINNER_STEP_MS. */
bool activities_spin(const struct activities *activities);
bool activities_have_transfer(const struct activities *activities);
/* How many of the chat pane's rows they take. */
int activities_rows(const struct activities *activities, struct rect pane);
/* In an area of that many rows. `spinner` is its present glyph. */
void activities_draw(const struct activities *activities, struct canvas *canvas, struct rect area,
                     const struct entry_look *look, const char *spinner);
