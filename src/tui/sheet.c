/* A long answer, laid over the panes at the window's full width. */
#include <limits.h>

#include "tui/internal.h"
#include "tui/qr.h"

void sheet_close(struct tui *tui)
{
    transcript_clear(&tui->sheet.text);
    qr_free(tui->sheet.qr);
    diff_view_free(tui->sheet.diff);
    tui->sheet = (struct sheet){0};
}

void sheet_open(struct tui *tui, const char *title)
{
    sheet_close(tui);
    if (tui->focus != FOCUS_CHAT)
        keyboard_focus(tui, FOCUS_CHAT);
    tui->sheet.title = title;
    tui_arrange(tui);
}

void sheet_add(struct tui *tui, enum entry_kind kind, const char *text)
{
    transcript_add(&tui->sheet.text, entry_new(kind, NULL, NULL, text, 0));
    transcript_scroll(&tui->sheet.text, sheet_area(tui), INT_MAX);
}

void sheet_open_diff(struct tui *tui, const char *title, const char *text)
{
    struct diff_view *diff = diff_view_new(title, text);

    sheet_open(tui, diff_view_title(diff));
    tui->sheet.diff = diff;
}

void sheet_scroll(struct tui *tui, int rows)
{
    if (tui->sheet.is_glance)
        glance_scroll(tui, rows);
    else if (tui->sheet.diff)
        diff_view_scroll(tui->sheet.diff, sheet_area(tui), rows);
    else
        transcript_scroll(&tui->sheet.text, sheet_area(tui), rows);
}

bool sheet_take_key(struct tui *tui, struct key key)
{
    int page = MAX(1, sheet_area(tui).rows - 1);
    const struct {
        uint32_t code;
        int rows;
    } moves[] = {
        {KEY_UP, 1},     {'k', 1},     {KEY_DOWN, -1},      {'j', -1},      {KEY_ENTER, -1},
        {'b', page},     {' ', -page}, {KEY_HOME, INT_MAX}, {'g', INT_MAX}, {KEY_END, -INT_MAX},
        {'G', -INT_MAX},
    };

    if (tui->editor.text.len || key.mods || key.code == '/')
        return false;
    if (!tui->sheet.diff)
        return tui->sheet.is_glance && glance_take_key(tui, key);
    for (size_t i = 0; i < COUNT(moves); i++) {
        if (moves[i].code == key.code) {
            sheet_scroll(tui, moves[i].rows);
            return true;
        }
    }
    if (key.code == 'q')
        sheet_close(tui);
    else if (key.code == 'n' || key.code == 'p')
        diff_view_to_file(tui->sheet.diff, key.code == 'p');
    else if (key_is_text(key))
        tui_toast(tui, "To chat, first close the diff with q or Esc");
    return key_is_text(key);
}

struct rect sheet_area(const struct tui *tui)
{
    struct rect body = tui->layout.body;

    return (struct rect){1, 0, body.rows - 1, body.cols};
}

static bool fits(struct term_size size, int cols, int rows)
{
    return size.cols <= cols && size.rows <= rows;
}

static bool code_fits_below(const struct tui *tui)
{
    struct rect area = sheet_area(tui);

    return fits(qr_size(tui->sheet.qr), area.cols,
                area.rows - 1 - transcript_rows(&tui->sheet.text, area.cols, area.rows));
}

bool sheet_is_all_code(const struct tui *tui)
{
    struct term_size window = canvas_size(tui->canvas);

    return tui->sheet.qr && !code_fits_below(tui) &&
           fits(qr_size(tui->sheet.qr), window.cols, window.rows);
}

static void draw_code_alone(const struct tui *tui)
{
    struct term_size window = canvas_size(tui->canvas), size = qr_size(tui->sheet.qr);
    struct pen pen = {tui->canvas, size.rows / 2, size.cols + 2, window.cols};

    canvas_clear(tui->canvas, tui->theme->text);
    qr_draw(tui->sheet.qr, tui->canvas, 0, 0);
    pen_write(&pen, tui->theme->text, "Scan it, then press a key.");
}

static void draw_diff(const struct tui *tui, struct rect area, struct pen *title)
{
    struct diff_position at = diff_view_position(tui->sheet.diff, area);

    if (at.percent < 100)
        pen_write_right(title, tui->theme->warning, " ↓ %d%% ", at.percent);
    else
        pen_write_right(title, tui->theme->muted, " end ");
    if (at.file)
        pen_write(title, tui->theme->text, "· %zu of %zu: %.*s ", at.file, at.files,
                  (int)at.path.len, at.path.len ? (const char *)at.path.data : "");
    diff_view_draw(tui->sheet.diff, tui->canvas, area, tui->theme);
}

void sheet_draw(const struct tui *tui)
{
    const struct sheet *sheet = &tui->sheet;
    struct rect area = sheet_area(tui);

    if (sheet_is_all_code(tui)) {
        draw_code_alone(tui);
        return;
    }
    if (sheet->is_glance) {
        glance_draw(tui);
        return;
    }
    struct pen title = panes_title(tui, area, sheet->title, true);
    if (sheet->diff) {
        draw_diff(tui, area, &title);
        return;
    }
    if (sheet->text.scrolled)
        pen_write_right(&title, tui->theme->warning, " ↓ more, with %s ",
                        tui_key(tui, ACTION_CHAT_DOWN).text);

    int used = transcript_draw(&sheet->text, tui->canvas, area, &(struct entry_look){tui->theme});
    struct rect below = {area.row + used + 1, 0, area.rows - used - 1, area.cols};
    struct pen pen = pen_at(tui->canvas, below);
    if (sheet->qr && code_fits_below(tui))
        qr_draw(sheet->qr, tui->canvas, below.row, 0);
    else if (sheet->qr)
        pen_write(&pen, tui->theme->warning, "The QR code needs a window of %dx%d.",
                  qr_size(sheet->qr).cols, qr_size(sheet->qr).rows);
}
