/* base64.h: padded base64 for bulk that is no secret. libsodium's runs in constant time, which a
 * file transfer would pay for four times over. */
#pragma once
#include "base/buf.h"

enum base64_alphabet {
    BASE64_STANDARD,
    BASE64_URL_SAFE,
};

void base64_put(struct buf *out, struct span bytes, enum base64_alphabet alphabet);
/* Appends. Takes either alphabet, with or without the padding; false for anything else. */
bool base64_decode(struct span text, struct buf *out);
