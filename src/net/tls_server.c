/* A server's certificate: from files, or made on the spot. */
#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "net/address.h"
#include "net/tls.h"
#include "net/tls_context.h"

#define PEM_FILE_MAX (1U << 20)
#define DAY (24L * 60 * 60)
#define VALID_DAYS 365 /* browsers offer no way past a certificate that lasts much longer */
#define SERIAL_BITS 127

struct tls_server {
    SSL_CTX *context;
    char *cert_file, *key_file; /* NULL if it was generated */
    uint8_t digest[SHA256_DIGEST_LENGTH];
    char fingerprint[3 * SHA256_DIGEST_LENGTH];
};

static void adopt(struct tls_server *server, SSL_CTX *context)
{
    SSL_CTX_free(server->context);
    server->context = context;
    X509_digest(SSL_CTX_get0_certificate(context), EVP_sha256(), server->digest, NULL);
    OPENSSL_buf2hexstr_ex(server->fingerprint, sizeof server->fingerprint, NULL, server->digest,
                          sizeof server->digest, ':');
}

static bool use_chain(SSL_CTX *context, BIO *pem)
{
    X509 *certificate = PEM_read_bio_X509(pem, NULL, NULL, "");
    bool ok = certificate && SSL_CTX_use_certificate(context, certificate);

    while (ok) {
        X509_free(certificate);
        certificate = PEM_read_bio_X509(pem, NULL, NULL, "");
        if (!certificate)
            return ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
        ok = SSL_CTX_add1_chain_cert(context, certificate);
    }
    X509_free(certificate);
    return false;
}

/* The empty passphrase keeps OpenSSL from asking for one on the terminal. */
static bool use_key(SSL_CTX *context, BIO *pem)
{
    EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, NULL, "");
    bool ok = key && SSL_CTX_use_PrivateKey(context, key) && SSL_CTX_check_private_key(context);

    EVP_PKEY_free(key);
    return ok;
}

static enum err use_file(SSL_CTX *context, const char *path, bool (*use)(SSL_CTX *, BIO *),
                         const char *wanted, struct why *why)
{
    struct buf bytes = {0};

    buf_reserve(&bytes, PEM_FILE_MAX / 16);
    enum err err = file_read(path, PEM_FILE_MAX, &bytes, why);

    if (!err) {
        struct span text = text_skip_bom(buf_span(&bytes));
        BIO *pem = BIO_new_mem_buf(text.len ? text.data : bytes.data, (int)text.len);

        ERR_clear_error();
        if (!pem || !use(context, pem))
            err = fail_with(why, ERR_MALFORMED, "cannot use %s (%s); it must hold %s", path,
                            tls_last_error(), wanted);
        BIO_free(pem);
    }
    buf_free_wiped(&bytes);
    return err;
}

enum err tls_server_reload(struct tls_server *server, struct why *why)
{
    if (!server->cert_file)
        return ERR_OK;
    SSL_CTX *context = tls_context_new(TLS_server_method());

    if (!context)
        return fail_with(why, ERR_SYSTEM, "cannot start TLS: %s", tls_last_error());
    enum err err = use_file(context, server->cert_file, use_chain, "PEM certificates", why);

    if (!err)
        err = use_file(context, server->key_file, use_key,
                       "the certificate's own key, as PEM with no passphrase", why);
    if (err)
        SSL_CTX_free(context);
    else
        adopt(server, context);
    return err;
}

enum err tls_server_load(const char *cert_file, const char *key_file, struct tls_server **out,
                         struct why *why)
{
    struct tls_server *server = xcalloc(1, sizeof *server);

    server->cert_file = xstrdup(cert_file);
    server->key_file = xstrdup(key_file);
    enum err err = tls_server_reload(server, why);

    if (err)
        tls_server_free(server);
    *out = err ? NULL : server;
    return err;
}

static bool add_extension(X509 *certificate, int nid, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);
    bool ok = extension && X509_add_ext(certificate, extension, -1);

    X509_EXTENSION_free(extension);
    return ok;
}

/* The serial is random because Firefox refuses one that it has seen from the same issuer. */
static bool fill_certificate(X509 *certificate, EVP_PKEY *key, const char *host)
{
    X509_NAME *name = X509_get_subject_name(certificate);
    BIGNUM *serial = BN_new();
    struct buf names = {0};
    struct address address;

    buf_put_text(&names, "DNS:localhost,IP:127.0.0.1,IP:::1");
    if (host && *host)
        buf_printf(&names, ",%s:%s", address_parse(host, &address) ? "IP" : "DNS", host);
    bool ok = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
              BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
              X509_set_version(certificate, X509_VERSION_3) &&
              X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) &&
              X509_gmtime_adj(X509_getm_notAfter(certificate), VALID_DAYS * DAY) &&
              X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                         (const unsigned char *)"hackhouse relay", -1, -1, 0) &&
              X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
              add_extension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
              add_extension(certificate, NID_ext_key_usage, "serverAuth") &&
              add_extension(certificate, NID_subject_alt_name, buf_text(&names)) &&
              X509_sign(certificate, key, EVP_sha256());

    BN_free(serial);
    buf_free(&names);
    return ok;
}

enum err tls_server_generate(const char *host, struct tls_server **out, struct why *why)
{
    ERR_clear_error();
    SSL_CTX *context = tls_context_new(TLS_server_method());
    EVP_PKEY *key = EVP_EC_gen("P-256"); /* browsers take no Ed25519 certificate */
    X509 *certificate = X509_new();
    bool ok = context && key && certificate && fill_certificate(certificate, key, host) &&
              SSL_CTX_use_certificate(context, certificate) && SSL_CTX_use_PrivateKey(context, key);

    X509_free(certificate);
    EVP_PKEY_free(key);
    *out = NULL;
    if (!ok) {
        SSL_CTX_free(context);
        return fail_with(why, ERR_SYSTEM,
                         "cannot make a certificate (%s); check OpenSSL's configuration",
                         tls_last_error());
    }
    *out = xcalloc(1, sizeof **out);
    adopt(*out, context);
    return ERR_OK;
}

static bool write_pem(const struct tls_server *server, int fd)
{
    BIO *pem = BIO_new_fd(fd, BIO_NOCLOSE);
    bool ok = pem && PEM_write_bio_X509(pem, SSL_CTX_get0_certificate(server->context)) &&
              PEM_write_bio_PrivateKey(pem, SSL_CTX_get0_privatekey(server->context), NULL, NULL, 0,
                                       NULL, NULL);

    BIO_free(pem);
    return ok && fsync(fd) == 0;
}

/* The file appears whole or not at all, and of two relays that start at once the first wins. */
static enum err store_new(const char *path, struct why *why)
{
    struct tls_server *fresh;
    enum err err = tls_server_generate(NULL, &fresh, why);

    if (!fresh)
        return err;
    char *draft = xasprintf("%s.XXXXXX", path);
    int fd = mkstemp(draft);

    if (fd < 0 || !write_pem(fresh, fd) || (link(draft, path) != 0 && errno != EEXIST))
        err = fail_with(why, ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0) {
        unlink(draft);
        close(fd);
    }
    free(draft);
    tls_server_free(fresh);
    return err;
}

enum err tls_server_keep(const char *path, struct tls_server **out, struct why *why)
{
    enum err err = access(path, F_OK) == 0 ? ERR_OK : store_new(path, why);

    *out = NULL;
    return err ? err : tls_server_load(path, path, out, why);
}

void tls_server_free(struct tls_server *server)
{
    if (!server)
        return;
    SSL_CTX_free(server->context);
    free(server->cert_file);
    free(server->key_file);
    free(server);
}

const uint8_t *tls_server_pin(const struct tls_server *server)
{
    return server->digest;
}

const char *tls_server_fingerprint(const struct tls_server *server)
{
    return server->fingerprint;
}

void tls_server_name_host(const struct tls_server *server, struct url *url)
{
    X509 *certificate = SSL_CTX_get0_certificate(server->context);
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    bool named = X509_check_ip_asc(certificate, url->host, 0) == 1;

    for (int i = 0; i < sk_GENERAL_NAME_num(names) && !named; i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
        struct url parsed = *url;

        named = name->type == GEN_DNS &&
                !url_parse_authority(span_of(ASN1_STRING_get0_data(name->d.dNSName),
                                             (size_t)ASN1_STRING_length(name->d.dNSName)),
                                     &parsed, NULL);
        if (named)
            *url = parsed;
    }
    GENERAL_NAMES_free(names);
}

bool tls_server_is_self_signed(const struct tls_server *server)
{
    return X509_self_signed(SSL_CTX_get0_certificate(server->context), 0) == 1;
}

SSL *tls_server_session(const struct tls_server *server)
{
    SSL *session = SSL_new(server->context);

    if (session)
        SSL_set_accept_state(session);
    return session;
}
