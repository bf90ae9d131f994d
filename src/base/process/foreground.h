/* foreground.h: our controlling terminal, while children use it as a shell's jobs do. Ctrl-C then
 * ends the child and not us. Start from {0}, and give `fd` to spawn.foreground. */
#pragma once
#include <stdbool.h>
#include <termios.h>

struct foreground {
    int fd; /* 0 when there is none; writing to it never blocks */
    struct termios modes;
};

/* False if we have no terminal, or are in its background. */
bool foreground_open(struct foreground *terminal);
/* After each child: we are in front again, with the modes as they were. */
void foreground_take_back(const struct foreground *terminal);
void foreground_close(struct foreground *terminal);
