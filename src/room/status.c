/* A sandbox's status and grants, as the fields of one frame. */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "room/internal.h"

static const char *const phase_names[] = {
    [SANDBOX_STOPPED] = "stopped",
    [SANDBOX_STARTING] = "starting",
    [SANDBOX_READY] = "ready",
};

const char *status_phase_name(enum sandbox_phase phase)
{
    return phase_names[phase];
}

static void parse_grants(const json_t *list, struct sandbox_status *status)
{
    size_t count = MIN(json_array_size(list), GRANTS_MAX);

    status->grants = xcalloc(count, sizeof *status->grants);
    for (size_t i = 0; i < count; i++) {
        struct frame entry = {.fields = json_array_get(list, i)};
        struct grant grant = {
            .drive = frame_flag(&entry, "drive"),
            .open = frame_flag(&entry, "open"),
            .sudo = frame_flag(&entry, "sudo"),
        };
        if (frame_id(&entry, "member", &grant.member))
            status->grants[status->grant_count++] = grant;
    }
}

/* NULL for a status that describes no running sandbox. */
struct sandbox_status *status_parse(const struct frame *frame, struct id owner)
{
    struct sandbox_status status = {.owner = owner, .isolated = frame_flag(frame, "isolated")};

    for (size_t phase = 0; phase < COUNT(phase_names); phase++) {
        if (strcmp(frame_text(frame, "state"), phase_names[phase]) == 0)
            status.phase = (enum sandbox_phase)phase;
    }
    if (status.phase == SANDBOX_STOPPED || !frame_id(frame, "sandbox", &status.id))
        return NULL;

    char *engine = text_clean_line(span_text(frame_text(frame, "engine")));
    snprintf(status.engine, sizeof status.engine, "%.*s",
             (int)utf8_prefix(span_text(engine), sizeof status.engine - 1).len, engine);
    free(engine);
    parse_grants(json_object_get(frame->fields, "grants"), &status);
    return xmemdup(&status, sizeof status);
}

/* NULL stands for no sandbox at all. */
json_t *status_fields(const struct sandbox_status *status)
{
    if (!status)
        return json_pack("{ss}", "state", phase_names[SANDBOX_STOPPED]);

    json_t *grants = json_array();
    for (size_t i = 0; i < status->grant_count; i++) {
        const struct grant *grant = &status->grants[i];
        json_array_append_new(grants,
                              json_pack("{sosbsbsb}", "member", json_id(grant->member), "drive",
                                        grant->drive, "open", grant->open, "sudo", grant->sudo));
    }
    return json_pack("{sosssssssbso}", "sandbox", json_id(status->id), "state",
                     phase_names[status->phase], "engine", status->engine, "machine",
                     status->machine, "isolated", status->isolated, "grants", grants);
}

void status_free(struct sandbox_status *status)
{
    if (status)
        free(status->grants);
    free(status);
}
