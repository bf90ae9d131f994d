/* own_keys.h: the ssh keys that a guest could prove. */
#pragma once
#include "base/err.h"
#include "client/sshkey/ssh_key.h"

#define OWN_KEYS_MAX 128

struct own_key {
    char *path;     /* NULL if only ssh-agent has it */
    struct buf key; /* empty for a file of an old format with no .pub beside it */
    bool is_in_agent;
    bool may_ask; /* its file needs a passphrase, or its device a touch */
    bool is_tried;
};

struct own_keys {
    struct own_key keys[OWN_KEYS_MAX];
    size_t count;
    bool are_named; /* by --ssh-key, and then there are no others */
    bool has_usual;
};

struct own_keys *own_keys_new(void);
/* Accepts NULL. */
void own_keys_free(struct own_keys *own);

/* A private key, or the public half of one. */
enum err own_keys_add_named(struct own_keys *own, const char *path, struct why *why);
/* Those that ssh tries in ~/.ssh, unless some are named or they are there already. */
void own_keys_add_usual(struct own_keys *own);
/* From what `ssh-add -L` prints. */
void own_keys_add_agents(struct own_keys *own, const char *listing);
bool own_keys_may_ask(const struct own_keys *own);
