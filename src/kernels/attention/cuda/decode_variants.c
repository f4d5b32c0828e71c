// CUDA's kernels for a few queries.
#include "kernels/attention/cuda/tables.h"
#include "kernels/attention/params.h"

extern const trd_code trd_cuda_attention_schedule_code, trd_cuda_attention_combine_code,
    trd_cuda_attention_decode_plain_code;

const trd_variant trd_cuda_schedule = {
    "schedule", TRD_ON_CUDA, .code = &trd_cuda_attention_schedule_code, .tile = {.threads = 128}};
const trd_variant trd_cuda_combine = {"combine", TRD_ON_CUDA,
                                      .code = &trd_cuda_attention_combine_code,
                                      .tile = {.m = 4, .threads = 128}};

#define PASSES .prelude = &trd_cuda_schedule, .postlude = &trd_cuda_combine

#define PLAIN(name, expects, how_fast)                                                             \
    {                                                                                              \
        name, TRD_ON_CUDA, TRD_MAY_DECODE | (expects), &trd_cuda_attention_decode_plain_code,      \
            .tile = {.m = 4, .k = 64, .threads = 128}, .speed = (how_fast), .groups_per_unit = 4,  \
            PASSES                                                                                 \
    }

static const trd_variant rows[] = {
    PLAIN("decode-4", TRD_QUADS, 30),
    PLAIN("decode-strided", 0, 12),
};

const trd_variant_table trd_cuda_decode_table = {rows, TRD_COUNT(rows)};
