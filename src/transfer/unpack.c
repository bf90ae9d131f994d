#include "transfer/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/platform.h"
#include "transfer/disk.h"
#include "transfer/name.h"
#include "transfer/walk.h"

#define BLOCK_SIZE 65536
#define FOLDER_PATHS_MAX ((size_t)256 << 20)
#define RELEASE_SIZE (4 * 1024 * 1024)
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define ONLY_MODIFIED(time) ((struct timespec[]){{.tv_nsec = UTIME_OMIT}, time})

struct folder {
    char *path;
    mode_t mode;
    struct timespec modified;
};

struct unpack {
    struct archive *archive;
    bool is_open;
    int tar, root;
    off_t released;
    struct notes *notes;
    char *top;
    mode_t withheld;

    struct buf unsettled; /* of struct folder, the outer before the inner */
    size_t path_bytes;

    int file; /* the one being written, or -1 */
    struct timespec modified;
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

static bool enter(struct place *place, mode_t withheld)
{
    mkdirat(place->parent, place->name, (0777 & ~withheld) | S_IRWXU);
    int error = errno;
    int inner = openat(place->parent, place->name, FOLDER_FLAGS);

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
        if (place->name && place->depth == WALK_DEPTH_MAX)
            return fail_with(why, ERR_LIMIT, WALK_TOO_DEEP);
        if (place->name && !enter(place, unpack->withheld))
            return errno == ELOOP || errno == ENOTDIR ? outside(path, why) : cannot_write(why);
        place->name = xstrndup(at, len);
    }
    return ERR_OK;
}

static void note(struct unpack *unpack, enum fate fate, const char *path, const char *cause)
{
    notes_add(unpack->notes, fate, span_starts(span_text(path), "./") ? path + 2 : path, cause);
}

static void leave_out(struct unpack *unpack, const char *path, const char *cause)
{
    note(unpack, FATE_LEFT_OUT, path, cause);
}

static enum err made(struct unpack *unpack, int result, const char *path, struct why *why)
{
    if (result < 0 && errno != EEXIST)
        return cannot_write(why);
    if (result < 0)
        leave_out(unpack, path, "another entry has that name");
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
        leave_out(unpack, path, "a hard link to no file");
    place_clear(&old);
    return err;
}

static enum err make_folder(struct unpack *unpack, const struct place *place, const char *path,
                            struct folder folder, struct why *why)
{
    if (place->depth == WALK_DEPTH_MAX)
        return fail_with(why, ERR_LIMIT, WALK_TOO_DEEP);
    unpack->path_bytes += sizeof folder + strlen(path);
    if (unpack->path_bytes > FOLDER_PATHS_MAX)
        return fail_with(why, ERR_LIMIT, "its folders' paths pass 256 MiB; pack it with tar first");
    if (place->name && mkdirat(place->parent, place->name, folder.mode | S_IRWXU) != 0 &&
        errno != EEXIST)
        return cannot_write(why);
    folder.path = xstrdup(path);
    buf_put(&unpack->unsettled, &folder, sizeof folder);
    return ERR_OK;
}

static enum err make_link(struct unpack *unpack, const struct place *place, const char *path,
                          const char *target, struct timespec modified, struct why *why)
{
    if (!target || !name_link_stays_inside(target, place->depth)) {
        char *cause = xasprintf("a link to %s, %s", target ? target : "nothing",
                                target && name_path_stays_inside(target, place->depth)
                                    ? "a folder that holds it"
                                    : "which may lead out of the folder");
        leave_out(unpack, path, cause);
        free(cause);
        return ERR_OK;
    }
    int result = symlinkat(target, place->parent, place->name);
    if (result == 0)
        utimensat(place->parent, place->name, ONLY_MODIFIED(modified), AT_SYMLINK_NOFOLLOW);
    return made(unpack, result, path, why);
}

static enum err make(struct unpack *unpack, struct archive_entry *entry, const char *path,
                     const struct place *place, struct why *why)
{
    mode_t type = archive_entry_filetype(entry);
    mode_t mode = archive_entry_perm(entry) & 0777 & ~unpack->withheld;
    struct timespec modified = {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};

    if (type == AE_IFDIR)
        return make_folder(unpack, place, path, (struct folder){.mode = mode, .modified = modified},
                           why);
    if (!place->name)
        return outside(path, why);
    if (archive_entry_hardlink(entry))
        return make_hard_link(unpack, place, path, archive_entry_hardlink(entry), why);
    if (type == AE_IFLNK)
        return make_link(unpack, place, path, archive_entry_symlink(entry), modified, why);
    if (type != AE_IFREG || archive_entry_sparse_count(entry)) {
        leave_out(unpack, path, type == AE_IFREG ? "a sparse file" : "a device, socket or pipe");
        return ERR_OK;
    }
    if (archive_entry_perm(entry) & (S_ISUID | S_ISGID))
        note(unpack, FATE_CHANGED, path, NOTE_NO_SETUID);
    unpack->file =
        openat(place->parent, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    unpack->modified = modified;
    return made(unpack, unpack->file, path, why);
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
        return disk_append(unpack->file, span_of(data, len)) ? ERR_OK : cannot_write(why);
    if (status != ARCHIVE_EOF)
        return damaged(unpack, why);
    futimens(unpack->file, ONLY_MODIFIED(unpack->modified));
    status = close(unpack->file);
    unpack->file = -1;
    return status == 0 ? ERR_OK : cannot_write(why);
}

/* So that a folder needs its size on the disk once, not twice. */
static void release_what_was_read(struct unpack *unpack)
{
    if (archive_filter_bytes(unpack->archive, -1) - unpack->released < RELEASE_SIZE)
        return;
    platform_punch_hole(unpack->tar, unpack->released, RELEASE_SIZE);
    unpack->released += RELEASE_SIZE;
}

enum err unpack_some(struct unpack *unpack, struct why *why)
{
    enum err err = unpack->is_open ? ERR_OK : damaged(unpack, why);
    bool is_at_end = false;

    if (!err)
        err = unpack->file >= 0 ? take_data(unpack, why) : take_header(unpack, &is_at_end, why);
    if (err || is_at_end)
        return err;
    release_what_was_read(unpack);
    return ERR_INCOMPLETE;
}

static struct folder take_last_folder(struct unpack *unpack)
{
    struct folder folder;

    unpack->unsettled.len -= sizeof folder;
    memcpy(&folder, unpack->unsettled.data + unpack->unsettled.len, sizeof folder);
    return folder;
}

enum err unpack_settle_some(struct unpack *unpack, struct why *why)
{
    struct place place;
    struct stat info;

    if (!unpack->unsettled.len)
        return ERR_OK;
    struct folder folder = take_last_folder(unpack);
    enum err err = find_place(unpack, folder.path, &place, why);
    int fd = err ? -1 : openat(place.parent, place.name ? place.name : ".", FOLDER_FLAGS);
    /* Some file systems have no modes, and the copy is good without them. */
    if (fd >= 0 && fstat(fd, &info) == 0) {
        fchmod(fd, folder.mode | (info.st_mode & S_ISGID));
        futimens(fd, ONLY_MODIFIED(folder.modified));
    }
    if (fd >= 0)
        close(fd);
    place_clear(&place);
    free(folder.path);
    return err ? err : ERR_INCOMPLETE;
}

struct unpack *unpack_start(int tar, int root, mode_t withheld, struct notes *notes)
{
    struct unpack *unpack = xmalloc(sizeof *unpack);

    *unpack = (struct unpack){archive_read_new(),   .tar = tar,     .root = root,
                              .withheld = withheld, .notes = notes, .file = -1};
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
    while (unpack->unsettled.len)
        free(take_last_folder(unpack).path);
    buf_free(&unpack->unsettled);
    free(unpack->top);
    free(unpack);
}
