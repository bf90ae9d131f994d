#include "cli/background/listener.h"

#include <event2/event.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/platform.h"
#include "room/custody.h"

#define CALLERS_MAX 32
#define FIRST_MESSAGE_SECONDS 10

struct caller {
    struct listener *listener; /* NULL for a free slot */
    int fd;
    struct event *readable;
    bool awaits_end;
};

struct listener {
    struct client *client;
    const struct room_name *name;
    struct listener_events events;
    struct evconnlistener *socket;
    struct event *review;
    struct caller callers[CALLERS_MAX];
};

static void forget(struct caller *caller, bool closes)
{
    if (caller->readable)
        event_free(caller->readable);
    if (closes)
        close(caller->fd);
    *caller = (struct caller){0};
}

static void tell_about(const struct listener *listener, int fd)
{
    const struct room *room = client_room(listener->client);
    const struct sandbox_status *sandbox = custody_sandbox(room);
    bool is_attached =
        !listener->events.is_attached || listener->events.is_attached(listener->events.context);
    int members = 0;

    for (size_t cursor = 0; room_next_member(room, &cursor);)
        members++;
    control_send(fd, "about",
                 json_pack("{sisbsiss*}", "pid", (int)getpid(), "attached", is_attached, "members",
                           members, "sandbox", sandbox ? sandbox->engine : NULL));
}

/* It has asked about unsaved changes, or someone has called it off. */
static void on_review(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct listener *listener = context;
    struct why why;

    why_write(&why, "'%s' is still running", listener->name->text);
    for (size_t i = 0; i < CALLERS_MAX && !client_is_leaving(listener->client); i++) {
        if (!listener->callers[i].awaits_end)
            continue;
        control_send_end(listener->callers[i].fd, EXIT_FAILURE, why.text, false);
        forget(&listener->callers[i], true);
    }
}

static void on_report(void *context, const struct report *report)
{
    struct listener *listener = context;

    if (report->kind != REPORT_NOTICE && report->kind != REPORT_ERROR)
        return;
    for (size_t i = 0; i < CALLERS_MAX; i++) {
        if (!listener->callers[i].awaits_end)
            continue;
        control_send(listener->callers[i].fd, "say", json_pack("{ss}", "text", report->text));
        event_active(listener->review, EV_TIMEOUT, 0);
    }
}

static const struct room_hooks hooks = {.report = on_report};

static bool begin_stopping(struct caller *caller, const char *wish)
{
    struct why why;
    enum leaving how = strcmp(wish, "ask") == 0    ? LEAVE_ASKING
                       : strcmp(wish, "save") == 0 ? LEAVE_SAVING
                       : strcmp(wish, "now") == 0  ? LEAVE_AT_ONCE
                                                   : LEAVE_NOW;

    event_remove_timer(caller->readable);
    caller->awaits_end = !client_leave_from_outside(caller->listener->client, how, &why);
    if (!caller->awaits_end)
        control_send_end(caller->fd, EXIT_FAILURE, why.text, false);
    return caller->awaits_end;
}

static enum err hand_on(const struct listener *listener, int fd, const json_t *request,
                        const int streams[CONTROL_FDS], struct why *why)
{
    const char *name = listener->name->text;

    if (!control_is(request, "attach") || streams[0] < 0)
        return fail_with(why, ERR_UNSUPPORTED,
                         "'%s' runs hackhouse " HACKHOUSE_VERSION
                         ", which cannot do that; stop the room and open it again",
                         name);
    if (!listener->events.attach)
        return fail_with(why, ERR_DENIED,
                         "'%s' is in a line mode in the foreground, as process %d; only a room "
                         "opened on the full screen or with --detach can be attached to",
                         name, (int)getpid());
    /* It would draw itself without end, and hand the owner's place to whoever has drive. */
    if (platform_peer_is_descendant(fd))
        return fail_with(why, ERR_DENIED, "this is the shell of '%s' itself; attach from another",
                         name);
    return listener->events.attach(listener->events.context, fd, request, streams, why);
}

static void on_request(evutil_socket_t fd, short what, void *context)
{
    struct caller *caller = context;
    struct listener *listener = caller->listener;
    int streams[CONTROL_FDS];
    json_t *request;
    struct why why;
    enum err err = control_receive(fd, &request, streams);
    bool is_taken = false, waits = false;

    if (err == ERR_INCOMPLETE && !(what & EV_TIMEOUT))
        return;
    if (control_is(request, "stop")) {
        waits = begin_stopping(caller, control_text(request, "how"));
    } else if (control_is(request, "ask")) {
        tell_about(listener, fd);
    } else if (!err) {
        event_del(caller->readable);
        is_taken = !hand_on(listener, fd, request, streams, &why);
        if (!is_taken)
            control_send_end(fd, EXIT_FAILURE, why.text, false);
    }
    if (!is_taken)
        control_close_streams(streams);
    if (!waits)
        forget(caller, !is_taken);
    json_decref(request);
}

static void on_accepted(struct evconnlistener *socket, evutil_socket_t fd,
                        struct sockaddr *address UNUSED, int size UNUSED, void *context)
{
    struct listener *listener = context;

    for (struct caller *caller = listener->callers; caller < listener->callers + CALLERS_MAX;
         caller++) {
        if (caller->listener)
            continue;
        *caller = (struct caller){.listener = listener, .fd = fd};
        caller->readable = event_new(evconnlistener_get_base(socket), fd, EV_READ | EV_PERSIST,
                                     on_request, caller);
        event_add(caller->readable, &(struct timeval){.tv_sec = FIRST_MESSAGE_SECONDS});
        return;
    }
    control_send_end(fd, EXIT_FAILURE, "too many programs are calling that room; try again", false);
    close(fd);
}

enum err listener_new(struct client *client, const struct room_name *name,
                      const struct listener_events *events, struct listener **out, struct why *why)
{
    int fd;
    enum err err = control_listen(name->socket, &fd, why);

    if (err)
        return err;
    struct listener *listener = xcalloc(1, sizeof *listener);
    listener->client = client;
    listener->name = name;
    if (events)
        listener->events = *events;
    listener->socket = evconnlistener_new(client_base(client), on_accepted, listener,
                                          LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    listener->review = evtimer_new(client_base(client), on_review, listener);
    room_attach(client_room(client), &hooks, listener);
    *out = listener;
    return ERR_OK;
}

void listener_close(struct listener *listener)
{
    if (!listener || !listener->socket)
        return;
    evconnlistener_free(listener->socket);
    listener->socket = NULL;
    event_free(listener->review);
    room_detach(client_room(listener->client), &hooks, listener);
    for (size_t i = 0; i < CALLERS_MAX; i++) {
        struct caller *caller = &listener->callers[i];
        if (caller->awaits_end) {
            event_free(caller->readable);
            caller->readable = NULL;
        } else if (caller->listener) {
            forget(caller, true);
        }
    }
}

bool listener_finish(struct listener *listener, int status, const char *last_words)
{
    bool is_told = false;

    for (size_t i = 0; listener && i < CALLERS_MAX; i++) {
        if (!listener->callers[i].awaits_end)
            continue;
        control_send_end(listener->callers[i].fd, status, last_words, true);
        forget(&listener->callers[i], true);
        is_told = true;
    }
    free(listener);
    return is_told;
}
