/* internal.h: the full screen's state, shared by the files that read keys and reports and draw. */
#pragma once
#include "client/shells.h"
#include "tui/activity.h"
#include "tui/complete.h"
#include "tui/diff_view.h"
#include "tui/editor.h"
#include "tui/flood.h"
#include "tui/pen.h"
#include "tui/predict.h"
#include "tui/preferences.h"
#include "tui/transcript.h"
#include "tui/tui.h"
#include "wire/shell_frames.h"

#define REQUESTS_MAX 64

/* Where keys go. */
enum focus {
    FOCUS_CHAT,
    FOCUS_SHELL,
    FOCUS_SEARCH
};

/* What has to be drawn again. */
enum {
    STALE_SHELL = 1,
    STALE_ALL = 2
};

/* An answer too long for the chat pane, laid over the panes until it is dismissed. */
struct sheet {
    const char *title; /* NULL while there is none */
    struct transcript text;
    struct qr *qr;
    const char *renewal;    /* of an invite: the command that shows the next, after a move */
    struct diff_view *diff; /* in place of the text */
    bool is_glance;         /* all the shells, in place of the text */
    unsigned chosen;        /* the one of them that keys act on */
};

struct shell_view {
    int top, left;  /* of the part that a smaller pane shows */
    int back;       /* lines scrolled back */
    bool is_panned; /* so it does not follow the cursor */
    struct predictor predictor;
    /* The shared screen as it last was. */
    struct term_size size;
    uint64_t scrolled, bells;
    int64_t growth;
    bool wants_motion;
    bool is_searched, has_found;
    bool search_waits; /* it failed while lines were still arriving */
    int found;         /* a row, as term.h counts them */
};

struct programs {
    struct screen_colors colors; /* of our terminal */
    bool has_colors;
    struct shell_id shell; /* whose notifications are counted */
    uint64_t notices;
    int64_t quiet_until;
    char *copy; /* offered for the clipboard */
    int64_t copy_until;
};

struct tabs {
    unsigned front, beside;
    enum beside side;
    bool is_choosing;          /* the front is changing because of our own key or click */
    unsigned held[SHELLS_MAX]; /* by slot: 1 more than the number of a shell that we hold, or 0 */
    struct tab_spot {
        struct rect area;
        unsigned shell; /* SHELL_NONE for those that did not fit */
    } spots[SHELLS_MAX + 2];
    size_t spot_count;
};

/* A press of the mouse that has not been released. */
struct drag {
    enum {
        DRAG_NONE,
        DRAG_PRESSED,
        DRAG_SELECTION,
        DRAG_DIVIDER,
        DRAG_IN_SHELL
    } kind;
    struct rect pane;
    struct mouse from, to;
};

struct tui {
    struct client *client;
    struct room *room;
    struct preferences preferences;
    const struct theme *theme;

    struct tui_terminal terminal;
    struct tty *tty;
    struct canvas *canvas;
    struct painter *painter;
    struct buf output;
    struct layout layout;
    struct event *draw_now, *draw_when_idle, *draw_later, *tick;
    unsigned stale;
    int64_t rested_at; /* when the allowance of draws will be whole again */
    bool rings;
    bool is_share;     /* it opened zoomed, so its user has yet to see the hints */
    bool covers_shell; /* with the banner, although it is zoomed */

    enum focus focus;
    bool zoomed, quoting, asked_to_quit, quit_follows_question, had_drive, has_entered;
    int64_t last_shell_key; /* keys that follow it closely were meant for the shell too */
    int64_t last_command;
    struct editor editor, search;
    bool search_failed, searches_from_shell;
    struct completions completions;
    size_t next_completion;
    struct drag drag;
    struct why toast; /* a passing line in place of the hints */
    int64_t toast_until;

    struct transcript chat, banner;
    struct flood flood;
    struct activities activities;
    struct sheet sheet;
    struct tabs tabs;
    struct shell_view shell, beside;
    struct programs programs;
    struct id requests[REQUESTS_MAX]; /* for drive; the keys answer the first */
    size_t request_count;
    struct person knocker; /* the guest that is shown, if it has a name */
    int64_t knocker_since; /* when it took the place of one who left */
};

/* tui.c */
void tui_touch(struct tui *tui, unsigned stale);
PRINTF(2, 3) void tui_toast(struct tui *tui, const char *format, ...);
/* Works the layout out again, and sizes our shell to it. */
void tui_arrange(struct tui *tui);
struct key_label tui_key(const struct tui *tui, enum action action);
/* In the shell in front. */
bool tui_has_drive(const struct tui *tui);
/* Whether the kill switch has anything to do. */
bool tui_has_given_grants(const struct tui *tui);

/* reports.c */
void reports_take(struct tui *tui, const struct report *report);
/* Drops the first request for drive. */
void reports_drop_request(struct tui *tui);

/* knocks.c */
void knocks_follow(struct tui *tui);
/* Its keys count only then, so that nobody is let in unseen. */
bool knocks_are_shown(const struct tui *tui);
void knocks_answer(struct tui *tui, bool admits);

/* keyboard.c */
void keyboard_take(struct tui *tui, const struct input *input);
void keyboard_focus(struct tui *tui, enum focus focus);
/* Whether keys went to the shell so lately that more may follow. */
bool keyboard_is_typing(const struct tui *tui);
/* Sends keys to the chat unasked, and drops those that were still meant for the shell. */
void keyboard_take_from_shell(struct tui *tui, const char *reason);

/* pointer.c */
void pointer_take(struct tui *tui, struct mouse mouse);
void pointer_draw_selection(const struct tui *tui);
/* The events that are worth taking from the terminal just now. */
enum mouse_mode pointer_mode(const struct tui *tui);

/* shell_view.c */
void shell_view_send(struct tui *tui, const struct input *input);
/* After each change of the shared screen. */
void shell_view_follow(struct tui *tui);
void shell_view_scroll(struct tui *tui, int lines);
void shell_view_pan(struct tui *tui, int rows, int cols);
bool shell_view_is_cropped(const struct tui *tui);
/* At the pen's right end: how far back the view is, or which part of the shell it shows. */
void shell_view_write_place(const struct tui *tui, struct pen *pen);
void shell_view_draw(struct tui *tui);
/* With its title. */
void shell_view_draw_beside(struct tui *tui);

/* shell_search.c. It goes on from the last match. */
bool shell_search(struct tui *tui, struct span sought, bool back);
/* Tries a search that waits for lines again. */
void shell_search_follow(struct tui *tui);
void shell_search_draw(const struct tui *tui);

/* tabs.c */
size_t tabs_count(const struct tui *tui);
/* For client_shell_at; 0 if there is no such shell. */
size_t tabs_index_of(const struct tui *tui, unsigned shell);
void tabs_go(struct tui *tui, unsigned shell);
void tabs_step(struct tui *tui, int step);
/* SHELL_NONE for one shell again. */
enum err tabs_put_beside(struct tui *tui, unsigned shell, struct why *why);
/* Where the second shell goes in this window. */
enum beside tabs_side(const struct tui *tui);
/* After each report. */
void tabs_follow(struct tui *tui);
/* Asks for the paint of the shells that are on the screen, and no others. */
void tabs_hold_shown(struct tui *tui);
void tabs_write(struct tui *tui, struct pen *pen);
void tabs_write_one(const struct tui *tui, struct pen *pen, const struct shell_entry *shell,
                    bool is_chosen);
void tabs_write_typists(const struct tui *tui, struct pen *pen);
/* False if there is no tab there. */
bool tabs_click(struct tui *tui, struct mouse mouse);

/* glance.c */
void glance_open(struct tui *tui);
bool glance_shows(const struct tui *tui, size_t index);
void glance_scroll(struct tui *tui, int rows);
bool glance_take_key(struct tui *tui, struct key key);
void glance_click(struct tui *tui, struct mouse mouse);
void glance_draw(const struct tui *tui);

/* programs.c */
/* After each change of the shared screen, and before each draw. */
void programs_follow(struct tui *tui, const struct term *term);
void programs_set_terminal(struct tui *tui);
void programs_expect_keys(struct tui *tui);
void programs_take_answer(struct tui *tui, struct span report);
void programs_forget_terminal(struct tui *tui);
void programs_offer_copy(struct tui *tui, const char *text);
void programs_accept_copy(struct tui *tui);
void programs_drop_copy(struct tui *tui);

/* sheet.c */
void sheet_open(struct tui *tui, const char *title);
/* Then shows it from its top. */
void sheet_add(struct tui *tui, enum entry_kind kind, const char *text);
void sheet_open_diff(struct tui *tui, const char *title, const char *text);
void sheet_close(struct tui *tui);
/* Above 0 is towards its top. */
void sheet_scroll(struct tui *tui, int rows);
/* A diff has a pager's keys while the input bar is empty. False if the key is not the sheet's. */
bool sheet_take_key(struct tui *tui, struct key key);
/* Where its text goes. */
struct rect sheet_area(const struct tui *tui);
/* Whether its QR code needs the whole window, and so hides the text. */
bool sheet_is_all_code(const struct tui *tui);
void sheet_draw(const struct tui *tui);

/* screen_commands.c */
enum err screen_command(struct tui *tui, const char *name, const char *args, struct why *why);

/* panes.c */
#define PROMPT_COLS 2
void panes_draw(struct tui *tui);
/* The part of the chat pane that activities leave to the transcript. */
struct rect panes_chat_area(const struct tui *tui);
/* Rules the row above the pane, and returns a pen there. */
struct pen panes_rule(const struct tui *tui, struct rect pane, bool is_active);
/* The same, with a title written. */
struct pen panes_title(const struct tui *tui, struct rect pane, const char *title, bool is_active);
size_t panes_count_members(const struct tui *tui);
bool panes_spin(const struct tui *tui);

/* bars.c */
void bars_draw(struct tui *tui);
