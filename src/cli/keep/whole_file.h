/* whole_file.h: replacing a private file, so that a crash or a full disk at any moment leaves
 * either the old one or the new. One process writes it, and one write is under way at a time. */
#pragma once
#include "base/err.h"
#include "base/span.h"

struct whole_file;

/* Writes a draft, and has the disk take it in the background. NULL on failure. */
struct whole_file *whole_file_begin(const char *path, struct span content, struct why *why);
/* Whether whole_file_finish would not have to wait. */
bool whole_file_is_ready(const struct whole_file *file);
/* Puts the draft in the file's place, and frees it. */
enum err whole_file_finish(struct whole_file *file, struct why *why);
