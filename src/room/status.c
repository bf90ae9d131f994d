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
            .own = frame_flag(&entry, "own"),
        };
        if (frame_id(&entry, "member", &grant.member))
            status->grants[status->grant_count++] = grant;
    }
}

static void copy_line(char *out, size_t size, const char *text)
{
    char *line = text_clean_line(span_text(text));

    snprintf(out, size, "%.*s", (int)utf8_prefix(span_text(line), size - 1).len, line);
    free(line);
}

/* Whatever the list says, the first shell is there, and no two share a slot. */
static void parse_shells(const json_t *list, struct sandbox_status *status)
{
    bool is_taken[SHELLS_MAX] = {[SHELL_MAIN] = true};

    status->has_one_shell_only = !list;
    status->shells = xcalloc(MIN(json_array_size(list) + 1, SHELLS_MAX), sizeof *status->shells);
    status->shells[status->shell_count++] = (struct shell_entry){SHELL_MAIN, "main"};
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct frame entry = {.fields = json_array_get(list, i)};
        struct shell_entry shell = {
            .number = shell_number_of(json_object_get(entry.fields, "shell")),
            .has_exited = frame_flag(&entry, "exited"),
            .rule = frame_choice(&entry, "size", size_rule_names, SIZE_RULES) % SIZE_RULES,
        };
        shell.is_own = frame_id(&entry, "of", &shell.of);
        copy_line(shell.name, sizeof shell.name, frame_text(&entry, "name"));
        if (shell.number == SHELL_MAIN) {
            status->shells[0].has_exited = shell.has_exited;
            status->shells[0].rule = shell.rule;
        } else if (shell.number != SHELL_NONE && !is_taken[shell_slot(shell.number)]) {
            is_taken[shell_slot(shell.number)] = true;
            status->shells[status->shell_count++] = shell;
        }
    }
}

static json_t *shells_of(const struct sandbox_status *status)
{
    json_t *shells = json_array();

    for (size_t i = 0; i < status->shell_count; i++) {
        const struct shell_entry *shell = &status->shells[i];
        json_array_append_new(shells, json_pack("{sIssso*so*ss}", "shell",
                                                (json_int_t)shell->number, "name", shell->name,
                                                "of", shell->is_own ? json_id(shell->of) : NULL,
                                                "exited", shell->has_exited ? json_true() : NULL,
                                                "size", size_rule_names[shell->rule]));
    }
    return shells;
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

    copy_line(status.engine, sizeof status.engine, frame_text(frame, "engine"));
    parse_shells(json_object_get(frame->fields, "shells"), &status);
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
                              json_pack("{sosbsbsbso*}", "member", json_id(grant->member), "drive",
                                        grant->drive, "open", grant->open, "sudo", grant->sudo,
                                        "own", grant->own ? json_true() : NULL));
    }
    return json_pack("{sosssssssbsoso}", "sandbox", json_id(status->id), "state",
                     phase_names[status->phase], "engine", status->engine, "machine",
                     status->machine, "isolated", status->isolated, "grants", grants, "shells",
                     shells_of(status));
}

void status_free(struct sandbox_status *status)
{
    if (!status)
        return;
    free(status->grants);
    free(status->shells);
    free(status);
}
