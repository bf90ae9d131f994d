/* tls_context.h: private to tls.c and tls_server.c. */
#pragma once
#include <openssl/ssl.h>

/* With the versions, ciphers and modes that conn.c counts on. NULL on failure. */
SSL_CTX *tls_context_new(const SSL_METHOD *method);
/* The first cause in OpenSSL's error queue, in a few words. */
const char *tls_last_error(void);
