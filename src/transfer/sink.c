#include "transfer/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "transfer/name.h"
#include "transfer/unpack.h"
#include "transfer/walk.h"
#include "wire/id.h"

#define NUMBER_MAX 9999
#define WRITE_SIZE (128 * 1024) /* file systems take far less time over few, large writes */
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct sink {
    char *folder_path, *name, *path;
    char *hidden; /* its name until it has finished */
    bool is_folder;
    int folder, file, root;
    struct buf unwritten;
    struct unpack *unpack;
    struct notes notes;
};

static enum err cannot_write(struct why *why)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT;

    return fail_with(
        why, ERR_SYSTEM, "the download folder cannot be written to: %s; %s", strerror(errno),
        is_full ? "free some disk space, then try again" : "choose another with --downloads");
}

static enum err prepare(struct sink *sink, const struct sink_target *target, struct why *why)
{
    struct statvfs disk;

    if (file_make_folders(target->folder, 0777, NULL) ||
        (sink->folder = open(target->folder, FOLDER_FLAGS)) < 0)
        return cannot_write(why);
    if (fstatvfs(sink->folder, &disk) == 0 && disk.f_blocks && disk.f_frsize &&
        target->size / disk.f_frsize > disk.f_bavail) {
        errno = ENOSPC;
        return cannot_write(why);
    }
    sink->file = openat(sink->folder, sink->hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                        target->is_executable ? 0777 : 0666);
    /* A folder's tar needs no name. */
    if (sink->file < 0 || (sink->is_folder && unlinkat(sink->folder, sink->hidden, 0) != 0))
        return cannot_write(why);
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
    return file_write_all(sink->file, bytes) ? ERR_OK : cannot_write(why);
}

enum err sink_write(struct sink *sink, struct span bytes, struct why *why)
{
    buf_put_span(&sink->unwritten, bytes);
    return sink->unwritten.len < WRITE_SIZE ? ERR_OK : flush(sink, why);
}

/* False with errno set, to EEXIST if the name is in use. */
static bool move_to(const struct sink *sink, const char *name)
{
#ifdef RENAME_NOREPLACE
    if (renameat2(sink->folder, sink->hidden, sink->folder, name, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
#endif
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
    return sink->path ? ERR_OK : cannot_write(why);
}

enum err sink_finish(struct sink *sink, struct why *why)
{
    enum err err = flush(sink, why);

    if (err)
        return err;
    if (!sink->is_folder) {
        int status = close(sink->file);
        sink->file = -1;
        return status == 0 ? take_name(sink, why) : cannot_write(why);
    }
    if (!sink->unpack) {
        if (mkdirat(sink->folder, sink->hidden, 0777) != 0 ||
            (sink->root = openat(sink->folder, sink->hidden, FOLDER_FLAGS | O_NOFOLLOW)) < 0)
            return cannot_write(why);
        sink->unpack = unpack_start(sink->file, sink->root, &sink->notes);
    }
    err = unpack_some(sink->unpack, why);
    return err ? err : take_name(sink, why);
}

static void remove_partial(struct sink *sink)
{
    struct walk *walk = sink->root < 0 ? NULL : walk_start(sink->root);

    sink->root = -1;
    for (struct walk_entry entry; walk && walk_next(walk, &entry);) {
        if (entry.is_end || !S_ISDIR(entry.info.st_mode))
            unlinkat(entry.parent, entry.name, entry.is_end ? AT_REMOVEDIR : 0);
    }
    walk_free(walk);
    unlinkat(sink->folder, sink->hidden, sink->is_folder ? AT_REMOVEDIR : 0);
}

void sink_free(struct sink *sink)
{
    if (!sink)
        return;
    unpack_free(sink->unpack);
    if (sink->file >= 0)
        close(sink->file);
    if (!sink->path && sink->folder >= 0)
        remove_partial(sink);
    if (sink->root >= 0)
        close(sink->root);
    if (sink->folder >= 0)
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

const struct notes *sink_notes(const struct sink *sink)
{
    return &sink->notes;
}
