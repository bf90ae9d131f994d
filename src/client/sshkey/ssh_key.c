#include "client/sshkey/ssh_key.h"

#include <sodium.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/reader.h"
#include "base/text.h"

#define NAME_PREFIX "SHA256:"

const char *ssh_key_type(struct span key)
{
    static const struct {
        const char *name;
        int parts;
    } types[] = {
        {"ssh-ed25519", 1},
        {"ssh-rsa", 2},
        {"ecdsa-sha2-nistp256", 2},
        {"ecdsa-sha2-nistp384", 2},
        {"ecdsa-sha2-nistp521", 2},
        {"sk-ssh-ed25519@openssh.com", 2},
        {"sk-ecdsa-sha2-nistp256@openssh.com", 3},
    };
    struct reader r = reader_over(key);
    struct span name = reader_sized(&r, SSH_KEY_MAX);

    for (size_t i = 0; i < COUNT(types) && key.len <= SSH_KEY_MAX; i++) {
        if (!span_equal(name, span_text(types[i].name)))
            continue;
        for (int part = 0; part < types[i].parts; part++)
            reader_sized(&r, SSH_KEY_MAX);
        return reader_finish(&r) ? NULL : types[i].name;
    }
    return NULL;
}

bool ssh_key_is_hardware(struct span key)
{
    return span_starts(span_skip(key, sizeof(uint32_t)), "sk-");
}

struct key_name ssh_key_name(struct span key)
{
    struct key_name name = {NAME_PREFIX};
    uint8_t hash[crypto_hash_sha256_BYTES];

    crypto_hash_sha256(hash, key.data, key.len);
    sodium_bin2base64(name.text + strlen(NAME_PREFIX), sizeof name.text - strlen(NAME_PREFIX), hash,
                      sizeof hash, sodium_base64_VARIANT_ORIGINAL_NO_PADDING);
    return name;
}

char *ssh_key_line(struct span key)
{
    char *base64 = text_base64(key), *line = xasprintf("%s %s", ssh_key_type(key), base64);

    free(base64);
    return line;
}

void ssh_key_tag(const struct key_name *name, struct span binding, uint8_t out[KEY_TAG_SIZE])
{
    uint8_t hash[crypto_generichash_BYTES];

    crypto_generichash(hash, sizeof hash, (const uint8_t *)name->text, strlen(name->text),
                       binding.data, binding.len);
    memcpy(out, hash, KEY_TAG_SIZE);
}

bool ssh_decode(struct span base64, struct buf *out)
{
    size_t len;

    if (!base64.len || memchr(base64.data, 0, base64.len) ||
        sodium_base642bin(buf_reserve(out, base64.len), base64.len, (const char *)base64.data,
                          base64.len, " \t\r\n", &len, NULL, sodium_base64_VARIANT_ORIGINAL))
        return false;
    out->len += len;
    return true;
}

bool ssh_unwrap(const char *text, const char *label, struct buf *out)
{
    char *opening = xasprintf("-----BEGIN %s-----", label);
    const char *start = strstr(text, opening);

    if (start)
        start += strlen(opening);
    free(opening);
    return start && ssh_decode(span_of(start, strcspn(start, "-")), out);
}

bool ssh_signature_parse(struct span bytes, struct ssh_signature *out)
{
    struct reader r = reader_over(bytes);

    if (!span_starts(reader_span(&r, strlen("SSHSIG")), "SSHSIG") || reader_u32(&r) != 1)
        return false;
    *out = (struct ssh_signature){reader_sized(&r, SSH_KEY_MAX), KEY_TOUCHED | KEY_VERIFIED};
    for (int i = 0; i < 3; i++) /* the namespace, a reserved field, the hash's name */
        reader_sized(&r, bytes.len);

    struct reader inner = reader_over(reader_sized(&r, bytes.len));
    reader_sized(&inner, bytes.len);
    reader_sized(&inner, bytes.len);
    if (ssh_key_is_hardware(out->key))
        out->flags = reader_u8(&inner);
    return !inner.failed && !reader_finish(&r) && ssh_key_type(out->key);
}
