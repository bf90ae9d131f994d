#include "room/pins.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_field.h"
#include "base/text.h"
#include "room/authority.h"

/* Removals remembered, so that whoever was away does not bring a pin back. */
#define GONE_MAX 512
#define NUMBER_MAX 1000000
/* The founder tells a newcomer at once. The rest wait, and keep quiet if they have nothing to add.
 */
#define WAIT_LEAST_MS 300
#define WAIT_SPREAD_MS 1000
#define KNOWN_AFTER_MS (WAIT_LEAST_MS + WAIT_SPREAD_MS + 700)
#define RETRY_MS 1000

struct pins {
    struct room *room;
    struct pin all[PINS_MAX];
    size_t count;
    struct id gone[GONE_MAX]; /* oldest first */
    size_t gone_count;
    int64_t last_number, tell_at, known_at;
    uint64_t revision;
};

/* Who says so. `member` is NULL for our own store. */
struct teller {
    const struct member *member;
    bool is_news; /* it has just made the change itself */
};

static struct id id_of(int64_t time, const char *text)
{
    struct buf content = {0};
    struct id id;

    buf_put_u64(&content, (uint64_t)time);
    buf_put_text(&content, text);
    crypto_generichash(id.bytes, ID_SIZE, content.data, content.len, NULL, 0);
    buf_free(&content);
    return id;
}

static struct pin *find(struct pins *pins, struct id id)
{
    for (size_t i = 0; i < pins->count; i++) {
        if (id_equal(pins->all[i].id, id))
            return &pins->all[i];
    }
    return NULL;
}

static struct pin *find_number(struct pins *pins, int64_t number)
{
    for (size_t i = 0; i < pins->count; i++) {
        if (pins->all[i].number == number)
            return &pins->all[i];
    }
    return NULL;
}

static bool is_gone(const struct pins *pins, struct id id)
{
    for (size_t i = 0; i < pins->gone_count; i++) {
        if (id_equal(pins->gone[i], id))
            return true;
    }
    return false;
}

static int64_t next_number(struct pins *pins)
{
    int64_t number = pins->last_number;

    do
        number = number % NUMBER_MAX + 1;
    while (find_number(pins, number));
    return number;
}

/* Takes over its text. */
static const struct pin *insert(struct pins *pins, struct pin pin)
{
    size_t at = pins->count;

    if (pin.number < 1 || pin.number > NUMBER_MAX || find_number(pins, pin.number))
        pin.number = next_number(pins);
    for (pins->count++; at && pins->all[at - 1].number > pin.number; at--)
        pins->all[at] = pins->all[at - 1];
    pins->all[at] = pin;
    pins->last_number = MAX(pins->last_number, pin.number);
    pins->revision++;
    return &pins->all[at];
}

static void describe(const struct pin *pin, struct buf *out)
{
    buf_printf(out, "pin %" PRId64 ", by %s", pin->number, pin->name);
    if (*pin->witness)
        buf_printf(out, " (says %s)", pin->witness);
    buf_put_text(out, ": ");
    /* No later line can pass for another pin. */
    for (const char *c = pin->text; *c; c++)
        buf_put(out, *c == '\n' ? "\n    " : c, *c == '\n' ? 5 : 1);
}

void pins_describe(const struct pins *pins, struct buf *out)
{
    for (size_t i = 0; i < pins->count; i++) {
        buf_put_u8(out, '\n');
        describe(&pins->all[i], out);
    }
}

/* `deed` is the teller's, or NULL for a pin that has come. */
static void show(const struct pins *pins, const struct member *teller, const char *deed,
                 const struct pin *pin)
{
    struct buf text = {0};

    if (!teller)
        return;
    if (deed)
        buf_printf(&text, "%s %s ", teller->name, deed);
    describe(pin, &text);
    room_report(pins->room, &(struct report){REPORT_NOTICE, teller->name, buf_text(&text)});
    buf_free(&text);
}

static void take_away(struct pins *pins, struct id id, struct teller teller)
{
    struct pin *pin = find(pins, id);

    if (is_gone(pins, id))
        return;
    if (pins->gone_count == GONE_MAX)
        memmove(pins->gone, pins->gone + 1, --pins->gone_count * sizeof id);
    pins->gone[pins->gone_count++] = id;
    pins->revision++;
    if (!pin)
        return;
    struct pin was = *pin;

    memmove(pin, pin + 1, (size_t)(pins->all + --pins->count - pin) * sizeof *pin);
    show(pins, teller.member, teller.is_news ? "took away" : "says that someone took away", &was);
    free(was.text);
}

/* As JSON */

json_t *pins_save(const struct pins *pins)
{
    json_t *all = json_array(), *gone = json_array();

    for (const struct pin *pin = pins->all; pin < pins->all + pins->count; pin++)
        json_array_append_new(all, json_pack("{sIsIsossssss}", "number", (json_int_t)pin->number,
                                             "time", (json_int_t)pin->time, "author",
                                             json_id(pin->author), "name", pin->name, "witness",
                                             pin->witness, "text", pin->text));
    for (size_t i = 0; i < pins->gone_count; i++)
        json_array_append_new(gone, json_id(pins->gone[i]));
    return json_pack("{soso}", "pins", all, "gone", gone);
}

static bool is_clean(const char *text, size_t max, char *(*clean)(struct span))
{
    char *cleaned = strlen(text) <= max ? clean(span_text(text)) : NULL;
    bool is_same = cleaned && strcmp(cleaned, text) == 0;

    free(cleaned);
    return is_same;
}

static bool is_name(const char *text)
{
    return is_clean(text, MEMBER_NAME_SIZE - 1, text_clean_line) && !strchr(text, ' ');
}

/* The text is borrowed from `json`. */
static bool parse_pin(const json_t *json, struct pin *pin)
{
    const char *name = json_text_at(json, "name"), *witness = json_text_at(json, "witness");

    *pin = (struct pin){.number = json_integer_value(json_object_get(json, "number")),
                        .time = json_integer_value(json_object_get(json, "time")),
                        .text = (char *)json_text_at(json, "text")};
    if (!*pin->text || !is_clean(pin->text, PIN_BYTES_MAX, text_clean) || !*name ||
        !is_name(name) || !is_name(witness))
        return false;
    snprintf(pin->name, sizeof pin->name, "%s", name);
    snprintf(pin->witness, sizeof pin->witness, "%s", witness);
    pin->id = id_of(pin->time, pin->text);
    return id_parse(json_text_at(json, "author"), &pin->author);
}

/* What one frame or store holds. */
struct telling {
    struct pin all[PINS_MAX];
    struct id gone[GONE_MAX];
    size_t count, gone_count;
};

static bool parse(const json_t *json, struct telling *out)
{
    const json_t *all = json_object_get(json, "pins"), *gone = json_object_get(json, "gone");
    bool is_whole = json_is_array(all) && json_is_array(gone) &&
                    (out->count = json_array_size(all)) <= PINS_MAX &&
                    (out->gone_count = json_array_size(gone)) <= GONE_MAX;

    for (size_t i = 0; is_whole && i < out->count; i++)
        is_whole = parse_pin(json_array_get(all, i), &out->all[i]);
    for (size_t i = 0; is_whole && i < out->gone_count; i++)
        is_whole = id_parse(json_string_value(json_array_get(gone, i)), &out->gone[i]);
    return is_whole;
}

/* Merging */

static void take_pin(struct pins *pins, struct pin pin, const struct member *from)
{
    bool is_founders = !from || authority_allows(pins->room, from->id, RIGHT_FOUNDER);
    struct pin *held = find(pins, pin.id);

    if (from && id_equal(pin.author, from->id)) {
        snprintf(pin.name, sizeof pin.name, "%s", from->name);
        *pin.witness = '\0';
    } else if (!is_founders) {
        snprintf(pin.witness, sizeof pin.witness, "%s", from->name);
    }
    if (held && *held->witness && !*pin.witness &&
        (is_founders || id_equal(held->author, pin.author))) {
        pin.number = held->number;
        pin.text = held->text;
        *held = pin;
        pins->revision++;
    }
    if (held || is_gone(pins, pin.id))
        return;
    if (pins->count == PINS_MAX) {
        show(pins, from, "has one more than fits here, and it is not kept:", &pin);
        return;
    }
    pin.text = xstrdup(pin.text);
    show(pins, from, NULL, insert(pins, pin));
}

static void merge(struct pins *pins, const struct telling *telling, struct teller teller)
{
    for (size_t i = 0; i < telling->gone_count; i++)
        take_away(pins, telling->gone[i],
                  (struct teller){teller.member, teller.is_news && i + 1 == telling->gone_count});
    for (size_t i = 0; i < telling->count; i++)
        take_pin(pins, telling->all[i], teller.member);
}

/* Once it has been merged: whether it said all that we could. */
static bool says_it_all(const struct pins *pins, const struct telling *telling)
{
    for (size_t i = 0; i < pins->count; i++) {
        size_t j = 0;
        while (j < telling->count && !id_equal(telling->all[j].id, pins->all[i].id))
            j++;
        if (j == telling->count)
            return false;
    }
    return telling->count == pins->count && telling->gone_count >= pins->gone_count;
}

/* The room */

static void tell_within(struct pins *pins, int64_t wait)
{
    if (!pins->count && !pins->gone_count)
        return;
    pins->tell_at = MIN(pins->tell_at, room_now(pins->room) + wait);
    room_wake(pins->room, pins->tell_at);
}

static void tell(struct pins *pins, bool has_removed)
{
    json_t *saved = pins_save(pins);
    char *text = json_dumps(saved, JSON_COMPACT);
    struct frame frame = {FRAME_PINS, json_pack("{sb}", "removed", has_removed), span_text(text)};

    pins->tell_at = CLOCK_NEVER;
    if (room_post(pins->room, frame, NULL) == ERR_OFFLINE && room_is_connected(pins->room))
        tell_within(pins, RETRY_MS);
    free(text);
    json_decref(saved);
}

static void on_frame(void *context, const struct member *from, const struct frame *frame)
{
    struct pins *pins = context;
    struct telling telling;

    if (frame->kind != FRAME_PINS || !frame->bytes.len)
        return;
    json_t *json = json_loadb((const char *)frame->bytes.data, frame->bytes.len, 0, NULL);
    if (parse(json, &telling)) {
        merge(pins, &telling, (struct teller){from, frame_flag(frame, "removed")});
        pins->known_at = 0;
        if (says_it_all(pins, &telling) &&
            !authority_allows(pins->room, room_self(pins->room)->id, RIGHT_FOUNDER))
            pins->tell_at = CLOCK_NEVER;
    }
    json_decref(json);
}

static void on_arrived(void *context, const struct member *member UNUSED)
{
    struct pins *pins = context;
    bool is_founder = authority_allows(pins->room, room_self(pins->room)->id, RIGHT_FOUNDER);

    tell_within(pins, is_founder ? 0 : WAIT_LEAST_MS + randombytes_uniform(WAIT_SPREAD_MS));
}

static void on_connection(void *context, bool up)
{
    struct pins *pins = context;
    size_t cursor = 0;

    if (up && pins->known_at == CLOCK_NEVER) {
        room_next_member(pins->room, &cursor);
        bool is_alone = !room_next_member(pins->room, &cursor);
        pins->known_at = is_alone ? 0 : room_now(pins->room) + KNOWN_AFTER_MS;
    }
    if (up)
        tell_within(pins, 0);
}

static void on_tick(void *context)
{
    struct pins *pins = context;

    if (room_now(pins->room) >= pins->tell_at)
        tell(pins, false);
    else
        room_wake(pins->room, pins->tell_at);
}

static const struct room_hooks hooks = {
    .frame = on_frame, .arrived = on_arrived, .connection = on_connection, .tick = on_tick};

struct pins *pins_new(struct room *room)
{
    struct pins *pins = xcalloc(1, sizeof *pins);

    pins->room = room;
    pins->tell_at = pins->known_at = CLOCK_NEVER;
    room_attach(room, &hooks, pins);
    return pins;
}

void pins_free(struct pins *pins)
{
    if (!pins)
        return;
    room_detach(pins->room, &hooks, pins);
    for (size_t i = 0; i < pins->count; i++)
        free(pins->all[i].text);
    free(pins);
}

enum err pins_need_known(const struct pins *pins, struct why *why)
{
    if (room_now(pins->room) >= pins->known_at)
        return ERR_OK;
    return fail_with(why, ERR_INCOMPLETE, "the room has yet to tell of its pins; try again soon");
}

static enum err need_heard(const struct pins *pins, struct why *why)
{
    if (!room_is_connected(pins->room))
        return fail_with(why, ERR_INCOMPLETE,
                         "the pins cannot change while you are disconnected; try again soon");
    if (!authority_allows_frame(pins->room, room_self(pins->room)->id, &(struct frame){FRAME_PINS}))
        return fail_with(why, ERR_DENIED, "you may not change the pins; ask the host");
    return pins_need_known(pins, why);
}

enum err pins_add(struct pins *pins, struct span text, int64_t time, struct why *why)
{
    const struct member *self = room_self(pins->room);
    struct pin pin = {.time = time, .author = self->id, .text = text_clean(text_trim(text))};
    enum err err = ERR_OK;

    if (!*pin.text)
        err = fail_with(why, ERR_USAGE, "usage: /pin TEXT");
    else if (strlen(pin.text) > PIN_BYTES_MAX)
        err = fail_with(why, ERR_LIMIT,
                        "not pinned: it is %zu bytes, and the limit is %d; offer it as a file with "
                        "/sendroom",
                        strlen(pin.text), PIN_BYTES_MAX);
    else
        err = need_heard(pins, why);
    for (size_t i = 0; !err && i < pins->count; i++) {
        if (strcmp(pins->all[i].text, pin.text) == 0)
            err = fail_with(why, ERR_USAGE, "that is pin %" PRId64 " already", pins->all[i].number);
    }
    if (!err && pins->count == PINS_MAX)
        err = fail_with(why, ERR_LIMIT, "not pinned: a room holds %d pins; /unpin one first",
                        PINS_MAX);
    if (err) {
        free(pin.text);
        return err;
    }
    while (is_gone(pins, pin.id = id_of(pin.time, pin.text)))
        pin.time++;
    snprintf(pin.name, sizeof pin.name, "%s", self->name);
    show(pins, self, NULL, insert(pins, pin));
    tell(pins, false);
    return ERR_OK;
}

enum err pins_remove(struct pins *pins, int64_t number, struct why *why)
{
    const struct pin *pin = find_number(pins, number);
    enum err err = need_heard(pins, why);

    if (err)
        return err;
    if (!pin)
        return fail_with(why, ERR_MISSING, "there is no pin %" PRId64 "; /pins lists them", number);
    take_away(pins, pin->id, (struct teller){room_self(pins->room), true});
    tell(pins, true);
    return ERR_OK;
}

const struct pin *pins_at(const struct pins *pins, size_t index)
{
    return index < pins->count ? &pins->all[index] : NULL;
}

enum err pins_restore(struct pins *pins, const json_t *saved, struct why *why)
{
    struct telling telling;

    if (!parse(saved, &telling))
        return fail_with(why, ERR_MALFORMED, "the stored pins are damaged");
    merge(pins, &telling, (struct teller){0});
    tell_within(pins, 0);
    return ERR_OK;
}

uint64_t pins_revision(const struct pins *pins)
{
    return pins->revision;
}
