#include "base/room_name.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

#define FOLDER_VARIABLE "HACKHOUSE_RUNTIME_DIR"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define UNNAMED_MAX 1000

enum err room_name_check(const char *name, struct why *why)
{
    size_t len = strlen(name);

    if (!len || len > ROOM_NAME_MAX || strspn(name, NAME_CHARACTERS) < len || strchr(".-", *name))
        return fail_with(why, ERR_USAGE,
                         "'%.80s' cannot name a room; use 1 to %d of A-Z, a-z, 0-9, '.', '_' and "
                         "'-', with no '.' or '-' first",
                         name, ROOM_NAME_MAX);
    return ERR_OK;
}

char *room_name_stored_folder(const char *name)
{
    char *rooms = file_state_path("rooms"), *folder = xasprintf("%s/%s", rooms, name);

    free(rooms);
    return folder;
}

bool room_name_is_stored(const char *name)
{
    char *folder = room_name_stored_folder(name),
         *path = xasprintf("%s/" ROOM_NAME_STORED_FILE, folder);
    bool is_stored = access(path, F_OK) == 0;

    free(path);
    free(folder);
    return is_stored;
}

/* Not $XDG_RUNTIME_DIR, which goes with the last login, nor $TMPDIR, which may differ at the next.
 * Each folder of stored rooms has one of its own, so that a name means the same room in both. */
static char *running_folder(void)
{
    const char *chosen = getenv(FOLDER_VARIABLE);
    uint8_t hash[crypto_generichash_BYTES_MIN];
    char hex[9];

    if (chosen && *chosen == '/')
        return xstrdup(chosen);
    char *rooms = file_state_path("rooms");
    crypto_generichash(hash, sizeof hash, (const uint8_t *)rooms, strlen(rooms), NULL, 0);
    free(rooms);
    return xasprintf("/tmp/hackhouse-rooms-%ju-%s", (uintmax_t)geteuid(),
                     sodium_bin2hex(hex, sizeof hex, hash, sizeof hex / 2));
}

enum err room_name_running_folder(bool make, char **out, struct why *why)
{
    char *folder = running_folder();
    struct stat facts;
    enum err err = ERR_OK;

    if ((make && mkdir(folder, 0700) != 0 && errno != EEXIST) || lstat(folder, &facts) != 0) {
        err = errno == ENOENT && !make ? ERR_MISSING : ERR_SYSTEM;
        why_write(why, "cannot use %s: %s; set " FOLDER_VARIABLE " to another folder", folder,
                  strerror(errno));
    } else if (!S_ISDIR(facts.st_mode) || facts.st_uid != geteuid() || facts.st_mode & 077) {
        err = fail_with(
            why, ERR_DENIED,
            "%s is not a folder that you alone can open; remove it, or set " FOLDER_VARIABLE
            " to another",
            folder);
    }
    if (err)
        free(folder);
    *out = err ? NULL : folder;
    return err;
}

/* -1 with errno set; EWOULDBLOCK if another process has it. */
static int take_lock(const char *path)
{
    for (;;) {
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        struct stat facts;

        if (fd < 0)
            return -1;
        bool is_locked = flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &facts) == 0;
        /* Its last holder may have removed it since we opened it. */
        if (is_locked && facts.st_nlink)
            return fd;
        int cause = errno;
        close(fd);
        errno = cause;
        if (!is_locked)
            return -1;
    }
}

static enum err take_in(const char *folder, const char *text, struct room_name **out,
                        struct why *why)
{
    char *lock = xasprintf("%s/%s.lock", folder, text);
    int fd = take_lock(lock);

    if (fd < 0) {
        enum err err = errno == EWOULDBLOCK ? ERR_DENIED : ERR_SYSTEM;
        if (err == ERR_DENIED)
            why_write(why,
                      "a room named '%s' is running already; 'hackhouse attach %s' takes it up",
                      text, text);
        else
            why_write(why, "cannot lock %s: %s", lock, strerror(errno));
        free(lock);
        return err;
    }
    struct room_name *name = xmalloc(sizeof *name);
    *name = (struct room_name){.socket = xasprintf("%s/%s.sock", folder, text),
                               .log = xasprintf("%s/%s.log", folder, text),
                               .lock = lock,
                               .lock_fd = fd};
    snprintf(name->text, sizeof name->text, "%s", text);
    unlink(name->socket);
    *out = name;
    return ERR_OK;
}

static enum err take_number(const char *folder, struct room_name **out, struct why *why)
{
    for (int number = 0; number < UNNAMED_MAX; number++) {
        char text[16];
        snprintf(text, sizeof text, "%d", number);
        enum err err = room_name_is_stored(text) ? ERR_DENIED : take_in(folder, text, out, why);
        if (err != ERR_DENIED)
            return err;
    }
    return fail_with(why, ERR_LIMIT, "%d rooms have no name; stop some, or give --room NAME",
                     UNNAMED_MAX);
}

enum err room_name_take(const char *name, struct room_name **out, struct why *why)
{
    char *folder;
    enum err err = room_name_running_folder(true, &folder, why);

    *out = NULL;
    if (!err)
        err = name ? take_in(folder, name, out, why) : take_number(folder, out, why);
    free(folder);
    return err;
}

void room_name_free(struct room_name *name)
{
    if (!name)
        return;
    unlink(name->socket);
    unlink(name->lock);
    close(name->lock_fd);
    free(name->socket);
    free(name->log);
    free(name->lock);
    free(name);
}
