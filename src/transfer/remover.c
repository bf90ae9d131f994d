#include "transfer/remover.h"

#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "transfer/walk.h"

#define SLICE_MS 3
#define SHRINK_SIZE ((off_t)8 << 20)
/* A program that is being ended may still add to the folder. */
#define PASSES_MAX 8

struct removal {
    struct removal *next;
    int parent;
    char *name; /* NULL once it is gone */
    struct walk *walk;
    int passes;
    int file; /* is emptied before anything else is done; or -1 */
};

struct remover {
    struct event *work;
    struct removal *first;
    void (*idle)(void *context);
    void *context;
};

static void shrink(struct removal *removal)
{
    struct stat info;

    if (fstat(removal->file, &info) == 0 && info.st_size > SHRINK_SIZE &&
        ftruncate(removal->file, info.st_size - SHRINK_SIZE) == 0)
        return;
    close(removal->file);
    removal->file = -1;
}

static void remove_file(struct removal *removal, int parent, const char *name,
                        const struct stat *info)
{
    if (S_ISREG(info->st_mode) && info->st_size > SHRINK_SIZE && info->st_nlink == 1)
        removal->file = openat(parent, name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    unlinkat(parent, name, 0);
}

/* False if there is nothing more to do. */
static bool start_pass(struct removal *removal)
{
    struct stat info;

    if (fstatat(removal->parent, removal->name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    if (!S_ISDIR(info.st_mode)) {
        remove_file(removal, removal->parent, removal->name, &info);
        return false;
    }
    if (unlinkat(removal->parent, removal->name, AT_REMOVEDIR) == 0 ||
        removal->passes++ == PASSES_MAX)
        return false;
    (void)!fchmodat(removal->parent, removal->name, S_IRWXU, 0); /* if it fails, so does the open */
    removal->walk = walk_start(
        openat(removal->parent, removal->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (removal->walk)
        walk_unlock_folders(removal->walk);
    return removal->walk;
}

/* False if there was nothing more to do. */
static bool step(struct removal *removal)
{
    struct walk_entry entry;

    if (removal->file >= 0) {
        shrink(removal);
    } else if (!removal->name) {
        return false;
    } else if (!removal->walk) {
        if (!start_pass(removal)) {
            free(removal->name);
            removal->name = NULL;
        }
    } else if (!walk_next(removal->walk, &entry)) {
        walk_free(removal->walk);
        removal->walk = NULL;
    } else if (entry.is_end) {
        unlinkat(entry.parent, entry.name, AT_REMOVEDIR);
    } else if (!S_ISDIR(entry.info.st_mode)) {
        remove_file(removal, entry.parent, entry.name, &entry.info);
    }
    return true;
}

static void work_until(struct remover *remover, int64_t until)
{
    for (struct removal *removal; (removal = remover->first) && clock_now() < until;) {
        if (step(removal))
            continue;
        remover->first = removal->next;
        if (removal->parent >= 0)
            close(removal->parent);
        free(removal);
    }
}

static void on_work(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
    struct remover *remover = context;

    work_until(remover, clock_now() + SLICE_MS);
    if (remover->first)
        timer_start(remover->work, 0);
    else
        remover->idle(remover->context);
}

static void add(struct remover *remover, int parent, char *name, int file)
{
    struct removal *removal = xmalloc(sizeof *removal);

    *removal =
        (struct removal){.next = remover->first, .parent = parent, .name = name, .file = file};
    remover->first = removal;
    timer_start(remover->work, 0);
}

void remover_remove(struct remover *remover, int parent, const char *name)
{
    add(remover, parent, xstrdup(name), -1);
}

void remover_close(struct remover *remover, int file)
{
    add(remover, -1, NULL, file);
}

bool remover_is_busy(const struct remover *remover)
{
    return remover->first;
}

struct remover *remover_new(struct event_base *base, void (*idle)(void *context), void *context)
{
    struct remover *remover = xmalloc(sizeof *remover);

    *remover = (struct remover){
        .work = evtimer_new(base, on_work, remover), .idle = idle, .context = context};
    return remover;
}

void remover_free(struct remover *remover)
{
    work_until(remover, CLOCK_NEVER);
    event_free(remover->work);
    free(remover);
}
