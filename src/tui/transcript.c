#include "tui/transcript.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "tui/wrap.h"

/* One row of one entry. */
struct place {
    size_t entry;
    int row;
};

struct transcript_slot {
    struct entry *entry;
    char *lowered; /* made as the entry comes, so that a search has only bytes to compare */
    int64_t added;
    size_t run; /* of a folded notice: its place in its run, from 1; the last stands for them all */
};

static struct transcript_slot *slot_at(const struct transcript *transcript, size_t index)
{
    return &transcript->slots[(transcript->first + index) % transcript->capacity];
}

static struct entry *entry_at(const struct transcript *transcript, size_t index)
{
    return slot_at(transcript, index)->entry;
}

/* How many entries the one at `index` is drawn for: 0 if a later one stands for it. */
static size_t stands_for(const struct transcript *transcript, size_t index)
{
    if (transcript->is_unfolded)
        return 1;
    if (index + 1 < transcript->count && slot_at(transcript, index + 1)->run > 1)
        return 0;
    return MAX(1, MIN(slot_at(transcript, index)->run, index + 1));
}

static int rows_at(const struct transcript *transcript, size_t index, int cols)
{
    size_t count = stands_for(transcript, index);

    return count == 1 ? entry_rows(entry_at(transcript, index), cols) : count > 0;
}

/* As wrap_find compares them. */
static char *lower(struct span text)
{
    struct buf out = {0};

    while (text.len)
        utf8_put(&out, (uint32_t)utf8proc_tolower((int32_t)utf8_next(&text)));
    char *fitted = xstrdup(buf_text(&out));
    buf_free(&out);
    return fitted;
}

static void drop_oldest(struct transcript *transcript)
{
    struct entry *oldest = entry_at(transcript, 0);

    if (transcript->found == oldest)
        transcript->found = NULL;
    transcript->bytes -= entry_text(oldest).len;
    entry_free(oldest);
    free(slot_at(transcript, 0)->lowered);
    transcript->first = (transcript->first + 1) % transcript->capacity;
    transcript->count--;
    transcript->anchor -= transcript->anchor > 0;
    transcript->settled -= transcript->settled > 0;
}

void transcript_clear(struct transcript *transcript)
{
    while (transcript->count)
        drop_oldest(transcript);
    free(transcript->slots);
    *transcript = (struct transcript){0};
}

static void grow(struct transcript *transcript)
{
    size_t capacity = 2 * transcript->capacity + 4;
    struct transcript_slot *slots = xcalloc(capacity, sizeof *slots);

    for (size_t i = 0; i < transcript->count; i++)
        slots[i] = *slot_at(transcript, i);
    free(transcript->slots);
    transcript->slots = slots;
    transcript->capacity = capacity;
    transcript->first = 0;
}

void transcript_add(struct transcript *transcript, struct entry *entry)
{
    transcript->bytes += entry_text(entry).len;
    while (transcript->count && (transcript->count == TRANSCRIPT_ENTRIES_MAX ||
                                 transcript->bytes > TRANSCRIPT_BYTES_MAX))
        drop_oldest(transcript);
    if (transcript->count == transcript->capacity)
        grow(transcript);
    *slot_at(transcript, transcript->count++) =
        (struct transcript_slot){entry, lower(entry_text(entry)), clock_now()};
    transcript->unseen += transcript->scrolled;
}

static bool may_fold(const struct transcript *transcript, size_t index)
{
    enum entry_kind kind = entry_kind(entry_at(transcript, index));

    return kind == ENTRY_NOTICE || kind == ENTRY_REQUEST;
}

void transcript_fold(struct transcript *transcript, int64_t read_by)
{
    size_t end = transcript->count;

    for (int shown = 0; shown < TRANSCRIPT_NOTICES_SHOWN && end > transcript->settled;)
        shown += may_fold(transcript, --end);
    for (size_t i = transcript->settled; i < end && slot_at(transcript, i)->added <= read_by; i++) {
        if (may_fold(transcript, i))
            slot_at(transcript, i)->run = 1 + (i ? slot_at(transcript, i - 1)->run : 0);
        transcript->settled = i + 1;
    }
}

/* Both return how far they got. */
static int step_back(const struct transcript *transcript, int cols, struct place *place, int rows)
{
    int moved = 0;

    while (rows - moved > place->row && place->entry >= stands_for(transcript, place->entry)) {
        moved += place->row + 1;
        place->entry -= stands_for(transcript, place->entry);
        place->row = rows_at(transcript, place->entry, cols) - 1;
    }
    int rest = MIN(rows - moved, place->row);
    place->row -= rest;
    return moved + rest;
}

static int step_on(const struct transcript *transcript, int cols, struct place *place, int rows)
{
    for (int moved = 0;; moved++) {
        int last = rows_at(transcript, place->entry, cols) - 1;
        int within = MIN(rows - moved, last - place->row);
        place->row += within;
        moved += within;
        if (moved == rows || place->entry + 1 == transcript->count)
            return moved;
        *place = (struct place){place->entry + 1, 0};
        while (!stands_for(transcript, place->entry))
            place->entry++;
    }
}

static struct place last_row_of(const struct transcript *transcript, size_t index, int cols)
{
    return (struct place){index, rows_at(transcript, index, cols) - 1};
}

static struct place top_of_view(const struct transcript *transcript, struct rect area)
{
    size_t bottom = transcript->scrolled ? transcript->anchor : transcript->count - 1;
    struct place place = last_row_of(transcript, bottom, area.cols);

    if (transcript->scrolled)
        place.row = MIN(place.row, transcript->anchor_row);
    step_back(transcript, area.cols, &place, MAX(area.rows, 1) - 1);
    return place;
}

static void set_top(struct transcript *transcript, struct rect area, struct place place)
{
    step_on(transcript, area.cols, &place, MAX(area.rows, 1) - 1);
    transcript->anchor = place.entry;
    transcript->anchor_row = place.row;
    transcript->scrolled = step_on(transcript, area.cols, &place, 1) > 0;
    transcript->unseen = MIN(transcript->unseen, transcript->count - 1 - transcript->anchor);
}

int transcript_rows(const struct transcript *transcript, int cols, int enough)
{
    int rows = 0;

    for (size_t i = transcript->count; i-- > 0 && rows <= enough;)
        rows += rows_at(transcript, i, cols);
    return rows;
}

/* False if no folded notice was in view. */
static bool unfold(struct transcript *transcript, struct rect area)
{
    size_t index = transcript->count ? top_of_view(transcript, area).entry : 0;

    while (index < transcript->count && stands_for(transcript, index) == 1)
        index++;
    transcript->is_unfolded = true;
    return index < transcript->count;
}

void transcript_scroll(struct transcript *transcript, struct rect area, int rows)
{
    if (rows <= 0 && !transcript->scrolled) {
        transcript_to_end(transcript);
        return;
    }
    if (!transcript->count || unfold(transcript, area))
        return;

    struct place top = top_of_view(transcript, area);
    if (rows > 0)
        step_back(transcript, area.cols, &top, rows);
    else
        step_on(transcript, area.cols, &top, -rows);
    set_top(transcript, area, top);
}

void transcript_to_end(struct transcript *transcript)
{
    transcript->scrolled = transcript->is_unfolded = false;
    transcript->unseen = 0;
}

bool transcript_search(struct transcript *transcript, struct rect area, struct span sought,
                       bool back)
{
    char *lowered = lower(sought);
    struct span match = SPAN_EMPTY;
    size_t index = 0;

    while (index < transcript->count && entry_at(transcript, index) != transcript->found)
        index++;
    while (!match.len && (back ? index-- > 0 : ++index < transcript->count)) {
        if (strstr(slot_at(transcript, index)->lowered, lowered))
            match = wrap_find(entry_text(entry_at(transcript, index)), sought);
    }
    free(lowered);
    if (!match.len)
        return false;

    struct entry *entry = entry_at(transcript, index);
    size_t offset = (size_t)(match.data - entry_text(entry).data);
    struct place top = {index, entry_row_of(entry, area.cols, offset)};
    transcript->is_unfolded = true;
    step_back(transcript, area.cols, &top, area.rows / 2);
    set_top(transcript, area, top);
    transcript->found = entry;
    return true;
}

int transcript_draw(const struct transcript *transcript, struct canvas *canvas, struct rect area,
                    const struct entry_look *look)
{
    int used = 0;

    if (!transcript->count || area.rows <= 0 || area.cols <= 0)
        return 0;

    struct place place = top_of_view(transcript, area);
    do {
        struct entry *entry = entry_at(transcript, place.entry);
        struct rect row = {area.row + used, area.col, 1, area.cols};
        if (stands_for(transcript, place.entry) > 1)
            entry_draw_fold(entry, stands_for(transcript, place.entry), canvas, row, look);
        else
            entry_draw(entry, place.row, canvas, row, look);
    } while (++used < area.rows && step_on(transcript, area.cols, &place, 1));
    return used;
}

const struct entry *transcript_entry_at(const struct transcript *transcript, struct rect area,
                                        int row)
{
    if (!transcript->count || row < area.row || row >= area.row + area.rows)
        return NULL;

    struct place place = top_of_view(transcript, area);
    if (step_on(transcript, area.cols, &place, row - area.row) < row - area.row)
        return NULL;
    return entry_at(transcript, place.entry);
}
