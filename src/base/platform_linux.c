#include "base/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif
#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1U
#endif
/* From capset(2), whose header a musl system need not have. */
#define CAPABILITY_VERSION_3 0x20080522U
/* Likewise from netlink(7) and sock_diag(7). */
#define NETLINK_SOCK_DIAG 4
#define NETLINK_REQUEST 1
#define SOCK_DIAG_BY_FAMILY 20

int platform_socket(int family, int type)
{
    return socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool platform_socket_pair(int type, int ends[2])
{
    return socketpair(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0;
}

int platform_accept(int listening, struct sockaddr_storage *from)
{
    return accept4(listening, (struct sockaddr *)from, &(socklen_t){sizeof *from},
                   SOCK_NONBLOCK | SOCK_CLOEXEC);
}

bool platform_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC) == 0;
}

ssize_t platform_receive(int fd, struct msghdr *packet)
{
    return recvmsg(fd, packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
}

void platform_wait_for_input(int fd, const sigset_t *mask)
{
    ppoll(&(struct pollfd){fd, POLLIN}, 1, NULL, mask);
}

bool platform_rename_if_free(int folder, const char *from, const char *to)
{
    return syscall(SYS_renameat2, folder, from, folder, to, RENAME_NOREPLACE) == 0;
}

void platform_punch_hole(int fd, off_t start, off_t len)
{
    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, len);
}

const void *platform_find_last(const void *bytes, int byte, size_t len)
{
    return memrchr(bytes, byte, len);
}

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

char *platform_own_program(void)
{
    char *path = realpath("/proc/self/exe", NULL);

    /* The link still works after an upgrade has removed the file. */
    return path ? path : xstrdup("/proc/self/exe");
}

void platform_adopt_orphans(const char *name)
{
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void platform_keep_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

void platform_hide_process(void)
{
#ifndef __SANITIZE_ADDRESS__ /* the leak checker has to trace its own process */
    prctl(PR_SET_DUMPABLE, 0);
#endif
}

bool platform_give_up_rights(void)
{
    uint32_t version_and_pid[2] = {CAPABILITY_VERSION_3, 0}, no_capabilities[6] = {0};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_capset, version_and_pid, no_capabilities) == 0;
}

void platform_default_interface(char name[IF_NAMESIZE])
{
    FILE *table = fopen("/proc/net/route", "re");
    unsigned long cheapest = (unsigned long)-1;
    char line[256], interface[IF_NAMESIZE], metric[16], mask[16];

    name[0] = '\0';
    if (!table)
        return;
    while (fgets(line, sizeof line, table)) {
        if (sscanf(line, "%15s %*s %*s %*s %*s %*s %15s %15s", interface, metric, mask) == 3 &&
            strcmp(mask, "00000000") == 0 && strtoul(metric, NULL, 10) < cheapest) {
            cheapest = strtoul(metric, NULL, 10);
            memcpy(name, interface, IF_NAMESIZE);
        }
    }
    fclose(table);
}

struct netlink_head {
    uint32_t len;
    uint16_t type, flags;
    uint32_t sequence, sender;
};

struct socket_id {
    in_port_t own_port, peer_port;
    in_addr_t own_address[4], peer_address[4];
    uint32_t interface, cookie[2];
};

/* A socket that its program has closed lingers in the kernel with no inode. */
bool platform_peer_has_closed(int fd)
{
    struct sockaddr_in near = {0}, far = {0};

    if (getpeername(fd, (struct sockaddr *)&far, &(socklen_t){sizeof far}) < 0)
        return errno == ENOTCONN;
    getsockname(fd, (struct sockaddr *)&near, &(socklen_t){sizeof near});

    struct {
        struct netlink_head head;
        uint8_t family, protocol, extensions, padding;
        uint32_t states;
        struct socket_id id;
    } request = {
        .head = {sizeof request, SOCK_DIAG_BY_FAMILY, NETLINK_REQUEST},
        .family = AF_INET,
        .protocol = IPPROTO_TCP,
        .states = ~0U,
        .id = {far.sin_port,
               near.sin_port,
               {far.sin_addr.s_addr},
               {near.sin_addr.s_addr},
               .cookie = {~0U, ~0U}},
    };
    struct {
        struct netlink_head head;
        uint8_t family, state, timer, retransmits;
        struct socket_id id;
        uint32_t expires, unread, unsent, user, inode;
    } answer;
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (kernel < 0)
        return false;
    bool has_closed = send(kernel, &request, sizeof request, 0) == sizeof request &&
                      recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                      answer.head.type == SOCK_DIAG_BY_FAMILY && !answer.inode;
    close(kernel);
    return has_closed;
}

/* 0 if it cannot be read. */
static pid_t parent_of(pid_t pid)
{
    char path[32], line[256];
    pid_t parent = 0;

    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    FILE *status = fopen(path, "re");
    while (status && fgets(line, sizeof line, status)) {
        if (span_starts(span_text(line), "PPid:"))
            parent = (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
    }
    if (status)
        fclose(status);
    return parent;
}

bool platform_peer_is_descendant(int fd)
{
    struct ucred peer = {0};

    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    while (peer.pid > 1 && peer.pid != getpid())
        peer.pid = parent_of(peer.pid);
    return peer.pid == getpid();
}
