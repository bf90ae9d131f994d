#include "sandbox/engine/registration.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

struct registration {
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

struct registration *registration_take(const struct engine *engine, const char *name)
{
    struct registration *registration = xcalloc(1, sizeof *registration);
    char *folder = folder_of(engine);

    file_make_folders(folder, 0700, NULL);
    registration->path = xasprintf("%s/%s", folder, name);
    free(folder);
    registration->fd = open(registration->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (registration->fd < 0)
        return registration;
    if (flock(registration->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        registration_release(registration, false);
        return NULL;
    }
    struct stat about = {0};
    fstat(registration->fd, &about);
    registration->kept = about.st_size > 0;
    registration->unsaved = about.st_mode & S_ISVTX;
    return registration;
}

void registration_release(struct registration *registration, bool gone)
{
    if (!registration)
        return;
    if (gone)
        unlink(registration->path);
    if (registration->fd >= 0)
        close(registration->fd);
    free(registration->path);
    free(registration);
}

void registration_keep(struct registration *registration)
{
    if (!registration->kept && registration->fd >= 0)
        file_write_all(registration->fd, span_text("keep\n"));
    registration->kept = true;
}

bool registration_is_kept(const struct registration *registration)
{
    return registration->kept;
}

void registration_set_unsaved(struct registration *registration, bool unsaved)
{
    if (registration->fd >= 0)
        fchmod(registration->fd, unsaved ? 0600 | S_ISVTX : 0600);
    registration->unsaved = unsaved;
}

bool registration_is_unsaved(const struct registration *registration)
{
    return registration->unsaved;
}

const char *registration_path(const struct registration *registration)
{
    return registration->path;
}

void registrations_list(const struct engine *engine, struct words *out)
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
