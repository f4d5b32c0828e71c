// Softmax on the CPU, in three passes over a row: its peak, the sum of its weights, and their
// shares. Entries are measured from the peak before they are scaled, so that large ones lose no
// accuracy.
#include "kernels/simd/functions.h"
#include "kernels/simd/line.h"
#include "kernels/softmax/params.h"

// The weights of so many entries are kept for the last pass; the rest are computed again.
enum { KEPT = TRD_CPU_SHARED_BYTES / sizeof(float) };

typedef struct scores {
    trd_line line;
    float sign, rate; // the scale is their product
    float peak;       // the largest of sign * x
} scores;

// sign * x, or -inf for an entry that is hidden or past the end.
TRD_INLINE trd_vec read_scores(const scores *row, int64_t i)
{
    trd_vec x = trd_read(row->line, i);
    trd_ints shown = (x != -INFINITY) & trd_lanes_before(row->line.count - i);
    return trd_select(shown, x * row->sign, trd_splat(-INFINITY));
}

TRD_INLINE trd_vec weigh(const scores *row, int64_t i)
{
    trd_vec x = read_scores(row, i);
    trd_vec half_gap = x * 0.5F - row->peak * 0.5F; // the whole could overflow
    return trd_zero_unless(x != -INFINITY, trd_exp2(half_gap * row->rate * (2 * TRD_LOG2_E)));
}

static void softmax_row(trd_line out, trd_line x, float scale, float *kept)
{
    scores row = {.line = x, .sign = scale < 0 ? -1 : 1, .rate = fabsf(scale)};
    trd_vec peaks = trd_splat(-INFINITY);
    for (int64_t i = 0; i < x.count; i += TRD_LANES)
        peaks = trd_at_least(peaks, read_scores(&row, i));
    row.peak = trd_largest_lane(peaks);

    trd_wide_vec sums = {0};
    for (int64_t i = 0; i < x.count; i += TRD_LANES) {
        trd_vec weights = weigh(&row, i);
        sums = trd_wide_add(sums, trd_widen(weights));
        if (i < KEPT)
            trd_store(kept + i, weights);
    }
    double sum = trd_wide_total(sums);
    float share = sum == 0 ? 0 : (float)(1 / sum);

    for (int64_t i = 0; i < x.count; i += TRD_LANES)
        trd_write(out, i, (i < KEPT ? trd_load(kept + i) : weigh(&row, i)) * share);
}

static void softmax(const trd_group *group)
{
    const trd_softmax_params *p = group->params;
    const trd_softmax_constants *c = group->constants;
    uint32_t top = group->index * group->tile->m;
    for (uint32_t row = top; row < trd_min(top + group->tile->m, p->space.count); row++)
        softmax_row(trd_row_line(&p->result, c->out_type, &p->space, row),
                    trd_row_line(&p->x, c->x_type, &p->space, row), p->scale, group->shared);
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", softmax, 0, 1, .m = 4),
};

TRD_DEFINE_CPU_TABLE(trd_softmax, variants);
