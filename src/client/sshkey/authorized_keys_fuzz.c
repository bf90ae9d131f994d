#include <stdlib.h>

#include "base/fuzz.h"
#include "base/text.h"
#include "client/sshkey/authorized_keys.h"

/* A key that is taken is written out for ssh-keygen, and must read back as the same. */
static void check_key(struct span key)
{
    struct authorized_key again;
    char *line = ssh_key_line(key);

    if (authorized_key_parse(span_text(line), &again, NULL, NULL) ||
        strcmp(again.name.text, ssh_key_name(key).text) != 0)
        abort();
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span rest = span_of(data, size);
    struct ssh_signature signature;
    struct buf key = {0};

    if (ssh_signature_parse(rest, &signature))
        check_key(signature.key);
    for (char end = authorized_keys_line_end(rest); rest.len;) {
        struct authorized_key entry;
        struct why why;
        enum err err = authorized_key_parse(span_take(&rest, end), &entry, &key, &why);
        if ((err && *entry.name.text) || !utf8_is_valid(span_text(entry.comment)) ||
            strpbrk(err ? why.text : entry.comment, "\033\r\n"))
            abort();
        if (*entry.name.text)
            check_key(buf_span(&key));
    }
    buf_free(&key);
    return 0;
}
