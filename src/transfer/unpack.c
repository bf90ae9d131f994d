#include "transfer/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "transfer/name.h"
#include "transfer/walk.h"

#define BLOCK_SIZE 65536
#define STEPS_PER_CALL 8
#define RELEASE_SIZE (4 * 1024 * 1024)

struct unpack {
    struct archive *archive;
    bool is_open;
    int tar, root;
    off_t released;
    struct notes *notes;
    char *top;

    int file; /* the one being written, or -1 */
    time_t modified;
};

/* Where an entry goes. */
struct place {
    int parent;
    char *name; /* NULL for the top folder itself */
    size_t depth;
};

static void place_clear(struct place *place)
{
    if (place->parent >= 0)
        close(place->parent);
    free(place->name);
}

static enum err cannot_write(struct why *why)
{
    return fail_with(why, ERR_SYSTEM, "it cannot be unpacked: %s", strerror(errno));
}

static enum err damaged(const struct unpack *unpack, struct why *why)
{
    const char *cause = archive_error_string(unpack->archive);

    return fail_with(why, ERR_MALFORMED, "the folder's archive is damaged: %s",
                     cause ? cause : "it ends early");
}

static enum err outside(const char *path, struct why *why)
{
    return fail_with(why, ERR_DENIED, "its entry '%.200s' leads out of the folder", path);
}

static bool enter(struct place *place)
{
    mkdirat(place->parent, place->name, 0777);
    int error = errno;
    int inner = openat(place->parent, place->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (inner < 0) {
        errno = errno == ENOENT ? error : errno;
        return false;
    }
    place_clear(place);
    *place = (struct place){inner, NULL, place->depth + 1};
    return true;
}

/* Makes the folders above the entry. Clear `place` whatever the result. */
static enum err find_place(struct unpack *unpack, const char *path, struct place *place,
                           struct why *why)
{
    size_t len = strcspn(path, "/");

    *place = (struct place){fcntl(unpack->root, F_DUPFD_CLOEXEC, 0)};
    if (!unpack->top)
        unpack->top = xstrndup(path, len);
    if (!len || !strcmp(unpack->top, "..") ||
        !span_equal(span_of(path, len), span_text(unpack->top)))
        return outside(path, why);
    for (const char *at = path; *(at += len + strspn(at + len, "/"));) {
        len = strcspn(at, "/");
        if (len == 1 && *at == '.')
            continue;
        if (len == 2 && !strncmp(at, "..", 2))
            return outside(path, why);
        if (place->name && !enter(place))
            return errno == ELOOP || errno == ENOTDIR ? outside(path, why) : cannot_write(why);
        if (place->depth >= WALK_DEPTH_MAX - 1)
            return fail_with(why, ERR_LIMIT, "it is more than %d folders deep", WALK_DEPTH_MAX - 1);
        place->name = xstrndup(at, len);
    }
    return ERR_OK;
}

static enum err made(struct unpack *unpack, int result, const char *path, struct why *why)
{
    if (result < 0 && errno != EEXIST)
        return cannot_write(why);
    if (result < 0)
        notes_left_out(unpack->notes, path, "another entry has that name");
    return ERR_OK;
}

static enum err make_hard_link(struct unpack *unpack, const struct place *place, const char *path,
                               const char *target, struct why *why)
{
    struct place old;
    struct stat info;
    enum err err = find_place(unpack, target, &old, why);

    /* A second name for a symbolic link could lead elsewhere than the first. */
    if (!err && old.name && fstatat(old.parent, old.name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(info.st_mode))
        err = made(unpack, linkat(old.parent, old.name, place->parent, place->name, 0), path, why);
    else if (!err)
        notes_left_out(unpack->notes, path, "a hard link to no file");
    place_clear(&old);
    return err;
}

static enum err make(struct unpack *unpack, struct archive_entry *entry, const char *path,
                     const struct place *place, struct why *why)
{
    mode_t type = archive_entry_filetype(entry), mode = archive_entry_perm(entry) & 0777;
    const char *target = archive_entry_symlink(entry), *cause = "a device, socket or pipe";

    if (!place->name)
        return type == AE_IFDIR ? ERR_OK : outside(path, why);
    if (archive_entry_hardlink(entry))
        return make_hard_link(unpack, place, path, archive_entry_hardlink(entry), why);
    if (type == AE_IFDIR)
        return mkdirat(place->parent, place->name, mode | S_IRWXU) == 0 || errno == EEXIST
                   ? ERR_OK
                   : cannot_write(why);
    if (type == AE_IFLNK && target && name_link_stays_inside(target, place->depth))
        return made(unpack, symlinkat(target, place->parent, place->name), path, why);
    if (type == AE_IFREG && !archive_entry_sparse_count(entry)) {
        unpack->file = openat(place->parent, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                              mode | S_IRUSR);
        unpack->modified = archive_entry_mtime(entry);
        return made(unpack, unpack->file, path, why);
    }
    if (type == AE_IFLNK)
        cause = "a link that may lead out of the folder";
    else if (type == AE_IFREG)
        cause = "a sparse file";
    notes_left_out(unpack->notes, path, cause);
    return ERR_OK;
}

static enum err take_header(struct unpack *unpack, bool *is_at_end, struct why *why)
{
    struct archive_entry *entry;
    struct place place;
    int status = archive_read_next_header(unpack->archive, &entry);

    *is_at_end = status == ARCHIVE_EOF;
    if (*is_at_end)
        return ERR_OK;
    /* The warning is for a name that this locale cannot spell, which comes as bytes instead. */
    if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !archive_entry_pathname(entry))
        return damaged(unpack, why);
    const char *path = archive_entry_pathname(entry);
    enum err err = find_place(unpack, path, &place, why);
    if (!err)
        err = make(unpack, entry, path, &place, why);
    place_clear(&place);
    return err;
}

static enum err take_data(struct unpack *unpack, struct why *why)
{
    const void *data;
    size_t len;
    la_int64_t offset;
    int status = archive_read_data_block(unpack->archive, &data, &len, &offset);

    if (status == ARCHIVE_OK)
        return file_write_all(unpack->file, span_of(data, len)) ? ERR_OK : cannot_write(why);
    if (status != ARCHIVE_EOF)
        return damaged(unpack, why);
    futimens(unpack->file, (struct timespec[]){{0, UTIME_OMIT}, {unpack->modified, 0}});
    status = close(unpack->file);
    unpack->file = -1;
    return status == 0 ? ERR_OK : cannot_write(why);
}

/* So that a folder needs its size on the disk once, not twice. */
static void release_what_was_read(struct unpack *unpack)
{
    if (archive_filter_bytes(unpack->archive, -1) - unpack->released < RELEASE_SIZE)
        return;
#ifdef FALLOC_FL_PUNCH_HOLE
    fallocate(unpack->tar, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, unpack->released,
              RELEASE_SIZE);
#endif
    unpack->released += RELEASE_SIZE;
}

enum err unpack_some(struct unpack *unpack, struct why *why)
{
    enum err err = unpack->is_open ? ERR_OK : damaged(unpack, why);
    bool is_at_end = false;

    for (int step = 0; !err && !is_at_end && step < STEPS_PER_CALL; step++)
        err = unpack->file >= 0 ? take_data(unpack, why) : take_header(unpack, &is_at_end, why);
    if (err || is_at_end)
        return err;
    release_what_was_read(unpack);
    return ERR_INCOMPLETE;
}

struct unpack *unpack_start(int tar, int root, struct notes *notes)
{
    struct unpack *unpack = xmalloc(sizeof *unpack);

    *unpack =
        (struct unpack){archive_read_new(), .tar = tar, .root = root, .notes = notes, .file = -1};
    lseek(tar, 0, SEEK_SET);
    archive_read_support_format_tar(unpack->archive);
    unpack->is_open = archive_read_open_fd(unpack->archive, tar, BLOCK_SIZE) == ARCHIVE_OK;
    return unpack;
}

void unpack_free(struct unpack *unpack)
{
    if (!unpack)
        return;
    if (unpack->file >= 0)
        close(unpack->file);
    archive_read_free(unpack->archive);
    free(unpack->top);
    free(unpack);
}
