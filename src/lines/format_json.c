#include <stdlib.h>

#include "client/describe.h"
#include "client/route/route_commands.h"
#include "client/shells.h"
#include "lines/format.h"
#include "room/authority.h"
#include "room/custody.h"
#include "room/door.h"

static json_t *roster_of(const struct room *room)
{
    const struct member *member;
    json_t *members = json_array();

    for (size_t cursor = 0; (member = room_next_member(room, &cursor));) {
        struct grant grant = custody_grant(room, member->id);
        json_array_append_new(members,
                              json_pack("{sssosbsbsbsb}", "name", member->name, "id",
                                        json_id(member->id), "agent", member->agent, "owner",
                                        authority_allows(room, member->id, RIGHT_OWNER), "driver",
                                        grant.drive, "sudo", grant.sudo));
        struct standing standing = door_standing(room, member->id);
        json_object_update_new(json_array_get(members, json_array_size(members) - 1),
                               json_pack("{sbsbss*}", "view", standing.view, "muted",
                                         standing.muted, "key", standing.key));
    }
    return json_pack("{ssso}", "event", "roster", "members", members);
}

static const char *name_in_front(const struct client *client)
{
    const struct shell_entry *shell =
        custody_shell(client_room(client), client_front_shell(client));

    return shell ? shell->name : NULL;
}

static json_t *shells_of(const struct client *client)
{
    const struct shell_entry *shell;
    json_t *shells = json_array();

    for (size_t i = 0; (shell = client_shell_at(client, i)); i++)
        json_array_append_new(
            shells, json_pack("{ssss*so*}", "name", shell->name, "of",
                              shell->is_own ? room_name(client_room(client), shell->of) : NULL,
                              "exited", shell->has_exited ? json_true() : NULL));
    return json_pack("{sssoss*}", "event", "shells", "shells", shells, "watching",
                     name_in_front(client));
}

static json_t *rows_of(const struct term *term, int first, int end)
{
    json_t *rows = json_array();
    struct buf text = {0};

    for (int row = first; row < end; row++) {
        text.len = 0;
        term_row_text(term, row, &text);
        json_array_append_new(rows, json_string(buf_text(&text)));
    }
    buf_free(&text);
    return rows;
}

static json_t *screen_of(const struct client *client, bool is_all)
{
    const struct term *term = client_screen(client);
    struct cursor cursor = term_cursor(term);

    return json_pack("{ssss*sos[ii]so*}", "event", "screen", "shell", name_in_front(client), "rows",
                     rows_of(term, 0, term_size(term).rows), "cursor", cursor.row, cursor.col,
                     "scrollback", is_all ? rows_of(term, -term_scrollback(term), 0) : NULL);
}

static json_t *notice_of(const struct report *report)
{
    char *text = describe_report(report);
    json_t *event = json_pack("{ssss}", "event", report->kind == REPORT_ERROR ? "error" : "notice",
                              "text", text);

    free(text);
    return event;
}

static json_t *invite_of(const struct client *client, const struct report *report)
{
    json_t *event = notice_of(report);
    char *warning = route_reach_warning(client);

    if (warning)
        json_object_set_new(event, "warning", json_string(warning));
    free(warning);
    return event;
}

static json_t *task_of(const struct report *r)
{
    json_t *paths = r->changed.known ? json_array() : NULL;
    json_t *more = paths && r->changed.more ? json_integer((json_int_t)r->changed.more) : NULL;

    for (size_t i = 0; paths && i < r->changed.count; i++)
        json_array_append_new(paths, json_string(r->changed.files[i].path));
    return json_pack("{ssssssssss*so*so*}", "event", "task", "agent", r->who, "harness", r->detail,
                     "state", r->state, "text", r->text, "changed", paths, "changed_more", more);
}

static json_t *event_of(const struct client *client, const struct report *r)
{
    const struct room *room = client_room(client);

    switch (r->kind) {
    case REPORT_READY:
        return json_pack("{sssssoss*}", "event", "ready", "name", room_self(room)->name, "id",
                         json_id(room_self(room)->id), "invite", r->text);
    case REPORT_CONNECTION:
        return json_pack("{ssssss*}", "event", "connection", "state", r->on ? "up" : "down",
                         "reason", r->text);
    case REPORT_CHAT:
        return json_pack("{sssssssbsbss*}", "event", "chat", "from", r->who, "text", r->text,
                         "history", r->chat.history, "private", r->chat.to != NULL, "to",
                         r->chat.to);
    case REPORT_WAITING:
        return json_pack("{sssssbssss}", "event", "waiting", "host", r->who, "host_present", r->on,
                         "id", r->detail, "fingerprint", r->text);
    case REPORT_KNOCK:
        return r->who ? json_pack("{ssssssssss*}", "event", "knock", "name", r->who, "id",
                                  r->detail, "fingerprint", r->text, "key", r->key)
                      : NULL;
    case REPORT_ROSTER:
        return roster_of(room);
    case REPORT_SANDBOX:
        return json_pack("{ssssssss}", "event", "sandbox", "state", r->state, "engine", r->text,
                         "owner", r->who);
    case REPORT_SCREEN:
        return screen_of(client, r->on);
    case REPORT_SHELLS:
        return r->on ? shells_of(client) : NULL;
    case REPORT_CONFIRM:
        return json_pack("{ssssssss*}", "event", "confirm", "agent", r->who, "commands", r->text,
                         "reason", r->detail);
    case REPORT_TASK:
        return task_of(r);
    case REPORT_DIFF:
        return json_pack("{ssss}", "event", "diff", "text", r->text);
    case REPORT_PROJECT:
        return json_pack("{ssssssss*}", "event", "project", "state", r->state, "path", r->text,
                         "branch", r->detail);
    case REPORT_OFFER:
        return json_pack("{sssssssI}", "event", "offer", "from", r->who, "name", r->text, "size",
                         (json_int_t)r->amount.total);
    case REPORT_FILE:
        return json_pack("{ssssssssss*}", "event", "file", "state", r->state, "path", r->text,
                         r->on ? "to" : "from", r->who, "reason", r->detail);
    case REPORT_FORWARD:
        return json_pack("{ssssss}", "event", "forward", "service", r->detail, "url", r->text);
    case REPORT_PREVIEW:
        return json_pack("{sssssbss*}", "event", "preview", "agent", r->who, "working", r->on,
                         "text", r->text);
    case REPORT_NOTICE:
    case REPORT_ERROR:
    case REPORT_DRIVE_REQUEST:
        return notice_of(r);
    case REPORT_INVITE:
        return invite_of(client, r);
    case REPORT_PROGRESS:
    case REPORT_COPY:
    case REPORT_PAINT:
        break;
    }
    return NULL;
}

void format_json(const struct client *client, const struct report *report, struct buf *out)
{
    json_t *event = event_of(client, report);
    char *line = event ? json_dumps(event, JSON_COMPACT) : NULL;

    if (line)
        buf_printf(out, "%s\n", line);
    free(line);
    json_decref(event);
}
