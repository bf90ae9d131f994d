#include "transfer/source.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "transfer/disk.h"
#include "transfer/hard_links.h"
#include "transfer/name.h"
#include "transfer/walk.h"

#define STEPS_PER_READ 32
#define OPEN_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

struct source {
    struct source_facts facts;
    struct source_options options;
    mode_t umask;
    bool is_at_end;

    int file; /* the one being read, or -1 */
    struct stat info;
    uint64_t position;
    uint8_t slice[SOURCE_SLICE];

    struct walk *walk;
    struct hard_links hard_links;
    struct archive *tar;
    struct buf packed;
    uint64_t to_skip;
};

static uint64_t stamp_with(uint64_t stamp, const struct stat *info)
{
    const int64_t parts[] = {info->st_size, info->st_mtim.tv_sec, info->st_mtim.tv_nsec,
                             info->st_ctim.tv_sec, info->st_ctim.tv_nsec};

    for (size_t i = 0; i < COUNT(parts); i++)
        stamp = stamp * 1000003 + (uint64_t)parts[i];
    return stamp;
}

static la_ssize_t take_packed(struct archive *tar UNUSED, void *context, const void *data,
                              size_t len)
{
    struct source *source = context;
    size_t skipped = MIN(len, source->to_skip);

    /* Failing stops libarchive from padding out a large file that we have given up on. */
    if (!source->walk)
        return -1;
    source->to_skip -= skipped;
    buf_put_span(&source->packed, span_skip(span_of(data, len), skipped));
    return (la_ssize_t)len;
}

static mode_t copied_mode(struct source *source, const char *path, const struct stat *info)
{
    mode_t mode = info->st_mode & 0777;
    bool is_top_folder = !*path && S_ISDIR(info->st_mode);
    const char *shown = *path ? path : source->facts.name;

    if (S_ISREG(info->st_mode) && info->st_mode & (S_ISUID | S_ISGID))
        notes_add(&source->facts.notes, FATE_CHANGED, shown, NOTE_NO_SETUID);
    if (!source->options.is_shared)
        return mode;
    if (mode & S_IRGRP || source->umask & S_IRGRP || is_top_folder)
        return mode | (mode & S_IRWXU) >> 3;
    notes_add(
        &source->facts.notes, FATE_CHANGED, shown,
        "it is private, so only the shared shell can use it; chmod g=u shares it with agents");
    return mode;
}

static void put_end_mark(struct source *source)
{
    struct archive_entry *header = archive_entry_new();

    archive_entry_copy_pathname(header, source->options.end_mark);
    archive_entry_set_mode(header, S_IFREG | 0600);
    archive_entry_set_size(header, 0);
    archive_write_header(source->tar, header);
    archive_entry_free(header);
}

/* `target` is what a link holds, or for a file its earlier name; or NULL. */
static void put_header(struct source *source, const char *path, const struct stat *info,
                       const char *target)
{
    struct archive_entry *header = archive_entry_new();
    char *full = xasprintf("%s/%s", source->facts.name, path);

    archive_entry_copy_pathname(header, full);
    archive_entry_set_mode(header, (info->st_mode & S_IFMT) | copied_mode(source, path, info));
    archive_entry_set_size(header, S_ISREG(info->st_mode) && !target ? info->st_size : 0);
    archive_entry_set_mtime(header, info->st_mtim.tv_sec, info->st_mtim.tv_nsec);
    if (target && S_ISREG(info->st_mode)) {
        char *first = xasprintf("%s/%s", source->facts.name, target);
        archive_entry_copy_hardlink(header, first);
        free(first);
    } else if (target) {
        archive_entry_copy_symlink(header, target);
    }
    archive_write_header(source->tar, header);
    archive_entry_free(header);
    free(full);
    source->facts.stamp = stamp_with(source->facts.stamp, info);
}

/* Each of these returns why the entry is left out, or NULL. */

static const char *pack_link(struct source *source, const struct walk_entry *entry)
{
    char target[PATH_MAX] = "";

    if (readlinkat(entry->parent, entry->name, target, sizeof target - 1) < 0)
        return strerror(errno);
    if (!source->options.keeps_every_link && !name_link_stays_inside(target, entry->depth))
        return target[strspn(target, "./")] ? "a link that may lead out of the folder"
                                            : "a link to a folder that holds it";
    put_header(source, entry->path, &entry->info, target);
    if (!source->options.keeps_every_link)
        notes_add(&source->facts.notes, FATE_KEPT_LINK, entry->path, NULL);
    return NULL;
}

static const char *pack_file(struct source *source, const struct walk_entry *entry)
{
    source->file = openat(entry->parent, entry->name, OPEN_FLAGS | O_NOFOLLOW);
    if (source->file < 0)
        return strerror(errno);
    const char *earlier = source->options.keeps_hard_links
                              ? hard_links_meet(&source->hard_links, &entry->info, entry->path)
                              : NULL;
    source->info = entry->info;
    source->position = earlier ? (uint64_t)entry->info.st_size : 0;
    source->facts.files++;
    put_header(source, entry->path, &entry->info, earlier);
    return NULL;
}

static const char *pack_entry(struct source *source, const struct walk_entry *entry)
{
    if (entry->error)
        return strerror(entry->error);
    if (entry->is_end)
        return NULL;
    if (S_ISLNK(entry->info.st_mode))
        return pack_link(source, entry);
    if (S_ISREG(entry->info.st_mode))
        return pack_file(source, entry);
    if (!S_ISDIR(entry->info.st_mode))
        return "a device, socket or pipe";
    put_header(source, entry->path, &entry->info, NULL);
    return NULL;
}

/* Closes the file at its end. With `is_skipped` the bytes are not worth reading. */
static enum err read_file(struct source *source, size_t want, bool is_skipped, struct span *out,
                          struct why *why)
{
    size_t len = MIN(want, (uint64_t)source->info.st_size - source->position);
    ssize_t got = is_skipped ? (ssize_t)len
                             : pread(source->file, source->slice, len, (off_t)source->position);
    struct stat now;

    if (got < 0 || fstat(source->file, &now) != 0)
        return fail_with(why, ERR_SYSTEM, "it cannot be read: %s", strerror(errno));
    if ((len && !got) || stamp_with(0, &now) != stamp_with(0, &source->info))
        return fail_with(why, ERR_MALFORMED, SOURCE_CHANGED);
    *out = span_of(source->slice, (size_t)got);
    source->position += out->len;
    if (source->position == (uint64_t)source->info.st_size) {
        close(source->file);
        source->file = -1;
    }
    return ERR_OK;
}

static enum err pack_some(struct source *source, size_t want, struct why *why)
{
    struct walk_entry entry;
    struct span bytes;

    if (source->file >= 0) {
        enum err err = read_file(source, want, source->to_skip >= want, &bytes, why);
        if (!err && bytes.len)
            archive_write_data(source->tar, bytes.data, bytes.len);
        return err;
    }
    if (walk_next(source->walk, &entry)) {
        if (entry.is_too_deep)
            return fail_with(why, ERR_LIMIT, WALK_TOO_DEEP);
        const char *cause = pack_entry(source, &entry);
        if (cause)
            notes_add(&source->facts.notes, FATE_LEFT_OUT, entry.path, cause);
        return ERR_OK;
    }
    source->is_at_end = true;
    if (source->options.end_mark)
        put_end_mark(source);
    if (archive_write_close(source->tar) != ARCHIVE_OK)
        return fail_with(why, ERR_SYSTEM, "it cannot be packed: %s",
                         archive_error_string(source->tar));
    return ERR_OK;
}

enum err source_read(struct source *source, size_t want, struct span *out, struct why *why)
{
    enum err err = ERR_OK;

    *out = SPAN_EMPTY;
    want = MIN(want, SOURCE_SLICE);
    if (!source->facts.is_folder) {
        err = read_file(source, want, false, out, why);
        source->is_at_end = source->file < 0;
        return err;
    }
    for (int step = 0; !err && !source->is_at_end && step < STEPS_PER_READ; step++) {
        if (source->packed.len < want)
            err = pack_some(source, want - source->packed.len, why);
    }
    *out = buf_span(&source->packed);
    source->packed.len = 0;
    return err;
}

static enum err start_folder(struct source *source, uint64_t offset, struct why *why)
{
    source->walk = walk_start(source->file);
    source->file = -1;
    if (!source->walk)
        return fail_with(why, ERR_SYSTEM, "it cannot be read: %s", strerror(errno));
    source->facts.is_folder = true;
    source->to_skip = offset;
    source->tar = archive_write_new();
    /* The one format with parts of a second, by which make tells what is stale. In our locale, C,
     * it takes names as bytes. */
    archive_write_set_format_pax(source->tar);
    archive_write_set_bytes_per_block(source->tar, 0);
    archive_write_open(source->tar, source, NULL, take_packed, NULL);
    put_header(source, "", &source->info, NULL);
    return ERR_OK;
}

static void start_file(struct source *source, uint64_t offset)
{
    source->facts.is_executable = source->info.st_mode & S_IXUSR;
    source->facts.size = (uint64_t)source->info.st_size;
    source->facts.files = 1;
    source->facts.stamp = stamp_with(0, &source->info);
    source->position = MIN(offset, source->facts.size);
}

/* A link keeps its own name, while "." and ".." take their folder's. */
static char *name_of(const char *path)
{
    const char *last = strrchr(path, '/') ? strrchr(path, '/') : path;
    char *real = last[strspn(last, "./")] ? NULL : realpath(path, NULL);
    char *name = name_make_safe(real ? real : path);

    free(real);
    return name;
}

enum err source_open(const char *path, struct source_options options, struct source **out,
                     struct why *why)
{
    struct source *source = xcalloc(1, sizeof *source);
    enum err err = ERR_OK;

    source->options = options;
    source->umask = disk_umask();
    source->facts.name = name_of(path);
    source->file = open(path, OPEN_FLAGS);
    if (source->file < 0 || fstat(source->file, &source->info) != 0)
        err = fail_with(why, ERR_SYSTEM, "it cannot be read: %s", strerror(errno));
    else if (S_ISDIR(source->info.st_mode))
        err = start_folder(source, options.offset, why);
    else if (S_ISREG(source->info.st_mode))
        start_file(source, options.offset);
    else
        err = fail_with(why, ERR_USAGE, "it is neither a file nor a folder");
    if (!err) {
        source->facts.mode = copied_mode(source, "", &source->info);
        source->facts.modified = source->info.st_mtim;
    }
    *out = err ? NULL : source;
    if (err)
        source_free(source);
    return err;
}

void source_free(struct source *source)
{
    if (!source)
        return;
    walk_free(source->walk);
    source->walk = NULL;
    archive_write_free(source->tar);
    hard_links_free(&source->hard_links);
    if (source->file >= 0)
        close(source->file);
    buf_free(&source->packed);
    notes_free(&source->facts.notes);
    free(source->facts.name);
    free(source);
}

const struct source_facts *source_facts(const struct source *source)
{
    return &source->facts;
}

bool source_is_at_end(const struct source *source)
{
    return source->is_at_end;
}
