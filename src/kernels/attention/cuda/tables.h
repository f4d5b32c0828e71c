// The tables of CUDA's attention kernels, and the passes that all their rows name.
#ifndef TRD_KERNELS_ATTENTION_CUDA_TABLES_H
#define TRD_KERNELS_ATTENTION_CUDA_TABLES_H

#include "kernels/variant.h"

extern const trd_variant trd_cuda_schedule, trd_cuda_combine;
extern const trd_variant_table trd_cuda_prefill_table, trd_cuda_decode_table;

#endif
