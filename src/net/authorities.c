#include "net/authorities.h"

#include <libgen.h>
#include <openssl/x509.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/platform.h"
#include "base/text.h"

#ifndef HACKHOUSE_PORTABLE /* set by scripts/portable.sh */
#define HACKHOUSE_PORTABLE 0
#endif

static char *carried_file(void)
{
    char *program = platform_own_program();
    char *path = xasprintf("%s/../lib/hackhouse/authorities.pem", dirname(program));

    free(program);
    return path;
}

char *authorities_file(void)
{
    const char *named = getenv("SSL_CERT_FILE");
    char *path;

    if (named && *named)
        return xstrdup(named);
    if (access(X509_get_default_cert_file(), F_OK) == 0)
        return xstrdup(X509_get_default_cert_file());
    for (const char *rest = CA_LISTS; (path = text_next_word(&rest)); free(path)) {
        if (access(path, F_OK) == 0)
            return path;
    }
    return HACKHOUSE_PORTABLE && !getenv("SSL_CERT_DIR") ? carried_file() : NULL;
}
