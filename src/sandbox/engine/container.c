/* The `podman` and `docker` engines, whose command lines agree in all that is used here.
 *
 * Find or pull the image; run its provisioned copy; if there is none, provision a container of the
 * image, commit that as the copy, and run it. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process/split.h"
#include "base/text.h"
#include "sandbox/engine/driver.h"
#include "sandbox/engine/names.h"

#define LABEL "hackhouse.sandbox"
#define COMMIT_MS (60L * 60 * 1000)
#define RETRY_INCOMPLETE_S (24L * 60 * 60)
/* The kernel's defaults for nr_open and pid_max. Podman lowers its own limit to the second. */
#define OPEN_FILES_MOST 1048576
#define PROCESSES_MOST 32768

/* In place of --rm, which cannot be taken back when a save fails. Like the engine's client, this
 * outlives a hackhouse that is killed. $1 is the registration and $2 the name; the command follows.
 */
static const char run_and_remove[] = "claim=$1 name=$2; shift 2\n"
                                     "\"$@\"; status=$?\n"
                                     "[ -f \"$claim\" ] && [ ! -k \"$claim\" ] &&\n"
                                     "    \"$1\" rm --force --volumes \"$name\" >/dev/null 2>&1\n"
                                     "exit $status\n";

static void run_container(struct machine *machine);
static void find_image(struct machine *machine);

/* With the user's id, since a Docker daemon serves every user of the machine. */
static char *repository(const char *kind, const char *tag)
{
    return xasprintf("localhost/hackhouse-%s-%u%s%s", kind, getuid(), tag ? ":" : "",
                     tag ? tag : "");
}

static void set_text(char **field, char *text)
{
    free(*field);
    *field = text;
}

static bool mentions(const char *complaints, const char *const *symptoms)
{
    while (*symptoms && !strcasestr(complaints, *symptoms))
        symptoms++;
    return *symptoms;
}

/* This file exists while the cached copy lacks something that provisioning should have added. */
static char *incomplete_marker(const struct machine *machine)
{
    char *name =
        xasprintf("incomplete-%s-%s", machine->engine->name, strrchr(machine->cache_tag, ':') + 1);
    char *path = file_state_path(name);

    free(name);
    return path;
}

static void run_image(struct machine *machine, enum container_phase phase, const char *image)
{
    machine->phase = phase;
    set_text(&machine->image_to_run, xstrdup(image));
    run_container(machine);
}

static void after_builder_removed(struct machine *machine, const struct collected *result UNUSED)
{
    if (machine->phase == PHASE_BUILDING && machine->committed)
        run_image(machine, PHASE_FINAL, machine->cache_tag);
    else
        run_container(machine);
}

static void remove_container(struct words *argv, const char *name, bool kept)
{
    words_extend(argv,
                 kept ? WORDS("stop", "-t", "0", name) : WORDS("rm", "--force", "--volumes", name));
}

static char *recovery(const char *program, const char *name)
{
    return xasprintf("%s cp %s:" SHELL_HOME " .", program, name);
}

/* A container that has ended may still hold its name for a moment. */
static void free_name_and_run(struct machine *machine)
{
    struct words arguments = {0};

    remove_container(&arguments, machine->name, false);
    machine_run(machine, words_list(&arguments), ENGINE_ANSWER_MS, after_builder_removed);
    words_free(&arguments);
}

static void after_cache_commit(struct machine *machine, const struct collected *result)
{
    char *marker = incomplete_marker(machine);
    FILE *file = machine->incomplete ? fopen(marker, "we") : NULL;

    if (file)
        fclose(file);
    else
        unlink(marker);
    free(marker);
    if (result->status != 0) {
        machine_fail_because(machine, "cannot keep the prepared image", result->errors);
        return;
    }
    machine->committed = true;
    machine_detach(machine, free_name_and_run);
}

static void commit_cache(struct machine *machine)
{
    machine_say(machine, "keeping the prepared image, so that the next start is quick");
    machine_run(machine, WORDS("commit", machine->name, machine->cache_tag), COMMIT_MS,
                after_cache_commit);
}

static void after_hello(struct machine *machine)
{
    if (machine->phase == PHASE_BUILDING) {
        machine_provision(machine, commit_cache);
        return;
    }
    /* Its capabilities would count on the owner's own network. */
    if (machine->shares_network && steward_link_is_real_root(machine->steward_link) &&
        !machine->without_network_rights) {
        machine->without_network_rights = true;
        machine_detach(machine, free_name_and_run);
        return;
    }
    if (machine->without_limits ||
        mentions(steward_link_complaints(machine->steward_link), WORDS("limit", "cgroup")))
        machine_warn(machine, "%s cannot enforce every limit on memory and processes on this host",
                     machine->engine->name);
    if (machine->shares_network)
        machine_warn(machine, "%s is set to share the owner's network, loopback included",
                     machine->engine->name);
    if (machine->incomplete && !machine->committed)
        machine_warn(machine,
                     "this image was prepared only in part; hackhouse tries again a day "
                     "after the last attempt, or after '%s rmi %s'",
                     machine->engine->name, machine->cache_tag);
    machine_finish_start(machine);
}

static void build(struct machine *machine)
{
    machine->incomplete = false;
    machine_say(machine, "preparing %s, which is done only once", machine->recipe.image);
    run_image(machine, PHASE_BUILDING, machine->image_id);
}

static void after_refusal(struct machine *machine, const struct collected *result)
{
    const char *complaints = result->errors;
    bool no_image = mentions(complaints, WORDS("image not known", "no such image"));
    struct why reason;

    engine_reason(complaints, &reason);
    if (no_image && machine->phase == PHASE_TRYING_CACHE) {
        build(machine);
    } else if (no_image && machine->recipe.snapshot) {
        machine_fail(machine, "there is no snapshot '%s'; /sbx snaps lists them",
                     machine->recipe.snapshot);
    } else if (!machine->without_network &&
               mentions(reason.text, WORDS("slirp4netns", "pasta", "/dev/net/tun", "netavark",
                                           "cni ", "iptables"))) {
        machine->without_network = true;
        machine_warn(machine, "going on with no network, which %s cannot set up: %s",
                     machine->engine->name, reason.text);
        free_name_and_run(machine);
    } else if (!machine->keeps_rlimits && strcmp(machine->engine->name, "podman") == 0 &&
               strstr(complaints, "rlimit")) {
        machine->keeps_rlimits = true; /* it asks for more open files than a nested host allows */
        free_name_and_run(machine);
    } else if (!machine->without_limits &&
               mentions(reason.text, WORDS("cgroup", "memory.max", "pids.max", "controller"))) {
        machine->without_limits = true;
        free_name_and_run(machine);
    } else {
        machine_fail(machine, "%s cannot start the sandbox: %s", machine->engine->name,
                     reason.text);
    }
}

static void keep_rlimit(struct words *argv, const char *name, int resource, rlim_t most)
{
    struct rlimit own;

    if (getrlimit(resource, &own) == 0)
        words_printf(argv, "--ulimit=%s=%lld", name, (long long)MIN(own.rlim_max, most));
}

static void run_container(struct machine *machine)
{
    const struct recipe *recipe = &machine->recipe;
    struct words argv = {0};

    words_add(&argv, "/bin/sh", "-c", run_and_remove, "hackhouse",
              registration_path(machine->registration), machine->name);
    words_add(&argv, machine->engine->program, "run", "--interactive", "--pull=never",
              "--log-driver=none", "--hostname=sandbox", "--user=0:0", "--entrypoint=/bin/sh");
    words_add(&argv, "--detach-keys="); /* or Podman would look for Ctrl-P in the messages */
    words_add(&argv, "--add-host=sandbox:127.0.0.1"); /* sudo looks its own host up */
    words_printf(&argv, "--name=%s", machine->name);
    words_printf(&argv, "--label=" LABEL "=%s", machine->name);
    if (!machine->without_limits) {
        words_printf(&argv, "--memory=%ldm", recipe->memory_mb);
        words_printf(&argv, "--pids-limit=%ld", recipe->processes);
    }
    if (machine->keeps_rlimits) {
        keep_rlimit(&argv, "nofile", RLIMIT_NOFILE, OPEN_FILES_MOST);
        keep_rlimit(&argv, "nproc", RLIMIT_NPROC, PROCESSES_MOST);
    }
    /* Provisioning needs the network, and no member can act in that container. */
    if (machine->without_network || (recipe->offline && machine->phase != PHASE_BUILDING))
        words_add(&argv, "--network=none");
    /* A snapshot holds no volume. Docker has no such flag, so there the save names them. */
    if (strcmp(machine->engine->name, "podman") == 0)
        words_add(&argv, "--image-volume=ignore");
    capabilities_add_flags(recipe->capabilities,
                           !machine->without_network_rights && machine->phase != PHASE_BUILDING,
                           &argv);
    if (recipe->gui)
        words_add(&argv, "--shm-size=512m");
    words_add(&argv, machine->image_to_run);
    machine_add_bootstrap(machine, &argv);

    machine->exists = true;
    machine_attach(machine, (struct spawn){words_list(&argv), words_list(&recipe->env), "/"}, true,
                   after_hello, after_refusal);
    words_free(&argv);
}

/* Everything that provisioning's result depends on. */
static char *cache_tag(const struct machine *machine)
{
    const struct recipe *recipe = &machine->recipe;
    struct stat goose = {0};
    struct buf inputs = {0};
    uint8_t hash[crypto_generichash_BYTES_MIN];
    char hex[sizeof hash * 2 + 1];

    if (recipe->goose)
        stat(recipe->goose, &goose);
    buf_printf(&inputs, "%s %d %d %lld %lld\n", machine->image_id, recipe->gui, recipe->wants_goose,
               (long long)goose.st_size, (long long)goose.st_mtime);
    buf_put_span(&inputs, buf_span(&recipe->script));
    crypto_generichash(hash, sizeof hash, inputs.data, inputs.len, NULL, 0);
    buf_free(&inputs);
    return repository("cache", sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
}

static void use_image(struct machine *machine)
{
    struct stat marked;

    if (!machine->recipe.script.len && !machine->recipe.goose) {
        run_image(machine, PHASE_FINAL, machine->image_id);
        return;
    }
    machine->cache_tag = cache_tag(machine);
    char *marker = incomplete_marker(machine);
    machine->incomplete = stat(marker, &marked) == 0;
    free(marker);
    if (machine->incomplete && time(NULL) - marked.st_mtime > RETRY_INCOMPLETE_S) {
        build(machine);
        return;
    }
    /* Running it is the quickest way to learn whether it is there. */
    run_image(machine, PHASE_TRYING_CACHE, machine->cache_tag);
}

static void after_pull(struct machine *machine, const struct collected *result)
{
    struct why what;

    why_write(&what, "%s cannot get %.80s", machine->engine->name, machine->recipe.image);
    if (result->status == 0)
        find_image(machine);
    else
        machine_fail_because(machine, what.text, result->errors);
}

static void after_inspect(struct machine *machine, const struct collected *result)
{
    char *id = text_clean_line(span_text(result->output));
    bool missing = mentions(result->errors, WORDS("image not known", "no such"));

    set_text(&machine->image_id, id);
    if (result->status == 0 && !image_name_check(id, NULL)) {
        use_image(machine);
    } else if (!missing || machine->pulled || strstr(result->errors, "connect")) {
        struct why what;

        why_write(&what, "%s does not work", machine->engine->name);
        machine_fail_because(machine, what.text, result->errors);
    } else {
        machine->pulled = true;
        set_text(&machine->recipe.image, image_name_qualify(machine->recipe.image));
        machine_say(machine, "downloading %s", machine->recipe.image);
        machine_run(machine, WORDS("pull", machine->recipe.image), CLOCK_NEVER, after_pull);
    }
}

static void find_image(struct machine *machine)
{
    machine_run(machine, WORDS("image", "inspect", "--format={{.Id}}", machine->recipe.image),
                ENGINE_ANSWER_MS, after_inspect);
}

static void start(struct machine *machine)
{
    if (!machine->recipe.snapshot) {
        find_image(machine);
        return;
    }
    machine->image_to_run = repository("snapshot", machine->recipe.snapshot);
    run_container(machine);
}

static void after_snapshot_commit(struct machine *machine, const struct collected *result)
{
    engine_reason(result->errors, &machine->trouble);
    machine_saved(machine, result->status == 0 ? NULL : machine->trouble.text);
}

static void add_left_out(void *context, const char *folder)
{
    struct machine *machine = context;

    words_add(&machine->left_out, folder);
}

static void after_mounts(struct machine *machine, const struct collected *result)
{
    if (result->status != 0) {
        after_snapshot_commit(machine, result);
        return;
    }
    char *image = repository("snapshot", machine->label_to_save);

    split_text(result->output, add_left_out, machine);
    machine_run(machine, WORDS("commit", machine->name, image), COMMIT_MS, after_snapshot_commit);
    free(image);
}

static void save(struct machine *machine, const char *label UNUSED)
{
    machine_run(machine,
                WORDS("container", "inspect",
                      "--format={{range .Mounts}}{{println .Destination}}{{end}}", machine->name),
                ENGINE_ANSWER_MS, after_mounts);
}

static void list_snapshots(struct words *argv)
{
    char *name = repository("snapshot", NULL);

    words_add(argv, "images", "--format={{.Repository}}:{{.Tag}}", name);
    free(name);
}

static char *snapshot_label(const char *line)
{
    char *prefix = repository("snapshot", "");
    char *label = span_starts(span_text(line), prefix) ? xstrdup(line + strlen(prefix)) : NULL;

    free(prefix);
    return label;
}

static void remove_snapshot(struct words *argv, const char *label)
{
    char *image = repository("snapshot", label);

    words_add(argv, "rmi", image);
    free(image);
}

static void list_sandboxes(struct words *argv)
{
    words_add(argv, "ps", "--all", "--format={{.Names}}");
    words_printf(argv, "--filter=label=%s", LABEL);
}

const struct driver container_driver = {
    .start = start,
    .save = save,
    .probe = list_sandboxes,
    .list_snapshots = list_snapshots,
    .snapshot_label = snapshot_label,
    .remove_snapshot = remove_snapshot,
    .list_sandboxes = list_sandboxes,
    .remove = remove_container,
    .recovery = recovery,
};
