#include "sandbox/audience.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "room/custody.h"

#define TYPING_MS 2000
/* Changes are gathered for this long, which also keeps the post off the path of an echo. */
#define POST_AFTER_MS 200
/* Narrowing a shell pushes lines out of its scrollback, so one who has no drive pans below this. */
#define ONLOOKER_COLS_MIN 40
#define ONLOOKER_ROWS_MIN 8
#define USES_MAX 512 /* what one frame holds */

_Static_assert(SHELLS_MAX <= 64, "a set of shells is one word");

struct watcher {
    struct id member;
    bool has_chosen;
    unsigned front;
    unsigned shown;   /* where to take it once it has chosen, or SHELL_NONE */
    uint64_t painted; /* the shells that it watches */
    uint64_t told;    /* those of whose output it has been told since it last watched them */
    struct term_size window;
    unsigned types_in;
    int64_t types_until;
};

struct audience {
    struct room *room;
    struct id sandbox;
    void (*changed)(void *context);
    void *context;
    struct watcher *watchers;
    size_t count;
    int64_t post_at;
    bool has_posted_typing;
};

static uint64_t bit_of(unsigned shell)
{
    return (uint64_t)1 << shell_slot(shell);
}

static struct watcher *find(const struct audience *audience, struct id member)
{
    for (size_t i = 0; i < audience->count; i++) {
        if (id_equal(audience->watchers[i].member, member))
            return &audience->watchers[i];
    }
    return NULL;
}

static struct watcher *find_or_add(struct audience *audience, struct id member)
{
    struct watcher *watcher = find(audience, member);

    if (watcher)
        return watcher;
    audience->watchers = xreallocarray(audience->watchers, audience->count + 1, sizeof *watcher);
    watcher = &audience->watchers[audience->count++];
    *watcher = (struct watcher){.member = member,
                                .shown = SHELL_NONE,
                                .painted = bit_of(SHELL_MAIN),
                                .types_in = SHELL_NONE};
    return watcher;
}

static bool is_present(const struct audience *audience, const struct watcher *watcher)
{
    const struct member *member = room_member(audience->room, watcher->member);

    return member && member->present;
}

/* With one shell and one driver, everyone knows who watches and types where. */
static bool is_worth_posting(const struct audience *audience)
{
    const struct sandbox_status *status = custody_sandbox(audience->room);

    return custody_is_ours(audience->room) &&
           (status->shell_count > 1 || status->grant_count || audience->has_posted_typing);
}

static void post_soon(struct audience *audience)
{
    if (audience->post_at != CLOCK_NEVER || !is_worth_posting(audience))
        return;
    audience->post_at = room_now(audience->room) + POST_AFTER_MS;
    room_wake(audience->room, audience->post_at);
}

static void post(struct audience *audience)
{
    struct shell_use *uses = xcalloc(audience->count, sizeof *uses);
    size_t count = 0;

    audience->has_posted_typing = false;
    for (size_t i = 0; i < audience->count && count < USES_MAX; i++) {
        const struct watcher *watcher = &audience->watchers[i];

        audience->has_posted_typing |= watcher->types_in != SHELL_NONE;
        if (is_present(audience, watcher))
            uses[count++] = (struct shell_use){watcher->member, watcher->front, watcher->types_in};
    }
    room_post(audience->room, shell_uses_frame(audience->sandbox, uses, count), NULL);
    room_send(audience->room, room_self(audience->room)->id,
              shell_uses_frame(audience->sandbox, uses, count), NULL);
    free(uses);
}

static void tell(struct audience *audience, struct id member, enum shell_news_op op, unsigned shell)
{
    room_send(audience->room, member,
              shell_news_frame((struct shell_news){op, {audience->sandbox, shell}}), NULL);
}

static void note_change(struct audience *audience)
{
    post_soon(audience);
    audience->changed(audience->context);
}

static void take_watch(struct audience *audience, struct id member,
                       const struct shell_request *request)
{
    struct watcher *watcher = find_or_add(audience, member);
    unsigned front = request->shell.number;

    watcher->has_chosen = true;
    watcher->front = custody_shell(audience->room, front) ? front : SHELL_MAIN;
    watcher->painted = bit_of(watcher->front);
    for (size_t i = 0; i < request->also_count; i++) {
        if (custody_shell(audience->room, request->also[i]))
            watcher->painted |= bit_of(request->also[i]);
    }
    watcher->told &= ~watcher->painted;
    watcher->window.cols = (int)MAX(0, MIN(request->cols, TERM_COLS_MAX));
    watcher->window.rows = (int)MAX(0, MIN(request->rows, TERM_ROWS_MAX));
    if (watcher->shown != SHELL_NONE)
        tell(audience, member, SHELL_SHOWN, watcher->shown);
    watcher->shown = SHELL_NONE;
    note_change(audience);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct audience *audience = context;
    struct shell_request request;

    if (shell_request_parse(frame, &request) && request.op == SHELL_WATCH)
        take_watch(audience, from->id, &request);
}

/* What it was told may not have arrived. */
static void on_link_lost(void *context, const struct member *member)
{
    struct watcher *watcher = find(context, member->id);

    if (watcher)
        watcher->told = 0;
    note_change(context);
}

static void on_left(void *context, const struct member *member, bool for_good)
{
    struct audience *audience = context;
    struct watcher *watcher = find(audience, member->id);

    /* One who comes back says again what it watches. */
    if (watcher && (for_good || !custody_shell_of(audience->room, member->id)))
        *watcher = audience->watchers[--audience->count];
    note_change(audience);
}

static void on_connection(void *context, bool up)
{
    if (up)
        note_change(context);
}

static void on_sandbox_changed(void *context)
{
    post_soon(context);
}

static void on_tick(void *context)
{
    struct audience *audience = context;
    int64_t now = room_now(audience->room);

    for (size_t i = 0; i < audience->count; i++) {
        struct watcher *watcher = &audience->watchers[i];

        if (watcher->types_in == SHELL_NONE)
            continue;
        if (now < watcher->types_until) {
            room_wake(audience->room, watcher->types_until);
        } else {
            watcher->types_in = SHELL_NONE;
            post_soon(audience);
        }
    }
    if (now >= audience->post_at) {
        audience->post_at = CLOCK_NEVER;
        if (is_worth_posting(audience))
            post(audience);
    }
    room_wake(audience->room, audience->post_at);
}

static const struct room_hooks hooks = {
    .frame = on_frame,
    .arrived = on_link_lost,
    .left = on_left,
    .link_lost = on_link_lost,
    .connection = on_connection,
    .sandbox_changed = on_sandbox_changed,
    .tick = on_tick,
};

struct audience *audience_new(struct room *room, struct id sandbox, void (*changed)(void *context),
                              void *context)
{
    struct audience *audience = xmalloc(sizeof *audience);

    *audience = (struct audience){room, sandbox, changed, context, .post_at = CLOCK_NEVER};
    room_attach(room, &hooks, audience);
    return audience;
}

void audience_free(struct audience *audience)
{
    if (!audience)
        return;
    room_detach(audience->room, &hooks, audience);
    free(audience->watchers);
    free(audience);
}

unsigned audience_shell_of(const struct audience *audience, struct id member)
{
    const struct watcher *watcher = find(audience, member);

    return watcher ? watcher->front : SHELL_MAIN;
}

struct id *audience_of(const struct audience *audience, unsigned shell, size_t *count)
{
    const struct member *member;
    struct id *members = NULL;

    *count = 0;
    for (size_t cursor = 0; (member = room_next_member(audience->room, &cursor));) {
        const struct watcher *watcher = find(audience, member->id);

        if (watcher ? !(watcher->painted & bit_of(shell)) : shell != SHELL_MAIN)
            continue;
        members = xreallocarray(members, *count + 1, sizeof *members);
        members[(*count)++] = member->id;
    }
    return members;
}

bool audience_smallest_window(const struct audience *audience, unsigned shell, bool of_drivers,
                              struct term_size *out)
{
    bool any = false;

    for (size_t i = 0; i < audience->count; i++) {
        const struct watcher *watcher = &audience->watchers[i];
        struct term_size window = watcher->window;

        if (watcher->front != shell || !window.cols || !window.rows ||
            !is_present(audience, watcher))
            continue;
        if (!custody_drives(audience->room, watcher->member, shell)) {
            if (of_drivers)
                continue;
            window.cols = MAX(window.cols, ONLOOKER_COLS_MIN);
            window.rows = MAX(window.rows, ONLOOKER_ROWS_MIN);
        }
        out->cols = any ? MIN(out->cols, window.cols) : window.cols;
        out->rows = any ? MIN(out->rows, window.rows) : window.rows;
        any = true;
    }
    return any;
}

bool audience_can_choose(const struct audience *audience, struct id member)
{
    const struct watcher *watcher = find(audience, member);

    return watcher && watcher->has_chosen;
}

void audience_show(struct audience *audience, struct id member, unsigned shell)
{
    if (audience_can_choose(audience, member))
        tell(audience, member, SHELL_SHOWN, shell);
    else
        find_or_add(audience, member)->shown = shell;
}

void audience_note_keys(struct audience *audience, struct id member, unsigned shell)
{
    struct watcher *watcher = find_or_add(audience, member);

    watcher->types_until = room_now(audience->room) + TYPING_MS;
    if (watcher->types_in == shell)
        return;
    watcher->types_in = shell;
    room_wake(audience->room, watcher->types_until);
    post_soon(audience);
}

void audience_note_output(struct audience *audience, unsigned shell)
{
    for (size_t i = 0; i < audience->count; i++) {
        struct watcher *watcher = &audience->watchers[i];

        if (!watcher->has_chosen || (watcher->painted | watcher->told) & bit_of(shell))
            continue;
        watcher->told |= bit_of(shell);
        tell(audience, watcher->member, SHELL_ACTIVE, shell);
    }
}

void audience_note_closed(struct audience *audience, unsigned shell)
{
    for (size_t i = 0; i < audience->count; i++) {
        audience->watchers[i].painted &= ~bit_of(shell);
        audience->watchers[i].told &= ~bit_of(shell);
    }
}
