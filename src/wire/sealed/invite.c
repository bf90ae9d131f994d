#include "wire/sealed/invite.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/reader.h"

#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define CHECK_SIZE 3
#define TOKEN_SIZE_UNPINNED (2 + SECRET_SIZE + ID_SIZE + CHECK_SIZE)
#define TOKEN_SIZE_MAX (TOKEN_SIZE_UNPINNED + INVITE_PIN_SIZE)
#define TOKEN_CHARS(size) ((4 * (size) + 2) / 3)
#define HEAD_CHARS 4 /* enough for the version and the transport */

/* It follows the token, where a released client does not look. */
#define DOOR_MARK ".door"
#define TICKET_CHECK_SIZE 2
#define TICKET_SIZE (ID_SIZE + TICKET_CHECK_SIZE)

#define CUT_OFF "the invite is cut off; copy all of it, to the end of the part after the #"
#define DAMAGED "the invite is damaged: a character in it is wrong; copy it again"

static const struct scheme {
    const char *text;
    const char *default_port;
} schemes[] = {{"hackhouse://", NULL}, {"https://", "443"}, {"http://", "80"}};

static void write_token(const struct invite *invite, struct buf *token)
{
    uint8_t check[ID_SIZE];

    buf_reserve(token, TOKEN_SIZE_MAX);
    buf_put_u8(token, PROTOCOL_VERSION);
    buf_put_u8(token, invite->transport);
    buf_put(token, invite->secret, SECRET_SIZE);
    buf_put_span(token, id_span(&invite->founder));
    if (invite->transport == INVITE_TLS_PINNED)
        buf_put(token, invite->pin, INVITE_PIN_SIZE);

    struct buf transcript = sealing_transcript("invite", NULL);
    buf_put_span(&transcript, buf_span(token));
    sealing_hash(&transcript, check, sizeof check);
    buf_put(token, check, CHECK_SIZE);
}

static void write_ticket(const struct invite *invite, char text[TOKEN_CHARS(TICKET_SIZE) + 1])
{
    struct buf transcript = sealing_transcript("ticket", NULL);
    uint8_t bytes[2 * ID_SIZE];

    memcpy(bytes, invite->ticket.bytes, ID_SIZE);
    buf_put(&transcript, bytes, ID_SIZE);
    sealing_hash(&transcript, bytes + ID_SIZE, ID_SIZE);
    sodium_bin2base64(text, TOKEN_CHARS(TICKET_SIZE) + 1, bytes, TICKET_SIZE, BASE64);
    sodium_memzero(bytes, sizeof bytes);
}

char *invite_format(const struct invite *invite, bool web)
{
    const char *web_scheme = invite->transport == INVITE_NO_TLS ? "http" : "https";
    char text[TOKEN_CHARS(TOKEN_SIZE_MAX) + 1];
    char ticket[1 + TOKEN_CHARS(TICKET_SIZE) + 1] = "-";
    struct buf token = {0};

    write_ticket(invite, ticket + 1);
    write_token(invite, &token);
    sodium_bin2base64(text, sizeof text, token.data, token.len, BASE64);
    char *line =
        xasprintf("%s://%s%s#%s%s%s", web ? web_scheme : "hackhouse", invite->relay, web ? "/" : "",
                  text, invite->guarded ? DOOR_MARK : "", invite->has_ticket ? ticket : "");
    sodium_memzero(ticket, sizeof ticket);
    sodium_memzero(text, sizeof text);
    buf_free_wiped(&token);
    return line;
}

static bool is_token_char(char c)
{
    return isalnum((unsigned char)c) || c == '-' || c == '_';
}

/* Passes over anything else, such as the line breaks and borders of a wrapped invite. */
static size_t gather(const char **text, char *out, size_t wanted)
{
    size_t count = 0;

    for (; **text && count < wanted; ++*text) {
        if (is_token_char(**text))
            out[count++] = **text;
    }
    return count;
}

static enum err decode_token(const char *text, uint8_t bytes[TOKEN_SIZE_MAX], size_t *size,
                             struct why *why)
{
    char chars[TOKEN_CHARS(TOKEN_SIZE_MAX)];
    enum err err = ERR_OK;

    if (gather(&text, chars, HEAD_CHARS) < HEAD_CHARS)
        return fail_with(why, ERR_INCOMPLETE, CUT_OFF);
    if (sodium_base642bin(bytes, TOKEN_SIZE_MAX, chars, HEAD_CHARS, NULL, NULL, NULL, BASE64) != 0)
        return fail_with(why, ERR_MALFORMED, DAMAGED);
    if (bytes[0] != PROTOCOL_VERSION)
        return fail_with(why, ERR_UNSUPPORTED,
                         "the invite is damaged, or is for protocol version %u while this is "
                         "version %d; copy it again, or update hackhouse",
                         bytes[0], PROTOCOL_VERSION);

    *size = bytes[1] == INVITE_TLS_PINNED ? TOKEN_SIZE_MAX : TOKEN_SIZE_UNPINNED;
    size_t count = TOKEN_CHARS(*size);
    if (gather(&text, chars + HEAD_CHARS, count - HEAD_CHARS) < count - HEAD_CHARS)
        err = fail_with(why, ERR_INCOMPLETE, CUT_OFF);
    else if (is_token_char(*text) || bytes[1] > INVITE_NO_TLS ||
             sodium_base642bin(bytes, *size, chars, count, NULL, NULL, NULL, BASE64) != 0)
        err = fail_with(why, ERR_MALFORMED, DAMAGED);
    sodium_memzero(chars, sizeof chars);
    return err;
}

/* Passes over a line break, and the borders or quoting around it. */
static const char *skip_wrapping(const char *text)
{
    const char *next = text + strspn(text, " \t|");

    return *next == '\n' || *next == '\r' ? next + strspn(next, " \t\r\n|>") : text;
}

static enum err parse_door(const char *text, struct invite *out, struct why *why)
{
    char chars[TOKEN_CHARS(TICKET_SIZE)], expected[sizeof chars + 1];
    uint8_t bytes[TICKET_SIZE];

    for (const char *mark = DOOR_MARK; *mark; mark++, text++) {
        if (*(text = skip_wrapping(text)) != *mark)
            return ERR_OK;
    }
    out->guarded = true;
    if (*(text = skip_wrapping(text)) != '-')
        return ERR_OK;
    text++;
    if (gather(&text, chars, sizeof chars) < sizeof chars)
        return fail_with(why, ERR_INCOMPLETE, CUT_OFF);
    if (sodium_base642bin(bytes, sizeof bytes, chars, sizeof chars, NULL, NULL, NULL, BASE64) != 0)
        return fail_with(why, ERR_MALFORMED, DAMAGED);
    out->has_ticket = true;
    memcpy(out->ticket.bytes, bytes, ID_SIZE);
    write_ticket(out, expected);
    return memcmp(chars, expected, sizeof chars) == 0 ? ERR_OK
                                                      : fail_with(why, ERR_MALFORMED, DAMAGED);
}

static enum err parse_token(const char *text, struct invite *out, struct why *why)
{
    uint8_t bytes[TOKEN_SIZE_MAX];
    struct buf expected = {0};
    size_t size = 0;
    enum err err = decode_token(text, bytes, &size, why);

    if (!err) {
        struct reader r = reader_over(span_of(bytes + 1, size - 1));
        out->transport = reader_u8(&r);
        reader_bytes(&r, out->secret, SECRET_SIZE);
        reader_bytes(&r, out->founder.bytes, ID_SIZE);
        if (out->transport == INVITE_TLS_PINNED)
            reader_bytes(&r, out->pin, INVITE_PIN_SIZE);
        write_token(out, &expected);
        if (!span_equal(buf_span(&expected), span_of(bytes, size)))
            err = fail_with(why, ERR_MALFORMED, DAMAGED);
    }
    sodium_memzero(bytes, sizeof bytes);
    buf_free_wiped(&expected);
    for (size_t left = TOKEN_CHARS(size); !err && left; text++)
        left -= is_token_char(*text);
    return err ? err : parse_door(text, out, why);
}

static enum err parse_relay(struct span text, const struct scheme *scheme, struct invite *out,
                            struct why *why)
{
    char relay[INVITE_RELAY_MAX - sizeof ":443"];
    size_t len = 0;

    for (size_t i = 0; i < text.len; i++) {
        if (!isgraph(text.data[i]) || strchr("|\\", text.data[i]))
            continue;
        if (len + 1 == sizeof relay)
            return fail_with(why, ERR_LIMIT, "the invite's address is longer than %zu bytes", len);
        relay[len++] = (char)text.data[i];
    }
    while (len && relay[len - 1] == '/')
        len--;
    relay[len] = '\0';

    size_t host_len = strcspn(relay, "/"), end = host_len;
    while (end && isdigit((unsigned char)relay[end - 1]))
        end--;
    if (end > 1 && end < host_len && relay[end - 1] == ':')
        snprintf(out->relay, sizeof out->relay, "%s", relay);
    else if (host_len && scheme->default_port)
        snprintf(out->relay, sizeof out->relay, "%.*s:%s%s", (int)host_len, relay,
                 scheme->default_port, relay + host_len);
    else
        return fail_with(why, ERR_MALFORMED, "the invite has no HOST:PORT; copy it again");
    return ERR_OK;
}

enum err invite_parse(const char *pasted, struct invite *out, struct why *why)
{
    *out = (struct invite){0};
    for (size_t i = 0; i < COUNT(schemes); i++) {
        const char *start = strcasestr(pasted, schemes[i].text);
        if (!start)
            continue;
        start += strlen(schemes[i].text);
        /* Mail and chat programs escape the #. */
        const char *hash = strchr(start, '#') ? strchr(start, '#') : strstr(start, "%23");
        if (!hash)
            return fail_with(why, ERR_INCOMPLETE, CUT_OFF);
        enum err err = parse_relay(span_of(start, (size_t)(hash - start)), &schemes[i], out, why);
        return err ? err : parse_token(hash + (*hash == '#' ? 1 : 3), out, why);
    }
    return fail_with(why, ERR_MALFORMED,
                     "that is not an invite, which looks like hackhouse://HOST:PORT#TOKEN; ask "
                     "the host for one");
}
