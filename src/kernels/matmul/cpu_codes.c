// Products of a few rows of x with quantized weights. The codes are read once, as they lie, and
// each vector of weights is decoded in registers and multiplied by a broadcast entry of each row.
//
// Weights are decoded in full before they meet x. Taking the zero or the minimum out of the sum
// would save a step, but then a large activation whose weights are zero would swamp the rest.
#include "kernels/matmul/cpu.h"

enum {
    PANEL = TRD_CPU_PANEL,
    VECTORS = 2, // of a panel's rows, at a time
    DEPTH = 16384,
    X_STRIDE = DEPTH + 16,
    FETCH_AHEAD = 2048, // bytes
};

typedef struct workspace {
    float x[TRD_CODE_ROWS][X_STRIDE];
    float sums[2][TRD_CODE_ROWS][TRD_MAX_OUTPUTS]; // with W and with U
} workspace;
TRD_FITS_SHARED(workspace);

// A span of inputs of one panel.
typedef struct strip {
    trd_span_scales span;
    const trd_packed *w;
    const char *codes;
    uint64_t runs;
    const float *x;
    float *sums;
} strip;

// Adds the products of `rows` rows of x with VECTORS vectors of outputs, from `column` on.
TRD_INLINE void multiply_columns(const strip *s, int column, int rows, uint32_t shape)
{
    // One row alone has too few sums to keep the multipliers busy, so it takes turns with two.
    int turns = rows == 1 ? 2 : 1;
    trd_vec sums[TRD_CODE_ROWS][VECTORS] = {0};
    uint32_t coding = s->w->coding;
    trd_vec zero = trd_splat((float)TRD_ZERO(coding));
    float factor = TRD_SCALES(coding) == TRD_SCALES_ROW ? TRD_ROW_FACTOR : 1;
    const uint64_t run_bytes = trd_codes_offset(shape, 1) / 2;
    for (uint64_t run = 0; run < s->runs; run++) {
        TRD_UNROLL
        for (uint64_t at = 0; at < run_bytes; at += TRD_CACHE_LINE)
            trd_fetch((uintptr_t)s->codes + run * run_bytes + at + FETCH_AHEAD);
        TRD_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            int first = column + v * TRD_LANES;
            trd_vec scale = trd_load(&s->span.scales[run][first]) * factor;
            trd_vec offset = -trd_fma(zero, scale, trd_load(&s->span.minimums[run][first]));
            TRD_UNROLL_HOT
            for (uint32_t quad = 0; quad < TRD_RUN / 4; quad++) {
                trd_vec levels[4];
                trd_quad_levels(levels, trd_quad_codes(s->codes + 4 * first, run, quad, shape),
                                s->w, shape);
                TRD_UNROLL
                for (int i = 0; i < 4; i++) {
                    trd_vec weights = trd_fma(levels[i], scale, offset);
                    const float *x = s->x + run * TRD_RUN + 4 * quad + i;
                    TRD_UNROLL
                    for (int r = 0; r < rows; r++) {
                        trd_vec *sum = &sums[r + i % turns][v];
                        *sum = trd_fma(trd_splat(x[r * X_STRIDE]), weights, *sum);
                    }
                }
            }
        }
    }
    TRD_UNROLL
    for (int r = 0; r < rows * turns; r++) {
        TRD_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            float *to = s->sums + r / turns * TRD_MAX_OUTPUTS + column + v * TRD_LANES;
            trd_store(to, trd_load(to) + sums[r][v]);
        }
    }
}

static void multiply_strip(const strip *s, int64_t rows)
{
    for (int column = 0; column < PANEL; column += VECTORS * TRD_LANES) {
        if (rows == 1) {
            TRD_WITH_SHAPE(s->w->coding, multiply_columns, s, column, 1)
        } else if (rows == 2) {
            TRD_WITH_SHAPE(s->w->coding, multiply_columns, s, column, 2)
        } else {
            TRD_WITH_SHAPE(s->w->coding, multiply_columns, s, column, TRD_CODE_ROWS)
        }
    }
}

static void multiply_block(float *sums, const float *x, const trd_matmul_task *t,
                           const trd_packed *w, int64_t input, int64_t depth)
{
    strip s;
    s.w = w;
    for (int64_t output = 0; output < t->outputs; output += PANEL) {
        int64_t panel = (t->left + output) / PANEL;
        s.sums = sums + output;
        for (int64_t done = 0; done < depth; done += TRD_SPAN) {
            int64_t length = trd_min(depth - done, TRD_SPAN);
            trd_read_scales(&s.span, w, panel, input + done, length);
            s.codes = trd_pointer(trd_codes_address(w, panel, input + done));
            s.runs = (uint64_t)trd_ceil_div(length, TRD_RUN);
            s.x = x + done;
            multiply_strip(&s, t->rows);
        }
    }
}

// Fills x out with zeros, to whole runs and to the rows that multiply_strip takes.
static void read_x(workspace *w, const trd_matmul_task *t, int64_t input, int64_t depth)
{
    for (int64_t row = 0; row < (t->rows <= 2 ? t->rows : TRD_CODE_ROWS); row++) {
        int64_t present = row < t->rows ? depth : 0;
        trd_read_x(w->x[row], t, row, input, present);
        memset(w->x[row] + present, 0,
               (size_t)(trd_round_up(depth, TRD_RUN) - present) * sizeof(float));
    }
}

void trd_matmul_by_codes(const trd_matmul_task *t, const trd_packed packed[2], void *shared)
{
    workspace *w = shared;
    memset(w->sums, 0, sizeof w->sums);
    for (int64_t input = 0; input < t->p->inputs; input += DEPTH) {
        int64_t depth = trd_min(DEPTH, t->p->inputs - input);
        read_x(w, t, input, depth);
        for (uint32_t i = 0; i <= t->c.gated; i++)
            multiply_block((float *)w->sums[i], (const float *)w->x, t, &packed[i], input, depth);
    }
    for (int64_t row = 0; row < t->rows; row++)
        trd_write_results(t, row, w->sums[0][row], w->sums[1][row]);
}
