/* What passes between the shell's programs and the user's terminal besides cells and keys: the way
 * of sending keys, the title, notifications, colours and the clipboard. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "client/shells.h"
#include "tui/internal.h"
#include "tui/tty.h"

#define NOTICE_PAUSE_MS 3000
#define COPY_OFFER_MS 20000
/* After this long without a key of ours, another driver's colours may be in force. */
#define COLORS_AGAIN_MS 2000

static uint32_t rgb_of(const struct screen_colors *colors, uint32_t color, uint32_t by_default)
{
    uint32_t value = COLOR_VALUE(color);

    if (!COLOR_IS_INDEX(color))
        return color ? value : by_default;
    return value < COUNT(colors->palette) ? colors->palette[value] : color_palette((uint8_t)value);
}

/* A theme with a background of its own covers the terminal's. */
static void send_colors(struct tui *tui)
{
    struct programs *programs = &tui->programs;
    struct screen_colors colors = programs->colors;
    struct style text = color_reduce(tui->theme->text, tui->preferences.depth);

    if (!programs->has_colors && !text.bg)
        return;
    colors.fg = rgb_of(&colors, text.fg, colors.fg);
    colors.bg = rgb_of(&colors, text.bg, colors.bg);
    client_shell_colors(tui->client, client_front_shell(tui->client), &colors);
}

void programs_expect_keys(struct tui *tui)
{
    if (clock_now() - tui->last_shell_key >= COLORS_AGAIN_MS)
        send_colors(tui);
}

void programs_take_answer(struct tui *tui, struct span report)
{
    if (span_starts(report, "\033[?997;"))
        tty_ask_colors(tui->tty, true);
    /* The background is asked for last. */
    if (color_take_report(&tui->programs.colors, report) && span_starts(report, "\033]11;")) {
        tui->programs.has_colors = true;
        if (tui->focus == FOCUS_SHELL || custody_is_ours(tui->room))
            send_colors(tui);
    }
}

void programs_forget_terminal(struct tui *tui)
{
    programs_drop_copy(tui);
    tui->programs = (struct programs){.colors = color_defaults()};
}

void programs_drop_copy(struct tui *tui)
{
    free(tui->programs.copy);
    tui->programs.copy = NULL;
}

void programs_accept_copy(struct tui *tui)
{
    tty_copy(tui->tty, span_text(tui->programs.copy));
    tui_toast(tui, "Copied %zu bytes from the shell, if your terminal allows that",
              strlen(tui->programs.copy));
    programs_drop_copy(tui);
}

void programs_offer_copy(struct tui *tui, const char *text)
{
    if (tui->preferences.clipboard == CLIPBOARD_NEVER || !tui->tty)
        return;
    programs_drop_copy(tui);
    tui->programs.copy = xstrdup(text);
    tui->programs.copy_until = clock_now() + COPY_OFFER_MS;
    if (tui->preferences.clipboard == CLIPBOARD_ALWAYS && tui->focus == FOCUS_SHELL)
        programs_accept_copy(tui);
    tui_touch(tui, STALE_ALL);
}

static void notify(struct tui *tui, const char *text)
{
    enum notifier notifier = tui->preferences.notifier;

    tui_toast(tui, "The shell says: %s", text);
    if (notifier == NOTIFIER_NONE || clock_now() < tui->programs.quiet_until)
        return;
    tui->programs.quiet_until = clock_now() + NOTICE_PAUSE_MS;
    if (notifier == NOTIFIER_BELL)
        tui->rings = true;
    else
        tty_notify(tui->tty, notifier, text);
}

void programs_follow(struct tui *tui, const struct term *term)
{
    struct programs *programs = &tui->programs;
    struct shell_id shell = {custody_sandbox(tui->room)->id, client_front_shell(tui->client)};

    if (shell.number != programs->shell.number ||
        !id_equal(shell.sandbox, programs->shell.sandbox)) {
        programs->shell = shell;
        if (custody_is_ours(tui->room))
            send_colors(tui);
    } else if (term_notices(term) > programs->notices) {
        notify(tui, term_notice(term));
    }
    programs->notices = term_notices(term);
}

void programs_set_terminal(struct tui *tui)
{
    const struct term *term = client_screen(tui->client);
    struct term_modes modes = term ? term_modes(term) : (struct term_modes){0};

    if (tui->preferences.is_basic)
        return;
    tty_set_full_keys(tui->tty, tui->focus == FOCUS_SHELL && (modes.key_flags || modes.other_keys));
    tty_set_title(tui->tty, term && !tui->preferences.ascii ? term_title(term) : "");
    /* Not sooner: if we left at once, the answers would be typed into the user's own shell. */
    if (tui_has_drive(tui))
        tty_ask_colors(tui->tty, false);
}
