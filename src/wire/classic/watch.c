/* Someone else's sandbox: its status and grant list become our status, and its output our paint. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "wire/classic/private.h"
#include "wire/shell_frames.h"

#define USUAL_COLS 80
#define USUAL_ROWS 24
#define VM_NAME_MAX 200

static void deliver_status(struct classic *c, const struct participant *from)
{
    const struct claim *claim = &from->claim;
    json_t *fields =
        json_pack("{sosssssbsO*}", "sandbox", json_id(claim->sandbox), "state",
                  claim->running ? "ready" : "stopped", "engine", claim->engine, "isolated",
                  !span_starts(span_text(claim->engine), "local"), "grants", claim->grants);

    classic_deliver(c, &from->person, (struct frame){FRAME_STATUS, fields});
}

/* Nothing is lost on the way, so paint is numbered here. The first counts as the whole screen. */
static void deliver_output(struct classic *c, struct participant *from, struct span bytes)
{
    struct claim *claim = &from->claim;
    enum frame_kind kind = claim->has_screen ? FRAME_PAINT : FRAME_SCREEN;

    if (!claim->running || !claim->has_size)
        return;
    claim->has_screen = true;
    claim->owes_screen = false;
    claim->number++;
    struct paint_message paint = {kind,        {claim->sandbox}, claim->number, claim->number - 1,
                                  claim->cols, claim->rows,      bytes};
    classic_deliver(c, &from->person, paint_message_frame(paint));
}

static void set_sandbox(struct claim *claim, bool running, struct id sandbox)
{
    if (running != claim->running || !id_equal(sandbox, claim->sandbox))
        *claim = (struct claim){running, .sandbox = sandbox, .grants = claim->grants};
}

static json_int_t dimension(const json_t *control, const char *name, json_int_t fallback)
{
    json_int_t value = json_integer_value(json_object_get(control, name));

    return value > 0 ? value : fallback;
}

void watch_take_resize(struct classic *c, struct participant *from, const json_t *control)
{
    struct claim *claim = &from->claim;
    json_int_t cols = dimension(control, "cols", claim->has_size ? claim->cols : USUAL_COLS);
    json_int_t rows = dimension(control, "rows", claim->has_size ? claim->rows : USUAL_ROWS);
    bool changed = cols != claim->cols || rows != claim->rows;

    claim->cols = cols;
    claim->rows = rows;
    claim->has_size = true;
    if (changed && claim->has_screen)
        deliver_output(c, from, SPAN_EMPTY);
}

static void set_engine(struct claim *claim, const json_t *control)
{
    const char *name = *json_text_at(control, "engine") ? "engine" : "backend";
    struct span label = utf8_prefix(fields_span(control, name), sizeof claim->engine - 1);

    snprintf(claim->engine, sizeof claim->engine, "%.*s", (int)label.len, label.data);
}

void watch_take_status(struct classic *c, struct participant *from, const json_t *control)
{
    struct claim *claim = &from->claim;
    bool ready = strcmp(json_text_at(control, "state"), "ready") == 0;

    if (!ready && strcmp(json_text_at(control, "state"), "stopped") != 0)
        return;
    /* One of our own has sent its fuller status just before, and this adds only the size. */
    if (from->person.keys_only) {
        cast_repeat(c);
        set_sandbox(claim, ready, claim->running ? claim->sandbox : id_random());
        set_engine(claim, control);
        if (!ready)
            json_array_clear(claim->grants);
        deliver_status(c, from);
    }
    if (ready)
        watch_take_resize(c, from, control);
}

void watch_take_carried_status(struct participant *from, const struct frame *status)
{
    struct id sandbox = {0};

    frame_id(status, "sandbox", &sandbox);
    set_sandbox(&from->claim, strcmp(frame_text(status, "state"), "ready") == 0, sandbox);
}

void watch_take_data(struct classic *c, struct participant *from, const json_t *control)
{
    struct buf bytes = {0};

    if (fields_bytes(control, "b64", &bytes))
        deliver_output(c, from, buf_span(&bytes));
    buf_free(&bytes);
}

/* The names in a list, as the keys of an object. */
static json_t *set_of(const json_t *control, const char *name)
{
    const json_t *list = json_object_get(control, name);
    json_t *set = json_object();

    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set_new(set, json_string_value(json_array_get(list, i)), json_true());
    return set;
}

/* It speaks only of its sender's own sandbox, whichever owner it names. */
void watch_take_acl(struct classic *c, struct participant *from, const json_t *control)
{
    struct claim *claim = &from->claim;

    if (from->person.keys_only) {
        json_t *drivers = set_of(control, "drivers"), *sudoers = set_of(control, "sudoers");

        cast_repeat(c);
        json_decref(claim->grants);
        claim->grants = json_array();
        for (size_t i = 0; i <= c->other_count; i++) {
            const struct participant *other = i < c->other_count ? c->others[i] : NULL;
            const char *name = other ? other->username : c->self.name;
            bool drive = json_object_get(drivers, name), sudo = json_object_get(sudoers, name);
            if (other != from && (drive || sudo))
                json_array_append_new(claim->grants,
                                      json_pack("{sosbsb}", "member",
                                                json_id(other ? other->person.id : c->self.id),
                                                "drive", drive, "sudo", sudo));
        }
        json_decref(drivers);
        json_decref(sudoers);
        if (claim->running)
            deliver_status(c, from);
    }
    /* A newcomer's screen comes before this, so if there was none, the shell is still blank. */
    if (!claim->has_screen)
        deliver_output(c, from, SPAN_EMPTY);
}

void watch_take_vm(struct classic *c, struct participant *from, const json_t *control)
{
    struct span name = utf8_prefix(fields_span(control, "vm"), VM_NAME_MAX);
    char *text = xasprintf("opened the virtual machine '%.*s' on their own computer", (int)name.len,
                           name.data);

    classic_deliver(c, &from->person, (struct frame){FRAME_NOTICE, .bytes = span_text(text)});
    free(text);
}

enum err watch_give_keys(struct classic *c, struct participant *to UNUSED,
                         const struct frame *frame, struct why *why UNUSED)
{
    classic_control(c, json_pack("{ssso}", "_sbx", "input", "b64", fields_base64(frame->bytes)),
                    NULL);
    return ERR_OK;
}

/* An owner sends the screen unasked, after its status. hack-house's cannot be asked again, so the
 * viewer then goes on from what it has. */
enum err watch_give_screen_request(struct classic *c, struct participant *to,
                                   const struct frame *frame, struct why *why)
{
    struct claim *claim = &to->claim;
    bool is_on_its_way = !claim->has_screen && !claim->was_asked;

    claim->was_asked = true;
    claim->has_screen = false;
    if (is_on_its_way)
        return ERR_OK;
    claim->owes_screen = to->person.keys_only;
    return to->person.keys_only ? ERR_OK : carry_give(c, to, frame, why);
}

void watch_flush(struct classic *c)
{
    for (size_t i = 0; i < c->other_count; i++) {
        if (c->others[i]->claim.owes_screen)
            deliver_output(c, c->others[i], SPAN_EMPTY);
    }
}

enum err watch_give_drive_request(struct classic *c, struct participant *to,
                                  const struct frame *frame, struct why *why)
{
    if (to->person.keys_only)
        return fail_with(why, ERR_UNSUPPORTED,
                         "you have no drive, and %s's hack-house takes no request for it; ask in "
                         "chat for /grant %s",
                         to->person.name, c->self.name);
    return carry_give(c, to, frame, why);
}
