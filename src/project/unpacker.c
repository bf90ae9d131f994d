/* Each step is one git command, and starts the next. They are in reverse order below.
 *
 * The pack goes to index-pack itself, because git fetch checks the objects of a bundle only since
 * version 2.46. */
#include "project/unpacker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

#define EMPTY_PACK_MAX 44
/* Old tools wrote these faults into many a real history, and they do no harm. */
#define STRICT                                                                                     \
    "--strict=zeroPaddedFilemode=ignore,zeroPaddedDate=ignore,badTimezone=ignore,"                 \
    "missingSpaceBeforeDate=ignore,missingSpaceBeforeEmail=ignore,missingNameBeforeEmail=ignore"
/* The first of the ignored files here that are in the way of the commit $0. */
#define LIST_ENDANGERED                                                                            \
    "git diff-index --cached -z --name-only --diff-filter=D \"$0\" | "                             \
    "xargs -0r git --literal-pathspecs ls-files --others --ignored --exclude-standard -- | "       \
    "head -n 20"

struct unpacker {
    const struct unpacker_events *events;
    void *context;
    const struct header *header;
    const char *wanted_branch;
    struct git *git;
    char *checkout;
    bool made_folder;
    char *pack; /* its path, less the ending */
    uint64_t received;
    bool is_receiving, is_kept;
    char *branches; /* a line for each: name, commit, and where it is checked out */
    char *branch;
    struct unpacked result;
};

static bool has_failed(struct unpacker *unpacker, const char *failure)
{
    if (failure)
        unpacker->events->done(unpacker->context, NULL, failure);
    return failure;
}

static void on_finished(void *context, const char *output UNUSED, const char *failure)
{
    struct unpacker *unpacker = context;

    if (!has_failed(unpacker, failure))
        unpacker->events->done(unpacker->context, &unpacker->result, NULL);
}

static void on_endangered(void *context, const char *output, const char *failure UNUSED)
{
    struct unpacker *unpacker = context;

    unpacker->result.endangered = *output ? output : NULL;
    on_finished(unpacker, output, NULL);
}

static void on_branch_set(void *context, const char *output, const char *failure)
{
    struct unpacker *unpacker = context;

    unpacker->is_kept = !failure;
    if (failure) {
        on_finished(unpacker, output, failure);
        return;
    }
    if (!unpacker->result.is_new_checkout) {
        git_start_other(unpacker->git, WORDS("sh", "-c", (LIST_ENDANGERED), unpacker->header->tip),
                        &(struct git_events){.done = on_endangered});
        return;
    }
    /* With no settings there is no filter that the sandbox's attributes could start. */
    git_set_env(unpacker->git, "GIT_CONFIG_GLOBAL=/dev/null");
    git_set_env(unpacker->git, "GIT_CONFIG_NOSYSTEM=1");
    git_run(unpacker->git, WORDS("reset", "-q", "--hard", unpacker->header->tip), on_finished);
}

/* What follows `name` on its line of the list. False if it has none. */
static bool find_branch(const char *list, const char *name, struct span *rest)
{
    for (struct span lines = span_text(list); lines.len;) {
        *rest = span_take(&lines, '\n');
        if (span_equal(span_take(rest, ' '), span_text(name)))
            return true;
    }
    return false;
}

/* The first name that is free, or whose branch can move on without losing or disturbing anything.
 * Returns the commit that it is at. */
static struct span choose_branch(struct unpacker *unpacker, const char *behind_tip)
{
    struct unpacked *result = &unpacker->result;
    struct span worktree, ignored;

    unpacker->branch = xstrdup(unpacker->wanted_branch);
    for (int number = 2; find_branch(unpacker->branches, unpacker->branch, &worktree); number++) {
        struct span commit = span_take(&worktree, ' ');
        bool is_there = span_equal(commit, span_text(unpacker->header->tip));
        if (is_there || (!worktree.len && find_branch(behind_tip, unpacker->branch, &ignored))) {
            result->outcome = is_there ? BRANCH_UNCHANGED : BRANCH_MOVED;
            return commit;
        }
        result->is_renamed = true;
        free(unpacker->branch);
        unpacker->branch = xasprintf("%s-%d", unpacker->wanted_branch, number);
    }
    result->outcome = BRANCH_MADE;
    return span_text("");
}

static void on_branches_behind(void *context, const char *output, const char *failure)
{
    struct unpacker *unpacker = context;
    struct words args = {0};

    if (has_failed(unpacker, failure))
        return;
    struct span old = choose_branch(unpacker, output);
    unpacker->result.branch = unpacker->branch;
    words_add(&args, "update-ref", "-m", "hackhouse: pull");
    words_printf(&args, "refs/heads/%s", unpacker->branch);
    words_add(&args, unpacker->header->tip);
    words_printf(&args, "%.*s", (int)old.len, old.data);
    git_run(unpacker->git, words_list(&args), on_branch_set);
    words_free(&args);
}

static void list_branches(struct unpacker *unpacker, bool only_behind, git_done *done)
{
    struct words args = {0};

    words_add(&args, "for-each-ref", "--format=%(refname:strip=2) %(objectname) %(worktreepath)");
    if (only_behind)
        words_add(&args, "--merged", unpacker->header->tip);
    words_printf(&args, "refs/heads/%s*", unpacker->wanted_branch);
    git_run(unpacker->git, words_list(&args), done);
    words_free(&args);
}

static void on_branches(void *context, const char *output, const char *failure)
{
    struct unpacker *unpacker = context;

    if (has_failed(unpacker, failure))
        return;
    unpacker->branches = xstrdup(output);
    list_branches(unpacker, true, on_branches_behind);
}

static void on_connected(void *context, const char *output UNUSED, const char *failure)
{
    if (!has_failed(context, failure))
        list_branches(context, false, on_branches);
}

static void on_indexed(void *context, const char *output UNUSED, const char *failure)
{
    struct unpacker *unpacker = context;
    struct why why;

    unpacker->is_receiving = false;
    if (failure && unpacker->header->shallow.len && !unpacker->result.is_new_checkout)
        why_write(&why,
                  "git refused what came (the project is shallow, so a clone must have the "
                  "commit that it started from; a new folder need not): %s",
                  failure);
    else if (failure)
        why_write(&why, "git refused what came: %s", failure);
    if (!has_failed(unpacker, failure ? why.text : NULL))
        git_run(unpacker->git,
                WORDS("rev-list", "--quiet", "--objects", unpacker->header->tip, "--not", "--all"),
                on_connected);
}

static void on_drained(void *context)
{
    struct unpacker *unpacker = context;

    unpacker->events->drained(unpacker->context);
}

static void on_commits(void *context, const char *output, const char *failure)
{
    static const struct git_events events = {.drained = on_drained, .done = on_indexed};
    struct unpacker *unpacker = context;
    struct words args = {0};
    struct statvfs disk;

    if (has_failed(unpacker, failure))
        return;
    words_add(&args, "index-pack", "--stdin", (STRICT));
    if (statvfs(unpacker->checkout, &disk) == 0)
        words_printf(&args, "--max-input-size=%llu",
                     (unsigned long long)disk.f_bavail * disk.f_frsize / 2 + 1);
    words_printf(&args, "%s.pack", unpacker->pack);
    git_start(unpacker->git, words_list(&args), &events);
    words_free(&args);
    unpacker->is_receiving = git_process(unpacker->git);
    unpacker->events->has(unpacker->context, output);
}

static void on_folders(void *context, const char *output, const char *failure)
{
    struct unpacker *unpacker = context;
    struct span rest = span_text(output), below = span_take(&rest, '\n'),
                format = span_take(&rest, '\n');
    const char *theirs = git_object_format(unpacker->header->tip);
    uint8_t random[20];
    char name[2 * sizeof random + 1];

    if (below.len || (failure && strstr(failure, "not a git repository")))
        failure = "that is neither the top of a git checkout nor an empty folder";
    else if (!failure && !span_equal(format, span_text(theirs)))
        failure = "that checkout names its objects by another hash than the project does";
    if (has_failed(unpacker, failure))
        return;
    /* A name of our own, so that a pack that is cut off can be found and removed. */
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(name, sizeof name, random, sizeof random);
    unpacker->pack = xasprintf("%s/%.*s/pack-%s", span_starts(rest, "/") ? "" : unpacker->checkout,
                               (int)rest.len, rest.data, name);
    git_run(unpacker->git, WORDS("rev-list", "--max-count=1000", "--all"), on_commits);
}

static void look_at_checkout(struct unpacker *unpacker)
{
    git_run(
        unpacker->git,
        WORDS("rev-parse", "--show-prefix", "--show-object-format", "--git-path", "objects/pack"),
        on_folders);
}

static void on_made(void *context, const char *output UNUSED, const char *failure)
{
    struct unpacker *unpacker = context;
    struct span shallow = buf_span(&unpacker->header->shallow);

    if (!failure && shallow.len) {
        char *path = xasprintf("%s/.git/shallow", unpacker->checkout);
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd < 0 || !file_write_all(fd, shallow))
            failure = strerror(errno);
        if (fd >= 0)
            close(fd);
        free(path);
    }
    if (!has_failed(unpacker, failure))
        look_at_checkout(unpacker);
}

static bool is_empty_folder(const char *path)
{
    DIR *folder = opendir(path);
    int entries = 0;

    if (!folder)
        return false;
    while (entries <= 2 && readdir(folder))
        entries++;
    closedir(folder);
    return entries <= 2;
}

enum err unpacker_start(struct event_base *base, const char *path, const struct header *header,
                        const char *branch, const struct unpacker_events *events, void *context,
                        struct unpacker **out, struct why *why)
{
    bool is_missing = access(path, F_OK) != 0;
    char *checkout;

    if (!spawn_is_found("git"))
        return fail_with(why, ERR_MISSING, "that needs git on this machine; install it");
    if (is_missing && file_make_folders(path, 0777, why))
        return ERR_SYSTEM;
    if (!(checkout = realpath(path, NULL)))
        return fail_with(why, ERR_SYSTEM, "%s", strerror(errno));

    struct unpacker *unpacker = *out = xmalloc(sizeof *unpacker);
    *unpacker = (struct unpacker){
        .events = events,
        .context = context,
        .header = header,
        .wanted_branch = branch,
        .git = git_new(base, checkout, unpacker),
        .checkout = checkout,
        .made_folder = is_missing,
        .result = {.checkout = checkout, .is_new_checkout = is_empty_folder(checkout)},
    };
    git_set_env(unpacker->git, "GIT_DEFAULT_HASH=%s", git_object_format(header->tip));
    if (unpacker->result.is_new_checkout)
        git_run(unpacker->git, WORDS("init", "-q"), on_made);
    else
        look_at_checkout(unpacker);
    return ERR_OK;
}

void unpacker_write(struct unpacker *unpacker, struct span bytes)
{
    unpacker->received += bytes.len;
    if (unpacker->is_receiving)
        process_write(git_process(unpacker->git), bytes);
}

bool unpacker_is_full(const struct unpacker *unpacker)
{
    return unpacker->is_receiving && process_queued(git_process(unpacker->git));
}

void unpacker_end(struct unpacker *unpacker)
{
    if (unpacker->is_receiving)
        process_close_input(git_process(unpacker->git));
}

static void remove_named(const char *start, const char *ending)
{
    char *path = xasprintf("%s%s", start, ending);

    file_remove_tree(path);
    free(path);
}

void unpacker_free(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    git_free(unpacker->git);
    /* Once `branch` is chosen the command that sets it has run, and may have got that far. */
    if (unpacker->pack && (!unpacker->branch || unpacker->received <= EMPTY_PACK_MAX)) {
        for (const char *const *ending = WORDS(".idx", ".rev", ".pack"); *ending; ending++)
            remove_named(unpacker->pack, *ending);
    }
    if (!unpacker->is_kept && unpacker->result.is_new_checkout)
        remove_named(unpacker->checkout, "/.git");
    if (!unpacker->is_kept && unpacker->made_folder)
        rmdir(unpacker->checkout);
    free(unpacker->branch);
    free(unpacker->branches);
    free(unpacker->pack);
    free(unpacker->checkout);
    free(unpacker);
}
