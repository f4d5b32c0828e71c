#include "kernels/merge/cpu.h"

#include <float.h>

#include "kernels/merge/params.h"

enum { RUN = 256 }; // columns at a time

static float number_at(uint64_t address)
{
    return trd_load_number(trd_pointer(address), TRD_F32);
}

// Merges the columns from `first` on, and returns the sum of the weights.
static float merge_run(const trd_parts *parts, float top, trd_line result, int64_t first)
{
    trd_vec sums[RUN / TRD_LANES] = {0};
    int64_t columns = trd_min(result.count - first, RUN);
    float total = 0;
    for (int64_t i = 0; i < parts->count; i++) {
        float part_top = number_at(parts->tops + i * parts->tops_stride);
        if (part_top == -INFINITY)
            continue;
        float weight = expf(part_top - top) *
                       (parts->totals ? number_at(parts->totals + i * parts->tops_stride) : 1);
        total += weight;
        trd_line part = parts->first;
        part.address += i * parts->stride;
        for (int64_t c = 0; c < columns; c += TRD_LANES)
            sums[c / TRD_LANES] += trd_read(part, first + c) * weight;
    }
    for (int64_t c = 0; c < columns; c += TRD_LANES)
        trd_write(result, first + c, total == 0 ? trd_splat(0) : sums[c / TRD_LANES] / total);
    return total;
}

float trd_merge_parts(const trd_parts *parts, trd_line result)
{
    float top = -FLT_MAX, total = 0;
    for (int64_t i = 0; i < parts->count; i++)
        top = fmaxf(top, number_at(parts->tops + i * parts->tops_stride));
    for (int64_t first = 0; first < result.count; first += RUN)
        total = merge_run(parts, top, result, first);
    return top + logf(total);
}

static void merge(const trd_group *group)
{
    const trd_merge_params *p = group->params;
    const trd_merge_constants *c = group->constants;
    uint32_t first = group->index * group->tile->m;
    for (uint32_t row = first; row < trd_min(first + group->tile->m, p->space.count); row++) {
        trd_parts parts = {
            .first = trd_row_line(&p->parts, c->parts_type, &p->space, row),
            .stride = p->part_stride,
            .tops = trd_row_line(&p->part_lse, TRD_F32, &p->space, row).address,
            .tops_stride = p->part_lse_stride,
            .count = p->count,
        };
        float lse = trd_merge_parts(&parts, trd_row_line(&p->result, c->out_type, &p->space, row));
        if (c->with_lse)
            trd_store_number(trd_pointer(trd_row_line(&p->lse, TRD_F32, &p->space, row).address),
                             TRD_F32, lse);
    }
}

static const trd_variant variants[] = {TRD_CPU_VARIANT("", merge, 0, 1, .m = 32)};

TRD_DEFINE_CPU_TABLE(trd_merge, variants);
