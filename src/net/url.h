/* url.h: where a relay is, and how its certificate is judged. No I/O. Returned strings are the
 * caller's. */
#pragma once
#include "base/buf.h"
#include "base/err.h"

#define URL_HOST_MAX 253
#define URL_PREFIX_MAX 255
#define URL_PIN_BYTES 16

struct conn;

struct url {
    uint16_t port;
    bool tls;
    char host[URL_HOST_MAX + 1];     /* in lower case; an IPv6 address has no brackets */
    char prefix[URL_PREFIX_MAX + 1]; /* "" or "/team/hh": never a slash at the end */
    bool has_pin;
    uint8_t pin[URL_PIN_BYTES]; /* the start of the SHA-256 of the certificate's DER */
};

/* Reads http[s]://HOST[:PORT][/PREFIX][#pin=HEX32]; ws and wss mean the same. ERR_USAGE. */
enum err url_parse(const char *text, struct url *out, struct why *why);
/* Reads HOST, HOST:PORT, [V6], [V6]:PORT or a bare IPv6 address into `host` and `port`, and leaves
 * the other fields alone, `port` too if there is none. The host may be empty and the port 0.
 * ERR_USAGE. */
enum err url_parse_authority(struct span text, struct url *url, struct why *why);

/* What url_parse reads. */
char *url_format(const struct url *url);
/* HOST:PORT, with brackets around an IPv6 address. */
char *url_authority(const char *host, uint16_t port);

/* Whether the host is `domain` or a name under it. */
bool url_is_under(const struct url *url, const char *domain);
/* Whether the host can only be this machine. */
bool url_is_this_machine(const struct url *url);
/* Whether it can only be this machine, or one on the same private network. */
bool url_is_private(const struct url *url);
bool url_is_onion(const struct url *url);
bool url_equal(const struct url *a, const struct url *b);

/* Appends `text` with its %XX escapes undone. */
void url_unescape(struct span text, struct buf *out);

/* A URL with a pin trusts that certificate alone. Without one, the certificate must name the host
 * and come from a CA of the system (SSL_CERT_FILE, SSL_CERT_DIR) or of `ca_file`. */
struct endpoint {
    struct url url;
    const char *ca_file; /* borrowed during a call; may be NULL */
    size_t message_max;  /* of one WebSocket message; 0 for the usual limit */
    bool insecure;       /* accept any certificate, unless there is a pin */
    /* HOST:PORT or unix:PATH of the Tor for an onion address, in place of the user's own. */
    const char *tor_socks;
    /* For a server in this process: pairs `near` with it. That takes the place of TCP, any
     * proxy and TLS. */
    void (*connect_directly)(void *server, struct conn *near);
    void *server;
};
