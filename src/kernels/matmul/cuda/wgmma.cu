// A product of 16-bit operands on Hopper, in the frame of ring.cuh. A stage holds a step of the
// tile's rows of x and then of its LINES lines of weights, those of U last. Each multiplying
// warpgroup has 64 rows by all the lines, and each of its warps 16 rows.
//
// A warp finishes its sums in pieces of 32 outputs, and sends them off by bulk copies from two
// boxes of its own. All groups end their tiles at about the same time, and memory cannot take the
// results that fast. So the warp keeps HELD pieces back, and finishes them during the next tile's
// steps.
#include "kernels/matmul/cuda/ring.cuh"

constexpr uint32_t SUMS = LINES / 2, PIECES = SUMS / PIECE, HELD = 4, PIECE_OUTPUTS = 2 * PIECE;
constexpr uint32_t BOX_BYTES = TRD_BOX_ROWS * TRD_LINE_BYTES;

INLINE void fill(Ring ring, const Maps &maps)
{
    ring.for_each_step([&](Spot corner, uint32_t input, Stage stage) {
        uint32_t filled = ring.filled(ring.stage);
        barrier_arrive_expecting(filled, ring.stage_bytes());
        ring.fetch_x(stage.x, maps, input, corner.row);
        for (uint32_t half = 0; half < 2; half++) {
            uint32_t to = stage.w + half * LINES / 2 * TRD_LINE_BYTES;
            const Map &map = maps.of[gated && half ? TRD_MAP_UP : TRD_MAP_W];
            uint32_t row = corner.output + (gated ? 0 : half * LINES / 2);
            if (ring.launch.down == 1)
                box_load(to, map, input, row, filled);
            else if (half == ring.row_rank())
                box_load_for(3 << 2 * ring.column_rank(), to, map, input, row, filled);
        }
    });
    ring.close();
}

// A warp's epilogue.
struct Finisher {
    const trd_matmul_params &p;
    const Map &map;
    uint32_t boxes;
    uint32_t turn = 0; // the offset of the box in use
    Spot next = {};    // of the piece to come

    // A residual in place is added by the copy. One sum goes to each entry, so no order is at
    // stake.
    INLINE bool adds_in_memory() const
    {
        return residual_type == TRD_F32 && out_type == TRD_F32 && p.residual == p.result &&
               p.residual_stride == p.result_stride;
    }

    // Piece `index` of the COUNT in `sums`, of which a gated product has those of U last.
    template <uint32_t COUNT> INLINE void finish(const float *sums, uint32_t index)
    {
        Spot first = {next.row + threadIdx.x % WARP / 4, next.output + threadIdx.x % 4 * 2};
        auto where = [&](uint32_t i) {
            return Spot{first.row + i % 2 * 8, first.output + i / 2 * 8};
        };
        Piece piece = gated ? piece_of<COUNT / 2>(sums, index) : piece_of<COUNT>(sums, index);
        Piece ups = gated ? piece_of<COUNT / 2>(sums + COUNT / 2 * PIECE, index) : Piece{};
        send(complete<true>(p, piece, ups, where, !adds_in_memory()));
        next.output += PIECE_OUTPUTS;
    }

    // A box has one piece of f32, or two of a narrower type. Its rows are swizzled in 16 bytes.
    INLINE void send(const Piece &piece)
    {
        uint32_t lane = threadIdx.x % WARP, width = out_type == TRD_F32 ? 32 : 64;
        uint32_t box = boxes + turn, within = next.output & (width - 1);
        if (within == 0) {
            wait_for_stores_to_read<1>(); // the copy before last, which was from this box
            __syncwarp();
        }
        if (out_type == TRD_F32) {
            uint32_t first = box + lane / 4 * (TRD_LINE_BYTES + 16) ^ lane % 4 * 8;
#pragma unroll
            for (uint32_t i = 0; i < PAIRS; i++)
                asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"((first ^ i / 2 * 32) +
                                                                      i % 2 * 8 * TRD_LINE_BYTES),
                             "f"(piece.pair(i).x), "f"(piece.pair(i).y));
        } else {
            uint32_t first =
                box + lane % 16 * TRD_LINE_BYTES + (lane % 8 ^ lane / 16 ^ within / 8) * 16;
            auto word = [&](uint32_t i) {
                return pack_pair(piece.pair(i).x, piece.pair(i).y, out_type);
            };
            store_matrices(first, {word(0), word(1), word(2), word(3)});
            store_matrices(first ^ 32, {word(4), word(5), word(6), word(7)});
        }
        if (within + PIECE_OUTPUTS < width)
            return;
        publish_shared();
        __syncwarp(); // the box is written
        if (lane == 0 && adds_in_memory())
            box_add(map, next.output - within, next.row, box);
        else if (lane == 0)
            box_store(map, next.output - within, next.row, box);
        close_stores();
        turn ^= BOX_BYTES;
    }
};

INLINE void multiply(Ring ring, const Maps &maps, uint32_t warp)
{
    const trd_matmul_params &p = ring.launch.product;
    Finisher finisher = {p, maps.of[TRD_MAP_RESULT], ring.kept() + warp * 2 * BOX_BYTES};
    float sums[SUMS], held[HELD * PIECE];
    uint32_t halving = gated ? 1 : 0, pieces_held = 0, steps = ring.steps;

#pragma unroll 1
    for (uint32_t tile = ring.first_tile; tile < ring.launch.tiles; tile += ring.clusters) {
        Spot corner = ring.corner(tile);
        corner.row += warp * TRD_BOX_ROWS;
#pragma unroll 1
        for (uint32_t piece = 0, step = 0;; piece++) {
            // The warpgroups turn to their pieces after different steps, so one still multiplies.
            uint32_t end = piece < pieces_held ? min(3 * piece + warp / 4 * 2 + 1, steps) : steps;
#pragma unroll 1
            for (; step < end; step++, ring.advance()) {
                Stage stage = ring.take();
                uint64_t x = shared_operand(stage.x + warp / 4 * 64 * TRD_LINE_BYTES);
                uint64_t w = shared_operand(stage.w);
                pin(sums);
                products_begin();
#pragma unroll
                for (uint32_t i = 0; i < SLICES; i++)
                    product(sums, x + 2 * i, w + 2 * i, i > 0 || step > 0, x_type);
                products_commit();
                products_wait<1>();
                if (step > 0)
                    ring.release_last();
                uint32_t left = steps - 1 - step;
                if (left < TRD_BOX_ROWS && threadIdx.x % WARP == 0)
                    prefetch_residuals(p, corner.row + left, corner.output);
            }
            if (piece == pieces_held)
                break;
            finisher.finish<HELD>(held, piece);
        }
        products_wait<0>();
        pin(sums);
        ring.release_last();
        if (!ring.join(sums, warp))
            break;

        finisher.next = corner;
        pieces_held = tile + ring.clusters >= ring.launch.tiles ? 0 : HELD >> halving;
#pragma unroll 1
        for (uint32_t piece = 0; piece + pieces_held < PIECES >> halving; piece++)
            finisher.finish<PIECES>(sums, piece);
        constexpr uint32_t DONE = SUMS - HELD * PIECE;
#pragma unroll
        for (uint32_t i = 0; i < HELD * PIECE; i++)
            held[i] = gated && i < HELD * PIECE / 2 ? sums[DONE / 2 + i] : sums[DONE + i];
    }
    wait_for_stores_to_read<0>();
}

KERNEL(3 * WARPGROUP, 1) wgmma(PARAMS(trd_ring_params) launch, PARAMS(Maps) maps)
{
    Ring ring(launch);
    uint32_t warp = warp_index();
    if (threadIdx.x / 4 == 8)
        prefetch_map(maps.of[threadIdx.x % 4]);
    ring.open(1);
    wait_for_earlier();
    if (warp < 4) {
        shed_registers<40>();
        if (threadIdx.x == 0)
            fill(ring, maps);
    } else {
        take_registers<232>();
        multiply(ring, maps, warp - 4);
    }
}
