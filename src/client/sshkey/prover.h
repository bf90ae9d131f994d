/* prover.h: a guest who waits at the door proves an ssh key. It shows a host no key but one that
 * the host has listed, or that --ssh-key names. */
#pragma once
#include "client/client.h"
#include "client/sshkey/own_keys.h"

struct prover;

/* The keys must outlive it. ssh-agent's and the usual ones are added when a host first asks. */
struct prover *prover_new(struct client *client, struct own_keys *own);
/* Accepts NULL. */
void prover_free(struct prover *prover);
