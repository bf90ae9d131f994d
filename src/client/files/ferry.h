/* ferry.h: copies files and folders between this machine and the sandbox that it owns. It uses
 * only sh, cat and tar inside, so it works the same on every engine. */
#pragma once
#include "client/feature.h"
#include "transfer/job.h"

struct ferry;

/* `downloads` is borrowed. */
struct ferry *ferry_new(struct client *client, struct jobs *jobs, const char *downloads);
void ferry_free(struct ferry *ferry);
/* Whether a copy is under way, or still clearing up inside. */
bool ferry_is_busy(const struct ferry *ferry);

/* Both need a machine that is ready. Paths inside start at the shared shell's present folder. */
enum err ferry_put(struct ferry *ferry, const char *path, struct why *why);
enum err ferry_get(struct ferry *ferry, const char *path, struct why *why);
