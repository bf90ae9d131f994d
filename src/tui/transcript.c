#include "tui/transcript.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/alloc.h"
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
};

static struct transcript_slot *slot_at(const struct transcript *transcript, size_t index)
{
    return &transcript->slots[(transcript->first + index) % transcript->capacity];
}

static struct entry *entry_at(const struct transcript *transcript, size_t index)
{
    return slot_at(transcript, index)->entry;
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
        (struct transcript_slot){entry, lower(entry_text(entry))};
    transcript->unseen += transcript->scrolled;
}

/* Both return how far they got. */
static int step_back(const struct transcript *transcript, int cols, struct place *place, int rows)
{
    int moved = 0;

    while (rows - moved > place->row && place->entry > 0) {
        moved += place->row + 1;
        place->entry--;
        place->row = entry_rows(entry_at(transcript, place->entry), cols) - 1;
    }
    int rest = MIN(rows - moved, place->row);
    place->row -= rest;
    return moved + rest;
}

static int step_on(const struct transcript *transcript, int cols, struct place *place, int rows)
{
    for (int moved = 0;; moved++) {
        int last = entry_rows(entry_at(transcript, place->entry), cols) - 1;
        int within = MIN(rows - moved, last - place->row);
        place->row += within;
        moved += within;
        if (moved == rows || place->entry + 1 == transcript->count)
            return moved;
        *place = (struct place){place->entry + 1, 0};
    }
}

static struct place last_row_of(const struct transcript *transcript, size_t index, int cols)
{
    return (struct place){index, entry_rows(entry_at(transcript, index), cols) - 1};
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
        rows += entry_rows(entry_at(transcript, i), cols);
    return rows;
}

void transcript_scroll(struct transcript *transcript, struct rect area, int rows)
{
    if (!transcript->count)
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
    transcript->scrolled = false;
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
        entry_draw(entry_at(transcript, place.entry), place.row, canvas,
                   (struct rect){area.row + used, area.col, 1, area.cols}, look);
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
