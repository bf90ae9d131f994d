/* identity_file.h: an identity that outlives one run. The file is one line: `hackhouse-identity-1`,
 * a space, and the Ed25519 seed in hex. */
#pragma once
#include "wire/sealed/sealing.h"

/* Reads `path`, or makes it, for its user alone, if it is not there. NULL makes one in memory. */
enum err identity_file_load(const char *path, struct identity *out, struct why *why);
