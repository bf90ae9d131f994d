#include "sandbox/engine/steward/git_defaults.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/engine/steward/protocol.h"

#define HEADING "# Defaults from hackhouse. What follows them overrides them.\n"

static const char defaults[] = HEADING "[safe]\n"
                                       "\tdirectory = *\n"
                                       "[user]\n"
                                       "\tname = hackhouse\n"
                                       "\temail = " SHELL_ACCOUNT "@sandbox.invalid\n";

/* At the top, so that a name which the image has set still counts. */
static void prepend_defaults(const char *path)
{
    FILE *file = fopen(path, "re");
    char *old = NULL;
    size_t size = 0;
    bool has_old = file && getdelim(&old, &size, '\0', file) > 0;

    if (file)
        fclose(file);
    if (!(has_old && strstr(old, HEADING)) && (file = fopen(path, "we"))) {
        fprintf(file, "%s%s", defaults, has_old ? old : "");
        fclose(file);
    }
    free(old);
}

void git_defaults_write(void)
{
    prepend_defaults("/etc/gitconfig");
    /* A git built from source looks below its own prefix. */
    if (access("/usr/local/bin/git", X_OK) == 0) {
        mkdir("/usr/local/etc", 0755);
        prepend_defaults("/usr/local/etc/gitconfig");
    }
}
