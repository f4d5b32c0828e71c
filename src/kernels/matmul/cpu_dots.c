// Products of a few rows of x with a row-major W, as dot products: W is read once, as it lies, four
// rows side by side, and the lanes of each sum are added up at the end of a block of inputs.
#include "kernels/matmul/cpu.h"

enum { OUTPUTS = 4, ROWS = 3, DEPTH = 2048, X_STRIDE = DEPTH + 16 };

typedef struct workspace {
    float x[TRD_DOT_ROWS][X_STRIDE];
    float sums[2][TRD_DOT_ROWS][TRD_MAX_OUTPUTS]; // with W and with U
} workspace;
TRD_FITS_SHARED(workspace);

// A block of inputs of OUTPUTS rows of W.
typedef struct strip {
    trd_line rows[OUTPUTS];
    uint64_t ahead; // bytes to the same place in the next strip
} strip;

// Adds the products with `rows` rows of x to their rows of `sums`.
TRD_INLINE void multiply_rows(float *sums, const float *x, int rows, const strip *s, trd_type type)
{
    trd_vec lanes[ROWS][OUTPUTS] = {0};
    int64_t k = 0;
    for (; k < s->rows[0].direct; k += TRD_LANES) {
        TRD_UNROLL
        for (int o = 0; o < OUTPUTS; o++) {
            uint64_t address = s->rows[o].address + k * trd_bytes_of(type);
            trd_vec w = trd_load_as(trd_pointer(address), type);
            trd_fetch(address + s->ahead);
            TRD_UNROLL
            for (int r = 0; r < rows; r++)
                lanes[r][o] = trd_fma(trd_load(x + r * X_STRIDE + k), w, lanes[r][o]);
        }
    }
    TRD_UNROLL
    for (int r = 0; r < rows; r++) {
        TRD_UNROLL
        for (int o = 0; o < OUTPUTS; o++)
            sums[r * TRD_MAX_OUTPUTS + o] += trd_total(lanes[r][o]);
    }
    for (int o = 0; k < s->rows[0].count && o < OUTPUTS; o++) {
        trd_vec w = trd_read(s->rows[o], k);
        for (int r = 0; r < rows; r++)
            sums[r * TRD_MAX_OUTPUTS + o] += trd_total(trd_load(x + r * X_STRIDE + k) * w);
    }
}

TRD_INLINE void multiply_strip(float *sums, const float *x, int64_t rows, const strip *s,
                               trd_type type)
{
    for (int64_t row = 0; row < rows; row += ROWS) {
        if (rows - row == 1)
            multiply_rows(sums + row * TRD_MAX_OUTPUTS, x + row * X_STRIDE, 1, s, type);
        else if (rows - row == 2)
            multiply_rows(sums + row * TRD_MAX_OUTPUTS, x + row * X_STRIDE, 2, s, type);
        else
            multiply_rows(sums + row * TRD_MAX_OUTPUTS, x + row * X_STRIDE, ROWS, s, type);
    }
}

static void multiply_block(float *sums, const float *x, const trd_matmul_task *t, uint64_t matrix,
                           int64_t input, int64_t depth)
{
    trd_type type = t->c.w_type;
    uint64_t stride = t->p->w.stride;
    strip s = {.ahead = OUTPUTS * stride * trd_bytes_of(type)};
    for (int64_t output = 0; output < t->outputs; output += OUTPUTS) {
        for (int o = 0; o < OUTPUTS; o++) { // a short strip repeats its last row
            int64_t row = t->left + trd_min(output + o, t->outputs - 1);
            s.rows[o] = trd_strided_line(matrix, type, stride, 1, row, input, depth);
        }
        if (type == TRD_F32)
            multiply_strip(sums + output, x, t->rows, &s, TRD_F32);
        else if (type == TRD_F16)
            multiply_strip(sums + output, x, t->rows, &s, TRD_F16);
        else
            multiply_strip(sums + output, x, t->rows, &s, TRD_BF16);
    }
}

void trd_matmul_by_dots(const trd_matmul_task *t, void *shared)
{
    workspace *w = shared;
    float *sums = (float *)w->sums[0], *up_sums = (float *)w->sums[1];
    memset(sums, 0, t->rows * sizeof w->sums[0][0]);
    memset(up_sums, 0, t->rows * sizeof w->sums[0][0]);
    for (int64_t input = 0; input < t->p->inputs; input += DEPTH) {
        int64_t depth = trd_min(DEPTH, t->p->inputs - input);
        for (int64_t row = 0; row < t->rows; row++)
            trd_read_x(w->x[row], t, row, input, depth);
        multiply_block(sums, (const float *)w->x, t, t->p->w.address, input, depth);
        if (t->c.gated)
            multiply_block(up_sums, (const float *)w->x, t, t->p->up, input, depth);
    }
    for (int64_t row = 0; row < t->rows; row++)
        trd_write_results(t, row, w->sums[0][row], w->sums[1][row]);
}
