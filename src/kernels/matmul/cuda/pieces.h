// How the products of few rows hold quantized weights in shared memory. This file is C and CUDA.
//
// A piece is some neighbouring units of one panel, within one super: their codes, then a run of
// entries for each, then the run of supers.
#ifndef TRD_KERNELS_MATMUL_CUDA_PIECES_H
#define TRD_KERNELS_MATMUL_CUDA_PIECES_H

#include "kernels/packed.h"

#define TRD_MATVEC_PANELS 16U // the most that a group of matvec_packed.cu owns, of W and U together
#define TRD_MATVEC_STAGES 2U  // pieces in the ring of each of its warps

TRD_SHARED uint32_t trd_piece_entries(uint32_t coding, uint32_t units, uint32_t unit)
{
    return trd_codes_offset(coding, units) +
           unit * TRD_PACKED_PANEL * trd_scale_bytes(TRD_SCALES(coding));
}

TRD_SHARED uint32_t trd_piece_bytes(uint32_t coding, uint32_t units)
{
    return trd_piece_entries(coding, units, units) +
           (trd_has_supers(TRD_SCALES(coding)) ? 4 * TRD_PACKED_PANEL : 0);
}

#endif
