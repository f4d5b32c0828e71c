// The 64-bit FNV-1a hash. Files in the cache hold it, so it cannot change.
#ifndef TRD_COMMON_HASH_H
#define TRD_COMMON_HASH_H

#include <stddef.h>
#include <stdint.h>

#define TRD_HASH_START 0xCBF29CE484222325U

// Goes on from `hash`.
static inline uint64_t trd_hash_on(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001B3U;
    return hash;
}

#endif
