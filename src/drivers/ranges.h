// Handing out pieces of one block of memory, first fit.
#ifndef TRD_DRIVERS_RANGES_H
#define TRD_DRIVERS_RANGES_H

#include "common/array.h"

typedef struct trd_range {
    uint64_t offset, size;
} trd_range;

// The pieces in use, in order of offset. Release it with free(ranges.used.items).
typedef struct trd_ranges {
    uint64_t size;
    TRD_ARRAY(trd_range) used;
} trd_ranges;

// Takes `size` bytes, which is above 0. False if no gap is that large or host memory ran out.
// Offsets are as well aligned as all the sizes.
bool trd_ranges_take(trd_ranges *ranges, uint64_t size, uint64_t *offset);

void trd_ranges_give_back(trd_ranges *ranges, uint64_t offset);

#endif
