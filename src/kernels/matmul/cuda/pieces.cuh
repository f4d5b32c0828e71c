// A warp's copies of pieces, as pieces.h has them, to shared memory.
#pragma once

#include "kernels/cuda/packed.cuh"
#include "kernels/cuda/streams.cuh"
#include "kernels/matmul/cuda/pieces.h"

// Copies piece number `index` of the panel at an address. Units past the last come as zeros.
template <uint32_t UNITS>
INLINE void copy_piece(uint32_t to, const Packed &w, uint64_t panel, uint32_t index)
{
    uint32_t mine = threadIdx.x % WARP * 16, first = index * UNITS, coding = w.coding.bits;
    int32_t left = int32_t(trd_units_in(w.inputs) - first);
    auto copy = [&](uint32_t place, uint64_t from, uint32_t room, int32_t there) {
        if (room >= WARP * 16 || mine < room)
            copy_once(to + mine, place, from, int32_t(mine) < there);
    };

    uint32_t codes = w.codes_offset(UNITS);
#pragma unroll
    for (uint32_t done = 0; done < UNITS * 8 * RUN_BYTES; done += WARP * 16)
        if (done < codes)
            copy(done, panel + w.codes_offset(first) + mine + done, codes - done,
                 left * int32_t(w.codes_offset(1)) - int32_t(done));

    // Units that share an entry each get a copy.
    uint32_t run = TRD_PACKED_PANEL * trd_scale_bytes(w.coding.scales());
    uint64_t entries = w.coding.scales() < TRD_SCALES_BLOCK
                           ? panel + w.entries_offset(first) + mine
                           : panel + w.entries_offset(first + mine / RUN_BYTES) + mine % RUN_BYTES;
    copy(codes, entries, UNITS * run, left * int32_t(run));
    if (trd_has_supers(w.coding.scales()))
        copy(trd_piece_entries(coding, UNITS, UNITS), panel + w.supers_offset(first) + mine,
             RUN_BYTES, left * int32_t(RUN_BYTES));
}
