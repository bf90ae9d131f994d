/* unpack.h: unpacks someone else's tar of one top folder, a little at a time. It creates files,
 * folders and links that stay inside, and never writes through a link or over a file. */
#pragma once
#include <sys/stat.h>

#include "base/err.h"
#include "transfer/notes.h"

struct unpack;

/* What the top folder holds goes into `root`. Nothing gets the permissions in `withheld`. It
 * borrows the descriptors and `notes`, and may free the disk space of what it has read from `tar`.
 */
struct unpack *unpack_start(int tar, int root, mode_t withheld, struct notes *notes);
void unpack_free(struct unpack *unpack);
/* ERR_INCOMPLETE until it has finished. */
enum err unpack_some(struct unpack *unpack, struct why *why);
/* After that, and in the same way: gives the folders their modes and times, which had to wait until
 * nothing more would be written in them. */
enum err unpack_settle_some(struct unpack *unpack, struct why *why);
