/* host_files.h: which of this machine's files a `bwrap` sandbox sees. Private to this folder. */
#pragma once
#include "base/process/words.h"

/* Adds the arguments of bwrap that show, read-only, the programs and what they need to run. */
void host_files_share(struct words *argv);
/* The same for one more file or folder of settings, if it is there. */
void host_files_share_settings(struct words *argv, const char *path);
