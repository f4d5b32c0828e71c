// What the host and the kernels for many rows agree on. This file is both C and CUDA.
#ifndef TRD_KERNELS_MATMUL_CUDA_TILES_H
#define TRD_KERNELS_MATMUL_CUDA_TILES_H

#include "kernels/matmul/params.h"

#define TRD_LINE_BYTES 128U // a step of a row of operands, or a row of a box of results
#define TRD_BOX_ROWS 16U    // of results

// A stage of shared memory holds a step of a tile's rows of x, and then of its weights. Those that
// are quantized have a slot for each panel: two units of codes, 64 bytes for the entries of each,
// and their supers.
TRD_SHARED uint32_t trd_slot_bytes(uint32_t coding)
{
    return trd_codes_offset(coding, 2) + 3 * 64;
}

TRD_SHARED uint32_t trd_stage_bytes(uint32_t rows, uint32_t lines, uint32_t type, uint32_t coding)
{
    uint32_t weights = coding ? lines / TRD_PACKED_PANEL * trd_slot_bytes(coding)
                              : lines * TRD_LINE_BYTES * (type == TRD_F32 ? 2 : 1);
    return rows * TRD_LINE_BYTES + (weights + 1023) / 1024 * 1024;
}

#define TRD_MMA_STAGES 3U

// On warpgroups, the stages are followed by their barriers and then by what else the kernel keeps.
#define TRD_RING_STAGES_ID 9 // the late value that says how many there are
#define TRD_RING_BARRIER_BYTES 1024U

// The tensor maps. A box of x is half of a tile's rows, and one of W or U half of its lines.
#define TRD_MAP_X 0
#define TRD_MAP_W 1
#define TRD_MAP_UP 2
#define TRD_MAP_RESULT 3

// A cluster takes `down` by `across` neighbouring tiles at a time, where each is 1 or 2. Or its
// groups have `shares` of the sum of one tile.
TRD_BLOCK(trd_ring_params)
{
    trd_matmul_params product;
    uint32_t down, across, shares;
    uint32_t tiles; // of that size
};

#endif
