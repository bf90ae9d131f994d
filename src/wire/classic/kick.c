/* hack-house's kick: the relay removes a member for its host, and changes the password. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "wire/classic/private.h"

#define REASON_MAX 200

enum err kick_give(struct classic *c, struct participant *to UNUSED, const struct frame *frame,
                   struct why *why)
{
    struct id id;
    struct participant *target = frame_id(frame, "member", &id) ? people_find(c, id) : NULL;
    struct buf text = {0};

    /* An older relay would pass the request on as a message. */
    if (!c->relay_kicks)
        return fail_with(why, ERR_UNSUPPORTED,
                         "/kick cannot work here: this classic room's relay is too old; restart it "
                         "with another password");
    if (!target)
        return fail_with(why, ERR_USAGE, "name someone else who is here; /quit is how you leave");
    fields_write(json_pack("{ssss}", "type", "kick", "target", target->username), JSON_COMPACT,
                 &text);
    c->envelope.sink.transmit(c->envelope.sink.context, buf_span(&text), true);
    buf_free(&text);
    return ERR_OK;
}

void kick_take_notice(struct classic *c, const json_t *message)
{
    const char *username = json_text_at(message, "username");
    struct person by = people_unlisted(json_text_at(message, "by"));
    struct why why;

    /* A host may kick another member of its own name. */
    if (strcmp(username, c->self.name) != 0 || strcmp(username, json_text_at(message, "by")) == 0) {
        classic_warn(c, "%s removed %s; the room has a new password, which /pw shows", by.name,
                     people_unlisted(username).name);
        return;
    }
    why_write(&why, "%s kicked you from the room; only its new password lets you back in", by.name);
    c->envelope.sink.refused(c->envelope.sink.context, true, why.text);
}

void kick_take_password(struct classic *c, const json_t *message)
{
    struct span password = fields_span(message, "password");

    if (!password.len || password.len > CLASSIC_NEW_PASSWORD_MAX)
        return;
    free_wiped(c->password, strlen(c->password));
    c->login.password = c->password = xstrdup(json_text_at(message, "password"));
    if (c->password_changed)
        c->password_changed(c->context, c->password);
    /* The relay closes next, and nothing more is to go out under the old key. */
    c->envelope.sink.refused(c->envelope.sink.context, false, "the password has changed");
}

void kick_take_denial(struct classic *c, const json_t *message)
{
    char *reason = text_clean_line(utf8_prefix(fields_span(message, "reason"), REASON_MAX));

    classic_warn(c, "nobody was kicked: %s", reason);
    free(reason);
}
