#include "tui/layout.h"

#define ROWS_FOR_HINTS 10
#define ROWS_FOR_TITLES 7
#define ROWS_BELOW_BANNER 3
#define ROWS_BELOW_BANNER_WITH_SHELL 12
#define ROWS_FOR_TWO_PANES 7
#define COLS_FOR_TWO_PANES 20
#define COLS_FOR_THREE_PANES 234
#define COLS_FOR_ROSTER 100
#define ROSTER_COLS 26
#define SHELL_COLS_WANTED 80
#define CHAT_COLS_WANTED 39
#define CHAT_COLS_MOST 72
#define CHAT_ROWS_WANTED 5
#define STACK_SHARE 68
/* Smaller than this, a shell is of no use to those who watch it. */
#define SHELL_COLS_MIN 20
#define SHELL_ROWS_MIN 3

const char *const arrangement_names[] = {"auto", "stack", "side", "chat", "shell", NULL};

static int clamp(int value, int least, int most)
{
    return MAX(least, MIN(value, most));
}

/* Each cuts a strip off `*area` and returns it. */
static struct rect cut_top(struct rect *area, int rows)
{
    struct rect strip = {area->row, area->col, clamp(rows, 0, area->rows), area->cols};

    area->row += strip.rows;
    area->rows -= strip.rows;
    return strip;
}

static struct rect cut_bottom(struct rect *area, int rows)
{
    rows = clamp(rows, 0, area->rows);
    area->rows -= rows;
    return (struct rect){area->row + area->rows, area->col, rows, area->cols};
}

static struct rect cut_left(struct rect *area, int cols)
{
    struct rect strip = {area->row, area->col, area->rows, clamp(cols, 0, area->cols)};

    area->col += strip.cols;
    area->cols -= strip.cols;
    return strip;
}

static void split_side_by_side(const struct layout_wish *wish, struct rect body, struct layout *out)
{
    int chat_cols = clamp(body.cols / 3, CHAT_COLS_WANTED, CHAT_COLS_MOST);
    int cols = MAX(body.cols - 1 - chat_cols, body.cols / 2);

    if (wish->watched.cols)
        cols = MIN(wish->watched.cols, MAX(body.cols - 1 - CHAT_COLS_WANTED, body.cols / 2));
    if (wish->share)
        cols = (body.cols * wish->share + 99) / 100;
    out->share = 100 * cols / body.cols;
    out->is_side_by_side = true;
    out->shell = cut_left(&body, clamp(cols, 1, body.cols - 3));
    out->divider = cut_left(&body, 1);
    cut_left(&body, 1);
    /* Past a third of the column, the names go on the chat's title. */
    if (out->titled && wish->members + 1 <= body.rows / 3)
        out->roster = cut_top(&body, wish->members + 1);
    out->chat = body;
}

static void split_stacked(const struct layout_wish *wish, struct rect body, struct layout *out)
{
    int rows = body.rows * STACK_SHARE / 100;

    if (wish->watched.rows)
        rows = MIN(wish->watched.rows + out->titled, MAX(body.rows - CHAT_ROWS_WANTED, rows));
    if (wish->share)
        rows = (body.rows * wish->share + 99) / 100;
    out->share = 100 * rows / body.rows;
    out->shell = cut_top(&body, clamp(rows, 1 + out->titled, body.rows - 1 - out->titled));
    out->chat = body;
}

static void split(const struct layout_wish *wish, struct rect body, struct layout *out)
{
    int shell_cols = wish->watched.cols ? wish->watched.cols : SHELL_COLS_WANTED;
    bool is_wide =
        body.cols >= (wish->beside ? COLS_FOR_THREE_PANES : shell_cols + 1 + CHAT_COLS_WANTED);

    if (wish->arrangement == ARRANGE_SHELL)
        out->shell = body;
    else if (body.rows < ROWS_FOR_TWO_PANES || body.cols < COLS_FOR_TWO_PANES)
        out->shell = out->chat = body;
    else if (wish->arrangement == ARRANGE_SIDE || (wish->arrangement != ARRANGE_STACK && is_wide))
        split_side_by_side(wish, body, out);
    else
        split_stacked(wish, body, out);
}

/* Into equal halves, so that no shell is resized when the two change places. */
static void halve_shell(enum beside side, struct layout *out)
{
    struct rect rest = out->shell;
    int cols = (rest.cols - 1) / 2;
    struct rect left = cut_left(&rest, cols);

    out->between = cut_left(&rest, 1);
    rest.cols = left.cols;
    out->shell = side == BESIDE_LEFT ? rest : left;
    out->beside = side == BESIDE_LEFT ? left : rest;
}

static void give_all_to_chat(struct rect body, struct layout *out)
{
    out->shell = out->beside = out->between = out->roster = out->divider = (struct rect){0};
    out->is_side_by_side = false;
    if (out->titled && body.cols >= COLS_FOR_ROSTER) {
        out->chat = cut_left(&body, body.cols - ROSTER_COLS - 1);
        out->divider = cut_left(&body, 1);
        out->roster = body;
    } else {
        out->chat = body;
    }
}

/* Takes the title off its top, and whatever lies from row `end` on off its bottom. */
static void trim(struct rect *pane, int title_rows, int end)
{
    cut_top(pane, title_rows);
    cut_bottom(pane, pane->row + pane->rows - end);
}

struct layout layout_make(const struct layout_wish *wish)
{
    struct rect window = {0, 0, wish->window.rows, wish->window.cols}, body = window;
    bool is_zoomed = wish->has_shell && wish->arrangement == ARRANGE_SHELL;
    bool has_hints = window.rows >= ROWS_FOR_HINTS;
    struct layout out = {.titled = window.rows >= ROWS_FOR_TITLES && !is_zoomed};

    cut_bottom(&body, is_zoomed ? 1 : 2 + has_hints);
    if (!is_zoomed && body.rows - wish->banner_rows >=
                          (wish->has_shell ? ROWS_BELOW_BANNER_WITH_SHELL : ROWS_BELOW_BANNER))
        out.banner = cut_top(&body, wish->banner_rows);
    split(wish, body, &out);
    /* With room for one pane, it is the one that the keys go to. */
    bool is_cramped = !memcmp(&out.shell, &out.chat, sizeof out.shell);
    if (wish->beside && !is_cramped)
        halve_shell(wish->beside, &out);
    out.shell_size = (struct term_size){MAX(out.shell.cols, SHELL_COLS_MIN),
                                        MAX(out.shell.rows - out.titled, SHELL_ROWS_MIN)};

    if (!wish->has_shell || wish->arrangement == ARRANGE_CHAT || (is_cramped && wish->is_typing))
        give_all_to_chat(body, &out);
    else if (is_cramped)
        out.chat = (struct rect){0};

    if (!is_zoomed || wish->is_typing) {
        out.hints = cut_bottom(&window, has_hints);
        out.input = cut_bottom(&window, clamp(wish->input_rows, 1, wish->window.rows / 3));
    }
    out.status = cut_bottom(&window, 1);
    out.body = window;
    trim(&out.shell, out.titled, window.rows);
    trim(&out.beside, out.titled, window.rows);
    trim(&out.between, 0, window.rows);
    trim(&out.chat, out.titled, window.rows);
    trim(&out.roster, out.titled, window.rows);
    trim(&out.divider, 0, window.rows);
    return out;
}
