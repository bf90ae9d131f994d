/* tls.h: a server's certificate, and a client's judgement of it. */
#pragma once
#include "net/url.h"

struct ssl_st;
struct tls_server;

/* A PEM chain and its key, which may be one file. */
enum err tls_server_load(const char *cert_file, const char *key_file, struct tls_server **out,
                         struct why *why);
/* A fresh key and a self-signed certificate, in memory only. It names localhost, and `host` if
 * that is not NULL. */
enum err tls_server_generate(const char *host, struct tls_server **out, struct why *why);
/* The generated certificate that is kept in `path`, where a new one is put if there is none. */
enum err tls_server_keep(const char *path, struct tls_server **out, struct why *why);
/* Reads the files again, for new connections. On failure the old certificate stays. */
enum err tls_server_reload(struct tls_server *server, struct why *why);
void tls_server_free(struct tls_server *server);

/* URL_PIN_BYTES, borrowed until the next reload. */
const uint8_t *tls_server_pin(const struct tls_server *server);
/* The certificate's SHA-256 as browsers show it, AB:CD:…; borrowed until the next reload. */
const char *tls_server_fingerprint(const struct tls_server *server);
/* Unless the certificate covers the address in `url`, puts the first name that it does there. */
void tls_server_name_host(const struct tls_server *server, struct url *url);
bool tls_server_is_self_signed(const struct tls_server *server);

/* Sessions for conn.h, which frees them. NULL, or an error, if one cannot be made. `endpoint` is
 * borrowed until the handshake is over. */
struct ssl_st *tls_server_session(const struct tls_server *server);
enum err tls_client_session(const struct endpoint *endpoint, struct ssl_st **out, struct why *why);
/* Why a client's handshake with the relay at `authority` failed. */
enum err tls_client_explain(const struct ssl_st *session, const char *authority, struct why *why);
