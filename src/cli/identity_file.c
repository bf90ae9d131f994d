#include "cli/identity_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sodium.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

#define MAGIC "hackhouse-identity-"
#define VERSION '1'
#define FILE_MAX 4096

static enum err parse(const char *path, struct buf *file, uint8_t seed[KEY_SIZE], struct why *why)
{
    size_t kept = 0;

    /* What editors add (a byte order mark, CRLF, the zeroes of UTF-16) is none of these. */
    for (size_t i = 0; i < file->len; i++) {
        if (file->data[i] > ' ' && file->data[i] < 0x7F)
            file->data[kept++] = file->data[i];
    }
    file->len = kept;

    const char *text = buf_text(file);
    if (strncasecmp(text, MAGIC, strlen(MAGIC)) != 0)
        return fail_with(why, ERR_MALFORMED,
                         "%s is not a hackhouse identity; give --identity a new file's name", path);
    text += strlen(MAGIC);
    if (*text != VERSION)
        return fail_with(why, ERR_UNSUPPORTED, "%s is from a newer hackhouse; update this one",
                         path);
    if (strlen(++text) != 2 * KEY_SIZE ||
        sodium_hex2bin(seed, KEY_SIZE, text, 2 * KEY_SIZE, NULL, NULL, NULL) != 0)
        return fail_with(why, ERR_MALFORMED,
                         "%s is damaged: its key is not %d hex digits; restore it, or delete it "
                         "for a new identity",
                         path, 2 * KEY_SIZE);
    return ERR_OK;
}

static enum err store(const char *path, const uint8_t seed[KEY_SIZE], struct why *why)
{
    char hex[2 * KEY_SIZE + 1], *copy = xstrdup(path);
    enum err err = file_make_folders(dirname(copy), 0700, why);

    free(copy);
    if (err)
        return err;
    char *line =
        xasprintf(MAGIC "%c %s\n", VERSION, sodium_bin2hex(hex, sizeof hex, seed, KEY_SIZE));
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !file_write_all(fd, span_text(line)) || fsync(fd) != 0)
        err = fail_with(why, ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0 && err)
        unlink(path);
    if (fd >= 0)
        close(fd);
    sodium_memzero(hex, sizeof hex);
    free_wiped(line, strlen(line));
    return err;
}

static enum err check_private(const char *path, struct why *why)
{
    struct stat about;

    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_mode & (S_IRWXG | S_IRWXO))
        return fail_with(why, ERR_DENIED,
                         "other users can get at the key in %s; run chmod 600 on it", path);
    return ERR_OK;
}

enum err identity_file_load(const char *path, struct identity *out, struct why *why)
{
    uint8_t seed[KEY_SIZE];
    struct buf file = {0};
    enum err err = ERR_OK;

    randombytes_buf(seed, sizeof seed);
    if (path) {
        char *full = file_expand_home(path);
        buf_reserve(&file, 4 * FILE_MAX);
        err = file_read(full, FILE_MAX, &file, why);
        if (err == ERR_MISSING)
            err = store(full, seed, why);
        else if (!err && !(err = parse(full, &file, seed, why)))
            err = check_private(full, why);
        free(full);
    }
    identity_from_seed(seed, out);
    sodium_memzero(seed, sizeof seed);
    buf_free_wiped(&file);
    return err;
}
