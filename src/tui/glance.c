/* Every shell at once, each as a tile with its latest rows. It is a sheet. */
#include <stdlib.h>

#include "base/alloc.h"
#include "client/shells.h"
#include "tui/internal.h"

#define TILE_COLS_MIN 20
#define TILE_ROWS_MIN 4
#define COLS_PER_ROW 5 /* in the shape that reads best */

/* Tiles that do not fit go on further pages. */
struct grid {
    struct rect area;
    int across, down;
    int first, end; /* of the shells on the page of the chosen one */
};

static int divide_up(int count, int by)
{
    return (count + by - 1) / by;
}

static int chosen_index(const struct tui *tui)
{
    return (int)tabs_index_of(tui, tui->sheet.chosen);
}

static struct grid grid_of(const struct tui *tui)
{
    struct grid grid = {tui->layout.body, 1};
    int count = MAX(1, (int)tabs_count(tui)), best = 0;
    int most = MIN(count, (grid.area.cols + 1) / TILE_COLS_MIN);

    for (int across = 1; across <= most; across++) {
        int rows = grid.area.rows / divide_up(count, across);
        int size = MIN(grid.area.cols / across, rows * COLS_PER_ROW);

        if (size > best || best < TILE_ROWS_MIN * COLS_PER_ROW) {
            best = size;
            grid.across = across;
        }
    }
    grid.down = MAX(1, MIN(divide_up(count, grid.across), grid.area.rows / TILE_ROWS_MIN));
    grid.first = chosen_index(tui) - chosen_index(tui) % (grid.across * grid.down);
    grid.end = MIN((int)tabs_count(tui), grid.first + grid.across * grid.down);
    return grid;
}

/* With its title, and the rule on its right. */
static struct rect tile_of(const struct grid *grid, int index)
{
    int x = (index - grid->first) % grid->across, y = (index - grid->first) / grid->across;
    int cols = grid->area.cols + 1, rows = grid->area.rows;
    int col = cols * x / grid->across, row = rows * y / grid->down;

    return (struct rect){row, col, rows * (y + 1) / grid->down - row,
                         cols * (x + 1) / grid->across - col};
}

void glance_open(struct tui *tui)
{
    sheet_open(tui, "shells");
    tui->sheet.is_glance = true;
    tui->sheet.chosen = tui->tabs.front;
}

bool glance_shows(const struct tui *tui, size_t index)
{
    if (!tui->sheet.is_glance)
        return false;
    struct grid grid = grid_of(tui);
    return (int)index >= grid.first && (int)index < grid.end;
}

static void choose(struct tui *tui, int index)
{
    index = MAX(0, MIN(index, (int)tabs_count(tui) - 1));
    tui->sheet.chosen = client_shell_at(tui->client, (size_t)index)->number;
}

void glance_scroll(struct tui *tui, int rows)
{
    int lines = rows / TILE_ROWS_MIN ? rows / TILE_ROWS_MIN : (rows > 0) - (rows < 0);

    choose(tui, chosen_index(tui) - lines * grid_of(tui).across);
}

static void show_to_everybody(struct tui *tui, const struct shell_entry *shell)
{
    char *line = xasprintf("/shell show %s", shell->name);

    sheet_close(tui);
    client_line(tui->client, span_text(line));
    free(line);
}

bool glance_take_key(struct tui *tui, struct key key)
{
    const struct shell_entry *chosen = client_shell_at(tui->client, (size_t)chosen_index(tui));
    struct why why;

    if (key.code == KEY_LEFT || key.code == KEY_RIGHT)
        choose(tui, chosen_index(tui) + (key.code == KEY_LEFT ? -1 : 1));
    else if (key.code == KEY_UP || key.code == KEY_DOWN)
        glance_scroll(tui, key.code == KEY_UP ? 1 : -1);
    else if (key.code == KEY_ENTER)
        tabs_go(tui, chosen->number);
    else if (key.code == 's' && custody_is_ours(tui->room))
        show_to_everybody(tui, chosen);
    else if (key.code == 'b' && tabs_put_beside(tui, chosen->number, &why))
        tui_toast(tui, "%s", why.text);
    else if (key.code == 'q')
        sheet_close(tui);
    else if (!key_is_text(key))
        return false;
    else if (key.code != 'b')
        tui_toast(tui, "To chat, first close this with q or Esc");
    return true;
}

void glance_click(struct tui *tui, struct mouse mouse)
{
    struct grid grid = grid_of(tui);

    for (int i = grid.first; i < grid.end; i++) {
        if (rect_holds(tile_of(&grid, i), mouse.row, mouse.col))
            tabs_go(tui, client_shell_at(tui->client, (size_t)i)->number);
    }
}

static void draw_tile(const struct tui *tui, struct rect tile, const struct shell_entry *shell,
                      bool is_chosen)
{
    const struct theme *theme = tui->theme;
    const struct term *term = client_shell_screen(tui->client, shell->number);
    struct rect inside = {tile.row + 1, tile.col, tile.rows - 1, tile.cols - 1};
    struct rect title = {tile.row, tile.col, 1, inside.cols};
    struct pen pen = {tui->canvas, tile.row, tile.col + 1, tile.col + inside.cols};

    canvas_fill(tui->canvas, title, is_chosen ? "━" : "─",
                is_chosen ? theme->accent : theme->border);
    canvas_fill(tui->canvas, (struct rect){tile.row, tile.col + inside.cols, tile.rows, 1}, "│",
                theme->border);
    tabs_write_one(tui, &pen, shell, is_chosen);
    if (term)
        canvas_blit(tui->canvas, inside, term, MAX(0, term_cursor(term).row + 1 - inside.rows), 0,
                    theme->text);
}

void glance_draw(const struct tui *tui)
{
    struct grid grid = grid_of(tui);
    struct pen hints = pen_at(tui->canvas, tui->layout.input);

    for (int i = grid.first; i < grid.end; i++)
        draw_tile(tui, tile_of(&grid, i), client_shell_at(tui->client, (size_t)i),
                  i == chosen_index(tui));
    if (grid.end - grid.first < (int)tabs_count(tui) && !tui->editor.text.len)
        pen_write_right(&hints, tui->theme->warning, " shells %d to %d of %zu ", grid.first + 1,
                        grid.end, tabs_count(tui));
}
