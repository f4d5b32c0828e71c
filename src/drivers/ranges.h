// Handing out pieces of one block of memory, first fit.
#ifndef TRD_DRIVERS_RANGES_H
#define TRD_DRIVERS_RANGES_H

#include "common/array.h"

typedef struct trd_range {
    uint64_t offset, size;
} trd_range;

// It lists the gaps, which are few where the pieces are many. Start with only `size` set, and
// release it with free(ranges.gaps.items).
typedef struct trd_ranges {
    uint64_t size;
    size_t pieces;             // in use
    uint64_t top;              // where the last of them ends
    TRD_ARRAY(trd_range) gaps; // below that, in order of offset
} trd_ranges;

// Takes `size` bytes, which is above 0. False if no gap is that large or host memory ran out.
// Offsets are as well aligned as all the sizes.
bool trd_ranges_take(trd_ranges *ranges, uint64_t size, uint64_t *offset);

void trd_ranges_give_back(trd_ranges *ranges, trd_range piece);

#endif
