// Size-stamped descriptors: structs that open with a uint32_t `size` and grow only at their end, so
// that a program and a library of different releases can pass them to each other.
#ifndef TRD_COMMON_SIZED_H
#define TRD_COMMON_SIZED_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/fail.h"

// The size of a descriptor up to the end of `field`. With the last field of its first release, this
// is the least size that a program can stamp.
#define TRD_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

// Fills the caller's descriptor of `size` bytes from ours. Fields that we do not know become zero.
static inline void trd_sized_init(void *desc, size_t size, const void *defaults, size_t our_size)
{
    uint32_t stamp = (uint32_t)size;
    if (!desc || size < sizeof stamp)
        return;
    memset(desc, 0, size);
    memcpy(desc, defaults, size < our_size ? size : our_size);
    memcpy(desc, &stamp, sizeof stamp);
}

// Lays the caller's descriptor over `ours`, which holds the defaults.
static inline trd_status trd_sized_read(void *ours, size_t our_size, size_t least_size,
                                        const void *desc, trd_error *error)
{
    enum { LARGEST = 1 << 16 };
    if (!desc)
        return TRD_FAIL(error, TRD_INVALID, "the descriptor is NULL");
    uint32_t size;
    memcpy(&size, desc, sizeof size);
    if (size < least_size || size > LARGEST)
        return TRD_FAIL(error, TRD_INVALID,
                        "the descriptor's size is %u, not %zu: fill it with its init function",
                        size, our_size);
    for (size_t i = our_size; i < size; i++)
        if (((const unsigned char *)desc)[i])
            return TRD_FAIL(error, TRD_UNSUPPORTED,
                            "the descriptor sets a field at byte %zu, which Treadle " TRD_VERSION
                            " does not have: use a newer library",
                            i);
    memcpy(ours, desc, size < our_size ? size : our_size);
    return TRD_OK;
}

#endif
