/* recorder.h: the shared screen as an asciicast v2 file. Only what a painter draws goes in, so
 * playing it is as safe as watching. */
#pragma once
#include "base/err.h"
#include "term/term.h"

struct recorder;

/* Makes the file, which must not exist, and writes the screen as it is. */
enum err recorder_new(const char *path, const struct term *term, struct recorder **out,
                      struct why *why);
void recorder_free(struct recorder *recorder);

/* Adds what has changed. After a failure, the file still plays up to there. */
enum err recorder_add(struct recorder *recorder, const struct term *term, struct why *why);
const char *recorder_path(const struct recorder *recorder);
