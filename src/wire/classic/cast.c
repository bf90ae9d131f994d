/* Our own sandbox, for hack-house's programs. Paint is ANSI already, so it goes out as their shell
 * output. A screen draws itself from any state, so a newcomer's may go to everyone. */
#include "wire/classic/private.h"
#include "wire/shell_frames.h"

static struct frame status_of(const struct classic *c)
{
    return (struct frame){FRAME_STATUS, c->cast.status};
}

static bool is_ready(const struct classic *c)
{
    return strcmp(json_text_at(c->cast.status, "state"), "ready") == 0;
}

static json_t *names_with(const struct classic *c, const char *right)
{
    const json_t *grants = json_object_get(c->cast.status, "grants");
    json_t *names = json_pack("[s]", c->self.name);

    for (size_t i = 0; i < json_array_size(grants); i++) {
        struct frame grant = {.fields = json_array_get(grants, i)};
        struct id id;
        const struct participant *holder =
            frame_id(&grant, "member", &id) ? people_find(c, id) : NULL;
        if (holder && frame_flag(&grant, right) && people_named(c, holder->username))
            json_array_append_new(names, json_string(holder->username));
    }
    return names;
}

static void say_acl(struct classic *c, bool even_if_same)
{
    json_t *acl = json_pack("{sssssoso}", "_perm", "acl", "owner", c->self.name, "drivers",
                            names_with(c, "drive"), "sudoers", names_with(c, "sudo"));

    if (even_if_same || !json_equal(acl, c->cast.acl))
        classic_control(c, json_incref(acl), NULL);
    json_decref(c->cast.acl);
    c->cast.acl = acl;
}

enum err cast_give_status(struct classic *c, struct participant *to UNUSED,
                          const struct frame *frame, struct why *why)
{
    struct cast *cast = &c->cast;

    /* Python's client would show the greeting of a room with no sandbox as chat. */
    if (!*frame_text(frame, "sandbox"))
        return ERR_OK;
    json_decref(cast->status);
    cast->status = json_deep_copy(frame->fields);
    cast->owes_screen = is_ready(c) && (cast->owes_screen || !cast->announced);
    /* With a screen owed, all of it goes out with that. */
    if (cast->owes_screen && c->other_count)
        return ERR_OK;

    enum err err = carry_give(c, NULL, frame, why);
    if (cast->announced && is_ready(c)) {
        say_acl(c, false);
    } else if (cast->announced) {
        cast->announced = false;
        classic_control(c, json_pack("{ssss}", "_sbx", "status", "state", "stopped"), NULL);
    }
    return err;
}

static void say_output(struct classic *c, struct span bytes)
{
    for (; bytes.len; bytes = span_skip(bytes, PART_MAX))
        classic_control(
            c,
            json_pack("{ssso}", "_sbx", "data", "b64", fields_base64(span_head(bytes, PART_MAX))),
            NULL);
}

/* Whether the size is news. */
static bool take_size(struct cast *cast, const struct frame *frame)
{
    struct paint_message paint;
    bool changed = paint_message_parse(frame, &paint) &&
                   (paint.cols != cast->cols || paint.rows != cast->rows);

    cast->cols = paint.cols;
    cast->rows = paint.rows;
    return changed;
}

enum err cast_give_paint(struct classic *c, struct participant *to UNUSED,
                         const struct frame *frame, struct why *why UNUSED)
{
    struct cast *cast = &c->cast;

    /* The relay keeps paint as it keeps chat, and what nobody watches would only push that out. */
    if (!cast->announced || !c->other_count)
        return ERR_OK;
    if (take_size(cast, frame))
        classic_control(
            c, json_pack("{sssIsI}", "_sbx", "resize", "rows", cast->rows, "cols", cast->cols),
            NULL);
    say_output(c, frame->bytes);
    return ERR_OK;
}

enum err cast_give_screen(struct classic *c, struct participant *to UNUSED,
                          const struct frame *frame, struct why *why)
{
    struct cast *cast = &c->cast;
    struct frame status = status_of(c);
    const char *engine = frame_text(&status, "engine");
    enum err err = carry_give(c, NULL, &status, why);

    cast->announced = true;
    cast->owes_screen = false;
    take_size(cast, frame);
    classic_control(c,
                    json_pack("{sssssssssssIsI}", "_sbx", "status", "state", "ready", "backend",
                              engine, "engine", engine, "name", frame_text(&status, "machine"),
                              "rows", cast->rows, "cols", cast->cols),
                    NULL);
    say_output(c, frame->bytes);
    say_acl(c, true);
    return err;
}

void cast_repeat(struct classic *c)
{
    c->cast.owes_screen = is_ready(c);
}

/* Nobody in a classic room asks for the screen, so we ask on their behalf. */
void cast_flush(struct classic *c)
{
    if (c->cast.owes_screen && c->other_count)
        classic_deliver(c, &c->others[0]->person, screen_request_frame((struct screen_request){0}));
}

void cast_take_input(struct classic *c, struct participant *from, const json_t *control)
{
    struct buf bytes = {0};

    fields_bytes(control, "b64", &bytes);
    struct keys_message keys = {.bytes = buf_span(&bytes)};
    while (keys.bytes.len && is_ready(c) &&
           id_parse(json_text_at(c->cast.status, "sandbox"), &keys.shell.sandbox))
        classic_deliver(c, &from->person, keys_message_next_frame(&keys));
    buf_free_wiped(&bytes);
}
