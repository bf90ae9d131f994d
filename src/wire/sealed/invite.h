/* invite.h: the one line that lets someone into a sealed room. */
#pragma once
#include "wire/sealed/sealing.h"

#define INVITE_RELAY_MAX 528
#define INVITE_PIN_SIZE 16

enum invite_transport {
    INVITE_TLS_CA,
    INVITE_TLS_PINNED,
    INVITE_NO_TLS
};

/* Holds the secret: wipe it when done. */
struct invite {
    char relay[INVITE_RELAY_MAX]; /* HOST:PORT[/prefix], with no slash at the end */
    enum invite_transport transport;
    uint8_t pin[INVITE_PIN_SIZE];
    uint8_t secret[SECRET_SIZE];
    struct id founder;
    bool guarded; /* the secret is a porch's */
    bool has_ticket;
    struct id ticket;
};

/* Finds the invite in what was pasted: quotes, words around it and line breaks in it are fine.
 * ERR_INCOMPLETE when it is cut off. No error repeats the token. */
enum err invite_parse(const char *pasted, struct invite *out, struct why *why);
/* The caller frees it. */
char *invite_format(const struct invite *invite, bool web);
