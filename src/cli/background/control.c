#include "cli/background/control.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/platform.h"
#include "base/text.h"

#define PREFIX "hackhouse: "
#define MESSAGE_MAX 65536
#define BACKLOG 32

union rights {
    struct cmsghdr head;
    char space[CMSG_SPACE(CONTROL_FDS * sizeof(int))];
};

static int open_socket(const char *path, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct sockaddr *where = (const struct sockaddr *)&address;

    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    int fd = platform_socket(AF_UNIX, SOCK_SEQPACKET);
    if (fd < 0 || (listens ? bind(fd, where, sizeof address) == 0 && listen(fd, BACKLOG) == 0
                           : connect(fd, where, sizeof address) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

enum err control_listen(const char *path, int *out, struct why *why)
{
    if ((*out = open_socket(path, true)) < 0)
        return fail_with(why, ERR_SYSTEM,
                         "cannot listen on %s: %s; set HACKHOUSE_RUNTIME_DIR to another folder",
                         path, strerror(errno));
    return ERR_OK;
}

int control_connect(const char *path)
{
    return open_socket(path, false);
}

static bool send_message(int fd, const char *kind, json_t *fields, struct msghdr packet)
{
    json_t *message = fields ? fields : json_object();

    json_object_set_new(message, "kind", json_string(kind));
    char *text = json_dumps(message, JSON_COMPACT);
    struct iovec part = {text, text ? strlen(text) : 0};
    packet.msg_iov = &part;
    packet.msg_iovlen = 1;
    bool is_sent = sendmsg(fd, &packet, MSG_DONTWAIT) > 0;
    free(text);
    json_decref(message);
    return is_sent;
}

bool control_send(int fd, const char *kind, json_t *fields)
{
    return send_message(fd, kind, fields, (struct msghdr){0});
}

bool control_send_with_streams(int fd, const char *kind, json_t *fields)
{
    const int streams[CONTROL_FDS] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    union rights rights = {0};

    rights.head.cmsg_len = CMSG_LEN(sizeof streams);
    rights.head.cmsg_level = SOL_SOCKET;
    rights.head.cmsg_type = SCM_RIGHTS;
    memcpy(rights.space + CMSG_LEN(0), streams, sizeof streams);
    return send_message(fd, kind, fields,
                        (struct msghdr){.msg_control = &rights, .msg_controllen = sizeof rights});
}

void control_send_end(int fd, int status, const char *text, bool is_gone)
{
    json_t *fields = json_pack("{sisb}", "status", status, "gone", is_gone);

    json_object_set_new(fields, "text", json_string(text));
    control_send(fd, "end", fields);
}

void control_close_streams(const int fds[CONTROL_FDS])
{
    for (size_t i = 0; i < CONTROL_FDS; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
}

static void take_streams(const struct msghdr *packet, int fds[CONTROL_FDS])
{
    const union rights *rights = packet->msg_control;
    size_t count = packet->msg_controllen && rights->head.cmsg_type == SCM_RIGHTS
                       ? (rights->head.cmsg_len - CMSG_LEN(0)) / sizeof(int)
                       : 0;

    for (size_t i = 0; i < count; i++) {
        int fd;
        memcpy(&fd, rights->space + CMSG_LEN(0) + i * sizeof fd, sizeof fd);
        if (fds && count == CONTROL_FDS)
            fds[i] = fd;
        else
            close(fd);
    }
}

enum err control_receive(int fd, json_t **out, int fds[CONTROL_FDS])
{
    char text[MESSAGE_MAX];
    union rights rights = {0};
    struct msghdr packet = {.msg_iov = &(struct iovec){text, sizeof text},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = sizeof rights};
    ssize_t got = platform_receive(fd, &packet);

    *out = NULL;
    for (size_t i = 0; fds && i < CONTROL_FDS; i++)
        fds[i] = -1;
    /* A reset says only that something of ours went unread. Their last message may still wait. */
    if (got < 0)
        return errno == EAGAIN || errno == EINTR || errno == ECONNRESET ? ERR_INCOMPLETE
                                                                        : ERR_OFFLINE;
    take_streams(&packet, fds);
    if (!got)
        return ERR_OFFLINE;
    *out = json_loadb(text, (size_t)got, 0, NULL);
    return *out ? ERR_OK : ERR_MALFORMED;
}

const char *control_text(const json_t *message, const char *key)
{
    const char *text = json_string_value(json_object_get(message, key));

    return text ? text : "";
}

char *control_complaint(struct span line)
{
    return text_clean_line(span_skip(line, span_starts(line, PREFIX) ? strlen(PREFIX) : 0));
}

bool control_is(const json_t *message, const char *kind)
{
    return strcmp(control_text(message, "kind"), kind) == 0;
}
