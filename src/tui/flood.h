/* flood.h: how fast one member may fill the chat pane. Start from {0}. */
#pragma once
#include "room/allowance.h"
#include "room/room.h"

/* Past it, the member who has been quiet longest is forgotten. */
#define FLOOD_SPEAKERS_MAX 32

struct flood {
    struct speaker {
        char name[MEMBER_NAME_SIZE];
        struct allowance lines;
        int64_t next_warning;
    } speakers[FLOOD_SPEAKERS_MAX];
};

enum flood_verdict {
    FLOOD_SHOW,
    FLOOD_WARN, /* leave it out, and say so */
    FLOOD_HIDE,
};

enum flood_verdict flood_judge(struct flood *flood, const struct report *report, int64_t now);
