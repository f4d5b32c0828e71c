// Products on x86's bf16 instructions, with f32 sums. As in cpu.c, a group copies a block of x, and
// multiplies it by one strip of two panels of W after another. Here both are first laid out in
// squares: 16 rows of x, or the outputs of a panel, by 16 pairs of inputs.
//
// AMX is fast enough to serve wider types too, in several products. An f32 is the sum of three bf16
// parts, each under 2^-7 of the one before. A kernel of order n takes up to n parts of x and of W,
// and leaves out the products of parts i and j where i + j >= n. So order 1 rounds to bf16, order 2
// is far within the error of f16, and order 3 is exact for a W of bf16. For a W of f32 it would
// take six products, which on a busy Sapphire Rapids are slower than AVX-512.
#include "kernels/matmul/cpu.h"
#include "kernels/simd/squares.h"

enum {
    PANEL = TRD_CPU_PANEL,
    SIDE = 2 * PANEL, // the rows and columns whose sums stay in registers
    CHUNK = TRD_SQUARE_TERMS,
    MAX_PARTS = 3,
    W_SQUARES = 36, // most of the first-level cache
    MAX_ROWS = 128,
    SUMS_STRIDE = TRD_MAX_OUTPUTS + PANEL,
};

// Squares come in twos, for the halves of SIDE, and are ordered by rows, then chunk, then part.
typedef struct workspace {
    trd_square w[W_SQUARES], x[MAX_ROWS / PANEL * W_SQUARES / 2 * MAX_PARTS];
    float sums[MAX_ROWS * SUMS_STRIDE]; // those of U follow those of W in each row
} workspace;
TRD_FITS_SHARED(workspace);

// The inputs that are multiplied at a time: `depth` of them from `input` on, in `chunks` squares.
typedef struct block {
    const trd_matmul_task *t;
    int order, x_parts, w_parts;
    int64_t input, depth, chunks;
    int64_t panels;
} block;

// Takes the leading part off. An infinity leaves 0. The last part is all that is left.
TRD_INLINE trd_vec take_part(trd_vec *rest, bool last)
{
    if (last)
        return *rest;
    trd_vec part = (trd_vec)((trd_bits)*rest & 0xFFFF0000);
    *rest = _mm512_maskz_sub_ps(_mm512_cmp_ps_mask(*rest, part, _CMP_NEQ_UQ), *rest, part);
    return part;
}

TRD_INLINE void split_row(trd_square *to, int64_t row, const float *from, int64_t chunks, int parts)
{
    for (int64_t chunk = 0; chunk < chunks; chunk++, from += CHUNK) {
        trd_vec a = trd_load(from), b = trd_load(from + TRD_LANES);
        TRD_UNROLL
        for (int part = 0; part < parts; part++, to += 2)
            to->rows[row] =
                trd_pairs_along(take_part(&a, part + 1 == parts), take_part(&b, part + 1 == parts));
    }
}

// Rows and inputs past the end are zeros.
static void stage_row(workspace *w, const block *b, int64_t row)
{
    const trd_matmul_task *t = b->t;
    trd_square *to = w->x + row / SIDE * b->chunks * b->x_parts * 2 + row / PANEL % 2;
    trd_line x = trd_x_line(t, row, b->input, b->depth);
    bool ready = row < t->rows && x.direct > 0 && b->depth % CHUNK == 0 && !t->c.x_form;
    const void *from = trd_pointer(x.address);
    if (ready && x.type == TRD_BF16) {
        for (int64_t chunk = 0; chunk < b->chunks; chunk++)
            to[2 * chunk].rows[row % PANEL] =
                (trd_bits)trd_load((const float *)from + PANEL * chunk);
        return;
    }
    float copy[W_SQUARES / 2 * CHUNK];
    if (!ready || x.type != TRD_F32) {
        from = memset(copy, 0, (size_t)b->chunks * CHUNK * sizeof *copy);
        if (row < t->rows)
            trd_read_x(copy, t, row, b->input, b->depth);
    }
    if (b->x_parts == 1)
        split_row(to, row % PANEL, from, b->chunks, 1);
    else if (b->x_parts == 2)
        split_row(to, row % PANEL, from, b->chunks, 2);
    else
        split_row(to, row % PANEL, from, b->chunks, MAX_PARTS);
}

// A group's panels of U are numbered on from those of W. A strip that lacks one repeats its last.
static uint64_t panel_address(const block *b, int64_t panel, int64_t input)
{
    const trd_matmul_task *t = b->t;
    int64_t own = trd_ceil_div(t->outputs, PANEL), number = trd_min(panel, b->panels - 1);
    int64_t index = t->left / PANEL + (number < own ? number : number - own);
    return (number < own ? t->p->w.address : t->p->up) +
           (uint64_t)(index * t->p->w.stride + input * PANEL) * trd_bytes_of(t->c.w_type);
}

TRD_INLINE void split_panel(trd_square *to, const char *from, const block *b, trd_type type,
                            int parts)
{
    int64_t step = PANEL * trd_bytes_of(type), depth = b->depth, end = b->chunks * CHUNK;
    for (int64_t k = 0; k < end; k += 2) {
        trd_vec even = k < depth ? trd_load_as(from + k * step, type) : trd_splat(0);
        trd_vec odd = k + 1 < depth ? trd_load_as(from + (k + 1) * step, type) : trd_splat(0);
        trd_square *square = to + (uint64_t)k / CHUNK * parts * 2;
        TRD_UNROLL
        for (int part = 0; part < parts; part++) {
            trd_vec low = take_part(&even, part + 1 == parts);
            trd_vec high = take_part(&odd, part + 1 == parts);
            square[2 * part].rows[(uint64_t)k / 2 % PANEL] =
                type == TRD_BF16 ? (trd_bits)low >> 16 | (trd_bits)high
                                 : trd_pairs_across(low, high);
        }
    }
}

static void stage_panel(trd_square *to, const block *b, int64_t panel)
{
    const char *from = trd_pointer(panel_address(b, panel, b->input));
    trd_type type = b->t->c.w_type;
    if (type == TRD_BF16)
        split_panel(to, from, b, TRD_BF16, 1);
    else if (b->w_parts == 1)
        split_panel(to, from, b, type, 1);
    else if (type == TRD_F16)
        split_panel(to, from, b, TRD_F16, 2);
    else
        split_panel(to, from, b, TRD_F32, 2);
}

// Cache lines to fetch with each chunk: of both panels of the next strip, and for some rows.
typedef struct fetches {
    trd_walk panels[2];
    trd_row_walk by_row[4];
    int64_t lines, rows;
} fetches;

static fetches fetches_for(const block *b, int64_t panel)
{
    const trd_matmul_task *t = b->t;
    bool last = panel + 2 >= b->panels;
    int64_t lines = CHUNK * PANEL * trd_bytes_of(t->c.w_type) / TRD_CACHE_LINE;
    fetches f = {.lines = trd_ceil_div(lines, trd_ceil_div(t->rows, SIDE)),
                 .rows = trd_ceil_div(SIDE, trd_max(b->chunks, 1))};
    for (int i = 0; i < 2; i++) {
        f.panels[i] = (trd_walk){
            panel_address(b, (last ? 0 : panel + 2) + i, b->input + (last ? b->depth : 0)),
            TRD_CACHE_LINE};
        trd_plan_fetches(&f.by_row[2 * i], t, panel + i, b->input + b->depth, b->depth);
    }
    return f;
}

TRD_INLINE void fetch_some(fetches *f)
{
    for (int64_t i = 0; i < f->lines; i++) {
        trd_fetch_next(&f->panels[0]);
        trd_fetch_next(&f->panels[1]);
    }
    for (int64_t i = 0; i < f->rows; i++) {
        TRD_UNROLL
        for (int walk = 0; walk < 4; walk++)
            trd_fetch_next_row(&f->by_row[walk]);
    }
}

// As trd_sums_add, but squares stay in their tiles for as long as they serve.
TRD_INLINE void multiply_by_tiles(trd_sums sums, const trd_square *x, const trd_square *w,
                                  const block *b, fetches *f)
{
    if (b->input == 0)
        trd_sums_zero();
    else
        trd_sums_load(sums);
    for (int64_t chunk = 0; chunk < b->chunks; chunk++, w += 2 * b->w_parts) {
        for (int i = 0; i < b->x_parts; i++, x += 2) {
            for (int j = 0; j < b->w_parts && i + j < b->order; j++) {
                bool new_x = j == 0, new_w = i == 0 || b->w_parts > 1;
                if (new_x)
                    TRD_TILE_STREAM(4, x);
                if (new_w)
                    TRD_TILE_LOAD(6, w + 2 * j, PANEL);
                TRD_TILE_MULTIPLY(0, 4, 6);
                if (new_w)
                    TRD_TILE_LOAD(7, w + 2 * j + 1, PANEL);
                TRD_TILE_MULTIPLY(1, 4, 7);
                if (new_x)
                    TRD_TILE_STREAM(5, x + 1);
                TRD_TILE_MULTIPLY(2, 5, 6);
                TRD_TILE_MULTIPLY(3, 5, 7);
            }
        }
        fetch_some(f);
    }
    trd_sums_store(sums);
}

// The same for single parts, without AMX.
TRD_INLINE void multiply_by_dots(float *sums, const trd_square *x, const trd_square *w,
                                 const block *b, fetches *f)
{
    enum { ROWS = 8 };
    for (int first = 0; first < SIDE; first += ROWS, sums += ROWS * SUMS_STRIDE) {
        trd_vec added[ROWS][2] = {0};
        for (int64_t chunk = 0; chunk < b->chunks; chunk++) {
            const trd_bits *rows = &x[2 * chunk + first / PANEL].rows[first % PANEL];
            for (int pair = 0; pair < PANEL; pair++) {
                TRD_UNROLL
                for (int i = 0; i < 2 * ROWS; i++)
                    added[i / 2][i % 2] =
                        trd_dot_pairs((trd_bits){0} + rows[i / 2][pair],
                                      w[2 * chunk + i % 2].rows[pair], added[i / 2][i % 2]);
            }
            if (first == 0)
                fetch_some(f);
        }
        TRD_UNROLL
        for (int i = 0; i < 2 * ROWS; i++) {
            float *to = sums + i / 2 * SUMS_STRIDE + i % 2 * PANEL;
            trd_store(to, b->input ? trd_load(to) + added[i / 2][i % 2] : added[i / 2][i % 2]);
        }
    }
}

static void multiply_block(block b, workspace *w, bool tiles)
{
    for (int64_t row = 0; row < trd_round_up(b.t->rows, SIDE); row++)
        stage_row(w, &b, row);
    for (int64_t panel = 0; panel < b.panels; panel += 2) {
        stage_panel(w->w, &b, panel);
        stage_panel(w->w + 1, &b, panel + 1);
        fetches f = fetches_for(&b, panel);
        for (int64_t row = 0; row < b.t->rows; row += SIDE) {
            float *sums = w->sums + row * SUMS_STRIDE + panel * PANEL;
            const trd_square *x = w->x + row / PANEL * b.chunks * b.x_parts;
            if (tiles)
                multiply_by_tiles((trd_sums){sums, SUMS_STRIDE, PANEL * SUMS_STRIDE, PANEL}, x,
                                  w->w, &b, &f);
            else
                multiply_by_dots(sums, x, w->w, &b, &f);
        }
    }
}

static int parts_of(trd_type type, int order)
{
    return (int)trd_min(order, type == TRD_BF16 ? 1 : type == TRD_F16 ? 2 : MAX_PARTS);
}

static void multiply(const trd_group *group, bool tiles, int order)
{
    trd_matmul_task t = trd_find_matmul_task(group);
    workspace *w = group->shared;
    int64_t own_panels = trd_ceil_div(t.outputs, PANEL);
    block b = {
        .t = &t,
        .order = order,
        .x_parts = parts_of(t.c.x_form == TRD_X_NORMED ? TRD_F32 : t.c.x_type, order),
        .w_parts = parts_of(t.c.w_type, order),
        .panels = t.c.gated ? 2 * own_panels : own_panels,
    };
    // Blocks are of one size, so that the last is not too short to pay for moving the sums.
    int64_t most = W_SQUARES / 2 / b.w_parts;
    int64_t chunks = trd_max(trd_ceil_div(t.p->inputs, CHUNK), 1);
    int64_t depth = CHUNK * trd_ceil_div(chunks, trd_ceil_div(chunks, most));
    if (tiles)
        trd_tiles_begin();
    do { // at least once, so that a sum of no terms is set to zero
        b.depth = trd_min(depth, t.p->inputs - b.input);
        b.chunks = trd_ceil_div(b.depth, CHUNK);
        multiply_block(b, w, tiles);
        b.input += b.depth;
    } while (b.input < t.p->inputs);
    if (tiles)
        trd_tiles_end();
    for (int64_t row = 0; row < t.rows; row++) {
        const float *sums = w->sums + row * SUMS_STRIDE;
        trd_write_results(&t, row, sums, sums + own_panels * PANEL);
    }
}

static void first_order(const trd_group *group)
{
    multiply(group, true, 1);
}

static void second_order(const trd_group *group)
{
    multiply(group, true, 2);
}

static void third_order(const trd_group *group)
{
    multiply(group, true, 3);
}

static void by_dots(const trd_group *group)
{
    multiply(group, false, 1);
}

#define ROW(name, feature, kernel, properties, relative_speed, rows, columns)                      \
    {                                                                                              \
        name "-" #rows "x" #columns, TRD_LEVEL_NEEDS | (feature), TRD_W_PANELS | (properties),     \
            .host = (kernel), .tile = {.m = (rows), .n = (columns)},                               \
            .speed = TRD_LEVEL_SPEED * (relative_speed), .least_rows = SIDE                        \
    }

#define AMX_ROWS(name, kernel, properties, speed)                                                  \
    ROW(name, TRD_HAS_AMX, kernel, properties, speed, 128, 384),                                   \
        ROW(name, TRD_HAS_AMX, kernel, properties, 0.97F * (speed), 96, 384),                      \
        ROW(name, TRD_HAS_AMX, kernel, properties, 0.75F * (speed), 128, 128),                     \
        ROW(name, TRD_HAS_AMX, kernel, properties, 0.6F * (speed), 64, 64)

// Speeds are beside those of cpu.c, on 16 threads of a Sapphire Rapids. The last is not measured:
// that processor's dot product is slower than its f32, and it is meant for those without AMX.
static const trd_variant variants[] = {
    AMX_ROWS("amx-bf16", first_order, TRD_ALLOWS_BF16, 36),
    AMX_ROWS("amx-16-bit", second_order, TRD_ALLOWS_F16, 18),
    AMX_ROWS("amx-exact", third_order, TRD_W_BF16, 17),
    ROW("avx512-bf16", TRD_HAS_AVX512_BF16, by_dots, TRD_ALLOWS_BF16, 11, 128, 192),
};

const trd_variant_table trd_matmul_bf16 = {variants, TRD_COUNT(variants)};
