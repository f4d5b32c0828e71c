// Where barriers go: between two operators if one writes memory that the other reads or writes.
#ifndef TRD_RUNTIME_HAZARDS_H
#define TRD_RUNTIME_HAZARDS_H

#include "ops/door.h"

enum { TRD_TRACKED_RANGES = 64 };

// The memory touched since the last barrier. A zeroed one holds none.
typedef struct trd_hazards {
    struct {
        uint64_t begin, end;
        bool written;
    } ranges[TRD_TRACKED_RANGES];
    size_t count;
} trd_hazards;

// Notes an operator's accesses, and says whether a barrier must come before it. It also asks for
// one when it runs out of room, which costs little once so many operators can overlap.
bool trd_hazards_add(trd_hazards *hazards, const trd_access *accesses, size_t count);

#endif
