// Products of a few rows of x with quantized weights. The codes are read once, as they lie, and
// each vector of weights is decoded in registers and multiplied by a broadcast entry of each row.
//
// Weights are decoded in full before they meet x. Taking the zero or the minimum out of the sum
// would save a step, but then a large activation whose weights are zero would swamp the rest.
#include "kernels/matmul/cpu.h"

enum {
    PANEL = TRD_CPU_PANEL,
    DEPTH = 16384,
    X_STRIDE = DEPTH + TRD_RUN,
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

// Adds the products of `rows` rows of x with a vector of outputs, from `column` on.
TRD_INLINE void multiply_vector(const strip *s, int column, int rows, uint32_t shape)
{
    trd_vec sums[TRD_CODE_ROWS][4] = {0}; // one for each input of a quad keeps the multipliers busy
    const uint64_t run_bytes = trd_codes_offset(shape, 1) / 2;
    const uint64_t share = run_bytes * TRD_LANES / PANEL; // of the fetching, for each vector
    uint64_t ahead = (uintptr_t)s->codes + FETCH_AHEAD + column / TRD_LANES * s->runs * share;
    for (uint64_t run = 0; run < s->runs; run++) {
        TRD_UNROLL
        for (uint64_t at = 0; at < share; at += TRD_CACHE_LINE)
            trd_fetch(ahead + run * share + at);
        trd_vec scale = trd_load(&s->span.scales[run][column]);
        trd_vec offset = trd_load(&s->span.offsets[run][column]);
        TRD_UNROLL_HOT
        for (uint32_t quad = 0; quad < TRD_RUN / 4; quad++) {
            trd_vec levels[4];
            trd_quad_levels(levels, trd_quad_codes(s->codes + 4 * column, run, quad, shape), s->w,
                            shape);
            TRD_UNROLL
            for (int i = 0; i < 4; i++) {
                trd_vec weights = trd_fma(levels[i], scale, offset);
                const float *x = s->x + run * TRD_RUN + 4 * quad + i;
                TRD_UNROLL
                for (int r = 0; r < rows; r++)
                    sums[r][i] =
                        trd_settled(trd_fma(trd_splat(x[r * X_STRIDE]), weights, sums[r][i]));
            }
        }
    }
    TRD_UNROLL
    for (int r = 0; r < rows; r++) {
        float *to = s->sums + r * TRD_MAX_OUTPUTS + column;
        trd_store(to, trd_load(to) + ((sums[r][0] + sums[r][1]) + (sums[r][2] + sums[r][3])));
    }
}

static void multiply_strip(const strip *s, int64_t rows)
{
    _Static_assert(TRD_CODE_ROWS == 2, "a count of rows is missing");
    for (int column = 0; column < PANEL; column += TRD_LANES) {
        if (rows == 1) {
            TRD_WITH_SHAPE(s->w->coding, multiply_vector, s, column, 1)
        } else {
            TRD_WITH_SHAPE(s->w->coding, multiply_vector, s, column, 2)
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

void trd_matmul_by_codes(const trd_matmul_task *t, const trd_packed packed[2], void *shared)
{
    workspace *w = shared;
    memset(w->sums, 0, sizeof w->sums);
    for (int64_t input = 0; input < t->p->inputs; input += DEPTH) {
        int64_t depth = trd_min(DEPTH, t->p->inputs - input);
        for (int64_t row = 0; row < t->rows; row++) {
            trd_read_x(w->x[row], t, row, input, depth);
            memset(w->x[row] + depth, 0, TRD_RUN * sizeof(float)); // the rest of the last run
        }
        for (uint32_t i = 0; i <= t->c.gated; i++)
            multiply_block((float *)w->sums[i], (const float *)w->x, t, &packed[i], input, depth);
    }
    for (int64_t row = 0; row < t->rows; row++)
        trd_write_results(t, row, w->sums[0][row], w->sums[1][row]);
}
