#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

#define READ_SIZE 4096

enum err file_read(const char *path, size_t max, struct buf *out, struct why *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t start = out->len;
    enum err err = ERR_OK;

    if (fd < 0) {
        err = errno == ENOENT ? ERR_MISSING : ERR_SYSTEM;
        return fail_with(why, err, "cannot open %s: %s", path, strerror(errno));
    }
    while (!err) {
        ssize_t got = read(fd, buf_reserve(out, READ_SIZE), READ_SIZE);
        if (got == 0)
            break;
        if (got > 0)
            out->len += (size_t)got;
        else if (errno != EINTR)
            err = fail_with(why, ERR_SYSTEM, "cannot read %s: %s", path, strerror(errno));
        if (out->len - start > max)
            err = fail_with(why, ERR_LIMIT, "%s is larger than %zu bytes", path, max);
    }
    close(fd);
    return err;
}

bool file_write_all(int fd, struct span bytes)
{
    while (bytes.len) {
        ssize_t wrote = write(fd, bytes.data, bytes.len);
        if (wrote >= 0)
            bytes = span_skip(bytes, (size_t)wrote);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

enum err file_make_folders(const char *path, unsigned mode, struct why *why)
{
    char *partial = xasprintf("%s/", path);
    enum err err = ERR_OK;

    for (char *slash = partial; !err && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial, mode) != 0 && errno != EEXIST)
            err = fail_with(why, ERR_SYSTEM, "cannot make %s: %s", partial, strerror(errno));
        *slash = '/';
    }
    free(partial);
    return err;
}

static int remove_entry(const char *path, const struct stat *facts UNUSED, int kind UNUSED,
                        struct FTW *place UNUSED)
{
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *file_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder == '/' ? folder : "/tmp";
}
