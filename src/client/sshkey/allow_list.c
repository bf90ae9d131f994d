#include "client/sshkey/allow_list.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "net/address.h"
#include "net/proxy.h"

#define FETCH_SECONDS 20L
#define LINES_COMPLAINED_OF 5
#define USER_MAX 255
#define USER_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* Each serves a user's keys at URL/USER.keys. */
static const struct forge {
    const char *prefix, *variable, *url;
} forges[] = {
    {"github:", "HACKHOUSE_GITHUB_URL", "https://github.com"},
    {"gitlab:", "HACKHOUSE_GITLAB_URL", "https://gitlab.com"},
    {"codeberg:", "HACKHOUSE_CODEBERG_URL", "https://codeberg.org"},
};

static bool has_expired(const struct authorized_key *key)
{
    return key->expires < clock_wall() / 1000;
}

static enum err add_line(const struct allow_list *list, struct key_source *source, struct span line,
                         struct why *why)
{
    struct authorized_key key;
    enum err err = authorized_key_parse(line, &key, NULL, why);

    if (err || !*key.name.text)
        return err;
    if (has_expired(&key))
        return fail_with(why, ERR_DENIED, "its expiry-time has passed");
    if (allow_list_key_count(list) == ALLOWED_KEYS_MAX)
        return fail_with(why, ERR_LIMIT, "--allow takes %d keys in all", ALLOWED_KEYS_MAX);
    source->keys = xreallocarray(source->keys, source->count + 1, sizeof key);
    source->keys[source->count++] = key;
    return ERR_OK;
}

/* `failure` is why there is no text, or NULL. */
static void take_text(struct allow_list *list, struct key_source *source, struct buf *text,
                      const char *failure)
{
    size_t passed_over = 0;
    struct why why;

    source->count = 0;
    if (!failure && strstr(buf_text(text), " PRIVATE KEY-----"))
        failure = "it is a private key; give the file that ends in .pub";
    struct span rest = failure ? SPAN_EMPTY : buf_span(text);
    char end = authorized_keys_line_end(rest);
    for (size_t number = 1; rest.len; number++) {
        if (add_line(list, source, span_take(&rest, end), &why) &&
            ++passed_over <= LINES_COMPLAINED_OF)
            words_printf(&list->complaints, "line %zu of %s is passed over: %s", number,
                         source->name, why.text);
    }
    if (passed_over > LINES_COMPLAINED_OF)
        words_printf(&list->complaints, "%zu more lines of %s are passed over",
                     passed_over - LINES_COMPLAINED_OF, source->name);
    if (!source->count)
        words_printf(&list->complaints, "%s admits nobody: %s", source->name,
                     failure       ? failure
                     : passed_over ? "none of its keys can be used"
                                   : "it lists no keys");
    buf_free_wiped(text);
}

static void read_file(struct allow_list *list, struct key_source *source, bool is_first)
{
    char *path = file_expand_home(source->name);
    struct stat about = {0};
    bool is_there = stat(path, &about) == 0;
    int64_t version[] = {(int64_t)about.st_ino, about.st_size, about.st_ctim.tv_sec,
                         about.st_ctim.tv_nsec};
    struct buf text = {0};
    struct why why = {"it is no longer a file"};

    if (is_first)
        source->can_change = !is_there || S_ISREG(about.st_mode);
    if (is_first || memcmp(version, source->version, sizeof version) != 0) {
        /* A pipe in its place would block the loop. */
        bool is_read =
            (is_first || S_ISREG(about.st_mode)) && !file_read(path, ALLOW_TEXT_MAX, &text, &why);
        take_text(list, source, &text, is_read ? NULL : why.text);
    }
    memcpy(source->version, version, sizeof version);
    free(path);
}

static size_t on_bytes(char *data, size_t size, size_t count, void *context)
{
    struct buf *text = context;

    if (text->len + size * count > ALLOW_TEXT_MAX)
        return 0;
    buf_put(text, data, size * count);
    return size * count;
}

static enum err fetch(const char *address, const struct url *server, struct buf *text,
                      struct why *why)
{
    const char *proxy = proxy_variable(server), *ca_file = getenv("SSL_CERT_FILE");
    CURL *easy = curl_easy_init();
    long status = 0;

    curl_easy_setopt(easy, CURLOPT_URL, address);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "hackhouse/" HACKHOUSE_VERSION);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, FETCH_SECONDS);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY, proxy ? getenv(proxy) : "");
    if (ca_file && *ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, text);
    CURLcode code = curl_easy_perform(easy);
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(easy);
    if (code)
        return fail_with(why, ERR_OFFLINE, "cannot fetch %s: %s", address,
                         code == CURLE_WRITE_ERROR ? "it is too long" : curl_easy_strerror(code));
    if (status != 200)
        return fail_with(why, ERR_MISSING, "cannot fetch %s: it answered %ld%s", address, status,
                         status < 500 && status != 429 ? "; is that the user's name?" : "");
    return ERR_OK;
}

static enum err read_account(struct allow_list *list, struct key_source *source,
                             const struct forge *forge, struct why *why)
{
    const char *user = source->name + strlen(forge->prefix), *base = getenv(forge->variable);
    struct buf text = {0};
    struct url server;
    struct address local;

    user += *user == '@';
    base = base && *base ? base : forge->url;
    if (!*user || *user == '.' || user[strspn(user, USER_LETTERS)] || strlen(user) > USER_MAX)
        return fail_with(why, ERR_USAGE, "--allow %s takes one user's name, not '%.80s'",
                         forge->prefix, user);
    /* Whoever could change the answer could let themselves in. */
    if (url_parse(base, &server, NULL) || !strstr(base, "://") ||
        (!server.tls && !(address_parse(server.host, &local) && address_is_loopback(&local))))
        return fail_with(why, ERR_USAGE, "%s must be an https:// address", forge->variable);

    char *address = xasprintf("%s%s%s.keys", base, base[strlen(base) - 1] == '/' ? "" : "/", user);
    source->is_person = true;
    take_text(list, source, &text, fetch(address, &server, &text, why) ? why->text : NULL);
    free(address);
    return ERR_OK;
}

enum err allow_list_add(struct allow_list *list, const char *name, struct why *why)
{
    if (list->count == ALLOW_SOURCES_MAX)
        return fail_with(why, ERR_USAGE, "--allow may be given %d times; put the keys in a file",
                         ALLOW_SOURCES_MAX);
    list->sources = xreallocarray(list->sources, list->count + 1, sizeof *list->sources);
    struct key_source *source = &list->sources[list->count++];

    *source = (struct key_source){xstrdup(name)};
    for (size_t i = 0; i < COUNT(forges); i++) {
        if (strncasecmp(name, forges[i].prefix, strlen(forges[i].prefix)) == 0)
            return read_account(list, source, &forges[i], why);
    }
    read_file(list, source, true);
    return ERR_OK;
}

void allow_list_refresh(struct allow_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->sources[i].can_change)
            read_file(list, &list->sources[i], false);
    }
}

void allow_list_free(struct allow_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->sources[i].name);
        free(list->sources[i].keys);
    }
    free(list->sources);
    words_free(&list->complaints);
}

void allow_list_tags(const struct allow_list *list, struct span binding, struct buf *out)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct key_source *source = &list->sources[i];
        for (size_t k = 0; k < source->count; k++) {
            if (!has_expired(&source->keys[k]))
                ssh_key_tag(&source->keys[k].name, binding, buf_extend(out, KEY_TAG_SIZE));
        }
    }
}

size_t allow_list_key_count(const struct allow_list *list)
{
    size_t count = 0;

    for (size_t i = 0; i < list->count; i++)
        count += list->sources[i].count;
    return count;
}

const struct authorized_key *key_source_find(const struct key_source *source, const char *key,
                                             unsigned flags)
{
    for (size_t i = 0; i < source->count; i++) {
        const struct authorized_key *line = &source->keys[i];
        if (strcmp(line->name.text, key) == 0 && !(line->needs & ~flags) && !has_expired(line))
            return line;
    }
    return NULL;
}
