/* git_guard.h: finds the git repositories in a folder that came from someone else, and switches off
 * whatever would have git run a program of theirs. Nothing is deleted, and all of it is noted. */
#pragma once
#include "base/err.h"
#include "transfer/notes.h"

struct git_guard;

/* Borrows both. Every link below `root` must stay inside, and every folder be writable. */
struct git_guard *git_guard_start(int root, struct notes *notes);
void git_guard_free(struct git_guard *guard);
/* ERR_INCOMPLETE until it has finished. After any other error the folder must not be kept. */
enum err git_guard_some(struct git_guard *guard, struct why *why);
