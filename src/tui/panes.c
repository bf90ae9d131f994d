/* Draws the whole screen: the panes here, and the rest through their own files. */
#include "base/clock.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/door.h"
#include "term/width.h"
#include "tui/internal.h"

static const char *spinner(const struct tui *tui)
{
    static const char *const dots[] = {"⠇", "⠋", "⠙", "⠸", "⠴", "⠦"};
    static const char *const strokes[] = {"|", "/", "-", "\\"};
    size_t step = (size_t)(clock_now() / SPINNER_STEP_MS);

    return tui->preferences.ascii ? strokes[step % COUNT(strokes)] : dots[step % COUNT(dots)];
}

static bool is_starting(const struct tui *tui)
{
    const struct sandbox_status *status = custody_sandbox(tui->room);

    return status && status->phase == SANDBOX_STARTING && !custody_is_away(tui->room);
}

bool panes_spin(const struct tui *tui)
{
    return is_starting(tui) || activities_spin(&tui->activities);
}

struct pen panes_rule(const struct tui *tui, struct rect pane, bool is_active)
{
    const struct theme *theme = tui->theme;
    int gap = tui->layout.is_side_by_side && pane.col > tui->layout.divider.col;
    struct rect rule = {pane.row - 1, pane.col - gap, 1, pane.cols + gap};
    struct pen pen = {tui->canvas, rule.row, rule.col + 1, rule.col + rule.cols - 1};

    canvas_fill(tui->canvas, rule, is_active ? "━" : "─",
                is_active ? theme->accent : theme->border);
    return pen;
}

struct pen panes_title(const struct tui *tui, struct rect pane, const char *title, bool is_active)
{
    const struct theme *theme = tui->theme;
    struct pen pen = panes_rule(tui, pane, is_active);

    pen_write(&pen, style_with(is_active ? theme->accent : theme->text, ATTR_BOLD), " %s ", title);
    return pen;
}

static void draw_banner(const struct tui *tui)
{
    struct rect area = tui->layout.banner;

    area.row++;
    area.rows--;
    panes_title(tui, area, "hackhouse", false);
    transcript_draw(&tui->banner, tui->canvas, area, &(struct entry_look){tui->theme});
}

static void draw_shell_title(struct tui *tui)
{
    const struct sandbox_status *status = custody_sandbox(tui->room);
    bool is_active = tui->focus == FOCUS_SHELL, has_tabs = tabs_count(tui) > 1;
    struct pen pen = has_tabs ? panes_rule(tui, tui->layout.shell, is_active)
                              : panes_title(tui, tui->layout.shell, "shell", is_active);

    shell_view_write_place(tui, &pen);
    if (has_tabs) {
        if (!status->isolated)
            pen_write_right(&pen, tui->theme->warning, " not a sandbox ");
        tabs_write(tui, &pen);
        return;
    }
    if (!status->isolated)
        pen_write(&pen, tui->theme->warning, "%s's own account, not a sandbox ",
                  room_name(tui->room, status->owner));
    tabs_write_typists(tui, &pen);
}

static void draw_shell(struct tui *tui)
{
    const struct term *term = client_screen(tui->client);
    struct pen pen = pen_at(tui->canvas, tui->layout.shell);

    if (is_starting(tui))
        pen_write(&pen, tui->theme->muted, " %s starting %s", spinner(tui),
                  custody_sandbox(tui->room)->engine);
    else if (!term)
        pen_write(&pen, tui->theme->muted, " waiting for the screen");
    shell_view_draw(tui);
    if (tui->layout.titled)
        draw_shell_title(tui);
    if (!rect_is_empty(tui->layout.beside))
        shell_view_draw_beside(tui);
}

struct badge {
    const char *word;
    struct style style;
};

#define BADGES_MAX 5

static size_t badges_of(const struct tui *tui, const struct member *member, struct badge *out)
{
    const struct theme *theme = tui->theme;
    struct grant grant = custody_grant(tui->room, member->id);
    size_t count = 0;

    if (member->agent)
        out[count++] = (struct badge){"agent", theme->code};
    if (authority_allows(tui->room, member->id, RIGHT_OWNER))
        out[count++] = (struct badge){"owner", theme->warning};
    else if (grant.drive)
        out[count++] = (struct badge){"driver", theme->good};
    else if (grant.own)
        out[count++] = (struct badge){"own", theme->good};
    if (grant.open)
        out[count++] = (struct badge){"open", theme->warning};
    if (grant.sudo)
        out[count++] = (struct badge){"sudo", theme->error};
    struct standing standing = door_standing(tui->room, member->id);
    if (standing.view || standing.muted)
        out[count++] = (struct badge){standing.view ? "view" : "muted", theme->code};
    return count;
}

static int badge_cols(const struct tui *tui, const struct member *member)
{
    struct badge badges[BADGES_MAX];
    int cols = 0;

    for (size_t i = badges_of(tui, member, badges); i-- > 0;)
        cols += 1 + (int)strlen(badges[i].word);
    return cols;
}

/* A long name gives way to its badges. */
static void write_member(const struct tui *tui, struct pen *pen, const struct member *member)
{
    struct badge badges[BADGES_MAX];
    size_t count = badges_of(tui, member, badges);
    int end = pen->end;

    pen->end = MIN(end, MAX(pen->col + 4, end - badge_cols(tui, member)));
    pen_write(pen, theme_for_name(tui->theme, member->name), "%s", member->name);
    pen->end = end;
    for (size_t i = 0; i < count; i++)
        pen_write(pen, badges[i].style, " %s", badges[i].word);
}

size_t panes_count_members(const struct tui *tui)
{
    size_t count = 0;

    for (size_t cursor = 0; room_next_member(tui->room, &cursor);)
        count++;
    return count;
}

static void draw_roster(const struct tui *tui)
{
    struct rect area = tui->layout.roster;
    struct pen pen = panes_title(tui, area, "here", false);
    const struct member *member;
    size_t left = panes_count_members(tui);

    pen_write(&pen, tui->theme->muted, "%zu ", left);
    for (size_t cursor = 0; area.rows > 0 && (member = room_next_member(tui->room, &cursor));
         area.row++, area.rows--, left--) {
        pen = pen_at(tui->canvas, area);
        if (area.rows == 1 && left > 1) {
            pen_write(&pen, tui->theme->muted, "  and %zu more: /who", left);
            return;
        }
        pen_write(&pen, tui->theme->muted, room_is_self(tui->room, member->id) ? "› " : "  ");
        write_member(tui, &pen, member);
    }
}

static void write_roster(const struct tui *tui, struct pen pen)
{
    static const int cols_for_rest = sizeof ", +999 " - 1;
    const struct member *member;
    size_t count = panes_count_members(tui), left = count;

    for (size_t cursor = 0; (member = room_next_member(tui->room, &cursor)); left--) {
        int cols = 2 + width_of_text(span_text(member->name)) + badge_cols(tui, member);
        pen_write(&pen, tui->theme->muted, left == count ? "· " : ", ");
        if (cols + (left > 1 ? cols_for_rest : 1) > pen_room(&pen) + 2) {
            pen_write(&pen, tui->theme->muted, "+%zu", left);
            break;
        }
        write_member(tui, &pen, member);
    }
    if (count)
        pen_write(&pen, tui->theme->muted, " ");
}

struct rect panes_chat_area(const struct tui *tui)
{
    struct rect area = tui->layout.chat;

    area.rows -= activities_rows(&tui->activities, area);
    return area;
}

static void draw_chat_title(const struct tui *tui)
{
    struct pen pen = panes_title(tui, tui->layout.chat, "chat", tui->focus != FOCUS_SHELL);

    if (tui->chat.unseen)
        pen_write_right(&pen, tui->theme->warning, " ↓ %zu new ", tui->chat.unseen);
    else if (tui->chat.scrolled)
        pen_write_right(&pen, tui->theme->warning, " ↓ more ");
    if (rect_is_empty(tui->layout.roster))
        write_roster(tui, pen);
}

static void draw_chat(const struct tui *tui)
{
    const struct member *self = room_self(tui->room);
    struct rect area = panes_chat_area(tui);
    /* While keys go to the shell, so does this one. */
    struct key_label unfold =
        tui->focus == FOCUS_CHAT ? tui_key(tui, ACTION_CHAT_UP) : (struct key_label){0};
    struct entry_look look = {tui->theme, self ? self->name : NULL, .found = tui->chat.found,
                              unfold.text};

    if (tui->focus == FOCUS_SEARCH)
        look.sought = buf_span(&tui->search.text);
    if (tui->layout.titled)
        draw_chat_title(tui);
    area.row += transcript_draw(&tui->chat, tui->canvas, area, &look);
    area.rows = tui->layout.chat.rows - area.rows;
    activities_draw(&tui->activities, tui->canvas, area, &look, spinner(tui));
}

void panes_draw(struct tui *tui)
{
    const struct layout *layout = &tui->layout;

    canvas_clear(tui->canvas, tui->theme->text);
    tui->tabs.spot_count = 0;
    if (!tui->sheet.title) {
        canvas_fill(tui->canvas, layout->divider, "│", tui->theme->border);
        if (!rect_is_empty(layout->banner))
            draw_banner(tui);
        if (!rect_is_empty(layout->shell))
            draw_shell(tui);
        if (!rect_is_empty(layout->roster))
            draw_roster(tui);
        if (!rect_is_empty(layout->chat))
            draw_chat(tui);
    }
    bars_draw(tui);
    if (tui->sheet.title)
        sheet_draw(tui);
    pointer_draw_selection(tui);
}
