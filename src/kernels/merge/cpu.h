// Merging the results of attention over several parts of the keys, on the CPU.
#ifndef TRD_KERNELS_MERGE_CPU_H
#define TRD_KERNELS_MERGE_CPU_H

#include "kernels/simd/line.h"

// One row's parts. The weights of a part's keys, each of which is exp(score - top), add up to its
// total. Strides are in bytes.
typedef struct trd_parts {
    trd_line first;
    uint64_t stride;
    uint64_t tops, totals; // addresses of the first part's; with no `totals`, each is 1
    uint64_t tops_stride;  // also that of the totals
    int64_t count;
} trd_parts;

// Writes the merged row, and returns its lse.
float TRD_AT_LEVEL(trd_merge_parts)(const trd_parts *parts, trd_line result);
#define trd_merge_parts TRD_AT_LEVEL(trd_merge_parts)

#endif
