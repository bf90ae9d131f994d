/* privilege.h: what a public relay takes from the system at its start, and what it gives up. */
#pragma once
#include <stdint.h>

#include "base/err.h"

/* Raises the limit on descriptors towards `wanted`, and returns the limit. */
uint64_t privilege_raise_descriptors(uint64_t wanted);

/* Becomes `user` unless that is NULL. Gives up every capability, core dumps, and any way of
 * gaining rights by running a program. */
enum err privilege_drop(const char *user, struct why *why);
