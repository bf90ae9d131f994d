#include "client/sshkey/keygen.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process/words.h"
#include "base/text.h"
#include "client/sshkey/ssh_key.h"

#define VERIFY_MS 10000
/* An agent may be asking its user. */
#define SIGN_MS 120000
#define SIGNATURE_LABEL "SSH SIGNATURE"

struct keygen {
    struct collect *run;
    char *folder; /* for what ssh-keygen takes only as files; none of it is secret */
    int fault;    /* an errno, if they could not be written */
    struct words paths;
    keygen_done *done;
    void *context;
};

/* Returns its path. */
static const char *put_file(struct keygen *keygen, const char *name, struct span bytes)
{
    words_printf(&keygen->paths, "%s/%s", keygen->folder, name);
    const char *path = keygen->paths.items[keygen->paths.count - 1];
    int fd = keygen->fault ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (!keygen->fault && (fd < 0 || !file_write_all(fd, bytes)))
        keygen->fault = errno;
    if (fd >= 0)
        close(fd);
    return path;
}

static struct keygen *keygen_new(struct span message, keygen_done *done, void *context)
{
    struct keygen *keygen = xmalloc(sizeof *keygen);

    *keygen =
        (struct keygen){.folder = xasprintf("%s/hackhouse-key-XXXXXX", file_temporary_folder()),
                        .done = done,
                        .context = context};
    if (!mkdtemp(keygen->folder))
        keygen->fault = errno;
    put_file(keygen, "message", message);
    return keygen;
}

void keygen_cancel(struct keygen *keygen)
{
    if (!keygen)
        return;
    collect_cancel(keygen->run);
    for (size_t i = 0; i < keygen->paths.count; i++)
        unlink(keygen->paths.items[i]);
    rmdir(keygen->folder);
    words_free(&keygen->paths);
    free(keygen->folder);
    free(keygen);
}

static enum err explain(const struct keygen *keygen, const struct collected *result,
                        struct why *why)
{
    struct span rest = text_trim(span_text(result->errors)), last = span_text("ssh-keygen failed");

    while (rest.len)
        last = text_trim(span_take(&rest, '\n'));
    if (keygen->fault)
        return fail_with(why, ERR_SYSTEM, "cannot write in %s: %s", file_temporary_folder(),
                         strerror(keygen->fault));
    if (result->status == COLLECT_NOT_RUN)
        return fail_with(why, ERR_SYSTEM, "%s; it comes with OpenSSH's client", result->errors);
    if (result->status > 128 && result->status < 255)
        return fail_with(why, ERR_OFFLINE, "it was interrupted");
    return fail_with(why, result->status < 0 ? ERR_OFFLINE : ERR_DENIED, "%.*s", (int)last.len,
                     last.len ? (const char *)last.data : "");
}

static void on_done(void *context, const struct collected *result)
{
    struct keygen *keygen = context, ended = *keygen;
    struct buf signature = {0};
    struct why why = {""};
    enum err err = result->status ? explain(keygen, result, &why) : ERR_OK;

    ssh_unwrap(result->output, SIGNATURE_LABEL, &signature);
    keygen->run = NULL;
    keygen_cancel(keygen);
    ended.done(ended.context, err, buf_span(&signature), &why);
    buf_free(&signature);
}

/* In the child. */
static bool read_message(const void *context)
{
    const struct keygen *keygen = context;

    close(STDIN_FILENO);
    return !keygen->fault && open(keygen->paths.items[0], O_RDONLY) == STDIN_FILENO;
}

static struct keygen *run(struct event_base *base, struct keygen *keygen, struct spawn spec,
                          int64_t timeout)
{
    static const struct collect_events events = {.done = on_done};

    spec.env = (const char *const *)environ;
    spec.prepare = read_message;
    spec.context = keygen;
    keygen->run = collect_start(base, &spec, timeout, &events, keygen);
    return keygen;
}

struct keygen *keygen_sign(struct event_base *base, struct keygen_signer signer,
                           struct span message, keygen_done *done, void *context)
{
    struct keygen *keygen = keygen_new(message, done, context);

    if (!signer.path) {
        char *line = ssh_key_line(signer.key);
        signer.path = put_file(keygen, "key.pub", span_text(line));
        free(line);
    }
    return run(
        base, keygen,
        (struct spawn){WORDS("ssh-keygen", "-Y", "sign", "-n", KEYGEN_NAMESPACE, "-f", signer.path),
                       .foreground = signer.terminal},
        signer.terminal ? CLOCK_NEVER : SIGN_MS);
}

struct keygen *keygen_verify(struct event_base *base, struct span key, struct span signature,
                             struct span message, keygen_done *done, void *context)
{
    struct keygen *keygen = keygen_new(message, done, context);
    char *line = ssh_key_line(key), *base64 = text_base64(signature);
    char *signer = xasprintf("guest %s\n", line);
    char *wrapped = xasprintf(
        "-----BEGIN " SIGNATURE_LABEL "-----\n%s\n-----END " SIGNATURE_LABEL "-----\n", base64);
    const char *signers = put_file(keygen, "signers", span_text(signer));
    const char *proof = put_file(keygen, "signature", span_text(wrapped));

    free(line);
    free(base64);
    free(signer);
    free(wrapped);
    return run(base, keygen,
               (struct spawn){WORDS("ssh-keygen", "-Y", "verify", "-n", KEYGEN_NAMESPACE, "-I",
                                    "guest", "-f", signers, "-s", proof)},
               VERIFY_MS);
}
