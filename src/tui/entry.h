/* entry.h: one message or notice in the chat pane: how it breaks into rows, and how a row looks. */
#pragma once
#include "term/canvas.h"
#include "tui/theme.h"

enum entry_kind {
    ENTRY_CHAT,
    ENTRY_PRIVATE,
    ENTRY_NOTICE,
    ENTRY_CHANGES, /* as describe_changes words them */
    ENTRY_ANSWER,  /* a notice that is there to be read */
    ENTRY_REQUEST, /* one that the hints row goes on asking until it is answered */
    ENTRY_WARNING,
    ENTRY_ERROR,
    ENTRY_PAGE,     /* text of our own, with no margin */
    ENTRY_VERBATIM, /* to be copied: no margin, and broken only at the pane's edge */
};

struct entry;

/* What drawing needs besides the entry. */
struct entry_look {
    const struct theme *theme;
    const char *self;          /* the name that counts as a mention */
    struct span sought;        /* what a search marks */
    const struct entry *found; /* the search is at this one */
    const char *unfold_key;    /* the name of the key that shows folded notices */
};

/* `who` may be NULL; `to` is for ENTRY_PRIVATE. `time` is clock_wall's, or 0 if it is unknown. */
struct entry *entry_new(enum entry_kind kind, const char *who, const char *to, const char *text,
                        int64_t time);
/* An agent's chat, with its Markdown made readable. */
struct entry *entry_new_reply(const char *who, const char *text, int64_t time);
void entry_free(struct entry *entry);

enum entry_kind entry_kind(const struct entry *entry);
/* The speaker's name, then the text, as they are shown. */
struct span entry_text(const struct entry *entry);
/* Whether someone else says this name as a word. */
bool entry_mentions(const struct entry *entry, const char *name);

/* At least 1. The breaks are kept until another width is asked for. */
int entry_rows(struct entry *entry, int cols);
/* The row that shows this byte of entry_text. */
int entry_row_of(struct entry *entry, int cols, size_t offset);
/* The row that stands for `count` notices, of which this is one. */
void entry_draw_fold(const struct entry *entry, size_t count, struct canvas *canvas,
                     struct rect area, const struct entry_look *look);
/* Draws one row at the top of `area`. */
void entry_draw(struct entry *entry, int index, struct canvas *canvas, struct rect area,
                const struct entry_look *look);
