/* secrecy.h: keeps this process's keys out of core dumps and, on Linux, away from other programs
 * of the same user, such as a shared `local` shell. Programs that it starts are not affected. */
#pragma once

void secrecy_protect_process(void);
