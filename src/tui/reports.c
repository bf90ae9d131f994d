/* What each report does to the screen. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "client/describe.h"
#include "client/route/route_commands.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/door.h"
#include "tui/internal.h"
#include "tui/qr.h"
#include "tui/tty.h"

/* A notice that comes this soon after a command is its answer. */
#define ANSWER_MS 10000
/* And a plan that comes this soon may be for a task that it gave. */
#define ASKER_MS 120000
/* A notice has at least this long to be read before it is folded. */
#define READING_MS 20000

/* With the chat out of sight, what comes is shown in passing. */
static void add_news(struct tui *tui, struct entry *entry)
{
    if (tui->sheet.title || rect_is_empty(tui->layout.chat)) {
        char *line = text_clean_line(utf8_prefix(entry_text(entry), sizeof tui->toast));
        tui_toast(tui, "%s", line);
        free(line);
    }
    transcript_fold(&tui->chat, clock_now() - READING_MS);
    transcript_add(&tui->chat, entry);
}

static void add(struct tui *tui, enum entry_kind kind, const char *text)
{
    add_news(tui, entry_new(kind, NULL, NULL, text, 0));
}

/* What the chat pane cannot show whole gets a sheet as well, unless the keys are busy elsewhere. */
static void add_in_full(struct tui *tui, enum entry_kind kind, const char *text, const char *title)
{
    struct entry *entry = entry_new(kind, NULL, NULL, text, 0);
    struct rect pane = panes_chat_area(tui);

    if (tui->focus != FOCUS_CHAT ||
        (!rect_is_empty(pane) && entry_rows(entry, pane.cols) <= pane.rows)) {
        add_news(tui, entry);
        return;
    }
    sheet_open(tui, title);
    sheet_add(tui, ENTRY_PAGE, text);
    transcript_add(&tui->chat, entry);
}

static void add_described(struct tui *tui, enum entry_kind kind, const struct report *report)
{
    char *text = describe_report(report);

    if (text)
        add(tui, kind, text);
    free(text);
}

static void take_chat(struct tui *tui, const struct report *report)
{
    const struct member *self = room_self(tui->room), *author;
    int64_t time = report->chat.history ? report->chat.time : clock_wall();
    bool is_reply = !report->chat.to && !room_find_member(tui->room, report->who, &author, NULL) &&
                    author->agent;
    struct entry *entry = is_reply ? entry_new_reply(report->who, report->text, time)
                                   : entry_new(report->chat.to ? ENTRY_PRIVATE : ENTRY_CHAT,
                                               report->who, report->chat.to, report->text, time);

    if (self && !report->chat.history && !report->chat.own)
        tui->rings |= report->chat.to || entry_mentions(entry, self->name);
    if (report->chat.history)
        transcript_add(&tui->chat, entry);
    else
        add_news(tui, entry);
}

/* Our own, or one that a member's name leads. */
static bool is_warning(const char *text)
{
    const char *after_name = strchr(text, ' ');

    return span_starts(span_text(text), "warning:") ||
           (after_name && span_starts(span_text(after_name), " warning:"));
}

/* A pin is someone's words, so it is not dimmed or folded. */
static void take_notice(struct tui *tui, const char *text)
{
    bool is_long = strchr(text, '\n');
    enum entry_kind kind = is_warning(text)                                  ? ENTRY_WARNING
                           : is_long || span_starts(span_text(text), "pin ") ? ENTRY_ANSWER
                                                                             : ENTRY_NOTICE;

    if (is_long && clock_now() - tui->last_command < ANSWER_MS)
        add_in_full(tui, kind, text, "answer");
    else
        add(tui, kind, text);
}

/* Nobody should confirm a plan of which they saw only the end. */
static void take_confirm(struct tui *tui, const struct report *report)
{
    char *text = describe_report(report);

    if (tui_has_drive(tui) || clock_now() - tui->last_command < ASKER_MS)
        add_in_full(tui, ENTRY_WARNING, text, "a plan to confirm");
    else
        add(tui, ENTRY_WARNING, text);
    tui->rings = true;
    free(text);
}

static void take_task(struct tui *tui, const struct report *report)
{
    char *changes = describe_changes(report);

    add_described(tui, strcmp(report->state, "failed") ? ENTRY_NOTICE : ENTRY_ERROR, report);
    if (changes)
        add(tui, strchr(changes, '\n') ? ENTRY_CHANGES : ENTRY_NOTICE, changes);
    free(changes);
}

static void take_forward(struct tui *tui, const struct report *report)
{
    char *text = xasprintf("%s %s is at this address; a click copies it:",
                           strcmp(report->detail, "desktop") ? "port" : "the", report->detail);

    add(tui, ENTRY_NOTICE, text);
    add(tui, ENTRY_VERBATIM, report->text);
    free(text);
}

static void take_screen(struct tui *tui, bool is_all)
{
    const struct term *term = client_screen(tui->client);
    struct buf text = {0};

    for (int row = is_all ? -term_scrollback(term) : 0; row < term_size(term).rows; row++) {
        term_row_text(term, row, &text);
        buf_put_u8(&text, '\n');
    }
    sheet_open(tui, "the shared screen, as text");
    sheet_add(tui, ENTRY_VERBATIM, buf_text(&text));
    buf_free(&text);
}

static bool is_the_invite(const struct tui *tui, const char *text, bool web)
{
    char *invite = room_invite(tui->room, web);
    bool is_same = invite && strcmp(invite, text) == 0;

    free_wiped(invite, invite ? strlen(invite) : 0);
    return is_same;
}

static void take_invite(struct tui *tui, const struct report *report)
{
    tty_copy(tui->tty, span_text(report->text));
    sheet_open(tui, "invite");
    if (is_the_invite(tui, report->text, false))
        tui->sheet.renewal = "/invite";
    else if (is_the_invite(tui, report->text, true))
        tui->sheet.renewal = report->on ? "/invite qr" : "/invite web";
    sheet_add(tui, ENTRY_VERBATIM, report->text);
    char *warning = route_reach_warning(tui->client);
    if (warning)
        sheet_add(tui, ENTRY_PAGE, warning);
    free(warning);
    if (report->detail)
        sheet_add(tui, ENTRY_PAGE, report->detail);
    sheet_add(
        tui, ENTRY_PAGE,
        "It is on your clipboard now, if your terminal allows that. If not, select it above.");
    if (report->on)
        tui->sheet.qr = qr_new(report->text, tui->preferences.ascii);
}

/* The invite makes way once someone has used it. */
static void take_roster(struct tui *tui)
{
    const struct member *member;

    for (size_t cursor = 0; (member = room_next_member(tui->room, &cursor));) {
        if (!member->agent && !room_is_self(tui->room, member->id))
            transcript_clear(&tui->banner);
    }
}

static void add_to_banner(struct tui *tui, enum entry_kind kind, const char *text)
{
    transcript_add(&tui->banner, entry_new(kind, NULL, NULL, text, 0));
}

#define HOW_TO_JOIN "Others run 'hackhouse join' and paste this invite."

/* With a warning it must still fit a small window. */
static void show_banner(struct tui *tui, const char *invite)
{
    char *warning = route_reach_warning(tui->client), *carrier = route_carrier_note(tui->client);

    transcript_clear(&tui->banner);
    add_to_banner(tui, ENTRY_PAGE, warning ? HOW_TO_JOIN : HOW_TO_JOIN " /invite copies it.");
    add_to_banner(tui, ENTRY_VERBATIM, invite);
    if (warning)
        add_to_banner(tui, ENTRY_PAGE, warning);
    if (carrier)
        add_to_banner(tui, ENTRY_PAGE, carrier);
    free(warning);
    free(carrier);
}

/* A notice comes with each change of a route, which may change the invite's address. */
static void renew_banner(struct tui *tui)
{
    char *invite = tui->banner.count ? room_invite(tui->room, false) : NULL;

    if (!invite)
        return;
    show_banner(tui, invite);
    free_wiped(invite, strlen(invite));
}

static void take_ready(struct tui *tui, const char *invite)
{
    const struct member *self = room_self(tui->room);
    bool is_founder = invite && authority_allows(tui->room, self->id, RIGHT_FOUNDER);

    transcript_clear(&tui->banner);
    if (tui->has_entered) {
        if (is_founder && !door_is_guarded(tui->room))
            add(tui, ENTRY_NOTICE, "the room has moved, and /invite shows its new invite");
        if (tui->sheet.renewal)
            client_line(tui->client, span_text(tui->sheet.renewal));
        return;
    }
    tui->has_entered = true;
    if (is_founder)
        show_banner(tui, invite);
    char *welcome = xasprintf("Welcome, %s. Type to chat, or try:\n"
                              "/sbx       share a shell with the room\n"
                              "%s"
                              "/ai start  bring in an AI agent\n"
                              "/help      all commands and keys",
                              self->name, is_founder ? "/invite    let others in\n" : "");
    const char *guests = door_standing(tui->room, self->id).view
                             ? "You are in the room, to watch only; /help lists the commands."
                             : "You are in the room. Type to chat; /help lists the commands.";
    add(tui, ENTRY_PAGE, is_founder ? welcome : guests);
    free(welcome);
}

void reports_drop_request(struct tui *tui)
{
    tui->request_count--;
    memmove(tui->requests, tui->requests + 1, tui->request_count * sizeof *tui->requests);
}

/* A later request waits its turn, so that it cannot take the grant meant for the one shown. */
static void take_request(struct tui *tui, const char *name)
{
    const struct member *member;

    if (room_find_member(tui->room, name, &member, NULL) || tui->request_count == REQUESTS_MAX)
        return;
    for (size_t i = 0; i < tui->request_count; i++) {
        if (id_equal(tui->requests[i], member->id))
            return;
    }
    tui->requests[tui->request_count++] = member->id;
}

static bool is_still_asking(const struct tui *tui, struct id id)
{
    const struct member *member = room_member(tui->room, id);

    return custody_is_ours(tui->room) && member && member->present &&
           !custody_grant(tui->room, id).drive;
}

static void follow_rights(struct tui *tui)
{
    size_t asking = 0;

    for (size_t i = 0; i < tui->request_count; i++) {
        if (is_still_asking(tui, tui->requests[i]))
            tui->requests[asking++] = tui->requests[i];
    }
    tui->request_count = asking;
    tabs_follow(tui);
    if (!custody_sandbox(tui->room)) {
        tui->shell = (struct shell_view){0};
        tui->zoomed = false;
    }
    /* One who only steps through another's shell keeps the focus, and has their keys refused. */
    if (tui->focus == FOCUS_SHELL && !tui_has_drive(tui) &&
        (tui->had_drive || !custody_sandbox(tui->room)))
        keyboard_take_from_shell(tui, "You can no longer drive, so your keys go to the chat");
    /* The keys stay where they are: half a chat message must not become a command. */
    if (tui_has_drive(tui) && !tui->had_drive && !custody_is_ours(tui->room))
        tui_toast(tui, "You may drive now: %s sends your keys to the shell",
                  tui_key(tui, ACTION_DRIVE).text);
    tui->had_drive = tui_has_drive(tui);
}

static void show(struct tui *tui, const struct report *report)
{
    switch (report->kind) {
    case REPORT_READY:
        take_ready(tui, report->text);
        break;
    case REPORT_CHAT:
        take_chat(tui, report);
        break;
    case REPORT_ROSTER:
        take_roster(tui);
        break;
    case REPORT_SCREEN:
        take_screen(tui, report->on);
        break;
    case REPORT_INVITE:
        take_invite(tui, report);
        break;
    case REPORT_NOTICE:
        renew_banner(tui);
        if (report->on)
            add(tui, ENTRY_ERROR, report->text);
        else
            take_notice(tui, report->text);
        break;
    case REPORT_TASK:
        take_task(tui, report);
        break;
    case REPORT_COPY:
        programs_offer_copy(tui, report->text);
        break;
    case REPORT_DIFF:
        sheet_open_diff(tui, report->detail, report->text);
        break;
    case REPORT_ERROR:
        add(tui, ENTRY_ERROR, report->text);
        break;
    case REPORT_CONFIRM:
        take_confirm(tui, report);
        break;
    case REPORT_FORWARD:
        take_forward(tui, report);
        break;
    case REPORT_SANDBOX:
        /* The shell's pane shows a start. */
        if (strcmp(report->state, "starting") != 0)
            add_described(tui, ENTRY_NOTICE, report);
        break;
    case REPORT_KNOCK:
        knocks_follow(tui);
        add_described(tui, ENTRY_REQUEST, report);
        tui->rings |= report->on;
        break;
    case REPORT_DRIVE_REQUEST:
    case REPORT_OFFER:
        add_described(tui, report->kind == REPORT_OFFER ? ENTRY_WARNING : ENTRY_REQUEST, report);
        tui->rings = true;
        break;
    default:
        add_described(
            tui, report->state && !strcmp(report->state, "failed") ? ENTRY_ERROR : ENTRY_NOTICE,
            report);
    }
}

static void show_unless_flooding(struct tui *tui, const struct report *report)
{
    enum flood_verdict verdict = flood_judge(&tui->flood, report, clock_now());

    if (verdict == FLOOD_SHOW)
        show(tui, report);
    if (verdict != FLOOD_WARN)
        return;
    char *text = xasprintf("%s writes too fast to read, so some lines are left out here; /export "
                           "FILE has the whole chat",
                           report->who);
    add(tui, ENTRY_WARNING, text);
    free(text);
}

void reports_take(struct tui *tui, const struct report *report)
{
    if (report->kind == REPORT_PAINT) {
        if (report->shell == tui->tabs.front)
            shell_view_follow(tui);
        else
            tui_touch(tui, STALE_ALL);
        return;
    }
    activities_follow(&tui->activities, tui->room, report);
    show_unless_flooding(tui, report);
    if (report->kind == REPORT_DRIVE_REQUEST)
        take_request(tui, report->who);
    follow_rights(tui);
    tui_touch(tui, STALE_ALL);
}
