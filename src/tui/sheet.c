/* A long answer, laid over the panes at the window's full width. */
#include <limits.h>

#include "tui/internal.h"
#include "tui/qr.h"

void sheet_close(struct tui *tui)
{
    transcript_clear(&tui->sheet.text);
    qr_free(tui->sheet.qr);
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

void sheet_draw(const struct tui *tui)
{
    const struct sheet *sheet = &tui->sheet;
    struct rect area = sheet_area(tui);

    if (sheet_is_all_code(tui)) {
        draw_code_alone(tui);
        return;
    }
    struct pen title = panes_title(tui, area, sheet->title, true);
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
