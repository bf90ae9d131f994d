#include "cli/keep/whole_file.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

struct whole_file {
    char *path, *draft;
    struct aiocb sync;
};

/* `cause` is an errno, or 0. */
static enum err end(struct whole_file *file, int cause, struct why *why)
{
    if (cause) {
        why_write(why, "cannot write %s: %s", file->path, strerror(cause));
        unlink(file->draft);
    }
    if (file->sync.aio_fildes >= 0)
        close(file->sync.aio_fildes);
    free(file->path);
    free(file->draft);
    free(file);
    return cause ? ERR_SYSTEM : ERR_OK;
}

struct whole_file *whole_file_begin(const char *path, struct span content, struct why *why)
{
    struct whole_file *file = xmalloc(sizeof *file);

    *file = (struct whole_file){.path = xstrdup(path), .draft = xasprintf("%s.draft", path)};
    file->sync.aio_sigevent.sigev_notify = SIGEV_NONE;
    unlink(file->draft);
    int fd = open(file->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    file->sync.aio_fildes = fd;
    if (fd >= 0 && file_write_all(fd, content) && aio_fsync(O_SYNC, &file->sync) == 0)
        return file;
    end(file, errno, why);
    return NULL;
}

bool whole_file_is_ready(const struct whole_file *file)
{
    return aio_error(&file->sync) != EINPROGRESS;
}

enum err whole_file_finish(struct whole_file *file, struct why *why)
{
    while (!whole_file_is_ready(file))
        aio_suspend(&(const struct aiocb *){&file->sync}, 1, NULL);
    int cause = aio_error(&file->sync);

    aio_return(&file->sync);
    if (!cause && rename(file->draft, file->path) != 0)
        cause = errno;
    return end(file, cause, why);
}
