/* login.h: a member's side of logging in to a classic relay. */
#pragma once
#include "wire/classic/fernet.h"
#include "wire/classic/srp.h"
#include "wire/envelope.h"

/* Set the first two fields, which are borrowed, and zero the rest. */
struct login {
    const char *name, *password;
    bool has_proved;
    uint8_t secret[SRP_SECRET_SIZE];
    struct srp_proofs proofs;
    /* Once a step has asked for the upgrade: */
    char user_id[128];
    struct fernet_key key;
};

/* As the envelope's `login`. */
enum err login_step(struct login *login, const struct login_reply *reply,
                    struct login_request *next, struct why *why);
