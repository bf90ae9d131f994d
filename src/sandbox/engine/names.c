#include "sandbox/engine/names.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/process/split.h"
#include "base/text.h"
#include "sandbox/engine/machine.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define ALPHANUMERIC LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS

#define ACCOUNT_STEM_MAX 16
#define ACCOUNT_ID_BYTES 6
#define ID_DIGITS 64
#define SHORT_ID_DIGITS 12
#define REASON_MAX 340 /* leaves room in a `why` for what failed and the next step */

static bool is_word(const char *text, const char *allowed, size_t max)
{
    size_t len = strspn(text, allowed);

    return strspn(text, ALPHANUMERIC) > 0 && !text[len] && len <= max;
}

enum err image_name_check(const char *image, struct why *why)
{
    if (is_word(image, ALPHANUMERIC "._-/:@", IMAGE_NAME_MAX))
        return ERR_OK;
    return fail_with(
        why, ERR_USAGE,
        "'%.80s' is not an image name; one looks like debian:12, in up to %d characters", image,
        IMAGE_NAME_MAX);
}

char *snapshot_label_of_now(const char *prefix)
{
    char date[32];
    struct tm now;

    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &now));
    return xasprintf("%s-%s", prefix, date);
}

enum err snapshot_label_check(const char *label, struct why *why)
{
    if (is_word(label, ALPHANUMERIC "._-", SNAPSHOT_LABEL_MAX))
        return ERR_OK;
    return fail_with(why, ERR_USAGE,
                     "'%.80s' is not a label; use up to %d letters, digits, '.', '_' and '-', "
                     "starting with a letter or digit",
                     label, SNAPSHOT_LABEL_MAX);
}

char *image_name_qualify(const char *image)
{
    const char *slash = strchr(image, '/');

    if (!slash)
        return xasprintf("docker.io/library/%s", image);
    if (image + strcspn(image, ".:") < slash || span_starts(span_text(image), "localhost/"))
        return xstrdup(image);
    return xasprintf("docker.io/%s", image);
}

void machine_account_name(const char *member, struct span id, char out[MACHINE_ACCOUNT_SIZE])
{
    char *folded = text_fold(member);
    char stem[ACCOUNT_STEM_MAX + 1] = "", suffix[ACCOUNT_ID_BYTES * 2 + 1];
    uint8_t hash[crypto_generichash_BYTES];
    size_t len = 0;

    for (const char *at = folded ? folded : ""; *at && *at != '#' && len < ACCOUNT_STEM_MAX; at++) {
        if (strchr(len ? LETTERS DIGITS : LETTERS, *at))
            stem[len++] = *at;
    }
    free(folded);
    /* The suffix also keeps a member called root, or house, out of that account. */
    crypto_generichash(hash, sizeof hash, id.data, id.len, NULL, 0);
    sodium_bin2hex(suffix, sizeof suffix, hash, ACCOUNT_ID_BYTES);
    snprintf(out, MACHINE_ACCOUNT_SIZE, "%s-%s", len ? stem : "member", suffix);
}

#define APPARMOR_ADVICE                                                                            \
    "AppArmor restricts user namespaces, as on Ubuntu 24.04, and its " APPARMOR_PROFILE            \
    " profile is the remedy; see /sbx bwrap install"
#define CPU_ADVICE                                                                                 \
    "the image is for another kind of CPU; choose one that is built for this machine's "           \
    "architecture"
#define TOOLS_ADVICE "an image needs /bin/sh, head and chmod"

static const struct {
    const char *symptom, *next_step;
} advice[] = {
    {"permission denied while trying to connect", "join the docker group, or use /sbx podman"},
    {"connect to the docker", "start it with 'sudo systemctl start docker', or use /sbx podman"},
    {"multipass socket", "start it with 'sudo snap start multipass'"},
    {"no space left", "free some disk space"},
    {"closed pipe", "that usually means a full disk, so free some disk space"}, /* podman commit */
    {"newuidmap", "see /sbx podman install"},
    {"subuid", "see /sbx podman install"},
    {"exec format error", CPU_ADVICE},
    {"no matching manifest for", CPU_ADVICE},
    {"in manifest list for architecture", CPU_ADVICE},
    {"in image index for architecture", CPU_ADVICE},
    {"/bin/sh: no such file", TOOLS_ADVICE},
    {"`/bin/sh` not found", TOOLS_ADVICE},
    {"head: not found", TOOLS_ADVICE},
    {"chmod: not found", TOOLS_ADVICE},
    {"head: command not found", TOOLS_ADVICE},
    {"chmod: command not found", TOOLS_ADVICE},
    {"bwrap: unknown option", "hackhouse needs bubblewrap 0.7 or later"},
    {"bwrap: loopback: failed rtm_", APPARMOR_ADVICE},
    {"bwrap: setting up uid map: permission denied", APPARMOR_ADVICE},
    {"uid map", "this system forbids user namespaces; try /sbx podman"},
    {"new namespace", "this system forbids user namespaces; try /sbx podman"},
};

struct choice {
    char line[REASON_MAX + 1];
    bool is_error;
};

/* Ids shrink to the usual 12 digits. If that is not enough the middle goes, since a line of nested
 * errors starts with what failed and ends with the cause. */
static void shorten(const char *line, char out[REASON_MAX + 1])
{
    struct buf text = {0};

    for (size_t len; *line; line += len) {
        len = MAX(strspn(line, DIGITS "abcdef"), 1);
        buf_put(&text, line, len == ID_DIGITS ? SHORT_ID_DIGITS : len);
    }
    while (text.len && text.data[text.len - 1] == '.')
        text.len--;
    const char *whole = buf_text(&text);
    if (text.len <= REASON_MAX) {
        memcpy(out, whole, text.len + 1);
    } else {
        struct span head = utf8_prefix(buf_span(&text), REASON_MAX / 3);
        const char *tail = whole + utf8_prefix(buf_span(&text), text.len - REASON_MAX / 2).len;

        snprintf(out, REASON_MAX + 1, "%.*s … %s", (int)head.len, whole, tail);
    }
    buf_free(&text);
}

/* The last line that calls itself an error, or else the last that is not a pointer to --help. */
static void consider(void *context, const char *line)
{
    static const char *const prefixes[] = {"Error: ", "ERROR: ", "docker: ", "bwrap: ", "E: "};
    struct choice *choice = context;
    bool is_error = false;

    for (size_t i = 0; i < COUNT(prefixes); i++) {
        if (span_starts(span_text(line), prefixes[i])) {
            line += strlen(prefixes[i]);
            is_error = true;
        }
    }
    if (!is_error && (choice->is_error || strstr(line, " --help")))
        return;
    shorten(line, choice->line);
    choice->is_error = is_error;
}

void engine_reason(const char *complaints, struct why *out)
{
    struct choice choice = {"it gave no reason"};

    split_text(complaints, consider, &choice);
    for (size_t i = 0; i < COUNT(advice); i++) {
        if (strcasestr(complaints, advice[i].symptom)) {
            char *guess = strstr(choice.line, ". Is the "); /* which the advice replaces */

            if (guess)
                *guess = '\0';
            why_write(out, "%s; %s", choice.line, advice[i].next_step);
            return;
        }
    }
    why_write(out, "%s", choice.line);
}
