/* Opening an onion service through Tor's control port: that of a Tor that we start, or of one that
 * runs already. The service ends with the control connection, and its key is never on disk. */
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/platform.h"
#include "base/process/process.h"
#include "base/process/split.h"
#include "base/process/words.h"
#include "base/text.h"
#include "net/address.h"
#include "net/conn.h"
#include "route/opener.h"

#define COOKIE_SIZE 32
#define NONCE_SIZE 32
#define SERVICE_ID_CHARS 56
#define SERVER_HASH_KEY "Tor safe cookie authentication server-to-controller hash"
#define OUR_HASH_KEY "Tor safe cookie authentication controller-to-server hash"
#define CONTROL_LOG "Control listener listening on port "

/* What has been asked, and awaits its "250 ". */
enum stage {
    ASKED_METHODS,
    ASKED_CHALLENGE,
    ASKED_LOGIN,
    ASKED_SOCKS,
    ASKED_EVENTS,
    ASKED_SERVICE,
    SERVING,
    FAILED,
};

struct onion {
    const struct opener_setup *setup;
    struct process *tor; /* NULL if it is not ours */
    char *folder;
    struct buf log, replies; /* unfinished lines */
    struct why said;         /* Tor's latest word on how it is doing */

    struct conn *control;
    char *control_name;
    enum stage stage;
    bool is_open; /* it takes anyone, with no cookie */
    char *cookie_file, *socks;
    uint8_t nonce[NONCE_SIZE];
    struct url url;
};

static void fail(struct onion *onion, enum err err, const struct why *why)
{
    if (onion->stage == FAILED)
        return;
    onion->stage = FAILED;
    onion->setup->ended(onion->setup->context, err, why);
}

PRINTF(3, 4) static void ask(struct onion *onion, enum stage stage, const char *format, ...)
{
    char *line = FORMAT_ARGUMENTS(format);

    onion->stage = stage;
    conn_send_copy(onion->control, span_text(line));
    conn_send_copy(onion->control, span_text("\r\n"));
    free_wiped(line, strlen(line));
}

/* What follows `name`, to a blank or in quotes, for the caller to free. NULL if it is absent. */
static char *value_of(const char *line, const char *name)
{
    const char *at = strstr(line, name);
    struct buf value = {0};

    if (!at)
        return NULL;
    at += strlen(name);
    char end = *at == '"' ? *at++ : ' ';
    for (; *at && *at != end; at++) {
        if (at[0] == '\\' && strspn(at + 1, "01234567") >= 3) {
            buf_put_u8(&value, (uint8_t)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0')));
            at += 3;
        } else {
            at += at[0] == '\\' && at[1];
            buf_put_u8(&value, (uint8_t)*at);
        }
    }
    return buf_take_text(&value);
}

static bool hex_of(const char *line, const char *name, uint8_t *out, size_t size)
{
    char *hex = value_of(line, name);
    bool good = hex && strlen(hex) == 2 * size &&
                sodium_hex2bin(out, size, hex, 2 * size, NULL, NULL, NULL) == 0;

    free(hex);
    return good;
}

static void hash_cookie(const char *key, struct span message,
                        uint8_t out[crypto_auth_hmacsha256_BYTES])
{
    crypto_auth_hmacsha256_state state;

    crypto_auth_hmacsha256_init(&state, (const uint8_t *)key, strlen(key));
    crypto_auth_hmacsha256_update(&state, message.data, message.len);
    crypto_auth_hmacsha256_final(&state, out);
}

/* Tor's SAFECOOKIE, in which a program that poses as Tor learns nothing of the file it names. */
static enum err answer_challenge(struct onion *onion, const char *line, struct why *why)
{
    uint8_t theirs[crypto_auth_hmacsha256_BYTES], hash[sizeof theirs];
    char hex[2 * sizeof hash + 1];
    struct buf message = {0};
    enum err err = file_read(onion->cookie_file, COOKIE_SIZE, &message, why);

    if (err) {
        why_write(why, "%s; join the group that may read Tor's cookie", why->text);
        goto out;
    }
    buf_put(&message, onion->nonce, NONCE_SIZE);
    bool is_whole = hex_of(line, "SERVERNONCE=", buf_extend(&message, NONCE_SIZE), NONCE_SIZE) &&
                    hex_of(line, "SERVERHASH=", theirs, sizeof theirs);
    if (is_whole)
        hash_cookie(SERVER_HASH_KEY, buf_span(&message), hash);
    if (!is_whole || sodium_memcmp(hash, theirs, sizeof hash) != 0) {
        err = fail_with(why, ERR_FORGED, "what listens at %s does not know Tor's cookie",
                        onion->control_name);
        goto out;
    }
    hash_cookie(OUR_HASH_KEY, buf_span(&message), hash);
    ask(onion, ASKED_LOGIN, "AUTHENTICATE %s", sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
out:
    buf_free_wiped(&message);
    return err;
}

static enum err log_in(struct onion *onion, struct why *why)
{
    char hex[2 * NONCE_SIZE + 1];

    randombytes_buf(onion->nonce, NONCE_SIZE);
    if (onion->is_open)
        ask(onion, ASKED_LOGIN, "AUTHENTICATE");
    else if (onion->cookie_file)
        ask(onion, ASKED_CHALLENGE, "AUTHCHALLENGE SAFECOOKIE %s",
            sodium_bin2hex(hex, sizeof hex, onion->nonce, NONCE_SIZE));
    else
        return fail_with(why, ERR_DENIED,
                         "Tor wants a password; put 'CookieAuthentication 1' in its torrc");
    return ERR_OK;
}

static enum err go_on(struct onion *onion, const char *line, struct why *why)
{
    const struct opener_setup *setup = onion->setup;
    const char *key = setup->memory->onion_key;

    if (onion->stage == ASKED_METHODS)
        return log_in(onion, why);
    if (onion->stage == ASKED_CHALLENGE)
        return answer_challenge(onion, line, why);
    if (onion->stage == ASKED_LOGIN)
        ask(onion, ASKED_SOCKS, "GETINFO net/listeners/socks");
    else if (onion->stage == ASKED_SOCKS && (!onion->socks || !*onion->socks))
        return fail_with(why, ERR_UNSUPPORTED,
                         "Tor has no SocksPort to try the address through; add one to its torrc");
    else if (onion->stage == ASKED_SOCKS)
        ask(onion, ASKED_EVENTS, "SETEVENTS HS_DESC");
    else if (onion->stage == ASKED_EVENTS)
        ask(onion, ASKED_SERVICE, "ADD_ONION %s Port=%d,127.0.0.1:%u",
            *key ? key : "NEW:ED25519-V3", setup->row->port, setup->relay_port);
    else
        onion->stage = SERVING;
    return ERR_OK;
}

static void take_values(struct onion *onion, const char *line)
{
    struct opener_memory *memory = onion->setup->memory;
    char *value;

    if ((value = value_of(line, "250-AUTH METHODS="))) {
        onion->is_open = strstr(value, "NULL") != NULL;
        free(onion->cookie_file);
        onion->cookie_file = value_of(line, "COOKIEFILE=");
    } else if ((value = value_of(line, "250-net/listeners/socks="))) {
        free(onion->socks);
        onion->socks = xstrdup(value);
    } else if ((value = value_of(line, "250-ServiceID="))) {
        if (strlen(value) == SERVICE_ID_CHARS &&
            !url_parse_authority(span_text(value), &onion->url, NULL))
            memcpy(onion->url.host + SERVICE_ID_CHARS, ".onion", sizeof ".onion");
        onion->url.port = (uint16_t)onion->setup->row->port;
    } else if ((value = value_of(line, "250-PrivateKey="))) {
        snprintf(memory->onion_key, sizeof memory->onion_key, "%s", value);
    }
    free_wiped(value, value ? strlen(value) : 0);
}

static void on_reply(void *context, const char *line)
{
    struct onion *onion = context;
    char *uploaded = value_of(line, "650 HS_DESC UPLOADED ");
    struct why why;
    enum err err = ERR_OK;

    if (onion->stage == SERVING && uploaded && url_is_onion(&onion->url) &&
        strncmp(uploaded, onion->url.host, SERVICE_ID_CHARS) == 0)
        onion->setup->found(onion->setup->context, &onion->url, onion->socks);
    free(uploaded);
    if (onion->stage >= SERVING || line[0] == '6')
        return;
    if (span_starts(span_text(line), "250-"))
        take_values(onion, line);
    else if (span_starts(span_text(line), "250 "))
        err = go_on(onion, line, &why);
    else
        err = fail_with(&why, ERR_DENIED, "Tor at %s answered: %.200s", onion->control_name, line);
    if (err)
        fail(onion, err, &why);
}

static size_t on_received(void *context, uint8_t *data, size_t len)
{
    struct onion *onion = context;

    split_lines(&onion->replies, span_of(data, len), on_reply, onion);
    return len;
}

static enum err explain_no_control(const struct onion *onion, int error, struct why *why)
{
    if (onion->stage != ASKED_METHODS)
        return fail_with(why, ERR_OFFLINE, "Tor has stopped");
    return fail_with(why, ERR_OFFLINE,
                     "no Tor answers at %s (%s); start one with a ControlPort or a ControlSocket",
                     onion->control_name, error ? strerror(error) : "it hung up");
}

static void on_closed(void *context, int error, struct span unread UNUSED)
{
    struct why why;

    fail(context, explain_no_control(context, error, &why), &why);
}

/* `where` is a socket's path, or ADDRESS:PORT. */
static enum err connect_control(struct onion *onion, const char *where, struct why *why)
{
    static const struct conn_events events = {.received = on_received, .closed = on_closed};
    union {
        struct sockaddr any;
        struct sockaddr_storage inet;
        struct sockaddr_un local;
    } to = {.local.sun_family = AF_UNIX};
    socklen_t size = sizeof to.local;
    struct address address;
    struct url url = {0};

    onion->control_name = xstrdup(where);
    if (!url_parse_authority(span_text(where), &url, NULL) && address_parse(url.host, &address))
        size = address_to_socket(&address, url.port, &to.inet);
    else if (strlen(where) < sizeof to.local.sun_path)
        memcpy(to.local.sun_path, where, strlen(where) + 1);
    else
        return explain_no_control(onion, ENAMETOOLONG, why);

    int fd = platform_socket(to.any.sa_family, SOCK_STREAM);
    if (fd < 0 || (connect(fd, &to.any, size) != 0 && errno != EINPROGRESS)) {
        enum err err = explain_no_control(onion, errno, why);

        if (fd >= 0)
            close(fd);
        return err;
    }
    onion->control = conn_new(onion->setup->base, fd, NULL, &events, onion);
    ask(onion, ASKED_METHODS, "PROTOCOLINFO 1");
    return ERR_OK;
}

static void on_log_line(void *context, const char *line)
{
    struct onion *onion = context;
    const char *port = strstr(line, CONTROL_LOG), *warning = strstr(line, "[warn] ");
    const char *progress = strstr(line, "Bootstrapped ");
    struct why why;

    if (warning || progress)
        why_write(&onion->said, "%.240s", warning ? warning + strlen("[warn] ") : progress);
    if (!port || onion->control_name)
        return;
    port += strlen(CONTROL_LOG);
    char *where = xasprintf("127.0.0.1:%.*s", (int)strspn(port, "0123456789"), port);
    enum err err = connect_control(onion, where, &why);
    if (err)
        fail(onion, err, &why);
    free(where);
}

static void on_log(void *context, struct span bytes)
{
    struct onion *onion = context;

    split_lines(&onion->log, bytes, on_log_line, onion);
}

static void explain(const struct onion *onion, const char *what, struct why *why)
{
    const char *said = onion->said.text;

    why_write(why, "%s%s%s", what, *said ? "; it last said: " : "", said);
}

static void on_exited(void *context, int status UNUSED)
{
    struct why why;

    explain(context, "Tor has stopped", &why);
    fail(context, ERR_OFFLINE, &why);
}

static enum err explain_wait(const void *onion, const char *failure, struct why *why)
{
    explain(onion, failure ? failure : "Tor did not get through in time, and may be blocked", why);
    return ERR_OFFLINE;
}

/* The system's torrc is for the system's Tor, and may name ports and services that it holds. */
static enum err start_tor(struct onion *onion, struct why *why)
{
    static const struct process_events events = {.output = on_log, .exited = on_exited};
    char *folder = xasprintf("%s/hackhouse-tor-XXXXXX", file_temporary_folder());
    struct words argv = {0};

    if (!mkdtemp(folder)) {
        why_write(why, "cannot make %s: %s", folder, strerror(errno));
        free(folder);
        return ERR_SYSTEM;
    }
    onion->folder = folder;
    char *torrc = file_config_path("torrc");
    opener_add_command(onion->setup, &argv);
    words_add(&argv, "--defaults-torrc", "/dev/null", "--ignore-missing-torrc", "-f", torrc,
              "--DataDirectory", folder, "--SocksPort", "auto", "--ControlPort", "auto",
              "--CookieAuthentication", "1", "--RunAsDaemon", "0", "--Log", "notice stdout");
    enum err err = opener_run(onion->setup, &argv, folder, NULL, &events, onion, &onion->tor, why);
    words_free(&argv);
    free(torrc);
    return err;
}

static enum err start(const struct opener_setup *setup, void **out, struct why *why)
{
    struct onion *onion = *out = xcalloc(1, sizeof *onion);

    onion->setup = setup;
    return setup->row->server ? connect_control(onion, setup->row->server, why)
                              : start_tor(onion, why);
}

static void onion_free(void *opener)
{
    struct onion *onion = opener;

    conn_free(onion->control);
    process_free(onion->tor);
    if (onion->folder)
        file_remove_tree(onion->folder);
    buf_free(&onion->log);
    buf_free_wiped(&onion->replies);
    free(onion->folder);
    free(onion->control_name);
    free(onion->cookie_file);
    free(onion->socks);
    free(onion);
}

const struct opener_ops onion_opener = {
    .start = start, .explain_wait = explain_wait, .free = onion_free};
