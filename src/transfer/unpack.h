/* unpack.h: unpacks someone else's tar of one top folder, a little at a time. It creates files,
 * folders and links that stay inside, and never writes through a link or over a file. */
#pragma once
#include "base/err.h"
#include "transfer/notes.h"

struct unpack;

/* What the top folder holds goes into `root`. It borrows all three, and may free the disk space of
 * what it has read from `tar`. */
struct unpack *unpack_start(int tar, int root, struct notes *notes);
void unpack_free(struct unpack *unpack);
/* ERR_INCOMPLETE until it has finished. */
enum err unpack_some(struct unpack *unpack, struct why *why);
