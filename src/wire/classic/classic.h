/* classic.h: the classic envelope. It speaks hack-house's protocol, and translates our frames to
 * and from it. docs/moving.md has the mapping. */
#pragma once
#include "wire/envelope.h"

/* Members known at once. Any beyond are not listed, and only their chat is shown. */
#define CLASSIC_MEMBERS_MAX 4000
/* hack-house's relay sends its history as one message: after a file, 1,000 chunks of it. */
#define CLASSIC_MESSAGE_MAX (128 * 1024 * 1024)
/* Offers open at once, in each direction. */
#define CLASSIC_OFFERS_MAX 128
/* Bytes in a password that the relay hands out after a kick. */
#define CLASSIC_NEW_PASSWORD_MAX 1024

struct classic_options {
    const struct person *self; /* its id comes from the relay, at each login */
    const char *password;
    const char *model; /* of an agent, for the line that announces it; otherwise NULL */
    void (*password_changed)(void *context, const char *password); /* may be NULL */
    void *context;
};

/* Copies the options. */
struct envelope *classic_new(const struct classic_options *options);
