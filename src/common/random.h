// Seeded random numbers (SplitMix64), for test data and benchmark models.
#ifndef TRD_COMMON_RANDOM_H
#define TRD_COMMON_RANDOM_H

#include <stdint.h>

typedef struct trd_random {
    uint64_t state; // any seed will do
} trd_random;

static inline uint64_t trd_random_bits(trd_random *random)
{
    uint64_t z = random->state += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

// From `low` to `high`, both included.
static inline int64_t trd_random_between(trd_random *random, int64_t low, int64_t high)
{
    return low + (int64_t)(trd_random_bits(random) % (uint64_t)(high - low + 1));
}

// Bell-shaped, with mean 0 and variance 1: the sum of four uniform numbers.
static inline float trd_random_normal(trd_random *random)
{
    uint64_t bits = trd_random_bits(random);
    uint64_t sum = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
    return ((float)sum - 131070.0F) * (1.0F / 37837.2F);
}

#endif
