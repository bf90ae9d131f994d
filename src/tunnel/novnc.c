#include "tunnel/novnc.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/web/web.h"
#include "net/http.h"

#define PAGE "desktop.html"
#define ASSETS "assets/"
#define SYSTEM_FOLDER "/usr/share/novnc/"
#define SYSTEM_PAGE "vnc_lite.html"
#define SYSTEM_FILE_MAX (4 * 1024 * 1024)
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_./"
#define NO_STORE "Cache-Control: no-store\r\n"
/* Its page has a script inline, which WEB_HEADERS would forbid. */
#define SYSTEM_HEADERS NO_STORE "X-Frame-Options: DENY\r\nReferrer-Policy: no-referrer\r\n"

enum err novnc_check(struct why *why)
{
    if (web_asset(PAGE) || access(SYSTEM_FOLDER SYSTEM_PAGE, R_OK) == 0)
        return ERR_OK;
    return fail_with(why, ERR_MISSING, WEB_MISSING ", or install the novnc package");
}

/* Takes over `body`. */
static void respond(struct conn *conn, int status, const char *type, const char *headers,
                    struct packet *body)
{
    struct buf head = {0};

    http_put_response_head(&head, status, type, body->len, headers);
    conn_send_copy(conn, buf_span(&head));
    conn_send(conn, body);
    packet_release(body);
    buf_free(&head);
}

static bool serve_embedded(struct conn *conn, const char *name)
{
    const struct web_asset *asset = NULL;

    if (!*name)
        asset = web_asset(PAGE);
    else if (!strncmp(name, ASSETS, strlen(ASSETS)))
        asset = web_asset(name + strlen(ASSETS));
    if (asset)
        respond(conn, 200, asset->type, WEB_HEADERS NO_STORE, packet_borrow(asset->body));
    return asset;
}

static const char *system_type(const char *name)
{
    const char *extension = strrchr(name, '.');

    if (!strcmp(name, SYSTEM_PAGE))
        return "text/html; charset=utf-8";
    return extension && !strcmp(extension, ".js") && !strstr(name, "..") ? "text/javascript" : NULL;
}

static bool serve_system(struct conn *conn, const char *token, const char *name)
{
    struct buf text = {0};

    if (!*name) {
        buf_printf(&text,
                   SYSTEM_HEADERS "Location: " SYSTEM_PAGE "?scale=true&path=%s/" NOVNC_SOCKET
                                  "\r\n",
                   token);
        respond(conn, 302, NULL, buf_text(&text), packet_new(0));
        buf_free(&text);
        return true;
    }
    char *path = xasprintf(SYSTEM_FOLDER "%s", name);
    bool found = system_type(name) && !file_read(path, SYSTEM_FILE_MAX, &text, NULL);

    if (found)
        respond(conn, 200, system_type(name), SYSTEM_HEADERS, packet_copy(buf_span(&text)));
    buf_free(&text);
    free(path);
    return found;
}

bool novnc_serve(struct conn *conn, const char *token, struct span file)
{
    struct buf text = {0};

    buf_put_span(&text, file);
    const char *name = buf_text(&text);
    bool found = strspn(name, NAME_CHARACTERS) == file.len &&
                 (web_asset(PAGE) ? serve_embedded(conn, name) : serve_system(conn, token, name));
    buf_free(&text);
    return found;
}
