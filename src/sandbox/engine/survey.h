/* survey.h: questions put to every engine at once, with no sandbox running. */
#pragma once
#include "sandbox/engine/engine.h"

struct event_base;
struct survey;

enum survey_kind {
    SURVEY_ENGINES,   /* one finding an engine: whether it works, and if not, why */
    SURVEY_SNAPSHOTS, /* `text` is a label */
    SURVEY_LEFTOVERS, /* `text` names a sandbox of this user whose room has died; asks no engine
                         unless one may have */
    SURVEY_CLEAN,     /* removes those; `text` is the name, or why it could not be removed */
    SURVEY_CLEAN_ALL, /* and those that were kept for their unsaved files */
};

struct finding {
    const struct engine *engine;
    bool good;
    char *text;
    bool is_kept; /* a sandbox with unsaved files, left as it was; `text` is from survey_kept */
};

/* Where the files of a stopped sandbox are, and how to get them. The caller frees it. */
char *survey_kept(const struct engine *engine, const char *name);

/* In the table's order; borrowed. Called once, from the loop. The survey is gone by then. */
typedef void survey_done(void *context, const struct finding *findings, size_t count);

struct survey *survey_start(struct event_base *base, enum survey_kind kind, survey_done *done,
                            void *context);
/* SURVEY_ENGINES, for one of them. */
struct survey *survey_engine(struct event_base *base, const struct engine *engine,
                             survey_done *done, void *context);
/* Accepts NULL. */
void survey_cancel(struct survey *survey);
