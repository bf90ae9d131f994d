/* Each step is one git command, and starts the next. They are in reverse order below. */
#include "project/packer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/process/split.h"

#define SHALLOW_MAX ((size_t)512 << 10)
#define GITLINK "160000 "

struct packer {
    const struct packer_events *events;
    void *context;
    struct git *git;
    char *top, *git_folder, *common_folder;
    char *scratch; /* an index, the objects that the checkout does not have, and the pack */
    char *commit_tree;
    struct checkout_facts facts;
    struct buf entry; /* of the index, until its end has come */
    bool has_attributes;
    struct buf preamble, wanted;
};

static bool exists_in(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name);
    bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}

static enum err explain_no_checkout(const char *folder, struct why *why)
{
    char *above = xstrdup(folder), *slash;

    while ((slash = strrchr(above, '/')) && (*slash = '\0', !exists_in(above, ".git")))
        ;
    if (exists_in(folder, "HEAD") && exists_in(folder, "objects"))
        why_write(why, "%.200s is a bare repository; clone it, and name the clone", folder);
    else if (slash)
        why_write(why,
                  "%.120s is a subfolder of the checkout %.120s; name that to bring in all of it, "
                  "or copy this folder alone with /sbx put",
                  folder, above);
    else
        why_write(why, "%.200s is not a git checkout; run git init there, or copy it with /sbx put",
                  folder);
    free(above);
    return ERR_USAGE;
}

enum err packer_find_checkout(const char *path, char **out, struct why *why)
{
    char *folder = realpath(path, NULL);
    enum err err = ERR_OK;

    if (!folder || !exists_in(folder, "."))
        err =
            fail_with(why, ERR_MISSING, "cannot open the folder %.300s: %s", path, strerror(errno));
    else if (!exists_in(folder, ".git"))
        err = explain_no_checkout(folder, why);
    else if (!spawn_is_found("git"))
        err = fail_with(why, ERR_MISSING, "a project needs git on this machine; install it");
    if (err)
        free(folder);
    *out = err ? NULL : folder;
    return err;
}

static bool has_failed(struct packer *packer, const char *failure)
{
    if (failure)
        packer->events->done(packer->context, failure);
    return failure;
}

/* Sending */

static void on_pack_data(void *context, struct span bytes)
{
    struct packer *packer = context;

    packer->events->data(packer->context, bytes);
}

static void on_sent(void *context, const char *output UNUSED, const char *failure)
{
    struct packer *packer = context;

    packer->events->done(packer->context, failure);
}

static long long size_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (long long)status.st_size : 0;
}

static void on_packed(void *context, const char *name, const char *failure)
{
    static const struct git_events events = {.output = on_pack_data, .done = on_sent};
    struct packer *packer = context;
    struct why why;

    if (failure && packer->facts.lacks_history) {
        why_write(&why,
                  "this partial clone lacks some of its files, which git sparse-checkout "
                  "disable fetches: %s",
                  failure);
        failure = why.text;
    }
    if (has_failed(packer, failure))
        return;
    char *pack = xasprintf("%s/all-%s.pack", packer->scratch, name);
    char *index = xasprintf("%s/all-%s.idx", packer->scratch, name);
    buf_printf(&packer->preamble, "%s %lld %lld\n", name, size_of(pack), size_of(index));
    git_start_other(packer->git, WORDS("cat", pack, index), &events);
    free(pack);
    free(index);
    packer->events->data(packer->context, buf_span(&packer->preamble));
}

static void on_wanted_written(void *context UNUSED)
{
}

void packer_send(struct packer *packer)
{
    static const struct git_events events = {.drained = on_wanted_written, .done = on_packed};
    char *prefix = xasprintf("%s/all", packer->scratch);

    /* Deltas that are stored get reused. Looking for new ones is not worth it on one machine.
     * Git makes an index only for a pack that goes to a file. */
    git_start(packer->git,
              WORDS("-c", "pack.packSizeLimit=0", "-c", "core.fsync=none", "pack-objects", "-q",
                    "--revs", "--delta-base-offset", "--window=0", "--compression=1", prefix),
              &events);
    free(prefix);
    if (git_process(packer->git)) {
        process_write(git_process(packer->git), buf_span(&packer->wanted));
        process_close_input(git_process(packer->git));
    }
}

void packer_pause(struct packer *packer, bool paused)
{
    if (packer->git && git_process(packer->git))
        process_pause(git_process(packer->git), paused);
}

void packer_stop(struct packer *packer)
{
    git_free(packer->git);
    packer->git = NULL;
}

/* Looking */

static void on_tags(void *context, const char *output, const char *failure)
{
    struct packer *packer = context;
    const struct checkout_facts *facts = &packer->facts;

    if (has_failed(packer, failure))
        return;
    for (struct span rest = span_text(output); rest.len;) {
        struct span line = span_take(&rest, '\n');
        buf_printf(&packer->preamble, "%.*s\n", (int)line.len, line.data);
        line = span_take(&line, ' ');
        buf_printf(&packer->wanted, "%.*s\n", (int)line.len, line.data);
    }
    buf_put_text(&packer->preamble, "\n");
    if (*facts->commit)
        buf_printf(&packer->wanted, "%s\n", facts->commit);
    buf_printf(&packer->wanted, "%s\n%s\n", facts->staged_tree, facts->working_tree);
    packer->events->ready(packer->context, facts);
}

static void list_history(struct packer *packer)
{
    const char *commit = packer->facts.commit;
    char *shallow = xasprintf("%s/shallow", packer->common_folder);
    struct why why;
    enum err err = file_read(shallow, SHALLOW_MAX, &packer->preamble, &why);

    free(shallow);
    if (has_failed(packer, err && err != ERR_MISSING ? why.text : NULL))
        return;
    if (*commit && packer->facts.lacks_history) {
        buf_printf(&packer->preamble, "%s\n", commit);
        buf_printf(&packer->wanted, "--shallow %s\n", commit);
    }
    if (!*commit)
        on_tags(packer, "", NULL);
    else
        git_run(packer->git,
                WORDS("for-each-ref", "--format=%(objectname) %(refname)",
                      packer->facts.lacks_history ? "--points-at" : "--merged", commit,
                      "refs/tags"),
                on_tags);
}

static void count_lfs_files(void *context, struct span bytes)
{
    struct packer *packer = context;

    for (size_t i = 0; i < bytes.len; i++)
        packer->facts.lfs_files += !bytes.data[i];
}

static void on_lfs_counted(void *context, const char *output UNUSED, const char *failure)
{
    if (!has_failed(context, failure))
        list_history(context);
}

static void take_entry(struct packer *packer, const char *entry)
{
    const char *path = entry + strcspn(entry, "\t");

    packer->has_attributes |= strstr(path, ".gitattributes") != NULL;
    if (!*path++ || !span_starts(span_text(entry), GITLINK))
        return;
    char *folder = xasprintf("%s/%s", packer->top, path);
    if (exists_in(folder, ".git"))
        words_add(&packer->facts.submodules, path);
    else
        packer->facts.absent_submodules++;
    free(folder);
}

static void on_entries(void *context, struct span bytes)
{
    struct packer *packer = context;

    for (; split_record(&packer->entry, &bytes, '\0', SIZE_MAX); packer->entry.len = 0)
        take_entry(packer, buf_text(&packer->entry));
}

static void on_listed(void *context, const char *output UNUSED, const char *failure)
{
    static const struct git_events events = {.output = count_lfs_files, .done = on_lfs_counted};
    struct packer *packer = context;

    if (has_failed(packer, failure))
        return;
    if (packer->has_attributes)
        git_start(packer->git, WORDS("ls-files", "-z", ":(attr:filter=lfs)"), &events);
    else
        list_history(packer);
}

static void on_working_tree(void *context, const char *output, const char *failure)
{
    static const struct git_events events = {.output = on_entries, .done = on_listed};
    struct packer *packer = context;

    if (has_failed(packer, failure))
        return;
    packer->facts.working_tree = xstrdup(output);
    packer->facts.has_uncommitted_work = strcmp(output, packer->commit_tree) != 0;
    git_start(packer->git, WORDS("ls-files", "-z", "--stage"), &events);
}

static void on_added(void *context, const char *output UNUSED, const char *failure)
{
    struct packer *packer = context;

    if (!has_failed(packer, failure))
        git_run(packer->git, WORDS("write-tree"), on_working_tree);
}

static void on_staged_tree(void *context, const char *output, const char *failure)
{
    struct packer *packer = context;

    if (failure && strstr(failure, ": unmerged"))
        failure = "it has conflicts that are not resolved; git status lists them";
    if (has_failed(packer, failure))
        return;
    packer->facts.staged_tree = xstrdup(output);
    git_run(packer->git,
            WORDS("-c", "advice.addEmbeddedRepo=false", "-c", "core.safecrlf=false", "-c",
                  "core.bigFileThreshold=1", "add", "--all"),
            on_added);
}

/* A C-style quoted path may hold the colon that would otherwise part two. */
static void put_quoted(struct buf *out, const char *path)
{
    buf_put_u8(out, '"');
    for (; *path; path++)
        buf_printf(out, strchr("\"\\", *path) ? "\\%c" : "%c", *path);
    buf_put_text(out, "/objects\"");
}

static void on_index_copied(void *context, const char *output UNUSED, const char *failure)
{
    struct packer *packer = context;
    struct buf objects = {0};

    if (has_failed(packer, failure))
        return;
    put_quoted(&objects, packer->common_folder);
    git_set_env(packer->git, "GIT_ALTERNATE_OBJECT_DIRECTORIES=%s", buf_text(&objects));
    git_set_env(packer->git, "GIT_OBJECT_DIRECTORY=%s", packer->scratch);
    git_set_env(packer->git, "GIT_INDEX_FILE=%s/index", packer->scratch);
    buf_free(&objects);
    git_run(packer->git, WORDS("write-tree"), on_staged_tree);
}

static void on_promisors(void *context, const char *output, const char *failure UNUSED)
{
    struct packer *packer = context;
    struct why why;

    packer->facts.lacks_history = *output;
    packer->scratch = xasprintf("%s/hackhouse-XXXXXX", file_temporary_folder());
    if (!mkdtemp(packer->scratch)) {
        why_write(&why, "cannot make %s: %s", packer->scratch, strerror(errno));
        *packer->scratch = '\0';
        has_failed(packer, why.text);
    } else if (exists_in(packer->git_folder, "index")) {
        /* Git goes by the index's own time to tell which entries it can trust. */
        char *index = xasprintf("%s/index", packer->git_folder);
        git_start_other(packer->git, WORDS("cp", "-p", index, packer->scratch),
                        &(struct git_events){.done = on_index_copied});
        free(index);
    } else {
        on_index_copied(packer, "", NULL);
    }
}

static char *take_line(struct span *rest)
{
    struct span line = span_take(rest, '\n');

    return xstrndup(line.len ? (const char *)line.data : "", line.len);
}

static void on_commit(void *context, const char *output, const char *failure)
{
    struct packer *packer = context;
    struct span rest = span_text(failure ? "" : output);

    if (has_failed(packer, *packer->facts.branch ? NULL : failure))
        return;
    packer->facts.commit = take_line(&rest);
    packer->commit_tree = take_line(&rest);
    git_run(packer->git,
            WORDS("config", "--get-regexp", "^(extensions\\.partialclone|remote\\..*\\.promisor)$"),
            on_promisors);
}

static void on_branch(void *context, const char *output, const char *failure UNUSED)
{
    struct packer *packer = context;

    packer->facts.branch = xstrdup(output);
    git_run(packer->git, WORDS("rev-parse", "HEAD^{commit}", "HEAD^{tree}"), on_commit);
}

static enum err check_nothing_under_way(const struct packer *packer, struct why *why)
{
    static const struct {
        const char *mark, *command;
    } operations[] = {
        {"rebase-apply/applying", "am"},     {"rebase-apply", "rebase"},
        {"rebase-merge", "rebase"},          {"MERGE_HEAD", "merge"},
        {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
    };

    for (size_t i = 0; i < COUNT(operations); i++) {
        const char *command = operations[i].command;
        if (exists_in(packer->git_folder, operations[i].mark))
            return fail_with(
                why, ERR_DENIED,
                "a git %s is under way there; end it with git %s --continue or --abort", command,
                command);
    }
    return ERR_OK;
}

static void on_folders(void *context, const char *output, const char *failure)
{
    struct packer *packer = context;
    struct span rest = span_text(output);
    char *top = take_line(&rest), *common = take_line(&rest);
    bool is_top = strcmp(top, packer->top) == 0;
    struct why why;

    packer->git_folder = take_line(&rest);
    packer->common_folder =
        *common == '/' ? xstrdup(common) : xasprintf("%s/%s", packer->top, common);
    free(top);
    free(common);
    if (!failure && (!is_top || rest.len))
        failure = "git does not take it for the top of a checkout";
    if (!failure && check_nothing_under_way(packer, &why))
        failure = why.text;
    if (!has_failed(packer, failure))
        git_run(packer->git, WORDS("symbolic-ref", "-q", "HEAD"), on_branch);
}

struct packer *packer_start(struct event_base *base, const char *checkout,
                            const struct packer_events *events, void *context)
{
    struct packer *packer = xmalloc(sizeof *packer);

    *packer = (struct packer){.events = events,
                              .context = context,
                              .git = git_new(base, checkout, packer),
                              .top = xstrdup(checkout)};
    git_run(packer->git,
            WORDS("rev-parse", "--show-toplevel", "--git-common-dir", "--absolute-git-dir"),
            on_folders);
    return packer;
}

void packer_free(struct packer *packer)
{
    if (!packer)
        return;
    git_free(packer->git);
    if (packer->scratch)
        file_remove_tree(packer->scratch);
    words_free(&packer->facts.submodules);
    buf_free(&packer->entry);
    buf_free(&packer->preamble);
    buf_free(&packer->wanted);
    free(packer->facts.branch);
    free(packer->facts.commit);
    free(packer->facts.staged_tree);
    free(packer->facts.working_tree);
    free(packer->commit_tree);
    free(packer->scratch);
    free(packer->common_folder);
    free(packer->git_folder);
    free(packer->top);
    free(packer);
}
