// Products with quantized weights in integer arithmetic, for one row or many. A group rounds its
// rows of x to 8 bits. With q for those, a unit of 32 inputs adds this to a sum, in f32:
//
//     x's scale * (W's scale * sum(code * q) + W's offset * sum(q))
//
// The weights are read once, as they lie, two panels at a time. A unit's codes are unpacked into
// registers and stay there while every row of x goes by; the sums wait in the first-level cache.
// Nothing depends on the tile or on the other rows, so neither changes a bit of the result.
#include "kernels/matmul/cpu_round.h"
#include "kernels/simd/bytes.h"

enum {
    PANEL = TRD_CPU_PANEL,
    STRIP = 2 * PANEL,
    VECTORS = TRD_REGISTERS / 16, // of outputs whose codes fit in the registers
    SPANS_AHEAD = 1,
    MAX_ROWS = 64,
    MAX_COLUMNS = 1024,
    SUMS_STRIDE = MAX_COLUMNS + 16, // so that rows fall in different sets of the cache
    X_UNITS = MAX_ROWS * 96,        // which leave room in a second-level cache of 512 KiB
};

typedef struct workspace {
    trd_rounded x[X_UNITS];
    float sums[MAX_ROWS * SUMS_STRIDE]; // those of U follow those of W in each row
} workspace;
TRD_FITS_SHARED(workspace);

// A block of inputs of a group's strips. Those of U are numbered on from those of W.
typedef struct block {
    const trd_matmul_task *t;
    const trd_packed *packed;
    int64_t strips_of_w, strips;
    int64_t begin, end; // inputs
} block;

// A span of inputs of a strip.
typedef struct place {
    int64_t strip, input;
} place;

// All that the inner loops need of a place.
typedef struct span {
    trd_span_scales scales[2];
    const char *codes[2];
    uint64_t ahead[2]; // codes to fetch meanwhile
    uint8_t book[16];  // each level plus 128
    int64_t units, rows;
    const trd_rounded *x;
    float *sums;
} span;

// A unit of a vector of outputs.
typedef struct operand {
    trd_bits codes[TRD_UNIT_QUADS];
    trd_vec scales[2], offsets[2];
} operand;

TRD_INLINE uint32_t bits_of(uint32_t shape)
{
    return TRD_BOOK_ENTRIES(shape) ? 8 : TRD_CODE_BITS(shape);
}

// Only the formats of 2, 3 and 6 bits have a scale for each half of a unit.
TRD_INLINE int parts_of(uint32_t shape)
{
    return bits_of(shape) < 4 || bits_of(shape) == 6 ? 2 : 1;
}

TRD_INLINE void unpack(operand *to, const span *s, int64_t unit, int column, uint32_t shape)
{
    int panel = column / PANEL, lane = column % PANEL;
    const char *codes = s->codes[panel] + trd_codes_offset(shape, (uint32_t)unit) + 4 * lane;
    TRD_UNROLL
    for (uint32_t quad = 0; quad < TRD_UNIT_QUADS; quad++) {
        to->codes[quad] = trd_quad_codes(codes, quad / 4, quad % 4, shape);
        if (TRD_BOOK_ENTRIES(shape))
            to->codes[quad] = trd_pick_bytes(s->book, to->codes[quad]);
    }
    int zero = (bits_of(shape) == 8 ? TRD_BYTES_ZERO : 0) - (TRD_BOOK_ENTRIES(shape) ? 128 : 0);
    TRD_UNROLL
    for (int part = 0; part < parts_of(shape); part++) {
        to->scales[part] = trd_load(&s->scales[panel].scales[2 * unit + part][lane]);
        to->offsets[part] = trd_load(&s->scales[panel].offsets[2 * unit + part][lane]);
        if (zero)
            to->offsets[part] += (float)zero * to->scales[part];
    }
}

TRD_INLINE void multiply_row(float *sums, const operand *w, const trd_rounded *x, uint32_t shape)
{
    const int parts = parts_of(shape), quads = TRD_UNIT_QUADS / parts;
    trd_vec values[VECTORS];
    TRD_UNROLL
    for (int part = 0; part < parts; part++) {
        trd_ints dots[VECTORS] = {0};
        TRD_UNROLL
        for (int quad = part * quads; quad < (part + 1) * quads; quad++) {
            TRD_UNROLL
            for (int v = 0; v < VECTORS; v++)
                dots[v] = trd_dot_add(dots[v], w[v].codes[quad], x->quads[quad], bits_of(shape));
        }
        trd_vec sum = trd_splat(parts == 1 ? x->sum : x->run_sums[part]);
        TRD_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            trd_vec value =
                part == 0 ? w[v].offsets[0] * sum : trd_fma(w[v].offsets[1], sum, values[v]);
            values[v] = trd_fma(trd_to_floats(trd_dot_total(dots[v], bits_of(shape))),
                                w[v].scales[part], value);
        }
    }
    trd_vec scale = trd_splat(x->scale);
    TRD_UNROLL
    for (int v = 0; v < VECTORS; v++)
        trd_store(sums + v * TRD_LANES, trd_fma(values[v], scale, trd_load(sums + v * TRD_LANES)));
}

TRD_INLINE void multiply_units(const span *s, uint32_t shape)
{
    const int64_t rows = s->rows;
    for (int64_t unit = 0; unit < s->units; unit++) {
        uint64_t offset = trd_codes_offset(shape, (uint32_t)unit);
        TRD_UNROLL
        for (uint32_t line = 0; line < 2 * TRD_CODE_BITS(shape); line++)
            trd_fetch(s->ahead[line % 2] + offset + line / 2 * TRD_CACHE_LINE);
        const trd_rounded *x = s->x + unit * rows;
        for (int column = 0; column < STRIP; column += VECTORS * TRD_LANES) {
            operand w[VECTORS];
            TRD_UNROLL
            for (int v = 0; v < VECTORS; v++)
                unpack(&w[v], s, unit, column + v * TRD_LANES, shape);
            float *sums = s->sums + column;
            for (int64_t row = 0; row < rows; row++)
                multiply_row(sums + row * SUMS_STRIDE, w, &x[row], shape);
        }
    }
}

TRD_INLINE void multiply_if_integer(const span *s, uint32_t shape)
{
    if (TRD_BOOK_ENTRIES(shape) <= sizeof s->book)
        multiply_units(s, shape);
}

static place next_place(const block *b, place at)
{
    at.input += TRD_SPAN;
    return at.input < b->end ? at : (place){at.strip + 1, b->begin};
}

static const trd_packed *matrix_at(const block *b, place at)
{
    return &b->packed[at.strip >= b->strips_of_w];
}

// A strip that lacks its second panel has the first again.
static int64_t panel_at(const block *b, place at, int which)
{
    int64_t strip = at.strip < b->strips_of_w ? at.strip : at.strip - b->strips_of_w;
    return (b->t->left + trd_min(strip * STRIP + which * PANEL, b->t->outputs - 1)) / PANEL;
}

static void fetch_bytes(uint64_t address, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += TRD_CACHE_LINE)
        trd_fetch(address + at);
}

// Returns the address of the codes that they belong to.
static uint64_t fetch_scales(const block *b, place at, int which)
{
    const trd_packed *w = matrix_at(b, at);
    uint64_t panel = trd_codes_address(w, panel_at(b, at, which), 0);
    uint32_t unit = (uint32_t)at.input / TRD_UNIT, kind = TRD_SCALES(w->coding);
    fetch_bytes(panel + trd_scale_offset(w->coding, w->inputs, 0, unit),
                TRD_SPAN / TRD_UNIT * PANEL * trd_scale_bytes(kind));
    if (trd_has_supers(kind))
        trd_fetch(panel + trd_super_offset(w->coding, w->inputs, unit));
    return panel + trd_codes_offset(w->coding, unit);
}

// The first weights are on their way while x is rounded. Returns the first place that is not.
static place fetch_first(const block *b)
{
    place at = {0, b->begin};
    for (int i = 0; i < SPANS_AHEAD && at.strip < b->strips; i++, at = next_place(b, at))
        for (int which = 0; which < 2; which++)
            fetch_bytes(fetch_scales(b, at, which),
                        trd_codes_offset(b->packed->coding, TRD_SPAN / TRD_UNIT));
    return at;
}

static void multiply_block(const block *b, workspace *w)
{
    const trd_packed *packed = b->packed;
    span s;
    s.rows = b->t->rows;
    for (size_t i = 0; i < sizeof s.book && TRD_BOOK_ENTRIES(packed->coding); i++)
        s.book[i] = (uint8_t)(packed->book[i] + 128);
    place ahead = fetch_first(b);
    trd_round_x(w->x, b->t, b->begin, b->end - b->begin);

    for (place at = {0, b->begin}; at.strip < b->strips; at = next_place(b, at)) {
        int64_t length = trd_min(b->end - at.input, TRD_SPAN);
        for (int which = 0; which < 2; which++) {
            int64_t panel = panel_at(b, at, which);
            s.ahead[which] = fetch_scales(b, ahead.strip < b->strips ? ahead : at, which);
            s.codes[which] = trd_pointer(trd_codes_address(matrix_at(b, at), panel, at.input));
            trd_read_scales(&s.scales[which], matrix_at(b, at), panel, at.input, length);
        }
        s.units = trd_ceil_div(length, TRD_UNIT);
        s.x = w->x + (at.input - b->begin) / TRD_UNIT * s.rows;
        s.sums = w->sums + at.strip * STRIP;
        TRD_WITH_SHAPE(packed->coding, multiply_if_integer, &s)
        ahead = next_place(b, ahead);
    }
}

static void matmul(const trd_group *group)
{
    trd_matmul_task t = trd_find_matmul_task(group);
    workspace *w = group->shared;
    trd_packed packed[2];
    for (uint32_t i = 0; i <= t.c.gated; i++) {
        packed[i] = (trd_packed){t.p->w, t.c.w_coding, t.p->outputs, t.p->inputs, .exact = false};
        packed[i].matrix.address = i ? t.p->up : t.p->w.address;
        trd_packed_open(&packed[i]);
    }
    int64_t strips = trd_ceil_div(t.outputs, STRIP);
    block b = {&t, packed, strips, t.c.gated ? 2 * strips : strips, 0, 0};
    for (int64_t row = 0; row < t.rows; row++)
        memset(w->sums + row * SUMS_STRIDE, 0, (size_t)b.strips * STRIP * sizeof(float));

    int64_t depth = X_UNITS / t.rows * TRD_UNIT / TRD_SPAN * TRD_SPAN;
    for (; b.begin < t.p->inputs; b.begin = b.end) {
        b.end = trd_min(b.begin + depth, t.p->inputs);
        multiply_block(&b, w);
    }
    for (int64_t row = 0; row < t.rows; row++) {
        const float *sums = w->sums + row * SUMS_STRIDE;
        trd_write_results(&t, row, sums, sums + strips * STRIP);
    }
}

// About three times as fast as f32, and rounding x takes as long as 48 more columns would.
#define VARIANT(columns)                                                                           \
    {                                                                                              \
        TRD_LEVEL_NAME "-int8-" #columns, TRD_LEVEL_NEEDS | TRD_BYTES_NEEDS, TRD_ALLOWS_INT8,      \
            .host = matmul, .tile = {.m = MAX_ROWS, .n = (columns)},                               \
            .speed = TRD_LEVEL_SPEED * 30 * (columns) / ((columns) + 48)                           \
    }

static const trd_variant variants[] = {VARIANT(1024), VARIANT(512), VARIANT(384), VARIANT(256),
                                       VARIANT(192),  VARIANT(128), VARIANT(64)};

TRD_DEFINE_CPU_TABLE(trd_matmul_integer, variants);
