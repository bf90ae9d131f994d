#include "route/banner.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

#define SHOWN_ESCAPE "␛["

static const struct {
    const char *words;
    enum banner_cause cause;
} causes[] = {
    {"too many requests", CAUSE_RATE_LIMIT},
    {"rate limit", CAUSE_RATE_LIMIT},
    {"host identification has changed", CAUSE_CHANGED_KEY},
    {"host key verification failed", CAUSE_UNKNOWN_KEY},
    {"permission denied (", CAUSE_LOGIN},
    {"too many authentication failures", CAUSE_LOGIN},
    {"remote port forwarding failed", CAUSE_NO_FORWARDING},
    {"is not enabled on your tailnet", CAUSE_NOT_APPROVED},
    {"failed to request quick tunnel", CAUSE_UNREACHABLE},
    {"could not resolve hostname", CAUSE_UNREACHABLE},
    {"connect to host", CAUSE_UNREACHABLE},
};

char *banner_plain(const char *line)
{
    struct buf plain = {0};

    for (const char *escape; (escape = strstr(line, SHOWN_ESCAPE));) {
        buf_put(&plain, line, (size_t)(escape - line));
        line = escape + strlen(SHOWN_ESCAPE);
        line += strspn(line, "0123456789;:?");
        line += isalpha((unsigned char)*line) != 0;
    }
    buf_put_text(&plain, line);
    return buf_take_text(&plain);
}

static bool read_address(const char *word, const char *scheme, struct url *out)
{
    /* Logs write url=ADDRESS. An address further inside a word may be a stranger's, in a path. */
    const char *start = word + (span_starts(span_text(word), "url=") ? strlen("url=") : 0);

    if (!span_starts(span_text(start), scheme))
        return false;
    struct span rest = span_text(start + strlen(scheme));
    while (rest.len && strchr("/.,", rest.data[rest.len - 1]))
        rest.len--;
    *out = (struct url){.tls = true, .port = strcmp(scheme, "https://") == 0 ? 443 : 0};
    return !url_parse_authority(rest, out, NULL) && *out->host && out->port;
}

bool banner_next_address(const char **rest, const char *scheme, struct url *out)
{
    bool found = false;

    for (char *word; !found && (word = text_next_word(rest)); free(word))
        found = read_address(word, scheme, out);
    return found;
}

enum banner_cause banner_cause(const char *line)
{
    for (size_t i = 0; i < COUNT(causes); i++) {
        if (strcasestr(line, causes[i].words))
            return causes[i].cause;
    }
    return CAUSE_NONE;
}
