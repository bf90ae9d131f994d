/* Which shells are on the screen, and the row of tabs that names them all. */
#include "client/shells.h"
#include "term/width.h"
#include "tui/internal.h"

#define NAME_COLS_MAX 16
#define MORE_COLS ((int)sizeof " +99 " - 1)
#define NAMED_MAX 3
#define PAIR_COLS_MIN 81

/* How much a tab says of its people. The row uses the most that fits. */
enum detail {
    DETAIL_TYPING,
    DETAIL_COUNT,
    DETAIL_NAMES
};

size_t tabs_count(const struct tui *tui)
{
    return client_shell_at(tui->client, 0) ? custody_sandbox(tui->room)->shell_count : 0;
}

size_t tabs_index_of(const struct tui *tui, unsigned shell)
{
    const struct shell_entry *entry = custody_shell(tui->room, shell);

    return entry ? (size_t)(entry - custody_sandbox(tui->room)->shells) : 0;
}

/* Choosing */

void tabs_go(struct tui *tui, unsigned shell)
{
    sheet_close(tui);
    tui->tabs.is_choosing = true;
    client_watch_shell(tui->client, shell);
    tui->tabs.is_choosing = false;
}

void tabs_step(struct tui *tui, int step)
{
    size_t count = tabs_count(tui), at = tabs_index_of(tui, tui->tabs.front);

    if (count)
        tabs_go(tui, client_shell_at(tui->client, (at + count + (size_t)step) % count)->number);
}

enum err tabs_put_beside(struct tui *tui, unsigned shell, struct why *why)
{
    if (shell == tui->tabs.front)
        return fail_with(why, ERR_USAGE, "that shell is in front already; name another");
    if (shell != SHELL_NONE && canvas_size(tui->canvas).cols < PAIR_COLS_MIN)
        return fail_with(why, ERR_LIMIT, "two shells need a window of %d columns", PAIR_COLS_MIN);
    sheet_close(tui);
    tui->tabs.beside = shell;
    tui->tabs.side = shell == SHELL_NONE ? BESIDE_NONE : BESIDE_RIGHT;
    tui->beside = (struct shell_view){0};
    return ERR_OK;
}

enum beside tabs_side(const struct tui *tui)
{
    return canvas_size(tui->canvas).cols < PAIR_COLS_MIN ? BESIDE_NONE : tui->tabs.side;
}

/* The rest of a line that was meant for one shell must not run in another. */
static void guard_keys(struct tui *tui)
{
    if (tui->tabs.is_choosing)
        tui->had_drive = tui_has_drive(tui);
    else if (tui->focus == FOCUS_SHELL && (keyboard_is_typing(tui) || !tui_has_drive(tui)))
        keyboard_take_from_shell(tui, "You are in another shell now, so your keys go to the chat");
}

void tabs_follow(struct tui *tui)
{
    struct tabs *tabs = &tui->tabs;
    unsigned front = client_front_shell(tui->client);

    if (front != tabs->front) {
        if (tabs->side && front == tabs->beside) {
            tabs->beside = tabs->front;
            tabs->side = tabs->side == BESIDE_LEFT ? BESIDE_RIGHT : BESIDE_LEFT;
        }
        tabs->front = front;
        predict_reset(&tui->shell.predictor);
        tui->shell = (struct shell_view){.predictor = tui->shell.predictor};
        tui->drag.kind = DRAG_NONE;
        guard_keys(tui);
    }
    if (!custody_shell(tui->room, tabs->beside) || tabs_count(tui) < 2)
        tabs->side = BESIDE_NONE;
    if (!tabs_count(tui))
        memset(tabs->held, 0, sizeof tabs->held);
    if (!tabs_count(tui) && tui->sheet.is_glance)
        sheet_close(tui);
}

/* Both of a pair are held, so that neither is fetched again when they change places. */
void tabs_hold_shown(struct tui *tui)
{
    struct tabs *tabs = &tui->tabs;
    const struct shell_entry *shell;

    for (size_t i = 0; (shell = client_shell_at(tui->client, i)); i++) {
        unsigned number = shell->number, *held = &tabs->held[shell_slot(number)];
        bool is_shown = glance_shows(tui, i) ||
                        (tabs_side(tui) && (number == tabs->front || number == tabs->beside));

        if (is_shown != (*held == number + 1))
            client_hold_shell(tui->client, number, is_shown);
        *held = is_shown ? number + 1 : 0;
    }
}

/* Drawing */

/* Of the others who type in it, or else watch it: appends the first few, and counts all. */
static size_t put_people(const struct tui *tui, unsigned shell, bool typing, struct buf *names)
{
    const struct member *member;
    size_t count = 0;

    for (size_t cursor = 0; (member = room_next_member(tui->room, &cursor));) {
        struct shell_use use = client_shell_use(tui->client, member->id);
        const struct shell_entry *own = custody_shell_of(tui->room, member->id);
        bool types = use.types_in == shell;
        /* A class's tabs would each read "bob (bob)". */
        bool is_at_home = own && own->number == shell;

        if (room_is_self(tui->room, member->id) || types != typing ||
            (!types && (member->agent || is_at_home || use.watches != shell)))
            continue;
        if (count++ < NAMED_MAX)
            buf_printf(names, "%s%s", count > 1 ? ", " : "", member->name);
    }
    if (count > NAMED_MAX)
        buf_printf(names, " +%zu", count - NAMED_MAX);
    return count;
}

struct label {
    struct buf name, typing, watching;
};

static struct label label_of(const struct tui *tui, const struct shell_entry *shell,
                             enum detail detail)
{
    struct span whole = span_text(shell->name), name = width_prefix(whole, NAME_COLS_MAX);
    struct buf typists = {0}, watchers = {0};
    size_t typing = put_people(tui, shell->number, true, &typists);
    size_t watching = put_people(tui, shell->number, false, &watchers);
    struct label label = {0};

    buf_printf(&label.name, " %.*s%s%s%s ", (int)name.len, shell->name,
               name.len < whole.len ? "…" : "", shell->has_exited ? " (exited)" : "",
               client_shell_is_active(tui->client, shell->number) ? "•" : "");
    if (typing && detail == DETAIL_NAMES)
        buf_printf(&label.typing, "(%s typing%s ", buf_text(&typists), watching ? ";" : ")");
    else if (typing)
        buf_put_text(&label.typing, "✎ ");
    if (watching && detail == DETAIL_NAMES)
        buf_printf(&label.watching, "%s%s) ", typing ? "" : "(", buf_text(&watchers));
    else if (watching && detail == DETAIL_COUNT)
        buf_printf(&label.watching, "(%zu) ", watching);
    buf_free(&typists);
    buf_free(&watchers);
    return label;
}

static void label_free(struct label *label)
{
    buf_free(&label->name);
    buf_free(&label->typing);
    buf_free(&label->watching);
}

static int tab_cols(const struct tui *tui, const struct shell_entry *shell, enum detail detail)
{
    struct label label = label_of(tui, shell, detail);
    int cols = width_of_text(buf_span(&label.name)) + width_of_text(buf_span(&label.typing)) +
               width_of_text(buf_span(&label.watching));

    label_free(&label);
    return cols;
}

static void write_tab(const struct tui *tui, struct pen *pen, const struct shell_entry *shell,
                      enum detail detail, bool is_chosen)
{
    const struct theme *theme = tui->theme;
    struct label label = label_of(tui, shell, detail);
    struct style name =
        client_shell_is_active(tui->client, shell->number) ? theme->warning : theme->text;

    if (is_chosen)
        name = style_with(theme->accent, ATTR_REVERSE | ATTR_BOLD);
    pen_write(pen, name, "%s", buf_text(&label.name));
    pen_write(pen, theme->good, "%s", buf_text(&label.typing));
    pen_write(pen, theme->muted, "%s", buf_text(&label.watching));
    label_free(&label);
}

void tabs_write_one(const struct tui *tui, struct pen *pen, const struct shell_entry *shell,
                    bool is_chosen)
{
    enum detail detail = DETAIL_NAMES;

    while (detail > DETAIL_TYPING && tab_cols(tui, shell, detail) > pen_room(pen))
        detail--;
    write_tab(tui, pen, shell, detail, is_chosen);
}

void tabs_write_typists(const struct tui *tui, struct pen *pen)
{
    struct buf names = {0};

    if (put_people(tui, tui->tabs.front, true, &names))
        pen_write(pen, tui->theme->good, " %s typing ", buf_text(&names));
    buf_free(&names);
}

/* A column parts two tabs. */
static int row_cols(const struct tui *tui, size_t first, size_t end, enum detail detail)
{
    int cols = -1;

    for (size_t i = first; i < end; i++)
        cols += 1 + tab_cols(tui, client_shell_at(tui->client, i), detail);
    return cols;
}

static void add_spot(struct tui *tui, struct pen *pen, int from, unsigned shell)
{
    struct tabs *tabs = &tui->tabs;

    tabs->spots[tabs->spot_count++] =
        (struct tab_spot){{pen->row, from, 1, pen->col - from}, shell};
    pen->col = MIN(pen->col + 1, pen->end);
}

/* Those that do not fit are counted, and a click on the count shows them all. */
static void write_more(struct tui *tui, struct pen *pen, size_t first, size_t end)
{
    int from = pen->col;
    bool is_active = false;

    if (first == end)
        return;
    for (size_t i = first; i < end; i++)
        is_active |= client_shell_is_active(tui->client, client_shell_at(tui->client, i)->number);
    pen_write(pen, is_active ? tui->theme->warning : tui->theme->muted, " +%zu ", end - first);
    add_spot(tui, pen, from, SHELL_NONE);
}

void tabs_write(struct tui *tui, struct pen *pen)
{
    size_t count = tabs_count(tui), front = tabs_index_of(tui, tui->tabs.front);
    size_t first = 0, end = count;
    enum detail detail = DETAIL_NAMES;

    while (detail > DETAIL_TYPING && row_cols(tui, 0, count, detail) > pen_room(pen))
        detail--;
    if (row_cols(tui, 0, count, detail) > pen_room(pen)) {
        int left = pen_room(pen) - 2 * (MORE_COLS + 1) - row_cols(tui, front, front + 1, detail);

        for (first = front, end = front + 1; end - first < count;) {
            bool goes_back = end == count || (first > 0 && front - first < end - front - 1);
            size_t next = goes_back ? first - 1 : end;

            if ((left -= 1 + row_cols(tui, next, next + 1, detail)) < 0)
                break;
            first -= goes_back;
            end += !goes_back;
        }
    }
    write_more(tui, pen, 0, first);
    for (size_t i = first; i < end; i++) {
        const struct shell_entry *shell = client_shell_at(tui->client, i);
        int from = pen->col;

        write_tab(tui, pen, shell, detail, i == front);
        add_spot(tui, pen, from, shell->number);
    }
    write_more(tui, pen, end, count);
}

bool tabs_click(struct tui *tui, struct mouse mouse)
{
    for (size_t i = 0; i < tui->tabs.spot_count; i++) {
        const struct tab_spot *spot = &tui->tabs.spots[i];

        if (!rect_holds(spot->area, mouse.row, mouse.col))
            continue;
        if (spot->shell == SHELL_NONE)
            glance_open(tui);
        else
            tabs_go(tui, spot->shell);
        return true;
    }
    return false;
}
