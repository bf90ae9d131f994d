/* web.h: the files of the browser pages, which web/build.mjs compiles in. */
#pragma once
#include "base/span.h"

#define WEB_MISSING "this hackhouse was built without its browser page; install npm, and rebuild it"

/* For every response that carries an asset. Each line ends in \r\n. */
#define WEB_HEADERS                                                                                \
    "Content-Security-Policy: default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; "          \
    "style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; "                \
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"           \
    "X-Frame-Options: DENY\r\n"                                                                    \
    "Referrer-Policy: no-referrer\r\n"                                                             \
    "Cross-Origin-Opener-Policy: same-origin\r\n"                                                  \
    "Cross-Origin-Resource-Policy: same-origin\r\n"

struct web_asset {
    const char *name;
    const char *type; /* for Content-Type */
    const char *etag; /* with its quotes */
    struct span body, gzipped;
};

/* The pages are "index.html" and "desktop.html", and each loads the rest as assets/NAME, relative
 * to itself. NULL for an unknown name, and for every name in a build without the pages. */
const struct web_asset *web_asset(const char *name);

/* Ends with a row whose name is NULL. */
extern const struct web_asset web_assets[];
