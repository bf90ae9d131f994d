/* What front ends and other features may ask of the shells. */
#include "client/shell_roles.h"

/* One paste, which the owner's shell can hold unread. */
#define KEYS_AT_ONCE_MAX (MACHINE_SHELL_INPUT_MAX / 2)

struct shell_roles *shell_roles_of(const struct client *client)
{
    return client_feature(client, &shell_feature);
}

static struct watching *watching_of(const struct client *client)
{
    return shell_roles_of(client)->watching;
}

struct owner *client_owner(const struct client *client)
{
    return shell_roles_of(client)->owner;
}

const struct shell_entry *client_shell_at(const struct client *client, size_t index)
{
    const struct sandbox_status *status = custody_sandbox(client_room(client));

    if (!status || status->phase != SANDBOX_READY || index >= status->shell_count)
        return NULL;
    return &status->shells[index];
}

bool client_shell_is_active(const struct client *client, unsigned shell)
{
    return watching_has_unseen_output(watching_of(client), shell);
}

struct shell_use client_shell_use(const struct client *client, struct id member)
{
    return watching_use_of(watching_of(client), member);
}

unsigned client_front_shell(const struct client *client)
{
    return watching_front(watching_of(client));
}

void client_watch_shell(struct client *client, unsigned shell)
{
    watching_choose(watching_of(client), shell);
}

void client_hold_shell(struct client *client, unsigned shell, bool held)
{
    watching_hold(watching_of(client), shell, held);
}

const struct id *client_followed(const struct client *client)
{
    return watching_followed(watching_of(client));
}

const struct term *client_shell_screen(const struct client *client, unsigned shell)
{
    if (custody_is_ours(client_room(client)))
        return shell_term(shell_set_find(owner_shells(client_owner(client)), shell));
    return watching_term(watching_of(client), shell);
}

const struct term *client_screen(const struct client *client)
{
    return client_shell_screen(client, client_front_shell(client));
}

const struct term *client_screen_seen_by(struct client *client, const struct id *member)
{
    const struct sandbox_status *status = custody_sandbox(client_room(client));
    struct shell_id *borrowed = &shell_roles_of(client)->borrowed, before = *borrowed;

    *borrowed = (struct shell_id){0};
    if (!status || status->phase != SANDBOX_READY)
        return NULL;
    if (member) {
        *borrowed = (struct shell_id){status->id, client_shell_use(client, *member).watches};
        client_hold_shell(client, borrowed->number, true);
    }
    if (id_equal(before.sandbox, status->id))
        client_hold_shell(client, before.number, false);
    return member ? client_shell_screen(client, borrowed->number) : NULL;
}

void client_resize(struct client *client, struct term_size size)
{
    owner_resize(client_owner(client), size);
    watching_set_window(watching_of(client), size);
}

enum err client_need_sandbox(const struct client *client, const char *what, struct why *why)
{
    const struct room *room = client_room(client);
    const struct sandbox_status *status = custody_sandbox(room);

    if (!status)
        return fail_with(why, custody_is_known(room) ? ERR_MISSING : ERR_INCOMPLETE,
                         "%s needs a sandbox, and the room has none; /sbx lists the engines", what);
    if (status->phase != SANDBOX_READY)
        return fail_with(why, ERR_INCOMPLETE, "the sandbox is still starting; try again soon");
    return ERR_OK;
}

enum err client_need_screen(const struct client *client, const char *what, struct why *why)
{
    enum err err = client_need_sandbox(client, what, why);

    if (err)
        return err;
    if (watching_is_catching_up(watching_of(client), client_front_shell(client)))
        return fail_with(why, ERR_INCOMPLETE, "the owner has not sent the screen; try again soon");
    if (!client_screen(client))
        return fail_with(why, ERR_OFFLINE, "there is no screen to show just now; try again soon");
    return ERR_OK;
}

enum err client_need_scrollback(struct client *client, int lines, struct why *why)
{
    if (watching_awaits_lines(watching_of(client), client_front_shell(client), lines))
        return fail_with(why, ERR_INCOMPLETE, "the scrollback is still arriving; try again soon");
    return ERR_OK;
}

enum err client_need_machine(const struct client *client, const char *what, struct why *why)
{
    enum err err = client_need_sandbox(client, what, why);

    if (err || (err = custody_need_owner(client_room(client), what, why)))
        return err;
    if (!owner_machine(client_owner(client)))
        return fail_with(why, ERR_MISSING, "%s needs a sandbox, and yours is stopping", what);
    return ERR_OK;
}

enum err shell_need_owner_here(const struct client *client, const char *what, struct why *why)
{
    const struct room *room = client_room(client);
    enum err err = client_need_sandbox(client, what, why);

    if (!err && custody_is_away(room))
        return fail_with(why, ERR_OFFLINE, "the sandbox's owner, %s, is away; wait for them",
                         room_name(room, custody_sandbox(room)->owner));
    return err;
}

static enum err refuse_keys(const struct room *room, unsigned number, struct why *why)
{
    const struct shell_entry *shell = custody_shell(room, number);
    const struct member *self = room_self(room);
    const struct shell_entry *own = custody_shell_of(room, self->id);

    if (!shell)
        return fail_with(why, ERR_MISSING, "that shell has been closed");
    if (own && custody_drives(room, self->id, own->number))
        return fail_with(why, ERR_DENIED, "you have no drive in %s; /shell %s goes to your own",
                         shell->name, own->name);
    if (shell->is_own && !id_equal(shell->of, self->id))
        return fail_with(why, ERR_DENIED, "you have no drive in %s, which is %s's own shell",
                         shell->name, room_name(room, shell->of));
    return fail_with(why, ERR_DENIED, "you have no drive; ask %s to /grant %s%s",
                     room_name(room, custody_sandbox(room)->owner), self->name,
                     shell->is_own ? " own" : "");
}

enum err client_shell_keys(struct client *client, unsigned shell, struct span keys, struct why *why)
{
    struct room *room = client_room(client);
    enum err err = shell_need_owner_here(client, "typing", why);

    if (err)
        return err;
    const struct sandbox_status *status = custody_sandbox(room);
    const struct member *self = room_self(room);
    if (!custody_drives(room, self->id, shell))
        return refuse_keys(room, shell, why);
    if (self->agent && !custody_is_ours(room))
        return fail_with(why, ERR_DENIED, "an agent types only within a task");
    if (keys.len > KEYS_AT_ONCE_MAX)
        return fail_with(why, ERR_LIMIT,
                         "not typed: that is more than %zu bytes; send it as a file",
                         KEYS_AT_ONCE_MAX);
    for (struct keys_message rest = {{status->id, shell}, keys}; !err && rest.bytes.len;)
        err = room_send(room, status->owner, keys_message_next_frame(&rest), why);
    if (!err && keys.len)
        silence_expect(shell_roles_of(client)->silence, status->owner);
    return err;
}

void client_shell_colors(struct client *client, unsigned shell, const struct screen_colors *colors)
{
    struct room *room = client_room(client);
    const struct sandbox_status *status = custody_sandbox(room);
    struct buf bytes = {0};

    if (!status || !custody_drives(room, room_self(room)->id, shell))
        return;
    buf_put_u32(&bytes, colors->fg);
    buf_put_u32(&bytes, colors->bg);
    for (size_t i = 0; i < COUNT(colors->palette); i++)
        buf_put_u32(&bytes, colors->palette[i]);

    struct shell_request request = {SHELL_COLORS, {status->id, shell}, .colors = buf_span(&bytes)};
    room_send(room, status->owner, shell_request_frame(&request), NULL);
    buf_free(&bytes);
}

enum err client_keys(struct client *client, struct span keys, struct why *why)
{
    return client_shell_keys(client, client_front_shell(client), keys, why);
}
