/* testing.h: cmocka with the headers it needs, and a seeded generator for property tests. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* SplitMix64: the same seed gives the same run on every machine. */
static inline uint64_t rng_next(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15U;

    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

static inline size_t rng_below(uint64_t *seed, size_t bound)
{
    return bound ? (size_t)(rng_next(seed) % bound) : 0;
}
