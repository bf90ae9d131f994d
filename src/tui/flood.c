#include "tui/flood.h"

#include <stdio.h>

#define LINES_BURST 200
#define LINE_EVERY_MS 500
/* A long message counts for more, but one paste must not silence its author. */
#define LINE_BYTES 1024
#define COST_MAX 20
#define WARNING_EVERY_MS 10000

static bool is_news_from_a_member(const struct report *report)
{
    if (report->kind == REPORT_CHAT)
        return !report->chat.history && !report->chat.own;
    return report->who && (report->kind == REPORT_NOTICE || report->kind == REPORT_OFFER ||
                           report->kind == REPORT_DRIVE_REQUEST);
}

static struct speaker *speaker_called(struct flood *flood, const char *name)
{
    struct speaker *quietest = flood->speakers;

    for (struct speaker *one = flood->speakers; one < flood->speakers + FLOOD_SPEAKERS_MAX; one++) {
        if (strcmp(one->name, name) == 0)
            return one;
        if (one->lines.whole_at < quietest->lines.whole_at)
            quietest = one;
    }
    *quietest = (struct speaker){0};
    snprintf(quietest->name, sizeof quietest->name, "%s", name);
    return quietest;
}

enum flood_verdict flood_judge(struct flood *flood, const struct report *report, int64_t now)
{
    if (!is_news_from_a_member(report))
        return FLOOD_SHOW;
    struct speaker *speaker = speaker_called(flood, report->who);
    int64_t cost =
        MIN(COST_MAX, 1 + (int64_t)strlen(report->text ? report->text : "") / LINE_BYTES);

    if (allowance_spend(&speaker->lines, now, cost, LINE_EVERY_MS, LINES_BURST))
        return FLOOD_SHOW;
    if (speaker->next_warning > now)
        return FLOOD_HIDE;
    speaker->next_warning = now + WARNING_EVERY_MS;
    return FLOOD_WARN;
}
