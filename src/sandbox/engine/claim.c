#include "sandbox/engine/claim.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

struct claim {
    char *path;
    int fd;
    bool kept, unsaved;
};

static char *folder_of(const struct engine *engine)
{
    char *name = xasprintf("sandboxes/%s", engine->name);
    char *folder = file_state_path(name);

    free(name);
    return folder;
}

struct claim *claim_take(const struct engine *engine, const char *name)
{
    struct claim *claim = xcalloc(1, sizeof *claim);
    char *folder = folder_of(engine);

    file_make_folders(folder, 0700, NULL);
    claim->path = xasprintf("%s/%s", folder, name);
    free(folder);
    claim->fd = open(claim->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (claim->fd < 0)
        return claim;
    if (flock(claim->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        claim_release(claim, false);
        return NULL;
    }
    struct stat about = {0};
    fstat(claim->fd, &about);
    claim->kept = about.st_size > 0;
    claim->unsaved = about.st_mode & S_ISVTX;
    return claim;
}

void claim_release(struct claim *claim, bool gone)
{
    if (!claim)
        return;
    if (gone)
        unlink(claim->path);
    if (claim->fd >= 0)
        close(claim->fd);
    free(claim->path);
    free(claim);
}

void claim_keep(struct claim *claim)
{
    if (!claim->kept && claim->fd >= 0)
        file_write_all(claim->fd, span_text("keep\n"));
    claim->kept = true;
}

bool claim_is_kept(const struct claim *claim)
{
    return claim->kept;
}

void claim_set_unsaved(struct claim *claim, bool unsaved)
{
    if (claim->fd >= 0)
        fchmod(claim->fd, unsaved ? 0600 | S_ISVTX : 0600);
    claim->unsaved = unsaved;
}

bool claim_is_unsaved(const struct claim *claim)
{
    return claim->unsaved;
}

const char *claim_path(const struct claim *claim)
{
    return claim->path;
}

void claims_list(const struct engine *engine, struct words *out)
{
    char *path = folder_of(engine);
    DIR *folder = opendir(path);

    free(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (span_starts(span_text(entry->d_name), SANDBOX_NAME_PREFIX))
            words_add(out, entry->d_name);
    }
    closedir(folder);
}
