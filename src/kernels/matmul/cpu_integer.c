// Products with quantized weights in integer arithmetic, for one row or many. A group rounds its
// rows of x to 8 bits. With q for those, a unit of 32 inputs adds this to a sum, in f32:
//
//     x's scale * (W's scale * sum(code * q) + W's offset * sum(q))
//
// The weights are read once, as they lie, two panels at a time. A unit's codes are unpacked into
// registers and stay there while every row of x goes by; the sums wait in the first-level cache.
// A thread takes neighbouring tiles, and keeps the rounded x from one to the next if all of it
// fits. Nothing depends on the tile or on the other rows, so neither changes a bit of the result.
#include "kernels/matmul/cpu_round.h"
#include "kernels/simd/bytes.h"

enum {
    PANEL = TRD_CPU_PANEL,
    STRIP = 2 * PANEL,
    VECTORS = TRD_REGISTERS / 16, // of outputs whose codes fit in the registers
    MAX_ROWS = 64,
    MAX_COLUMNS = 256,
    SUMS_STRIDE = MAX_COLUMNS + 16, // so that rows fall in different sets of the cache
    X_UNITS = 14336,                // as many as leave room for the sums
};

typedef struct workspace {
    trd_rounded x[X_UNITS];
    float sums[MAX_ROWS * SUMS_STRIDE]; // those of U follow those of W in each row
    int64_t top;                        // the first row that `x` holds
} workspace;
TRD_FITS_SHARED(workspace);

// A span of inputs of a strip.
typedef struct place {
    const trd_packed *matrices[2];
    int64_t panels[2], input;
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

static int64_t count_panels(const trd_matmul_task *t)
{
    return trd_ceil_div(t->outputs, PANEL);
}

static int64_t count_strips(const trd_matmul_task *t)
{
    return t->c.gated ? count_panels(t) : trd_ceil_div(count_panels(t), 2);
}

// Of what is multiplied: a code, or the byte that it picks from a book.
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

// A book of 256 entries holds fractions and never comes here, so no code is made for it.
TRD_INLINE void multiply_if_integer(const span *s, uint32_t shape)
{
    if (TRD_BOOK_ENTRIES(shape) <= sizeof s->book)
        multiply_units(s, shape);
}

// A group's panels of U are numbered on from those of W. A strip that lacks one repeats its last.
static place place_of(const trd_matmul_task *t, const trd_packed packed[2], int64_t strip,
                      int64_t input)
{
    int64_t own = count_panels(t), last = (t->c.gated ? 2 * own : own) - 1;
    place at = {.input = input};
    for (int i = 0; i < 2; i++) {
        int64_t number = trd_min(2 * strip + i, last);
        at.matrices[i] = &packed[number >= own];
        at.panels[i] = t->left / PANEL + (number < own ? number : number - own);
    }
    return at;
}

static uint64_t codes_at(const place *at, int i)
{
    return trd_codes_address(at->matrices[i], at->panels[i], at->input);
}

static void fetch_bytes(uint64_t address, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += TRD_CACHE_LINE)
        trd_fetch(address + at);
}

static void fetch_scales(const place *at, int i)
{
    const trd_packed *w = at->matrices[i];
    uint64_t panel = trd_codes_address(w, at->panels[i], 0);
    uint32_t unit = (uint32_t)at->input / TRD_UNIT, kind = TRD_SCALES(w->coding);
    fetch_bytes(panel + trd_scale_offset(w->coding, w->inputs, 0, unit),
                TRD_SPAN / TRD_UNIT * PANEL * trd_scale_bytes(kind));
    if (trd_has_supers(kind))
        trd_fetch(panel + trd_super_offset(w->coding, w->inputs, unit));
}

// Multiplies the inputs from `begin` to `end`. Meanwhile each span fetches the next, and the last
// fetches `after`.
static void multiply_block(const trd_matmul_task *t, const trd_packed packed[2], int64_t begin,
                           int64_t end, place after, workspace *w)
{
    span s;
    s.rows = t->rows;
    for (size_t i = 0; i < sizeof s.book && TRD_BOOK_ENTRIES(packed->coding); i++)
        s.book[i] = (uint8_t)(packed->book[i] + 128);
    place at = place_of(t, packed, 0, begin);
    for (int64_t strip = 0, strips = count_strips(t); strip < strips;) {
        int64_t length = trd_min(end - at.input, TRD_SPAN);
        s.units = trd_ceil_div(length, TRD_UNIT);
        s.x = w->x + (at.input - begin) / TRD_UNIT * s.rows;
        s.sums = w->sums + strip * STRIP;
        place next = at;
        next.input += length;
        if (next.input == end)
            next = ++strip < strips ? place_of(t, packed, strip, begin) : after;
        for (int i = 0; i < 2; i++) {
            fetch_scales(&next, i);
            s.ahead[i] = codes_at(&next, i);
            s.codes[i] = trd_pointer(codes_at(&at, i));
            trd_read_scales(&s.scales[i], at.matrices[i], at.panels[i], at.input, length);
        }
        TRD_WITH_SHAPE(packed->coding, multiply_if_integer, &s)
        at = next;
    }
}

// Groups are dealt out to the threads in turn. This renumbers them, so that one thread's groups
// take neighbouring tiles along the same rows and can keep their rounded x. It gives the task of
// the group that the thread will run `turns_later`, or of this group if there is none.
static trd_matmul_task task_of(const trd_group *group, int64_t turns_later)
{
    const trd_matmul_params *p = group->params;
    uint32_t gated = ((const trd_matmul_constants *)group->constants)->gated;
    int64_t down = trd_ceil_div(p->rows, group->tile->m);
    int64_t across = trd_ceil_div((int64_t)p->outputs << gated, group->tile->n);
    int64_t tiles = down * across, threads = group->threads, thread = group->index % threads;
    int64_t index = group->index + turns_later * threads;
    int64_t along = thread * (tiles / threads) + trd_min(thread, tiles % threads) +
                    (index < tiles ? index : group->index) / threads;
    trd_group tile = *group;
    tile.index = (uint32_t)(along % across * down + along / across); // the usual order runs down
    return trd_find_matmul_task(&tile);
}

static void matmul(const trd_group *group)
{
    const trd_matmul_task t = task_of(group, 0), next = task_of(group, 1);
    workspace *w = group->shared;
    trd_packed packed[2];
    for (uint32_t i = 0; i <= t.c.gated; i++) {
        packed[i] = (trd_packed){t.p->w, t.c.w_coding, t.p->outputs, t.p->inputs, .exact = false};
        packed[i].matrix.address = i ? t.p->up : t.p->w.address;
        trd_packed_open(&packed[i]);
    }
    bool fetched = group->previous >= 0 && group->previous + group->threads == group->index;
    place first = place_of(&t, packed, 0, 0);
    for (int i = 0; i < 2 && !fetched; i++) {
        fetch_scales(&first, i);
        fetch_bytes(codes_at(&first, i), trd_codes_offset(t.c.w_coding, TRD_SPAN / TRD_UNIT));
    }
    for (int64_t row = 0; row < t.rows; row++)
        memset(w->sums + row * SUMS_STRIDE, 0, (size_t)count_strips(&t) * STRIP * sizeof(float));

    int64_t inputs = t.p->inputs, depth = X_UNITS / t.rows * TRD_UNIT / TRD_SPAN * TRD_SPAN;
    bool rounded = group->previous >= 0 && w->top == t.top && inputs <= depth;
    w->top = t.top;
    for (int64_t begin = 0; begin < inputs; begin += depth) {
        int64_t end = trd_min(begin + depth, inputs);
        if (!rounded)
            trd_round_x(w->x, &t, begin, end - begin);
        place after = end < inputs ? place_of(&t, packed, 0, end) : place_of(&next, packed, 0, 0);
        multiply_block(&t, packed, begin, end, after, w);
    }
    for (int64_t row = 0; row < t.rows; row++) {
        const float *sums = w->sums + row * SUMS_STRIDE;
        trd_write_results(&t, row, sums, sums + count_panels(&t) * PANEL);
    }
}

#define VARIANT(rows, columns, properties, least, relative_speed)                                  \
    {                                                                                              \
        TRD_LEVEL_NAME "-int8-" #rows "x" #columns, TRD_LEVEL_NEEDS | TRD_BYTES_NEEDS,             \
            TRD_ALLOWS_INT8 | (properties), .host = matmul, .tile = {.m = (rows), .n = (columns)}, \
                                            .speed = TRD_LEVEL_SPEED * (relative_speed),           \
                                            .least_rows = (least)                                  \
    }

// Tiles are narrow so that fast threads can take over from slow ones: on a shared Xeon, some run at
// a third of the speed of others. The wide one is for an x too long to be kept.
static const trd_variant variants[] = {
    VARIANT(64, 64, TRD_FEW_INPUTS, 8, 30),
    VARIANT(32, 256, 0, 8, 26),
    VARIANT(4, 32, 0, 1, 18),
};

TRD_DEFINE_CPU_TABLE(trd_matmul_integer, variants);
