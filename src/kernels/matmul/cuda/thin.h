// The shared memory of thin.cu. This file is C and CUDA.
//
// There is a ring of stages, the inbox for the cluster's sums with its barrier, and the code books.
// A stage has x for a step, and then each warp's weights. Once the ring is done with, it takes the
// sums of each slice.
#ifndef TRD_KERNELS_MATMUL_CUDA_THIN_H
#define TRD_KERNELS_MATMUL_CUDA_THIN_H

#include "kernels/matmul/cuda/pieces.h"

// A warp's part of a step is this many lines of weights by a slice of inputs.
#define TRD_THIN_LINES 32U
#define TRD_THIN_PLAIN_SLICE 64U
#define TRD_THIN_PACKED_SLICE 128U

#define TRD_THIN_PLAIN_STAGES 3U
#define TRD_THIN_PACKED_STAGES 2U
#define TRD_THIN_MOST_SPLITS 4U // groups in a cluster

TRD_SHARED uint32_t trd_thin_weight_bytes(uint32_t coding)
{
    return coding ? 2 * trd_piece_bytes(coding, TRD_THIN_PACKED_SLICE / TRD_UNIT)
                  : 2 * TRD_THIN_LINES * TRD_THIN_PLAIN_SLICE;
}

TRD_SHARED uint32_t trd_thin_stage_bytes(uint32_t coding, uint32_t m, uint32_t k, uint32_t warps)
{
    return (2 * m * k + warps * trd_thin_weight_bytes(coding) + 127) / 128 * 128;
}

// The floats from one row of sums to the next, which keeps a warp's stores in different banks.
TRD_SHARED uint32_t trd_thin_pitch(uint32_t n)
{
    return n + 4;
}

TRD_SHARED uint32_t trd_thin_sum_bytes(uint32_t m, uint32_t n)
{
    return 4 * m * trd_thin_pitch(n);
}

#endif
