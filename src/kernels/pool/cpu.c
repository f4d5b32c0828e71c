// Pooling on the CPU. A group walks down its columns a token at a time, with sums in double
// precision, which stay accurate over a sequence of any length.
#include <math.h>

#include "kernels/pool/params.h"
#include "kernels/simd/line.h"

enum { COLUMNS = 256, VECTORS = COLUMNS / TRD_LANES };

// The group's columns of one sequence, whose tokens count from 0. Those from `first` up to `end`
// are pooled.
typedef struct sequence {
    trd_line columns;
    uint64_t stride;
    int64_t first, end;
} sequence;

TRD_INLINE trd_line token_at(const sequence *s, int64_t token)
{
    trd_line line = s->columns;
    line.address += token * s->stride;
    return line;
}

static void pool_largest(trd_line out, const sequence *s)
{
    trd_vec largest[VECTORS];
    for (int v = 0; v < VECTORS; v++)
        largest[v] = trd_splat(-INFINITY);
    for (int64_t token = s->first; token < s->end; token++) {
        for (int64_t i = 0; i < out.count; i += TRD_LANES) {
            trd_vec value = trd_read(token_at(s, token), i), *best = &largest[i / TRD_LANES];
            trd_ints is_number = value >= -INFINITY;
            *best = trd_select(is_number, trd_at_least(*best, value), value);
        }
    }
    for (int64_t i = 0; i < out.count; i += TRD_LANES)
        trd_write(out, i, largest[i / TRD_LANES]);
}

static void pool_sum(trd_line out, const sequence *s, trd_pooling pooling)
{
    trd_wide_vec sums[VECTORS] = {0};
    double total_weight = 0;
    for (int64_t token = s->first; token < s->end; token++) {
        float weight = pooling == TRD_POOL_WEIGHTED_MEAN ? (float)(token + 1) : 1;
        trd_wide_vec weights = trd_widen(trd_splat(weight));
        total_weight += weight;
        for (int64_t i = 0; i < out.count; i += TRD_LANES) {
            trd_wide_vec term = trd_wide_mul(trd_widen(trd_read(token_at(s, token), i)), weights);
            sums[i / TRD_LANES] = trd_wide_add(sums[i / TRD_LANES], term);
        }
    }
    double share = 1 / (pooling == TRD_POOL_MEAN_SQRT ? sqrt(total_weight) : total_weight);
    for (int64_t i = 0; i < out.count; i += TRD_LANES)
        trd_write(out, i, trd_narrow(sums[i / TRD_LANES], share));
}

static void pool(const trd_group *group)
{
    const trd_pool_params *p = group->params;
    const trd_pool_constants *c = group->constants;
    int64_t across = trd_ceil_div(p->width, COLUMNS);
    int64_t index = group->index / across, left = group->index % across * COLUMNS;
    int64_t width = trd_min(COLUMNS, p->width - left);

    const int32_t *starts = (const int32_t *)trd_pointer(p->starts);
    int64_t start = trd_clamp(starts[index], 0, p->tokens);
    int64_t length = trd_clamp(starts[index + 1], start, p->tokens) - start;
    int64_t skip = p->skip ? ((const int32_t *)trd_pointer(p->skip))[index] : 0;
    uint64_t x = p->x + start * p->x_stride + left * p->x_step;
    sequence s = {trd_line_at(x, c->x_type, p->x_step, width), p->x_stride,
                  trd_clamp(skip, 0, length), length};
    trd_line out = trd_line_at(p->result + index * p->result_stride + left * p->result_step,
                               c->out_type, p->result_step, width);

    if (s.first == s.end) {
        for (int64_t i = 0; i < width; i += TRD_LANES)
            trd_write(out, i, trd_splat(0));
    } else if (c->pooling == TRD_POOL_FIRST || c->pooling == TRD_POOL_LAST) {
        trd_copy_line(out, token_at(&s, c->pooling == TRD_POOL_FIRST ? s.first : s.end - 1));
    } else if (c->pooling == TRD_POOL_MAX) {
        pool_largest(out, &s);
    } else {
        pool_sum(out, &s, c->pooling);
    }
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", pool, 0, 1, .m = 1, .n = COLUMNS),
};

TRD_DEFINE_CPU_TABLE(trd_pool, variants);
