#include "model/scrub.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/json_text.h"

#define PIECE_LEN 8      /* this many characters of a secret in a row are hidden */
#define SECRET_LEN_MIN 4 /* anything shorter is in every sentence */
/* Shorter keys are placeholders, like "ollama", that an answer may well say. */
#define STREAM_KEY_MIN 12

static void mark_secret(const char *text, bool *hidden, const char *secret)
{
    size_t secret_len = secret ? strlen(secret) : 0, text_len = strlen(text);
    size_t len = MIN(secret_len, PIECE_LEN);

    for (size_t i = 0; len >= SECRET_LEN_MIN && i + len <= text_len; i++) {
        if (memmem(secret, secret_len, text + i, len))
            memset(hidden + i, true, len);
    }
}

static void mark_login(const char *text, bool *hidden, const char *user, const char *password)
{
    char *login = xasprintf("%s:%s", user, password ? password : "");
    char *basic = text_base64(span_text(login));

    mark_secret(text, hidden, basic);
    mark_secret(text, hidden, password ? password : user);
    free(basic);
    free(login);
}

static void mark_url(const char *text, bool *hidden, const char *url)
{
    CURLU *parsed = curl_url();

    curl_url_set(parsed, CURLUPART_URL, url, 0);
    for (int decoded = 0; decoded < 2; decoded++) {
        char *user = NULL, *password = NULL, *query = NULL, *rest;
        curl_url_get(parsed, CURLUPART_USER, &user, decoded ? CURLU_URLDECODE : 0);
        curl_url_get(parsed, CURLUPART_PASSWORD, &password, decoded ? CURLU_URLDECODE : 0);
        curl_url_get(parsed, CURLUPART_QUERY, &query, decoded ? CURLU_URLDECODE : 0);
        if (user || password)
            mark_login(text, hidden, user ? user : "", password);
        for (char *pair = query ? strtok_r(query, "&", &rest) : NULL; pair;
             pair = strtok_r(NULL, "&", &rest))
            mark_secret(text, hidden, strchr(pair, '=') ? strchr(pair, '=') + 1 : pair);
        curl_free(user);
        curl_free(password);
        curl_free(query);
    }
    curl_url_cleanup(parsed);
}

/* OpenAI quotes a wrong key as sk-ab***yz. */
static void mark_masked(const char *text, bool *hidden)
{
    for (size_t start = 0, end; text[start]; start = end + (end == start)) {
        for (end = start; isalnum((uint8_t)text[end]) || (text[end] && strchr("*_-", text[end]));)
            end++;
        if (memmem(text + start, end - start, "***", 3))
            memset(hidden + start, true, end - start);
    }
}

char *scrub_error(const struct model_endpoint *endpoint, struct span text)
{
    char *plain = json_text_repair(text);
    bool *hidden = xcalloc(strlen(plain) + 1, sizeof *hidden);
    struct buf out = {0};

    mark_secret(plain, hidden, endpoint->key);
    mark_url(plain, hidden, endpoint->url);
    mark_masked(plain, hidden);
    for (size_t i = 0; plain[i]; i++) {
        if (!hidden[i])
            buf_put_u8(&out, (uint8_t)plain[i]);
        else if (!hidden[i + 1])
            buf_put_text(&out, SCRUB_MARK);
    }
    free(hidden);
    free(plain);
    return buf_take_text(&out);
}

void scrub_stream(const struct model_endpoint *endpoint, struct buf *held, bool last,
                  struct buf *out)
{
    struct span key = endpoint->key ? span_text(endpoint->key) : SPAN_EMPTY;
    struct span rest = buf_span(held);
    size_t keep = 0;

    if (key.len >= STREAM_KEY_MIN) {
        const uint8_t *found;
        while (rest.len && (found = memmem(rest.data, rest.len, key.data, key.len))) {
            buf_put_span(out, span_head(rest, (size_t)(found - rest.data)));
            buf_put_text(out, SCRUB_MARK);
            rest = span_skip(rest, (size_t)(found - rest.data) + key.len);
        }
        keep = last ? 0 : MIN(rest.len, key.len - 1);
        while (keep && !span_equal(span_skip(rest, rest.len - keep), span_head(key, keep)))
            keep--;
    }
    buf_put_span(out, span_head(rest, rest.len - keep));
    buf_consume(held, held->len - keep);
}
