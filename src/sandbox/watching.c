#include "sandbox/watching.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sandbox/viewer.h"

struct watched {
    unsigned number; /* SHELL_NONE for a free slot */
    int holds;
    bool has_unseen_output;
    struct viewer *viewer;
};

struct watching {
    struct room *room;
    struct id sandbox; /* all zeros unless one is ready */
    struct watched shells[SHELLS_MAX];
    unsigned front;
    struct term_size window;
    bool follows;
    struct id followed;
    struct shell_use *uses;
    size_t use_count;
    struct buf reported; /* the list, as last reported */
};

static const struct sandbox_status *ready_sandbox(const struct watching *watching)
{
    const struct sandbox_status *status = custody_sandbox(watching->room);

    return status && status->phase == SANDBOX_READY ? status : NULL;
}

static bool is_open(const struct watching *watching, unsigned shell)
{
    return shell != SHELL_NONE && watching->shells[shell_slot(shell)].number == shell;
}

static bool is_wanted(const struct watching *watching, const struct watched *shell)
{
    return shell->number != SHELL_NONE && (shell->holds || shell->number == watching->front);
}

static void tell_owner(struct watching *watching)
{
    const struct sandbox_status *status = ready_sandbox(watching);
    struct shell_request request = {SHELL_WATCH,
                                    {watching->sandbox, watching->front},
                                    .cols = watching->window.cols,
                                    .rows = watching->window.rows};

    if (!status || status->has_one_shell_only)
        return;
    for (size_t i = 0; i < SHELLS_MAX; i++) {
        if (watching->shells[i].holds)
            request.also[request.also_count++] = watching->shells[i].number;
    }
    room_send(watching->room, status->owner, shell_request_frame(&request), NULL);
}

static void report(struct watching *watching)
{
    const struct sandbox_status *status = ready_sandbox(watching);
    struct buf list = {0};

    for (size_t i = 0; status && i < status->shell_count; i++)
        buf_printf(&list, "%u %d%d ", status->shells[i].number, status->shells[i].has_exited,
                   status->shells[i].number == watching->front);
    bool is_news = !span_equal(buf_span(&list), buf_span(&watching->reported));
    buf_free(&watching->reported);
    watching->reported = list;
    room_report(watching->room, &(struct report){REPORT_SHELLS, .on = is_news});
}

/* The owner hears first, so that it paints on from the screen that a new viewer asks for. */
static void update_viewers(struct watching *watching)
{
    tell_owner(watching);
    for (struct watched *shell = watching->shells; shell < watching->shells + SHELLS_MAX; shell++) {
        if (!is_wanted(watching, shell)) {
            viewer_free(shell->viewer);
            shell->viewer = NULL;
        } else if (!shell->viewer) {
            shell->viewer = viewer_new(watching->room, shell->number);
            shell->has_unseen_output = false;
        }
    }
}

static void bring_to_front(struct watching *watching, unsigned shell)
{
    if (!is_open(watching, shell) || shell == watching->front)
        return;
    watching->front = shell;
    update_viewers(watching);
    report(watching);
    room_report(watching->room, &(struct report){REPORT_PAINT, .shell = shell});
}

static void forget(struct watched *shell)
{
    viewer_free(shell->viewer);
    *shell = (struct watched){SHELL_NONE};
}

static void on_sandbox_changed(void *context)
{
    struct watching *watching = context;
    const struct sandbox_status *status = ready_sandbox(watching);
    struct id sandbox = status ? status->id : (struct id){0};
    bool is_another = !id_equal(sandbox, watching->sandbox);

    for (size_t i = 0; i < SHELLS_MAX; i++) {
        if (is_another || !custody_shell(watching->room, watching->shells[i].number))
            forget(&watching->shells[i]);
    }
    for (size_t i = 0; status && i < status->shell_count; i++)
        watching->shells[shell_slot(status->shells[i].number)].number = status->shells[i].number;
    if (is_another) {
        watching->sandbox = sandbox;
        watching->front = SHELL_MAIN;
        watching->use_count = 0;
        update_viewers(watching);
    } else if (status && !is_open(watching, watching->front)) {
        const struct shell_entry *own =
            custody_shell_of(watching->room, room_self(watching->room)->id);
        bring_to_front(watching, own ? own->number : SHELL_MAIN);
    }
    report(watching);
}

static void take_copy(struct watching *watching, struct span copied)
{
    if (!copied.len || copied.len > TERM_COPY_MAX) {
        room_notice(watching->room,
                    "warning: a program copied over %zu KiB, which is too much for your clipboard; "
                    "save it as a file",
                    TERM_COPY_MAX >> 10);
        return;
    }

    char *text = text_clean(copied);
    room_report(watching->room, &(struct report){REPORT_COPY, .text = text});
    free(text);
}

static void take_news(struct watching *watching, const struct member *from,
                      const struct shell_news *news)
{
    unsigned number = news->shell.number;
    struct watched *shell = &watching->shells[shell_slot(number)];

    if (!is_open(watching, number))
        return;
    if (news->op == SHELL_SHOWN && number != watching->front) {
        const struct shell_entry *entry = custody_shell(watching->room, number);

        if (entry->is_own && room_is_self(watching->room, entry->of))
            room_notice(watching->room, "%s took you to your own shell", from->name);
        else
            room_notice(watching->room, "%s took you to the shell %s", from->name, entry->name);
        watching_choose(watching, number);
    } else if (news->op == SHELL_COPY) {
        if (custody_drives(watching->room, room_self(watching->room)->id, number))
            take_copy(watching, news->copied);
    } else if (news->op == SHELL_ACTIVE && !is_wanted(watching, shell)) {
        shell->has_unseen_output = true;
        room_report(watching->room, &(struct report){REPORT_SHELLS});
    }
}

static void keep_following(struct watching *watching)
{
    const struct member *member = room_member(watching->room, watching->followed);

    if (watching->follows && member && member->present)
        bring_to_front(watching, watching_use_of(watching, member->id).watches);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct watching *watching = context;
    struct shell_news news;
    struct shell_use *uses;
    struct id sandbox;
    size_t count;

    if (frame->kind == FRAME_REFUSAL) {
        room_error(watching->room, "%.*s", (int)MIN(frame->bytes.len, sizeof(struct why)),
                   frame->bytes.len ? (const char *)frame->bytes.data : "");
    } else if (shell_news_parse(frame, &news) && id_equal(news.shell.sandbox, watching->sandbox)) {
        take_news(watching, from, &news);
    } else if (shell_uses_parse(frame, &sandbox, &uses, &count)) {
        free(watching->uses);
        watching->uses = uses;
        watching->use_count = id_equal(sandbox, watching->sandbox) ? count : 0;
        keep_following(watching);
        report(watching);
    }
}

static void on_link_lost(void *context, const struct member *member)
{
    const struct sandbox_status *status = ready_sandbox(context);

    if (status && id_equal(status->owner, member->id))
        tell_owner(context);
}

static void on_connection(void *context, bool up)
{
    if (up)
        tell_owner(context);
}

static const struct room_hooks hooks = {
    .frame = on_frame,
    .arrived = on_link_lost,
    .link_lost = on_link_lost,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
};

struct watching *watching_new(struct room *room)
{
    struct watching *watching = xcalloc(1, sizeof *watching);

    watching->room = room;
    for (size_t i = 0; i < SHELLS_MAX; i++)
        forget(&watching->shells[i]);
    room_attach(room, &hooks, watching);
    return watching;
}

void watching_free(struct watching *watching)
{
    if (!watching)
        return;
    room_detach(watching->room, &hooks, watching);
    for (size_t i = 0; i < SHELLS_MAX; i++)
        forget(&watching->shells[i]);
    buf_free(&watching->reported);
    free(watching->uses);
    free(watching);
}

unsigned watching_front(const struct watching *watching)
{
    return watching->front;
}

void watching_choose(struct watching *watching, unsigned shell)
{
    watching->follows = false;
    bring_to_front(watching, shell);
}

void watching_hold(struct watching *watching, unsigned shell, bool held)
{
    int *holds = &watching->shells[shell_slot(shell)].holds;

    if (!is_open(watching, shell) || (!held && !*holds))
        return;
    *holds += held ? 1 : -1;
    if (*holds == held)
        update_viewers(watching);
}

void watching_set_window(struct watching *watching, struct term_size size)
{
    if (size.cols == watching->window.cols && size.rows == watching->window.rows)
        return;
    watching->window = size;
    tell_owner(watching);
}

void watching_follow(struct watching *watching, const struct id *member)
{
    watching->follows = member;
    if (member)
        watching->followed = *member;
    keep_following(watching);
}

const struct id *watching_followed(const struct watching *watching)
{
    return watching->follows ? &watching->followed : NULL;
}

static struct viewer *viewer_of(const struct watching *watching, unsigned shell)
{
    return is_open(watching, shell) ? watching->shells[shell_slot(shell)].viewer : NULL;
}

const struct term *watching_term(const struct watching *watching, unsigned shell)
{
    return viewer_of(watching, shell) ? viewer_term(viewer_of(watching, shell)) : NULL;
}

bool watching_is_catching_up(const struct watching *watching, unsigned shell)
{
    return viewer_of(watching, shell) && viewer_is_catching_up(viewer_of(watching, shell));
}

bool watching_awaits_lines(struct watching *watching, unsigned shell, int lines)
{
    return viewer_of(watching, shell) && viewer_awaits_lines(viewer_of(watching, shell), lines);
}

bool watching_has_unseen_output(const struct watching *watching, unsigned shell)
{
    return is_open(watching, shell) && watching->shells[shell_slot(shell)].has_unseen_output;
}

struct shell_use watching_use_of(const struct watching *watching, struct id member)
{
    struct shell_use use = {member, SHELL_MAIN, SHELL_NONE};

    for (size_t i = 0; i < watching->use_count; i++) {
        if (id_equal(watching->uses[i].member, member))
            use = watching->uses[i];
    }
    if (!is_open(watching, use.watches))
        use.watches = SHELL_MAIN;
    if (room_is_self(watching->room, member))
        use.watches = watching->front;
    return use;
}
