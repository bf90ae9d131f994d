#include "base/process/platform.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

void platform_close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
        close((int)fd);
}

int platform_watch_child(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

int platform_program_in_memory(const char *name, struct span image)
{
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_EXEC);

    if (fd < 0 && errno == EINVAL) /* before Linux 6.3 every such file can be run */
        fd = memfd_create(name, MFD_CLOEXEC);
    if (fd >= 0 && write(fd, image.data, image.len) != (ssize_t)image.len) {
        close(fd);
        errno = ENOMEM;
        return -1;
    }
    return fd;
}
