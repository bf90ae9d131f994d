/* transcript.h: a column of entries that can be scrolled and searched. Start from {0}. */
#pragma once
#include "tui/entry.h"

/* The oldest entries go when either is passed. */
#define TRANSCRIPT_ENTRIES_MAX 10000
#define TRANSCRIPT_BYTES_MAX ((size_t)8 << 20)

/* So many of the newest notices are never folded. */
#define TRANSCRIPT_NOTICES_SHOWN 3

struct transcript {
    struct transcript_slot *slots; /* a ring */
    size_t first, count, capacity, bytes;
    /* While scrolled back, the bottom of the view is this row of this entry. */
    bool scrolled;
    size_t anchor;
    int anchor_row;
    size_t unseen;             /* entries added since it was scrolled back */
    const struct entry *found; /* by the last search */
    size_t settled;            /* the entries that transcript_fold has been through */
    bool is_unfolded;          /* by scrolling back or searching, until transcript_to_end */
};

/* Empties it, and frees all that it holds. */
void transcript_clear(struct transcript *transcript);
/* Takes over the entry. */
void transcript_add(struct transcript *transcript, struct entry *entry);

/* Each run of notices that were added by `read_by`, a time of clock_now, becomes one row. */
void transcript_fold(struct transcript *transcript, int64_t read_by);

/* Its height at this width; the count stops soon after `enough`. */
int transcript_rows(const struct transcript *transcript, int cols, int enough);
/* Above 0 is back in time. It stops at either end. Going back unfolds, and if that shows, does
 * no more; going on from the end folds again. */
void transcript_scroll(struct transcript *transcript, struct rect area, int rows);
void transcript_to_end(struct transcript *transcript);
/* Goes to the nearest entry before `found`, or after it, that holds the text. With no `found` it
 * starts from the newest. False, with nothing changed, if there is none. */
bool transcript_search(struct transcript *transcript, struct rect area, struct span sought,
                       bool back);

/* What does not fill the area stands at its top. Returns the rows that it used. */
int transcript_draw(const struct transcript *transcript, struct canvas *canvas, struct rect area,
                    const struct entry_look *look);
/* The entry that is drawn on this row of the canvas, or NULL. */
const struct entry *transcript_entry_at(const struct transcript *transcript, struct rect area,
                                        int row);
