/* Seeded random numbers and hashing, the same on every machine. */
#pragma once

#include <stdint.h>

#define PPM_CERTAIN 1000000

struct random {
    uint64_t state;
};

/* Folds a 128-bit product. Not linear, unlike a CRC, so different seeds give unrelated hashes. */
static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    unsigned __int128 product =
        (unsigned __int128)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xbf58476d1ce4e5b9));

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Each `stream` of one seed is a sequence of its own. */
static inline struct random random_make(uint64_t seed, uint64_t stream)
{
    return (struct random){hash_mix(hash_mix(seed, stream), stream)};
}

/* As if so many had been drawn. */
static inline void random_skip(struct random *random, uint64_t count)
{
    random->state += count * UINT64_C(0x94d049bb133111eb);
}

static inline uint64_t random_next(struct random *random)
{
    random_skip(random, 1);
    return hash_mix(random->state, random->state);
}

/* Maps a uniform 32-bit value to 0 .. count - 1. */
static inline uint32_t scale_to(uint32_t uniform, uint32_t count)
{
    return (uint32_t)((uint64_t)uniform * count >> 32);
}

static inline uint32_t random_below(struct random *random, uint32_t count)
{
    return scale_to((uint32_t)random_next(random), count);
}
