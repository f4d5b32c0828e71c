// What both passes of sampling know of a row on the CPU.
#ifndef TRD_KERNELS_SAMPLE_CPU_H
#define TRD_KERNELS_SAMPLE_CPU_H

#include "kernels/sample/params.h"
#include "kernels/simd/functions.h"

typedef struct trd_sample_row {
    trd_sample_rules rules;
    float *scores;
    trd_chunk_summary *summaries;
    uint32_t *seen; // NULL without a slot
} trd_sample_row;

TRD_INLINE trd_sample_row trd_sample_row_at(const trd_sample_params *p, uint64_t row)
{
    trd_sample_rules rules;
    memcpy(&rules, trd_pointer(p->settings + row * sizeof rules), sizeof rules);
    rules = trd_resolve_rules(rules, *p);
    return (trd_sample_row){
        .rules = rules,
        .scores = (float *)trd_pointer(p->scores) + row * p->chunks * TRD_CHUNK,
        .summaries = (trd_chunk_summary *)trd_pointer(p->summaries) + row * p->chunks,
        .seen =
            rules.slot < 0 ? NULL : (uint32_t *)trd_pointer(p->seen + rules.slot * p->seen_stride),
    };
}

TRD_INLINE trd_vec trd_shares_beside(trd_vec scores, float top, float rate)
{
    return trd_exp2((scores - top) * rate);
}

trd_host_kernel TRD_AT_LEVEL(trd_sample_scan);

#endif
