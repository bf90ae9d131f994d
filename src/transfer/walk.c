#include "transfer/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"

struct walk {
    struct level {
        DIR *folder;
        size_t path_len;
    } levels[1 + WALK_DEPTH_MAX];
    size_t count;
    bool unlocks;
    struct buf path;
};

/* Returns 0 or an errno. */
static int descend(struct walk *walk, int fd)
{
    if (fd < 0)
        return errno;
    DIR *folder = fdopendir(fd);
    if (!folder) {
        int error = errno;
        close(fd);
        return error;
    }
    walk->levels[walk->count++] = (struct level){folder, walk->path.len};
    return 0;
}

struct walk *walk_start(int folder)
{
    struct walk *walk = xcalloc(1, sizeof *walk);
    int error = descend(walk, folder);

    if (!error)
        return walk;
    free(walk);
    errno = error;
    return NULL;
}

void walk_free(struct walk *walk)
{
    if (!walk)
        return;
    while (walk->count)
        closedir(walk->levels[--walk->count].folder);
    buf_free(&walk->path);
    free(walk);
}

void walk_unlock_folders(struct walk *walk)
{
    walk->unlocks = true;
}

static int enter(struct walk *walk, struct walk_entry *entry)
{
    entry->is_too_deep = walk->count == COUNT(walk->levels);
    if (entry->is_too_deep)
        return ENAMETOOLONG;
    if (walk->unlocks && (entry->info.st_mode & S_IRWXU) != S_IRWXU)
        (void)!fchmodat(entry->parent, entry->name, S_IRWXU, 0); /* if it fails, so does the open */
    return descend(
        walk, openat(entry->parent, entry->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

static const char *next_name(DIR *folder, int *error)
{
    const struct dirent *item;

    do {
        errno = 0;
        item = readdir(folder);
    } while (item && (!strcmp(item->d_name, ".") || !strcmp(item->d_name, "..")));
    *error = errno;
    return item ? item->d_name : NULL;
}

bool walk_next(struct walk *walk, struct walk_entry *entry)
{
    if (!walk->count)
        return false;
    const struct level *level = &walk->levels[walk->count - 1];
    int error;
    const char *name = next_name(level->folder, &error);

    walk->path.len = level->path_len;
    if (name) {
        buf_printf(&walk->path, "%s%s", walk->path.len ? "/" : "", name);
    } else {
        closedir(level->folder);
        if (!--walk->count)
            return false;
        level--;
    }
    const char *path = buf_text(&walk->path);
    *entry = (struct walk_entry){
        .parent = dirfd(level->folder),
        .name = path + level->path_len + (level->path_len > 0),
        .path = path,
        .depth = walk->count - 1,
        .error = error,
        .is_end = !name,
    };
    if (!name)
        return true;
    if (fstatat(entry->parent, name, &entry->info, AT_SYMLINK_NOFOLLOW) != 0)
        entry->error = errno;
    else if (S_ISDIR(entry->info.st_mode))
        entry->error = enter(walk, entry);
    return true;
}
