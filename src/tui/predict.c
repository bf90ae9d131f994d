#include "tui/predict.h"

#include "base/clock.h"
#include "base/text.h"
#include "term/width.h"

#define PATIENCE_MIN_MS 2000
#define PATIENCE_IN_ECHOES 4
#define UNMEASURED_ECHO_MS 500

static void line_type(struct typed *line, uint32_t code)
{
    if (code != KEY_BACKSPACE) {
        line->codes[line->count++] = code;
        line->cols += width_of_codepoint(code);
    } else if (line->count) {
        line->cols -= width_of_codepoint(line->codes[--line->count]);
    }
}

static struct typed line_after(const struct epoch *epoch, size_t keys)
{
    struct typed line = {0};

    for (size_t i = 0; i < keys; i++)
        line_type(&line, epoch->keys[i].code);
    return line;
}

static bool ends_at_cursor(const struct typed *line, const struct term *term, struct cursor cursor)
{
    int col = cursor.col - line->cols;

    for (size_t i = 0; col >= 0 && i < line->count; i++) {
        struct cell cell = term_cell(term, cursor.row, col);
        struct span text = span_text(cell.text);
        if (!text.len || utf8_next(&text) != line->codes[i])
            return false;
        col += cell.width;
    }
    return col == cursor.col;
}

/* Blanks and stars are what a password prompt shows by itself, and after a stall it may be preceded
 * by the echo of earlier keys. */
static bool is_evidence(const struct typed *line, const struct typed *unanswered)
{
    if (memmem(unanswered->codes, unanswered->count * sizeof *line->codes, line->codes,
               line->count * sizeof *line->codes))
        return false;
    for (size_t i = 0; i < line->count; i++) {
        if (line->codes[i] != ' ' && line->codes[i] != '*')
            return true;
    }
    return false;
}

static bool is_waiting(const struct epoch *epoch)
{
    return epoch->echoed && epoch->echoed < epoch->count;
}

static void forget(struct predictor *predictor, struct epoch *epoch)
{
    struct typed *kept = &predictor->unanswered;

    if (epoch->echoed < epoch->count) {
        struct typed line = line_after(epoch, epoch->count);
        size_t older = MIN(kept->count, PREDICT_KEYS_MAX - line.count);
        memmove(kept->codes, kept->codes + kept->count - older, older * sizeof *kept->codes);
        memcpy(kept->codes + older, line.codes, line.count * sizeof *kept->codes);
        kept->count = older + line.count;
    }
    memset(epoch, 0, sizeof *epoch);
}

void predict_reset(struct predictor *predictor)
{
    forget(predictor, &predictor->ended);
    forget(predictor, &predictor->current);
}

static void end_epoch(struct predictor *predictor, int64_t now)
{
    predictor->settled_at =
        now + 2 * (predictor->echo_ms ? predictor->echo_ms : UNMEASURED_ECHO_MS);
    if (is_waiting(&predictor->current))
        predictor->ended = predictor->current;
    forget(predictor, &predictor->current);
}

void predict_input(struct predictor *predictor, const struct term *term, const struct input *input,
                   int64_t now)
{
    struct epoch *epoch = &predictor->current;
    struct key key = input->kind == INPUT_KEY ? input->key : (struct key){0};
    bool types = key_is_text(key) && width_of_codepoint(key.code) > 0;
    bool erases =
        key_equal(key, (struct key){KEY_BACKSPACE}) && line_after(epoch, epoch->count).count;

    predictor->cursor = term_cursor(term);
    if ((!types && !erases) || epoch->count == PREDICT_KEYS_MAX) {
        end_epoch(predictor, now);
        return;
    }
    epoch->keys[epoch->count].code = key.code;
    epoch->keys[epoch->count++].sent = now;
}

/* The fewest further keys that explain the screen; 0 if none do. */
static size_t find_echo(const struct predictor *predictor, const struct epoch *epoch,
                        const struct term *term)
{
    struct cursor cursor = term_cursor(term), was = predictor->cursor;
    struct typed line = line_after(epoch, epoch->echoed);

    for (size_t i = epoch->echoed; i < epoch->count; i++) {
        line_type(&line, epoch->keys[i].code);
        int start = cursor.col - line.cols;
        /* A first echo moves the cursor along its row, over our text and nothing else. */
        bool is_placed = epoch->echoed
                             ? cursor.row == epoch->row && start == epoch->col
                             : cursor.row == was.row && start <= was.col && was.col < cursor.col &&
                                   is_evidence(&line, &predictor->unanswered);
        if (is_placed && ends_at_cursor(&line, term, cursor))
            return i + 1;
    }
    return 0;
}

static void follow(struct predictor *predictor, struct epoch *epoch, const struct term *term,
                   int64_t now)
{
    struct cursor cursor = term_cursor(term);
    struct typed shown = line_after(epoch, epoch->echoed);

    if (epoch->echoed && cursor.row == epoch->row && cursor.col == epoch->col + shown.cols &&
        ends_at_cursor(&shown, term, cursor))
        return;

    size_t echoed =
        epoch->echoed || now >= predictor->settled_at ? find_echo(predictor, epoch, term) : 0;
    if (!echoed) {
        if (epoch->echoed)
            forget(predictor, epoch);
        return;
    }
    int64_t took = now - epoch->keys[echoed - 1].sent;
    predictor->echo_ms = predictor->echo_ms ? (7 * predictor->echo_ms + took) / 8 : took;
    /* Echoes come in order, so no earlier one is still on its way. */
    if (!epoch->echoed)
        predictor->unanswered = (struct typed){0};
    epoch->echoed = echoed;
    epoch->row = cursor.row;
    epoch->col = cursor.col - line_after(epoch, echoed).cols;
}

void predict_screen(struct predictor *predictor, const struct term *term, int64_t now)
{
    bool is_behind = is_waiting(&predictor->ended);

    /* What echoes for the ended epoch proves nothing about the next. */
    follow(predictor, is_behind ? &predictor->ended : &predictor->current, term, now);
    if (!is_waiting(&predictor->ended))
        forget(predictor, &predictor->ended);
    predictor->cursor = term_cursor(term);
}

static const struct epoch *shown_epoch(const struct predictor *predictor)
{
    if (is_waiting(&predictor->ended))
        return &predictor->ended;
    return is_waiting(&predictor->current) ? &predictor->current : NULL;
}

int64_t predict_deadline(const struct predictor *predictor)
{
    const struct epoch *epoch = shown_epoch(predictor);

    if (!epoch)
        return CLOCK_NEVER;
    return epoch->keys[epoch->echoed].sent +
           MAX(PATIENCE_MIN_MS, PATIENCE_IN_ECHOES * predictor->echo_ms);
}

struct cursor predict_draw(const struct predictor *predictor, const struct term *term,
                           struct canvas *canvas, struct rect area, int from_row, int from_col,
                           struct style base)
{
    const struct epoch *epoch = shown_epoch(predictor);
    struct cursor cursor = term_cursor(term);

    if (!epoch || epoch->row < from_row || epoch->row >= from_row + area.rows)
        return cursor;

    struct typed shown = line_after(epoch, epoch->echoed), typed = line_after(epoch, epoch->count);
    int row = area.row + epoch->row - from_row, col = area.col + epoch->col - from_col;
    int right = area.col + MIN(area.cols, term_size(term).cols - from_col);
    struct buf letter = {0};
    bool differs = false;

    for (size_t i = 0; i < typed.count; col += width_of_codepoint(typed.codes[i++])) {
        differs |= i >= shown.count || shown.codes[i] != typed.codes[i];
        if (!differs || col < area.col)
            continue;
        letter.len = 0;
        utf8_put(&letter, typed.codes[i]);
        canvas_text(canvas, row, col, right - col, buf_span(&letter),
                    (struct style){base.fg, base.bg, ATTR_UNDERLINE});
    }
    buf_free(&letter);
    /* The rest of the line moves along, as a line editor will move it. */
    if (col >= area.col)
        canvas_blit(canvas, (struct rect){row, col, 1, right - col}, term, epoch->row, cursor.col,
                    base);
    cursor.col = MIN(epoch->col + typed.cols, term_size(term).cols - 1);
    return cursor;
}
