// The rows of CUDA's products of few rows in plain arithmetic.
#include "kernels/matmul/cuda/pieces.h"
#include "kernels/matmul/cuda/placing.h"
#include "kernels/matmul/params.h"
#include "kernels/pass.h"

extern const trd_code trd_cuda_matmul_matvec_1_code, trd_cuda_matmul_matvec_4_code,
    trd_cuda_matmul_matvec_any_code, trd_cuda_matmul_matvec_packed_code,
    trd_cuda_matmul_matvec_integers_code, trd_cuda_matmul_vecmat_code;

// In a model, every other product has a residual. Those are held to a group for each unit, which
// leaves each unit room for just one group of the products between them.
static uint32_t packed_shared(const trd_tile *tile, const void *constants, const trd_caps *caps)
{
    const trd_matmul_constants *c = constants;
    uint32_t ring = TRD_MATVEC_STAGES * trd_piece_bytes(c->w_coding, TRD_SUPER_UNITS);
    uint32_t sums = 4 * (TRD_MATVEC_PANELS * TRD_PACKED_PANEL + 1);
    uint32_t warps = tile->threads / caps->subgroup_size;
    uint32_t bytes = warps * (ring + sums) + 8 * TRD_BOOK_ENTRIES(c->w_coding);
    return c->residual_type != TRD_NONE ? trd_one_to_a_unit(bytes, caps) : bytes;
}

// Every unit gets as many groups. They are few, as each prepares all of x, but a large product
// fills the units by itself, which makes a whole 8B model a tenth faster on an H100.
static void share_panels(trd_pass *pass, const trd_caps *caps)
{
    trd_matmul_constants c;
    trd_matmul_params p;
    memcpy(&c, pass->arguments.constants, sizeof c);
    memcpy(&p, pass->arguments.params, sizeof p);
    int64_t panels = trd_ceil_div(p.outputs, TRD_PACKED_PANEL);
    int64_t least = trd_ceil_div(panels, TRD_MATVEC_PANELS / (c.gated ? 2 : 1));
    bool large = panels << c.gated >= 8 * (int64_t)caps->units;
    int64_t across = trd_ceil_div((large ? 2 : 1) * (int64_t)caps->units, trd_max(p.rows, 1));
    pass->groups = p.rows * trd_min(panels, trd_round_up(least, across));
}

enum { INTEGERS = TRD_ALLOWS_INT8 | TRD_W_LINEAR };

// clang-format off
#define PLAIN(name, kernel, expects, m, n, k, threads, speed, delay)                               \
    {name, TRD_ON_CUDA, expects, &trd_cuda_matmul_##kernel##_code, NULL,                           \
     {m, n, k, threads, 0, 0, 0}, speed, delay, .prelude = NULL}

#define MATVEC(m, threads, speed, delay)                                                           \
    PLAIN("matvec-" #m "x" #threads, matvec_##m, TRD_W_PADDED | TRD_QUADS, m, 8, 8 * (threads),    \
          threads, speed, delay)

#define ANY(name, expects, ...) PLAIN(name, matvec_any, expects, 1, 8, 128, 256, __VA_ARGS__)

#define PACKED(name, kernel, expects, threads, speed)                                              \
    {"packed-matvec-" name, TRD_ON_CUDA, TRD_W_WHOLE_BLOCKS | TRD_QUADS | (expects),               \
     &trd_cuda_matmul_matvec_##kernel##_code, NULL, {1, 16, 0, threads, 0, 0, 0}, speed, 500,      \
     packed_shared, .adjust = share_panels}

// These can also norm x. As in the other tables, speeds are for weights that are in the cache.
static const trd_variant few_rows[] = {
    //     m  threads speed delay
    MATVEC(1, 128,    24,   250),
    MATVEC(1, 256,    24,   251),
    MATVEC(1, 384,    24,   252),
    MATVEC(4, 128,    60,   300),
    // Those of 256 threads are for cards whose shared memory cannot hold 16 rings of wide codes.
    //     name            kernel    expects   threads speed
    PACKED("integers",     integers, INTEGERS, 512,    60),
    PACKED("integers-256", integers, INTEGERS, 256,    50),
    PACKED("f32",          packed,   0,        512,    42),
    PACKED("f32-256",      packed,   0,        256,    36),
    //  name                     expects                    speed delay
    ANY("matvec-quads",          TRD_W_STRIDED | TRD_QUADS, 10,   300),
    ANY("matvec-strided",        TRD_W_STRIDED,             4,    400),
    ANY("packed-matvec-strided", TRD_W_PACKED,              6,    400),
};

// Only a tensor lies that way, and a gated product takes none.
static const trd_variant column_rows[] = {
    PLAIN("vecmat", vecmat, TRD_W_STRIDED | TRD_W_COLUMNS, 1, 32, 512, 512, 16, 300),
};
// clang-format on

const trd_variant_table trd_matmul_cuda_few = {few_rows, TRD_COUNT(few_rows)};
const trd_variant_table trd_matmul_cuda_columns = {column_rows, TRD_COUNT(column_rows)};
