/* verifier.h: the founder checks the keys that guests prove, and lets in those on its list. */
#pragma once
#include "client/client.h"
#include "client/sshkey/allow_list.h"

struct verifier;

/* The list, which may have no sources, must outlive it. */
struct verifier *verifier_new(struct client *client, struct allow_list *list);
/* Accepts NULL. */
void verifier_free(struct verifier *verifier);
/* Whether the member proved a key that the list admits. */
bool verifier_allows(const struct verifier *verifier, struct id member);
