#include "transfer/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/platform.h"
#include "transfer/disk.h"
#include "transfer/git_guard.h"
#include "transfer/name.h"
#include "transfer/remover.h"
#include "transfer/unpack.h"
#include "wire/id.h"

#define NUMBER_MAX 9999
#define SLICE_MS 3
#define WRITE_SIZE (128 * 1024) /* file systems take far less time over few, large writes */
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct sink {
    char *folder_path, *name, *path;
    char *hidden; /* its name until it has finished */
    bool is_folder, is_chosen;
    struct timespec modified;
    mode_t withheld;
    uint64_t expected, written;
    struct remover *remover;
    int folder, file, root;
    struct buf unwritten;
    struct unpack *unpack;
    struct git_guard *guard;
    size_t stage;
    struct notes notes;
};

static enum err cannot_write(const struct sink *sink, struct why *why)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT;
    const char *remedy = sink->is_chosen ? "choose another" : "choose another with --downloads";

    return fail_with(why, ERR_SYSTEM, "the %s cannot be written to: %s; %s",
                     sink->is_chosen ? "destination" : "download folder", strerror(errno),
                     is_full ? "free some disk space, then try again" : remedy);
}

/* False with errno set. */
static bool has_room(const struct sink *sink, uint64_t size)
{
    struct statvfs disk;

    if (fstatvfs(sink->folder, &disk) != 0 || !disk.f_blocks || !disk.f_frsize ||
        size / disk.f_frsize <= disk.f_bavail)
        return true;
    errno = ENOSPC;
    return false;
}

static enum err prepare(struct sink *sink, const struct sink_target *target, struct why *why)
{
    if (file_make_folders(target->folder, 0777, NULL) ||
        (sink->folder = open(target->folder, FOLDER_FLAGS)) < 0 || !has_room(sink, target->size))
        return cannot_write(sink, why);
    sink->file = openat(sink->folder, sink->hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                        sink->is_folder ? 0600 : target->mode & 0777 & ~sink->withheld);
    /* A folder's tar needs no name. */
    if (sink->file < 0 || (sink->is_folder && unlinkat(sink->folder, sink->hidden, 0) != 0))
        return cannot_write(sink, why);
    return ERR_OK;
}

enum err sink_open(const struct sink_target *target, struct sink **out, struct why *why)
{
    struct sink *sink = xmalloc(sizeof *sink);
    struct id_text random = id_hex(id_random());

    *sink = (struct sink){
        .folder_path = xstrdup(target->folder),
        .name = xstrdup(target->name),
        .hidden = xasprintf(".hackhouse-%.16s.part", random.text),
        .is_folder = target->is_folder,
        .is_chosen = target->is_chosen,
        .modified = target->modified,
        .withheld = target->withheld | disk_umask(),
        .expected = target->size,
        .remover = target->remover,
        .folder = -1,
        .file = -1,
        .root = -1,
    };
    enum err err = prepare(sink, target, why);
    *out = err ? NULL : sink;
    if (err)
        sink_free(sink);
    return err;
}

static enum err flush(struct sink *sink, struct why *why)
{
    struct span bytes = buf_span(&sink->unwritten);

    sink->unwritten.len = 0;
    sink->written += bytes.len;
    /* What was not announced never gets more than half of the disk's free space. */
    if (sink->written > sink->expected && !has_room(sink, sink->written - sink->expected))
        return cannot_write(sink, why);
    return disk_append(sink->file, bytes) ? ERR_OK : cannot_write(sink, why);
}

enum err sink_write(struct sink *sink, struct span bytes, struct why *why)
{
    buf_put_span(&sink->unwritten, bytes);
    return sink->unwritten.len < WRITE_SIZE ? ERR_OK : flush(sink, why);
}

/* False with errno set, to EEXIST if the name is in use. */
static bool move_to(const struct sink *sink, const char *name)
{
    if (platform_rename_if_free(sink->folder, sink->hidden, name))
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* Where the file system lacks that, as NFS does, an empty entry holds the name for us. */
    int held = sink->is_folder
                   ? mkdirat(sink->folder, name, 0700)
                   : openat(sink->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (held >= 0 && !sink->is_folder)
        close(held);
    return held >= 0 && renameat(sink->folder, sink->hidden, sink->folder, name) == 0;
}

static enum err take_name(struct sink *sink, struct why *why)
{
    int error = EEXIST;

    for (unsigned number = 0; !sink->path && error == EEXIST && number <= NUMBER_MAX; number++) {
        char *name =
            number ? name_with_number(sink->name, number, sink->is_folder) : xstrdup(sink->name);
        if (move_to(sink, name))
            sink->path = xasprintf("%s/%s", sink->folder_path, name);
        error = errno;
        free(name);
    }
    errno = error;
    return sink->path ? ERR_OK : cannot_write(sink, why);
}

static enum err finish_file(struct sink *sink, struct why *why)
{
    futimens(sink->file, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, sink->modified});
    int status = close(sink->file);

    sink->file = -1;
    return status == 0 ? take_name(sink, why) : cannot_write(sink, why);
}

/* The stages of a folder. Each is repeated while it returns ERR_INCOMPLETE. */

static enum err make_root(struct sink *sink, struct why *why)
{
    /* Private, until what it holds is safe and it gets its own mode. */
    if (mkdirat(sink->folder, sink->hidden, 0700) != 0 ||
        (sink->root = openat(sink->folder, sink->hidden, FOLDER_FLAGS | O_NOFOLLOW)) < 0)
        return cannot_write(sink, why);
    sink->unpack = unpack_start(sink->file, sink->root, sink->withheld, &sink->notes);
    sink->guard = git_guard_start(sink->root, &sink->notes);
    return ERR_OK;
}

static enum err unpack_entries(struct sink *sink, struct why *why)
{
    return unpack_some(sink->unpack, why);
}

static enum err guard_git(struct sink *sink, struct why *why)
{
    return git_guard_some(sink->guard, why);
}

static enum err settle_folders(struct sink *sink, struct why *why)
{
    return unpack_settle_some(sink->unpack, why);
}

enum err sink_finish(struct sink *sink, struct why *why)
{
    static enum err (*const stages[])(struct sink *, struct why *) = {
        flush, make_root, unpack_entries, guard_git, settle_folders, take_name};
    int64_t until = clock_now() + SLICE_MS;

    if (!sink->is_folder) {
        enum err err = flush(sink, why);
        return err ? err : finish_file(sink, why);
    }
    while (sink->stage < COUNT(stages) && clock_now() < until) {
        enum err err = stages[sink->stage](sink, why);
        if (err && err != ERR_INCOMPLETE)
            return err;
        sink->stage += !err;
    }
    return sink->stage < COUNT(stages) ? ERR_INCOMPLETE : ERR_OK;
}

void sink_free(struct sink *sink)
{
    if (!sink)
        return;
    git_guard_free(sink->guard);
    unpack_free(sink->unpack);
    if (sink->root >= 0)
        close(sink->root);
    if (sink->file >= 0)
        remover_close(sink->remover, sink->file);
    if (!sink->path && sink->folder >= 0)
        remover_remove(sink->remover, sink->folder, sink->hidden);
    else if (sink->folder >= 0)
        close(sink->folder);
    buf_free(&sink->unwritten);
    notes_free(&sink->notes);
    free(sink->folder_path);
    free(sink->name);
    free(sink->hidden);
    free(sink->path);
    free(sink);
}

const char *sink_path(const struct sink *sink)
{
    return sink->path;
}

struct notes *sink_notes(struct sink *sink)
{
    return &sink->notes;
}
