/* services.h: what the owner answers about the work in its sandbox, each on a stream: a diff for
 * anyone, and for a driver an undo or the project's commits. docs/protocol.md has the details. */
#pragma once
#include "sandbox/git/checkpoint.h"

#define SERVICE_DIFF "diff"
#define SERVICE_UNDO "undo"
#define SERVICE_PROJECT "project"
#define PROJECT_START "refs/hackhouse/start" /* project.sh's $START */

extern const struct span embedded_project_sh;

struct git_services;

struct git_services *git_services_new(struct owner *owner, struct checkpoints *checkpoints);
void git_services_free(struct git_services *services);

/* The project that is meant while the shell is in none, until this sandbox ends. */
void git_services_set_project(struct git_services *services, const char *folder);
/* Whether someone is pulling, and has not stalled. */
bool git_services_are_pulled(const struct git_services *services);
bool git_services_are_undoing(const struct git_services *services);
