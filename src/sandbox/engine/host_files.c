#include "sandbox/engine/host_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

/* Installed software, shown whole. */
static const char *const software[] = {
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store",
    "/var/lib/gems /var/lib/ghc /var/lib/texmf /var/lib/sgml-base /var/lib/xml-core",
};

/* Only what programs need in order to run, since the rest of /etc may hold secrets. So may the
 * settings of package clients and servers, which are therefore not here: npmrc, pip.conf, Maven's
 * settings.xml, CPAN's and PHP-FPM's. */
static const char *const settings[] = {
    "/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-*.path",
    "/etc/*-release /etc/debian_version /etc/localtime /etc/timezone /etc/locale.alias",
    "/etc/services /etc/protocols /etc/mime.types /etc/magic /usr/local/etc",
    /* Shells, editors and manuals */
    "/etc/terminfo /etc/bash.bashrc /etc/bashrc /etc/inputrc /etc/vim /etc/vimrc /etc/nanorc",
    "/etc/emacs /etc/manpath.config /etc/man_db.conf /etc/groff",
    /* TLS */
    "/etc/ssl/openssl.cnf /etc/ssl/certs /etc/ca-certificates /var/lib/ca-certificates",
    "/etc/crypto-policies /etc/pki/ca-trust /etc/pki/java /etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    /* Toolchains */
    "/etc/java* /etc/m2.conf /etc/maven/m2.conf /etc/maven/logging /etc/maven/toolchains.xml",
    "/etc/python[0-9]* /etc/pypy* /etc/perl/XML /etc/clang /etc/gdb /etc/mono /etc/dotnet",
    "/etc/php.ini /etc/php.d /etc/php/php.ini /etc/php/conf.d /etc/php/*/cli",
    "/etc/php/*/mods-available /etc/R/Makeconf /etc/R/Renviron /etc/R/ldpaths /etc/R/repositories",
    "/etc/ocamlfind.conf /etc/fpc*.cfg /etc/ldc2.conf /etc/racket /etc/octave*",
    "/etc/texmf /etc/papersize /etc/fonts /etc/xml /etc/sgml /etc/ImageMagick-*",
};

static void share_software(struct words *argv, const char *path)
{
    char target[PATH_MAX];
    bool at_top = !strchr(path + 1, '/');
    ssize_t len = at_top ? readlink(path, target, sizeof target - 1) : -1;

    if (len > 0) {
        target[len] = '\0';
        words_add(argv, "--symlink", target, path);
    } else if (access(path, R_OK) == 0) {
        words_add(argv, "--ro-bind", path, path);
    }
}

/* The sandbox has the owner's rights, so it could read a key that is kept from other users. */
static void cover_private_files(struct words *argv, const char *path)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat about;

        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            entry->d_type == DT_LNK ||
            fstatat(dirfd(folder), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        char *inner = xasprintf("%s/%s", path, entry->d_name);
        bool is_public = about.st_mode & S_IROTH;

        if (S_ISDIR(about.st_mode) && is_public)
            cover_private_files(argv, inner);
        else if (S_ISDIR(about.st_mode))
            words_add(argv, "--tmpfs", inner, "--remount-ro", inner);
        else if (!is_public)
            words_add(argv, "--ro-bind", "/dev/null", inner);
        free(inner);
    }
    closedir(folder);
}

void host_files_share_settings(struct words *argv, const char *path)
{
    struct stat about;

    if (stat(path, &about) < 0 || !(about.st_mode & S_IROTH))
        return;
    /* What is below /usr is there already. */
    if (!span_starts(span_text(path), "/usr/"))
        words_add(argv, "--ro-bind", path, path);
    cover_private_files(argv, path);
}

static void share_matches(struct words *argv, const char *patterns,
                          void (*share)(struct words *argv, const char *path))
{
    for (char *pattern; (pattern = text_next_word(&patterns)); free(pattern)) {
        glob_t found = {0};

        glob(pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            share(argv, found.gl_pathv[i]);
        globfree(&found);
    }
}

void host_files_share(struct words *argv)
{
    for (size_t i = 0; i < COUNT(software); i++)
        share_matches(argv, software[i], share_software);
    for (size_t i = 0; i < COUNT(settings); i++)
        share_matches(argv, settings[i], host_files_share_settings);
}
