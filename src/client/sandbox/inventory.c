#include "client/sandbox/inventory.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "client/feature.h"
#include "sandbox/owner.h"

struct inventory {
    struct client *client;
    struct room *room;
    struct survey *survey;
    enum survey_kind kind;
    bool has_looked; /* for leftovers */
    char *label;     /* to load */
    bool offline;
};

static void show_engines(struct room *room, const struct finding *findings, size_t count)
{
    struct buf text = {0};

    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &findings[i];

        buf_printf(&text, "\n  %-10s %s", finding->engine->name, finding->text);
        if (finding->good)
            buf_printf(&text, ": %s", finding->engine->summary);
    }
    room_notice(room, "/sbx ENGINE [gui] [offline] [IMAGE] gives the room a shell. Engines here:%s",
                buf_text(&text));
    buf_free(&text);
}

static void list(const struct finding *findings, size_t count, struct buf *out)
{
    for (size_t i = 0; i < count; i++) {
        if (!findings[i].is_kept)
            buf_printf(out, "\n  %s (%s)", findings[i].text, findings[i].engine->name);
    }
}

static void show_snapshots(struct room *room, const struct finding *findings, size_t count)
{
    struct buf text = {0};

    list(findings, count, &text);
    if (count)
        room_notice(room, "snapshots, for /sbx load LABEL:%s", buf_text(&text));
    else
        room_notice(room, "no engine that works here has a snapshot; /sbx save makes one");
    buf_free(&text);
}

static void show_leftovers(struct room *room, const struct finding *findings, size_t count)
{
    struct buf text = {0};

    list(findings, count, &text);
    size_t removable = count;
    for (size_t i = 0; i < count; i++) {
        if (findings[i].is_kept)
            room_notice(room, "%s", findings[i].text);
        removable -= findings[i].is_kept;
    }
    if (removable)
        room_notice(room, "left behind by a hackhouse that was killed; /sbx clean removes %s:%s",
                    removable == 1 ? "it" : "them", buf_text(&text));
    buf_free(&text);
}

static void show_cleaned(struct room *room, const struct finding *findings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (findings[i].is_kept)
            room_notice(room, "%s", findings[i].text);
        else if (findings[i].good)
            room_notice(room, "removed %s", findings[i].text);
        else
            room_error(room, "%s cannot remove a sandbox: %s", findings[i].engine->name,
                       findings[i].text);
    }
    if (!count)
        room_notice(room, "nothing is left behind");
}

static void end_load(struct inventory *inventory)
{
    free(inventory->label);
    inventory->label = NULL;
    client_hold_lines(inventory->client, false);
}

static void load(struct inventory *inventory, const struct finding *findings, size_t count)
{
    struct machine_options options = {
        .snapshot = inventory->label,
        .offline = inventory->offline,
        .config = client_options(inventory->client)->config,
    };
    struct why why;
    size_t at = 0;

    while (at < count && strcmp(findings[at].text, inventory->label) != 0)
        at++;
    if (at == count)
        room_error(inventory->room, "there is no snapshot '%s'; /sbx snaps lists them",
                   inventory->label);
    else if (owner_start(client_owner(inventory->client), findings[at].engine, &options, &why))
        room_error(inventory->room, "%s", why.text);
    end_load(inventory);
}

static void on_answer(void *context, const struct finding *findings, size_t count)
{
    static void (*const show[])(struct room *, const struct finding *, size_t) = {
        [SURVEY_ENGINES] = show_engines,     [SURVEY_SNAPSHOTS] = show_snapshots,
        [SURVEY_LEFTOVERS] = show_leftovers, [SURVEY_CLEAN] = show_cleaned,
        [SURVEY_CLEAN_ALL] = show_cleaned,
    };
    struct inventory *inventory = context;

    inventory->survey = NULL;
    if (inventory->label)
        load(inventory, findings, count);
    else
        show[inventory->kind](inventory->room, findings, count);
}

enum err inventory_show(struct inventory *inventory, enum survey_kind kind, struct why *why)
{
    if (inventory->survey)
        return fail_with(why, ERR_INCOMPLETE, "an engine has still to answer; try again soon");
    inventory->kind = kind;
    inventory->survey = survey_start(client_base(inventory->client), kind, on_answer, inventory);
    return ERR_OK;
}

enum err inventory_load(struct inventory *inventory, const char *label, bool offline,
                        struct why *why)
{
    enum err err = owner_may_start(client_owner(inventory->client), why);

    if (err || (err = inventory_show(inventory, SURVEY_SNAPSHOTS, why)))
        return err;
    inventory->label = xstrdup(label);
    inventory->offline = offline;
    client_hold_lines(inventory->client, true);
    return ERR_OK;
}

bool inventory_cancel_load(struct inventory *inventory)
{
    if (!inventory->label)
        return false;
    survey_cancel(inventory->survey);
    inventory->survey = NULL;
    end_load(inventory);
    return true;
}

bool inventory_is_busy(const struct inventory *inventory)
{
    return inventory->survey;
}

static void on_connection(void *context, bool up)
{
    struct inventory *inventory = context;

    if (!up || inventory->has_looked || room_self(inventory->room)->agent)
        return;
    inventory->has_looked = true;
    inventory_show(inventory, SURVEY_LEFTOVERS, NULL);
}

static const struct room_hooks hooks = {.connection = on_connection};

struct inventory *inventory_new(struct client *client)
{
    struct inventory *inventory = xmalloc(sizeof *inventory);

    *inventory = (struct inventory){client, client_room(client)};
    room_attach(inventory->room, &hooks, inventory);
    return inventory;
}

void inventory_free(struct inventory *inventory)
{
    room_detach(inventory->room, &hooks, inventory);
    survey_cancel(inventory->survey);
    free(inventory->label);
    free(inventory);
}
