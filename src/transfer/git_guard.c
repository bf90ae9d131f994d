/* Names are compared in any case of letters, as some file systems do. */
#include "transfer/git_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "transfer/git_config.h"
#include "transfer/name.h"
#include "transfer/walk.h"

#define TEXT_MAX ((size_t)1 << 20)
#define HOOK_NAME_MAX 64

/* What a folder is to git. It can be several things. */
enum role {
    REPOSITORY = 1 << 0,
    HOOKS = 1 << 1,
    REBASE = 1 << 2, /* or a cherry-pick or a revert that is under way */
};

struct git_guard {
    int root;
    struct notes *notes;
    struct walk *walk;
    unsigned roles[1 + WALK_DEPTH_MAX]; /* of the folders that are being read, by depth */
};

static bool holds(int folder, const char *name)
{
    struct stat info;

    return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0;
}

/* By what it holds, since bare repositories and those of submodules and worktrees have any name. */
static bool is_repository(int parent, const char *name)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool is = !strcasecmp(name, ".git") || (holds(folder, "objects") && holds(folder, "refs")) ||
              (holds(folder, "HEAD") && holds(folder, "commondir"));

    if (folder >= 0)
        close(folder);
    return is;
}

static bool is_named(const struct walk_entry *entry, const char *name)
{
    return !strcasecmp(entry->name, name);
}

static bool is_named_as_rebase(const struct walk_entry *entry)
{
    return is_named(entry, "rebase-merge") || is_named(entry, "sequencer");
}

/* Follows a link, as git would. False unless it is a file within TEXT_MAX that can be read. */
static bool read_text(const struct walk_entry *entry, struct stat *info, struct buf *out)
{
    int file = openat(entry->parent, entry->name, O_RDONLY | O_CLOEXEC);
    bool is_read = file >= 0 && fstat(file, info) == 0 && S_ISREG(info->st_mode) &&
                   (size_t)info->st_size <= TEXT_MAX;

    if (is_read && info->st_size)
        is_read = read(file, buf_extend(out, (size_t)info->st_size), (size_t)info->st_size) ==
                  info->st_size;
    if (file >= 0)
        close(file);
    return is_read;
}

/* From here on, false is a failure, with errno set. */

/* A new name, unlike a new mode, works for links and on every file system. */
static bool set_aside(struct git_guard *guard, const struct walk_entry *entry, const char *what)
{
    char *name = xasprintf("%s.off", entry->name);

    for (unsigned number = 2; holds(entry->parent, name); number++) {
        free(name);
        name = xasprintf("%s.%u.off", entry->name, number);
    }
    char *cause = xasprintf("%s; it is now called %s", what, name);
    notes_add(guard->notes, FATE_SWITCHED_OFF, entry->path, cause);
    bool is_moved = renameat(entry->parent, entry->name, entry->parent, name) == 0;
    free(cause);
    free(name);
    return is_moved;
}

/* With a new file, as the old one may have other names. */
static bool replace(const struct walk_entry *entry, const struct stat *info, struct span text)
{
    if (unlinkat(entry->parent, entry->name, 0) != 0)
        return false;
    int file = openat(entry->parent, entry->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      info->st_mode & 0777);
    if (file < 0)
        return false;
    bool is_written = file_write_all(file, text);
    return close(file) == 0 && is_written;
}

static bool rewrite(struct git_guard *guard, const struct walk_entry *entry,
                    void (*filter)(struct span, size_t, struct buf *, struct buf *))
{
    struct buf old = {0}, new = {0}, names = {0};
    struct stat info;
    bool is_done = true;

    if (!read_text(entry, &info, &old)) {
        is_done = set_aside(guard, entry, "git settings that cannot be checked");
    } else {
        filter(buf_span(&old), entry->depth, &new, &names);
        /* What a link leads to could change with the next checkout. */
        if (names.len || S_ISLNK(entry->info.st_mode))
            is_done = replace(entry, &info, buf_span(&new));
    }
    if (names.len) {
        buf_put_text(&names, ", which could run programs; see the comments there");
        notes_add(guard->notes, FATE_SWITCHED_OFF, entry->path, buf_text(&names));
    }
    buf_free(&old);
    buf_free(&new);
    buf_free(&names);
    return is_done;
}

/* A file that holds a path after `prefix`. Outside the copy, git would find settings that we have
 * not seen, and would change a repository of this user's. */
static bool check_pointer(struct git_guard *guard, const struct walk_entry *entry,
                          const char *prefix)
{
    struct buf text = {0};
    struct stat info;

    if (fstatat(entry->parent, entry->name, &info, 0) == 0 && S_ISDIR(info.st_mode))
        return true;
    bool is_safe = read_text(entry, &info, &text);
    while (text.len && strchr("\r\n", text.data[text.len - 1]))
        text.len--;
    if (is_safe && span_starts(buf_span(&text), prefix))
        is_safe = name_path_stays_inside(buf_text(&text) + strlen(prefix), entry->depth);
    buf_free(&text);
    return is_safe || set_aside(guard, entry, "it may point git outside the folder");
}

/* Git runs git-merge-STRATEGY, which with a slash is a path in the working tree. */
static bool check_strategy(struct git_guard *guard, const struct walk_entry *entry)
{
    struct buf text = {0};
    struct stat info;
    bool is_safe = read_text(entry, &info, &text) && !strchr(buf_text(&text), '/');

    buf_free(&text);
    return is_safe || set_aside(guard, entry, "a program for git to merge with");
}

/* Not samples, nor what is off already: no hook's name has a dot. */
static bool is_hook(const struct walk_entry *entry)
{
    return entry->info.st_mode & 0111 && !strchr(entry->name, '.') &&
           strlen(entry->name) <= HOOK_NAME_MAX;
}

static bool check_file(struct git_guard *guard, const struct walk_entry *entry, unsigned roles)
{
    bool is_link = S_ISLNK(entry->info.st_mode);

    if (is_named(entry, ".git"))
        return check_pointer(guard, entry, "gitdir: ");
    if (roles & HOOKS && is_hook(entry))
        return set_aside(guard, entry, "a git hook");
    if (roles & REBASE && is_named(entry, "git-rebase-todo"))
        return rewrite(guard, entry, git_todo_filter);
    if (roles & REBASE && (is_named(entry, "strategy") || is_named(entry, "opts")))
        return check_strategy(guard, entry);
    if (!(roles & REPOSITORY))
        return true;
    if (is_named(entry, "config") || is_named(entry, "config.worktree"))
        return rewrite(guard, entry, git_config_filter);
    if (is_named(entry, "commondir"))
        return check_pointer(guard, entry, "");
    if (is_link && (is_named(entry, "hooks") || is_named_as_rebase(entry)))
        return set_aside(guard, entry, "a link to programs for git to run");
    return true;
}

static unsigned roles_of_folder(const struct walk_entry *entry, unsigned outer)
{
    unsigned roles = is_repository(entry->parent, entry->name) ? REPOSITORY : 0;

    if (outer & REPOSITORY && is_named(entry, "hooks"))
        roles |= HOOKS;
    if (outer & REPOSITORY && is_named_as_rebase(entry))
        roles |= REBASE;
    return roles;
}

static enum err cannot_check(int error, struct why *why)
{
    return fail_with(why, ERR_SYSTEM, "it cannot be checked for git hooks: %s", strerror(error));
}

enum err git_guard_some(struct git_guard *guard, struct why *why)
{
    struct walk_entry entry;

    if (!guard->walk) {
        guard->roles[0] = is_repository(guard->root, ".") ? REPOSITORY : 0;
        guard->walk = walk_start(openat(guard->root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    if (!guard->walk)
        return cannot_check(errno, why);
    if (!walk_next(guard->walk, &entry))
        return ERR_OK;
    if (entry.error)
        return cannot_check(entry.error, why);
    if (entry.is_end)
        return ERR_INCOMPLETE;
    if (S_ISDIR(entry.info.st_mode))
        guard->roles[entry.depth + 1] = roles_of_folder(&entry, guard->roles[entry.depth]);
    else if (!check_file(guard, &entry, guard->roles[entry.depth]))
        return cannot_check(errno, why);
    return ERR_INCOMPLETE;
}

struct git_guard *git_guard_start(int root, struct notes *notes)
{
    struct git_guard *guard = xmalloc(sizeof *guard);

    *guard = (struct git_guard){.root = root, .notes = notes};
    return guard;
}

void git_guard_free(struct git_guard *guard)
{
    if (!guard)
        return;
    walk_free(guard->walk);
    free(guard);
}
