/* What TLS servers and clients share, and the client's judgement. */
#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

#include "net/address.h"
#include "net/authorities.h"
#include "net/tls_context.h"

SSL_CTX *tls_context_new(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);

    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* WebSocket and HTTP mark their own ends, so a bare end of input hides nothing. */
    SSL_CTX_set_options(context,
                        SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_ciphersuites(
        context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    return context;
}

const char *tls_last_error(void)
{
    unsigned long error = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);

    return reason ? reason : "the connection was closed";
}

static int check_pin(X509_STORE_CTX *store, void *pin)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];

    if (X509_digest(X509_STORE_CTX_get0_cert(store), EVP_sha256(), digest, NULL) &&
        memcmp(digest, pin, URL_PIN_BYTES) == 0)
        return 1;
    X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
    return 0;
}

static enum err set_trust(SSL_CTX *context, const struct endpoint *endpoint, struct why *why)
{
    const struct url *url = &endpoint->url;
    X509_VERIFY_PARAM *wanted = SSL_CTX_get0_param(context);

    if (endpoint->insecure && !url->has_pin)
        return ERR_OK;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (url->has_pin) {
        SSL_CTX_set_cert_verify_callback(context, check_pin, (void *)url->pin);
        return ERR_OK;
    }
    if (endpoint->ca_file && !SSL_CTX_load_verify_file(context, endpoint->ca_file))
        return fail_with(why, ERR_USAGE, "cannot read certificates from %s (%s); give a PEM file",
                         endpoint->ca_file, tls_last_error());
    char *authorities = authorities_file();
    if (authorities && !SSL_CTX_load_verify_file(context, authorities))
        ERR_clear_error(); /* the certificate will be refused, and that says what to do */
    free(authorities);
    SSL_CTX_set_default_verify_dir(context);
    X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (!X509_VERIFY_PARAM_set1_ip_asc(wanted, url->host) &&
        !X509_VERIFY_PARAM_set1_host(wanted, url->host, 0))
        return fail_with(why, ERR_USAGE, "no certificate can name '%s'", url->host);
    return ERR_OK;
}

enum err tls_client_session(const struct endpoint *endpoint, SSL **out, struct why *why)
{
    ERR_clear_error();
    SSL_CTX *context = tls_context_new(TLS_client_method());
    enum err err = context ? set_trust(context, endpoint, why) : ERR_OK;
    struct address address;

    *out = context && !err ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (err)
        return err;
    if (!*out)
        return fail_with(why, ERR_SYSTEM, "cannot start TLS (%s); check OpenSSL's configuration",
                         tls_last_error());
    if (!address_parse(endpoint->url.host, &address))
        SSL_set_tlsext_host_name(*out, endpoint->url.host);
    SSL_set_connect_state(*out);
    return ERR_OK;
}

static enum err explain_certificate(long verdict, const char *authority, struct why *why)
{
    switch (verdict) {
    case X509_V_ERR_APPLICATION_VERIFICATION:
        return fail_with(why, ERR_FORGED,
                         "the certificate of %s does not match its pin: the relay has a new one, "
                         "or something is in between; ask for a new invite or URL",
                         authority);
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return fail_with(why, ERR_FORGED,
                         "the certificate of %s is for another name; use the name it was made for",
                         authority);
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return fail_with(why, ERR_FORGED,
                         "the certificate of %s has expired or is not valid yet; check this "
                         "machine's date, or tell whoever runs the relay",
                         authority);
    default:
        return fail_with(why, ERR_FORGED,
                         "the certificate of %s is not trusted (%s); use the relay's URL with its "
                         "#pin, name its CA in SSL_CERT_FILE, or for a classic room pass "
                         "--insecure",
                         authority, X509_verify_cert_error_string(verdict));
    }
}

enum err tls_client_explain(const SSL *session, const char *authority, struct why *why)
{
    int reason = ERR_GET_REASON(ERR_peek_error());

    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED)
        return explain_certificate(SSL_get_verify_result(session), authority, why);
    if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_PACKET_LENGTH_TOO_LONG)
        return fail_with(why, ERR_UNSUPPORTED,
                         "%s does not speak TLS; check the port, or use http:// or --no-tls",
                         authority);
    return fail_with(why, ERR_OFFLINE,
                     "the TLS handshake with %s failed (%s); check that it is a relay with TLS",
                     authority, tls_last_error());
}
