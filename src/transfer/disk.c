#include "transfer/disk.h"

#include <unistd.h>

#include "base/file.h"

#define HOLE_MIN 16384

/* It can only be read by setting it, which is safe with one thread. */
mode_t disk_umask(void)
{
    mode_t mask = umask(0777);

    umask(mask);
    return mask;
}

bool disk_append(int file, struct span bytes)
{
    if (bytes.len < HOLE_MIN || *bytes.data ||
        memcmp(bytes.data, bytes.data + 1, bytes.len - 1) != 0)
        return file_write_all(file, bytes);
    off_t end = lseek(file, (off_t)bytes.len, SEEK_CUR);
    return end >= 0 && ftruncate(file, end) == 0;
}
