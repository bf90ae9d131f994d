#include "relay/limits.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

static const struct limit_info infos[LIMIT_COUNT] = {
#define X(name, flag, unit, usual, least, most, help, refusal) {flag, usual, least, most, refusal},
    RELAY_LIMITS(X)
#undef X
};

const struct limit_info *limit_info(enum limit limit)
{
    return &infos[limit];
}

/* UINT64_MAX if it is no amount. */
static uint64_t parse_amount(const char *text)
{
    static const char suffixes[] = "KMG";
    size_t len = strlen(text);
    const char *suffix = len ? strchr(suffixes, toupper((unsigned char)text[len - 1])) : NULL;
    int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    char *digits = xstrndup(text, suffix ? len - 1 : len);
    uint64_t number;
    bool ok = text_to_number(digits, 0, UINT64_MAX >> shift, &number);

    free(digits);
    return ok ? number << shift : UINT64_MAX;
}

enum err limits_set(struct limits *limits, enum limit limit, const char *text, struct why *why)
{
    const struct limit_info *info = &infos[limit];
    uint64_t value = parse_amount(text);

    if (value < parse_amount(info->least) || value > parse_amount(info->most))
        return fail_with(why, ERR_USAGE, "--%s takes a whole number from %s to %s, not '%s'",
                         info->flag, info->least, info->most, text);
    limits->of[limit] = value;
    return ERR_OK;
}

struct limits limits_public(void)
{
    struct limits limits;

    for (int limit = 0; limit < LIMIT_COUNT; limit++)
        limits.of[limit] = parse_amount(infos[limit].usual);
    return limits;
}

struct limits limits_embedded(void)
{
    struct limits embedded = limits_public();

    /* The host's own shell and files need descriptors too, and it may have only 1024. */
    embedded.of[LIMIT_CONNECTIONS] = 640;
    embedded.of[LIMIT_PER_ADDRESS] = 320;
    embedded.of[LIMIT_RATE] = 0;
    return embedded;
}
