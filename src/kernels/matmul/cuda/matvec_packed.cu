// A product of one row with quantized weights. A group owns a few panels, of W and U in turn. Their
// pieces of 8 units are numbered down the panels and then along the inputs, and each warp takes a
// run of them, which it streams through its own ring of stages. It fills the ring while the kernels
// ahead of this one still run.
//
// A lane multiplies one unit of four lines by that unit of x, which it keeps in registers from
// panel to panel. Levels are multiplied as they are, and each run with one scale is scaled once.
// Arithmetic is f32; or with INTEGERS, each unit of x is rounded to 15 bits for dp2a, which takes
// half of the instructions.
#include "kernels/cuda/streams.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/matmul/cuda/few.cuh"
#include "kernels/matmul/cuda/matvec_units.cuh"
#include "kernels/matmul/cuda/pieces.cuh"

constexpr uint32_t UNITS = TRD_SUPER_UNITS, STAGES = TRD_MATVEC_STAGES;
constexpr uint32_t LINES = TRD_MATVEC_PANELS * TRD_PACKED_PANEL, PITCH = LINES + 1;

struct Place {
    uint32_t step, panel;

    INLINE void advance(uint32_t panels)
    {
        panel = panel + 1 < panels ? panel + 1 : 0;
        step += panel == 0;
    }
};

INLINE LaneWeights read_piece(const char *piece)
{
    uint32_t unit = threadIdx.x % WARP / 4, quarter = threadIdx.x % 4;
    uint32_t size = trd_scale_bytes(coding().scales()), first = trd_codes_offset(w_coding, unit);
    LaneWeights w = {};
    EACH (i, 8) {
        uint32_t offset = first + 16 * quarter + i * RUN_BYTES;
        if (i < TRD_CODE_BITS(w_coding))
            spread(*reinterpret_cast<const uint4 *>(piece + offset), w.words[i]);
    }
    const char *entries = piece + trd_piece_entries(w_coding, UNITS, unit) + 4 * size * quarter;
    if (size == 4) {
        spread(*reinterpret_cast<const uint4 *>(entries), w.entries);
    } else if (size == 2) {
        uint2 bits = *reinterpret_cast<const uint2 *>(entries);
        spread({bits.x, bits.x >> 16, bits.y, bits.y >> 16}, w.entries);
    } else {
        uint32_t bits = *reinterpret_cast<const uint32_t *>(entries);
        spread({bits, bits >> 8, bits >> 16, bits >> 24}, w.entries);
    }
    const char *supers = piece + trd_piece_entries(w_coding, UNITS, UNITS);
    if (trd_has_supers(coding().scales()))
        spread(reinterpret_cast<const uint4 *>(supers)[quarter], w.supers);
    return w;
}

// A lane's eight inputs of a step, as they were loaded.
struct Inputs {
    uint4 bits[2];

    INLINE Inputs(const Row &row, uint32_t step) : bits{}
    {
        EACH (q, 2) {
            uint32_t first = step * UNITS * TRD_UNIT + threadIdx.x % WARP * 8 + 4 * q;
            if (first < row.width)
                bits[q] = row.load_bits(first);
        }
    }
};

KERNEL(512, INTEGERS ? 2 : 1) matvec_packed(PARAMS(trd_matmul_params) p)
{
    uint32_t warp = warp_index(), lane = threadIdx.x % WARP, warps = tile_threads / WARP;
    uint32_t all = ceil_div(p.outputs, TRD_PACKED_PANEL);
    uint32_t row = blockIdx.x % p.rows, group = blockIdx.x / p.rows, groups = gridDim.x / p.rows;
    uint32_t first_panel = all / groups * group + min(group, all % groups);
    uint32_t owned = all / groups + (group < all % groups), panels = owned << gated;
    uint32_t total = ceil_div(p.inputs, UNITS * TRD_UNIT) * panels;
    uint32_t begin = quotient(total * warp, warps),
             count = quotient(total * (warp + 1), warps) - begin;

    // Shared memory has the rings, each warp's sums and x's squares, and the books.
    uint32_t piece_bytes = trd_piece_bytes(w_coding, UNITS);
    Packed w = {coding(), p.w, p.outputs, p.inputs}, up = w;
    up.matrix.address = p.up;
    char *ring = dynamic_shared() + warp * STAGES * piece_bytes;
    float *all_sums = dynamic_shared<float>() + warps * STAGES * piece_bytes / 4;
    float *sums = all_sums + warp * PITCH, *books = all_sums + warps * PITCH;

    Place here = {begin / panels, begin % panels}, ahead = here;
    auto fetch = [&](uint32_t index, uint32_t stage) {
        uint32_t panel = first_panel + (ahead.panel >> gated);
        if (index < count)
            copy_piece<UNITS>(shared_address(ring) + stage * piece_bytes, w,
                              gated && ahead.panel % 2 ? up.panel(panel) : w.panel(panel),
                              ahead.step);
        close_batch();
        ahead.advance(panels);
    };
    let_next_start();
#pragma unroll 1
    for (uint32_t stage = 0; stage < STAGES; stage++)
        fetch(stage, stage);
    prefetch_norm_weights(p);
    w.load_book(books);
    if (gated)
        up.load_book(books + coding().book_entries());
#pragma unroll
    for (uint32_t i = 0; i < LINES; i += WARP)
        sums[i + lane] = 0;
    __syncthreads(); // the books are written, and the sums cleared
    wait_for_earlier();

    Inputs next(x_row(p, row), here.step);
    Result result(p, row, first_panel * TRD_PACKED_PANEL + threadIdx.x,
                  threadIdx.x < owned * TRD_PACKED_PANEL);
    float squares = 0;
#pragma unroll 1
    for (uint32_t done = 0, stage = 0; done < count;) {
        Quad eight[2] = {from_bits(next.bits[0], x_type), from_bits(next.bits[1], x_type)};
        if (is_normed()) {
            Inputs weights(norm_weights(p), here.step);
            squares += here.panel == 0 ? sum_of(eight[0] * eight[0] + eight[1] * eight[1]) : 0;
            eight[0] *= from_bits(weights.bits[0], TRD_F32);
            eight[1] *= from_bits(weights.bits[1], TRD_F32);
        }
        Unit x(eight);
        if (done + panels - here.panel < count)
            next = Inputs(x_row(p, row), here.step + 1);
#pragma unroll 1
        do {
            wait_for_batches<STAGES - 1>();
            __syncwarp(); // every lane's copies have come
            LaneWeights weights = read_piece(ring + stage * piece_bytes);
            __syncwarp(); // and been read
            fetch(done + STAGES, stage);
            Quad products =
                x.times(weights, books + (here.panel & gated) * coding().book_entries());
            float sum = spread_sums<4>(products.entries);
            if (lane % 8 < 4)
                sums[here.panel * TRD_PACKED_PANEL + lane % 4 * 4 + lane / 8] += sum;
            stage = stage + 1 < STAGES ? stage + 1 : 0;
            here.advance(panels);
        } while (++done < count && here.panel != 0);
    }

    squares = is_normed() ? team_sum(squares) : 0;
    if (lane == 0)
        sums[LINES] = squares;
    __syncthreads(); // the sums are complete
    if (!result.exists)
        return;
    uint32_t line = threadIdx.x + (gated ? threadIdx.x / TRD_PACKED_PANEL * TRD_PACKED_PANEL : 0);
    result.finish(over_warps(all_sums + line, PITCH),
                  gated ? over_warps(all_sums + line + TRD_PACKED_PANEL, PITCH) : 0,
                  coding().common_factor() * norm_factor(p, over_warps(all_sums + LINES, PITCH)));
}
