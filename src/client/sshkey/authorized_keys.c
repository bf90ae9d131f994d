#include "client/sshkey/authorized_keys.h"

#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"

#define NO_KEY "it holds no whole Ed25519, ECDSA or RSA public key"

char authorized_keys_line_end(struct span file)
{
    return file.len && !memchr(file.data, '\n', file.len) ? '\r' : '\n';
}

/* All up to one of `ends` that stands outside quotes. */
static struct span take_field(struct span *rest, const char *ends)
{
    bool is_quoted = false;
    size_t len = 0;

    for (; len < rest->len && (is_quoted || !strchr(ends, rest->data[len])); len++) {
        if (span_starts(span_skip(*rest, len), "\\\""))
            len++;
        else if (rest->data[len] == '"')
            is_quoted = !is_quoted;
    }
    struct span field = span_head(*rest, len);

    *rest = text_trim(span_skip(*rest, len + 1));
    return field;
}

static bool is_word(struct span text, const char *word)
{
    return text.len == strlen(word) && !strncasecmp((const char *)text.data, word, text.len);
}

static bool is_among(struct span text, const char *const *words)
{
    while (*words && !is_word(text, *words))
        words++;
    return *words;
}

/* YYYYMMDD[HHMM[SS]], in local time, or in UTC with a Z. */
static bool parse_time(struct span text, int64_t *out)
{
    size_t digits = 0;
    struct tm when = {0};
    char spaced[] = "0000 00 00 00 00 00";

    for (char *at = spaced; *at && digits < text.len; at++) {
        if (text.data[digits] < '0' || text.data[digits] > '9')
            break;
        if (*at != ' ')
            *at = (char)text.data[digits++];
    }
    struct span zone = span_skip(text, digits);
    const char *end = strptime(spaced, "%Y %m %d %H %M %S", &when);

    if ((digits != 8 && digits != 12 && digits != 14) || !end || *end ||
        (zone.len && !is_word(zone, "Z") && !is_word(zone, "UTC")))
        return false;
    /* sshd reads it as standard time. Where summer time is earlier, that is taken. */
    struct tm standard = when;
    when.tm_isdst = -1;
    int64_t as_sshd = zone.len ? timegm(&standard) : mktime(&standard);
    int64_t on_the_clock = zone.len ? as_sshd : mktime(&when);
    *out = MIN(as_sshd, on_the_clock);
    return *out > 0;
}

static bool unquote(struct span *value)
{
    struct span inside = span_skip(*value, 1);
    size_t len = 0;

    while (len < inside.len && inside.data[len] != '"')
        len += span_starts(span_skip(inside, len), "\\\"") ? 2 : 1;
    bool is_whole = span_starts(*value, "\"") && len + 1 == inside.len;
    *value = span_head(inside, len);
    return is_whole;
}

static enum err take_option(struct span option, struct authorized_key *out, bool *has_terminal,
                            struct why *why)
{
    /* These concern what ssh carries beside the shell. */
    static const char *const switches[] = {"agent-forwarding",
                                           "no-agent-forwarding",
                                           "port-forwarding",
                                           "no-port-forwarding",
                                           "x11-forwarding",
                                           "no-x11-forwarding",
                                           "user-rc",
                                           "no-user-rc",
                                           NULL};
    static const char *const settings[] = {"environment", "permitopen", "permitlisten", "tunnel",
                                           NULL};
    struct span value = option, name = span_take(&value, '=');
    bool has_value = unquote(&value);
    int64_t expires;

    if (is_word(option, "pty") || is_word(option, "no-pty") || is_word(option, "restrict"))
        *has_terminal = is_word(option, "pty");
    else if (is_word(option, "no-touch-required"))
        out->needs &= ~(unsigned)KEY_TOUCHED;
    else if (is_word(option, "verify-required"))
        out->needs |= KEY_VERIFIED;
    else if (is_word(name, "expiry-time") && has_value && parse_time(value, &expires))
        out->expires = MIN(out->expires, expires);
    else if (is_word(name, "command"))
        return fail_with(why, ERR_DENIED, "command= keeps that key to one command");
    else if (is_word(name, "from"))
        return fail_with(why, ERR_UNSUPPORTED,
                         "from= cannot be checked, as a relay hides where a guest is");
    else if (is_word(name, "cert-authority") || is_word(name, "principals"))
        return fail_with(why, ERR_UNSUPPORTED,
                         "certificates are not taken; list the people's own keys");
    else if (!is_among(option, switches) && !(has_value && is_among(name, settings)))
        return fail_with(why, ERR_MALFORMED, "the option '%.*s' is unknown, or badly written",
                         (int)MIN(name.len, 40), name.len ? (const char *)name.data : "");
    return ERR_OK;
}

static bool take_key(struct span rest, struct authorized_key *out, struct buf *key)
{
    struct span type = take_field(&rest, " \t");

    key->len = 0;
    if (!ssh_decode(take_field(&rest, " \t"), key) || !ssh_key_type(buf_span(key)) ||
        !span_equal(type, span_text(ssh_key_type(buf_span(key)))))
        return false;
    char *comment = text_clean_line(rest);
    out->name = ssh_key_name(buf_span(key));
    memcpy(out->comment, comment, utf8_prefix(span_text(comment), sizeof out->comment - 1).len);
    free(comment);
    return true;
}

enum err authorized_key_parse(struct span line, struct authorized_key *out, struct buf *key,
                              struct why *why)
{
    struct buf scratch = {0};
    struct span options = SPAN_EMPTY;
    bool has_terminal = true;
    enum err err = ERR_OK;

    *out = (struct authorized_key){.expires = INT64_MAX, .needs = KEY_TOUCHED};
    /* Files that were joined with cat have a mark in the middle too. */
    line = text_trim(text_skip_bom(line));
    if (!line.len || span_starts(line, "#"))
        return ERR_OK;
    if (memchr(line.data, 0, line.len))
        return fail_with(why, ERR_MALFORMED, "it is not UTF-8 text; save the file as that");
    if (!take_key(line, out, key ? key : &scratch)) {
        options = take_field(&line, " \t");
        if (!take_key(line, out, key ? key : &scratch))
            err = fail_with(why, ERR_MALFORMED, NO_KEY);
    }
    while (!err && options.len)
        err = take_option(take_field(&options, ","), out, &has_terminal, why);
    if (!err && !has_terminal)
        err = fail_with(why, ERR_DENIED, "its options give that key no terminal");
    if (err)
        out->name = (struct key_name){0};
    buf_free(&scratch);
    return err;
}
