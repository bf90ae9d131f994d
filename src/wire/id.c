#include "wire/id.h"

#include <sodium.h>

struct id id_random(void)
{
    struct id id;

    randombytes_buf(id.bytes, ID_SIZE);
    return id;
}

struct id_text id_hex(struct id id)
{
    struct id_text hex;

    sodium_bin2hex(hex.text, sizeof hex.text, id.bytes, ID_SIZE);
    return hex;
}

bool id_parse(const char *hex, struct id *out)
{
    return hex && strlen(hex) == 2 * ID_SIZE &&
           sodium_hex2bin(out->bytes, ID_SIZE, hex, 2 * ID_SIZE, NULL, NULL, NULL) == 0;
}
