#include "base/process/foreground.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

bool foreground_open(struct foreground *terminal)
{
    int fd = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return false;
    if (tcgetpgrp(fd) != getpgrp() || tcgetattr(fd, &terminal->modes) < 0) {
        close(fd);
        return false;
    }
    terminal->fd = fd;
    return true;
}

void foreground_take_back(const struct foreground *terminal)
{
    sigset_t stop, before;

    if (!terminal->fd)
        return;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTTOU);
    sigprocmask(SIG_BLOCK, &stop, &before);
    tcsetpgrp(terminal->fd, getpgrp());
    tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
    /* What no child has read may be a password, and must not become a line of chat. */
    tcflush(terminal->fd, TCIFLUSH);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void foreground_close(struct foreground *terminal)
{
    foreground_take_back(terminal);
    if (terminal->fd)
        close(terminal->fd);
    terminal->fd = 0;
}
