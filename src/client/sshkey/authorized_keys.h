/* authorized_keys.h: the lines of sshd's list of keys. A line counts only if sshd would give its
 * key a terminal and a shell, from anywhere. */
#pragma once
#include "base/err.h"
#include "client/sshkey/ssh_key.h"

struct authorized_key {
    struct key_name name; /* empty for a blank line or a comment */
    char comment[64];     /* safe to print */
    int64_t expires;      /* in seconds since 1970; INT64_MAX for never */
    unsigned needs;       /* KEY_TOUCHED and KEY_VERIFIED */
};

/* What ends a line in this file: CR only where there is no LF at all. */
char authorized_keys_line_end(struct span file);
/* A failure says why the line admits nobody. `key`, which may be NULL, gets the key's wire form. */
enum err authorized_key_parse(struct span line, struct authorized_key *out, struct buf *key,
                              struct why *why);
