/* authorities.h: whose certificates to believe. A library knows only where the system that it was
 * built on keeps them, and the portable download runs on others. */
#pragma once

#define CA_LISTS                                                                                   \
    "/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem "  \
    "/etc/ssl/cert.pem"

/* SSL_CERT_FILE, or the system's list, or else the one that the portable download carries. For the
 * caller to free; NULL if there is none. */
char *authorities_file(void);
