#include "client/sshkey/own_keys.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/reader.h"
#include "client/sshkey/authorized_keys.h"

#define KEY_FILE_MAX 65536
#define PRIVATE_MAGIC "openssh-key-v1"

struct own_keys *own_keys_new(void)
{
    return xcalloc(1, sizeof(struct own_keys));
}

static bool read_public(struct span text, struct buf *key)
{
    struct authorized_key line;

    if (authorized_key_parse(span_take(&text, '\n'), &line, key, NULL) || !*line.name.text)
        key->len = 0;
    return key->len;
}

/* OpenSSH's own format has the cipher and the public half in the clear. */
static void read_private(const char *text, struct own_key *out)
{
    struct buf bytes = {0};

    out->may_ask = strstr(text, "ENCRYPTED");
    if (ssh_unwrap(text, "OPENSSH PRIVATE KEY", &bytes)) {
        struct reader r = reader_over(span_skip(buf_span(&bytes), sizeof PRIVATE_MAGIC));
        out->may_ask = !span_equal(reader_sized(&r, KEY_FILE_MAX), span_text("none"));
        reader_sized(&r, KEY_FILE_MAX);
        reader_sized(&r, KEY_FILE_MAX);
        reader_u32(&r);
        struct span key = reader_sized(&r, SSH_KEY_MAX);
        if (ssh_key_type(key))
            buf_put_span(&out->key, key);
    }
    buf_free_wiped(&bytes);
}

static enum err read_key(const char *path, struct own_key *out, struct why *why)
{
    char *beside = xasprintf("%s.pub", path);
    struct buf text = {0}, public = {0};

    buf_reserve(&text, 2 * KEY_FILE_MAX);
    enum err err = file_read(path, KEY_FILE_MAX, &text, why);
    if (!err && strstr(buf_text(&text), " PRIVATE KEY-----")) {
        read_private(buf_text(&text), out);
        if (!out->key.len && !file_read(beside, KEY_FILE_MAX, &public, NULL))
            read_public(buf_span(&public), &out->key);
    } else if (!err && !read_public(buf_span(&text), &out->key)) {
        err = fail_with(why, ERR_MALFORMED, "%s is not an Ed25519, ECDSA or RSA key of OpenSSH's",
                        path);
    }
    out->may_ask |= ssh_key_is_hardware(buf_span(&out->key));
    buf_free_wiped(&text);
    buf_free(&public);
    free(beside);
    return err;
}

static enum err add_file(struct own_keys *own, const char *name, struct why *why)
{
    if (own->count == OWN_KEYS_MAX)
        return fail_with(why, ERR_USAGE, "--ssh-key may be given %d times", OWN_KEYS_MAX);

    struct own_key key = {file_expand_home(name)};
    char *ending = strrchr(key.path, '.');
    /* Either half names the pair. */
    if (ending && strcmp(ending, ".pub") == 0) {
        *ending = 0;
        if (access(key.path, R_OK) != 0)
            *ending = '.';
    }
    enum err err = read_key(key.path, &key, why);
    if (err) {
        free(key.path);
        buf_free(&key.key);
    } else {
        own->keys[own->count++] = key;
    }
    return err;
}

enum err own_keys_add_named(struct own_keys *own, const char *path, struct why *why)
{
    own->are_named = true;
    return add_file(own, path, why);
}

void own_keys_add_usual(struct own_keys *own)
{
    static const char *const usual[] = {"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa",
                                        "~/.ssh/id_ed25519_sk", "~/.ssh/id_ecdsa_sk"};

    for (size_t i = 0; i < COUNT(usual) && !own->are_named && !own->has_usual; i++)
        add_file(own, usual[i], NULL);
    own->has_usual = true;
}

void own_keys_add_agents(struct own_keys *own, const char *listing)
{
    for (struct span rest = span_text(listing); rest.len;) {
        struct buf key = {0};
        size_t at = 0;

        read_public(span_take(&rest, '\n'), &key);
        while (at < own->count && !span_equal(buf_span(&own->keys[at].key), buf_span(&key)))
            at++;
        if (key.len && at == own->count && at < OWN_KEYS_MAX && !own->are_named)
            buf_put_span(&own->keys[own->count++].key, buf_span(&key));
        if (key.len && at < own->count) {
            own->keys[at].is_in_agent = true;
            own->keys[at].may_ask = false;
        }
        buf_free(&key);
    }
}

bool own_keys_may_ask(const struct own_keys *own)
{
    for (size_t i = 0; i < own->count; i++) {
        if (own->keys[i].may_ask)
            return true;
    }
    return false;
}

void own_keys_free(struct own_keys *own)
{
    while (own && own->count) {
        struct own_key *key = &own->keys[--own->count];
        free(key->path);
        buf_free(&key->key);
    }
    free(own);
}
