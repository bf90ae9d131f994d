/* The `multipass` engine. A snapshot belongs to its instance and needs it stopped, so saving
 * restarts the sandbox, and an instance that has a snapshot is stopped rather than deleted. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "sandbox/engine/driver.h"
#include "sandbox/engine/names.h"

#define BOOT_MS (10L * 60 * 1000)

static void attach(struct machine *machine, machine_step *next)
{
    struct words argv = {0};

    words_add(&argv, "multipass", "exec", machine->name, "--no-map-working-directory", "--", "sudo",
              "/bin/sh");
    machine_add_bootstrap(machine, &argv);
    machine_attach(machine,
                   (struct spawn){words_list(&argv), words_list(&machine->recipe.env), "/"}, true,
                   next, NULL);
    words_free(&argv);
}

static bool succeeded(struct machine *machine, const struct collected *result, const char *what)
{
    if (result->status != 0)
        machine_fail_because(machine, what, result->errors);
    return result->status == 0;
}

static void after_hello(struct machine *machine)
{
    machine->shares_network = false; /* its own kernel may number namespaces as ours does */
    machine_finish_start(machine);
}

static void attach_for_good(struct machine *machine)
{
    attach(machine, after_hello);
}

/* A new steward sees what provisioning has added: bash, and Goose. */
static void reattach(struct machine *machine)
{
    machine_detach(machine, attach_for_good);
}

static void provision(struct machine *machine)
{
    machine_provision(machine, reattach);
}

static void after_launch(struct machine *machine, const struct collected *result)
{
    if (succeeded(machine, result, "multipass cannot launch the machine"))
        attach(machine, provision);
}

static void launch(struct machine *machine)
{
    struct words arguments = {0};

    words_add(&arguments, "launch", machine->recipe.image, "--name", machine->name, "--cpus");
    words_printf(&arguments, "%ld", machine->recipe.cpus);
    words_add(&arguments, "--memory");
    words_printf(&arguments, "%ldM", machine->recipe.memory_mb);
    words_add(&arguments, "--disk");
    words_printf(&arguments, "%ldG", machine->recipe.disk_gb);
    words_add(&arguments, "--timeout", "1800");
    machine->exists = true;
    machine_say(machine, "launching a virtual machine of %s, which takes some minutes",
                machine->recipe.image);
    machine_run(machine, words_list(&arguments), 3 * BOOT_MS + ENGINE_ANSWER_MS, after_launch);
    words_free(&arguments);
}

static void after_boot(struct machine *machine, const struct collected *result)
{
    if (succeeded(machine, result, "multipass cannot start the machine"))
        attach_for_good(machine);
}

static void boot(struct machine *machine)
{
    machine_run(machine, WORDS("start", machine->name), BOOT_MS, after_boot);
}

static void list_snapshots(struct words *argv)
{
    words_add(argv, "list", "--snapshots", "--format", "csv");
}

/* A line is INSTANCE,SNAPSHOT,PARENT,COMMENT. Other users' instances are listed too. */
static char *snapshot_label(const char *line)
{
    char *mine = xasprintf(SANDBOX_NAME_PREFIX "%u-", getuid());
    const char *comma = span_starts(span_text(line), mine) ? strchr(line, ',') : NULL;

    free(mine);
    return comma ? xstrndup(comma + 1, strcspn(comma + 1, ",\r\n")) : NULL;
}

/* The instance that holds `wanted`, for the caller to free; or NULL. */
static char *find_holder(const char *list, const char *wanted)
{
    char *holder = NULL;

    for (const char *at = list; *at && !holder; at += *at == '\n') {
        char *line = xstrndup(at, strcspn(at, "\n"));
        char *label = snapshot_label(line);

        if (label && strcmp(label, wanted) == 0)
            holder = xstrndup(line, strcspn(line, ","));
        at += strlen(line);
        free(label);
        free(line);
    }
    return holder;
}

static void after_restore(struct machine *machine, const struct collected *result)
{
    if (succeeded(machine, result, "multipass cannot restore the snapshot"))
        boot(machine);
}

static void restore(struct machine *machine, const struct collected *result UNUSED)
{
    char *snapshot = xasprintf("%s.%s", machine->name, machine->recipe.snapshot);

    machine_run(machine, WORDS("restore", "--destructive", snapshot), BOOT_MS, after_restore);
    free(snapshot);
}

static void take_over_holder(struct machine *machine, const struct collected *result)
{
    if (!succeeded(machine, result, "multipass cannot list snapshots"))
        return;
    const char *label = machine->recipe.snapshot;
    char *holder = find_holder(result->output, label);
    struct registration *registration = holder ? registration_take(machine->engine, holder) : NULL;

    if (!holder) {
        machine_fail(machine, "there is no snapshot '%s'; /sbx snaps lists them", label);
    } else if (!registration) {
        machine_fail(machine, "another room uses the machine that holds '%s'; stop that first",
                     label);
    } else if (registration_is_unsaved(registration)) {
        registration_release(registration, false);
        machine_fail(machine,
                     "loading '%s' would discard the unsaved files in %s; copy them out, then type "
                     "/sbx clean all",
                     label, holder);
    } else {
        registration_release(machine->registration, true);
        registration_keep(machine->registration = registration);
        snprintf(machine->name, sizeof machine->name, "%s", holder);
        machine->exists = true;
        machine_run(machine, WORDS("stop", machine->name), BOOT_MS, restore);
    }
    free(holder);
}

static void with_snapshots(struct machine *machine, machine_step_after *next)
{
    struct words arguments = {0};

    list_snapshots(&arguments);
    machine_run(machine, words_list(&arguments), ENGINE_ANSWER_MS, next);
    words_free(&arguments);
}

static void start(struct machine *machine)
{
    if (machine->recipe.snapshot)
        with_snapshots(machine, take_over_holder);
    else
        launch(machine);
}

static void after_snapshot(struct machine *machine, const struct collected *result)
{
    if (result->status == 0)
        registration_keep(machine->registration);
    else
        engine_reason(result->errors, &machine->trouble);
    boot(machine);
}

static void take_snapshot(struct machine *machine, const struct collected *result UNUSED)
{
    machine_run(machine, WORDS("snapshot", machine->name, "--name", machine->label_to_save),
                BOOT_MS, after_snapshot);
}

static void halt(struct machine *machine)
{
    machine_run(machine, WORDS("stop", machine->name), BOOT_MS, take_snapshot);
}

static void save_if_label_is_free(struct machine *machine, const struct collected *result)
{
    char *holder = find_holder(result->output, machine->label_to_save);

    if (holder) {
        machine_saved(machine, "multipass cannot replace a snapshot; choose another label");
    } else if (machine_is_ready(machine)) {
        machine->state = MACHINE_RESTARTING;
        machine_warn(machine, "multipass restarts the machine in order to save it: running "
                              "programs end");
        machine_detach(machine, halt);
    }
    free(holder);
}

static void save(struct machine *machine, const char *label)
{
    if (strpbrk(label, "._") || label[0] <= '9' || label[strlen(label) - 1] == '-')
        machine_saved(machine, "multipass wants a label of letters, digits and inner hyphens that "
                               "starts with a letter");
    else
        with_snapshots(machine, save_if_label_is_free);
}

static void list_sandboxes(struct words *argv)
{
    words_add(argv, "list", "--format", "csv");
}

/* Never a bare `purge`, which destroys other people's deleted instances too. */
static void remove_instance(struct words *argv, const char *name, bool kept)
{
    words_extend(argv, kept ? WORDS("stop", name) : WORDS("delete", "--purge", name));
}

static char *recovery(const char *program, const char *name)
{
    return xasprintf("%s shell %s", program, name);
}

const struct driver multipass_driver = {
    .start = start,
    .save = save,
    .probe = list_sandboxes,
    .list_snapshots = list_snapshots,
    .snapshot_label = snapshot_label,
    .list_sandboxes = list_sandboxes,
    .remove = remove_instance,
    .recovery = recovery,
};
