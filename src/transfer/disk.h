/* disk.h: what reading and writing copies share. */
#pragma once
#include <sys/stat.h>

#include "base/span.h"

mode_t disk_umask(void);
/* Appends to the file. A long piece that is all zeros becomes a hole. False with errno set. */
bool disk_append(int file, struct span bytes);
