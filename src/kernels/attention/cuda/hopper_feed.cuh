// The four warps of hopper.cu that do no arithmetic: one finds the tiles, one loads keys and values,
// and one for each crew loads its queries and stores its results.
#pragma once

#include "kernels/attention/cuda/heads.cuh"
#include "kernels/attention/cuda/hopper_room.cuh"
#include "kernels/cuda/copies.cuh"

// Tiles go by bands of KV heads, whose keys and values stay in L2, and within a band by sequence.
// The last sequence has its longest tiles first, the one before its shortest, and so on. So their
// cost changes gradually, and dealing them back and forth gives each cluster an equal share.
INLINE trd_work work_at(const trd_hopper_params &params, uint32_t index)
{
    trd_batch b = attending_batch(params.call.batch);
    uint32_t line = index / params.band, band = line / b.slots, slot = b.slots - 1 - line % b.slots;
    uint32_t sequence = sequence_of_slot(b, slot);
    trd_sequence s = trd_sequence_at(b, sequence);
    trd_share share = trd_share_at(b, sequence);

    uint32_t later = (b.kv_heads / params.band - 1 - band) * b.sequences + sequence;
    uint32_t count = min(trd_tiles_of(b, s.queries) * share.parts, b.slots - share.first_slot);
    if (later % 2 && slot - share.first_slot < count)
        slot = 2 * share.first_slot + count - 1 - slot;
    uint32_t kv_head = band * params.band + index % params.band;
    return trd_work_in(b, (b.slots - 1 - slot) * b.kv_heads + kv_head, sequence, s, share);
}

INLINE void find_tiles(const trd_hopper_params &params)
{
    Room &r = room();
    uint32_t clusters = gridDim.x / cluster_groups(), cluster = blockIdx.x / cluster_groups();
    uint32_t all = params.call.batch.slots * params.call.batch.kv_heads;
    for (uint32_t round = 0, tile = 0;; round++) {
        uint32_t index = round * clusters + (round % 2 ? clusters - 1 - cluster : cluster);
        trd_work work = index < all ? work_at(params, index) : trd_work{};
        if (index < all && work.rows == 0)
            continue;
        r.work_ring.wait_until_empty(tile);
        if (threadIdx.x % WARP == 0) {
            r.works[tile % WORK_PLACES] = work;
            barrier_arrive(r.work_ring.full(tile));
        }
        if (index >= all)
            return;
        tile++;
    }
}

// A lane's box of a step. What lies past the sequence may be NaN, so it must arrive as zeros. For
// that, a map has two axes of tokens: a box that starts `missing` along the inner one, which is only
// as long as a box, has that many fall off its end. The outer one makes up for the shift.
struct Box {
    uint32_t slab, line;
    uint32_t missing, token, kv_head, outer;

    template <uint32_t PLACES>
    INLINE void load(const Map &map, Ring<PLACES> &ring, Heads<KEYS> *places, uint32_t step) const
    {
        ring.wait_until_empty(step);
        if (threadIdx.x % WARP == 0)
            barrier_arrive_expecting(ring.full(step), sizeof *places);
        if (line >= KEYS)
            return;
        uint32_t to = places[step % PLACES].slab(slab) + line * LINE;
#define TRD_LOAD_BOX(how, more)                                                                    \
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" how \
                 " [%0], [%1, {%2, %3, %4, %5, %6}], [%7]" more ";" ::"r"(to),                     \
                 "l"(&map), "r"(slab * TRD_BOX_COLUMNS), "r"(missing), "r"(token), "r"(kv_head),   \
                 "r"(outer), "r"(ring.full(step)), "h"(uint16_t((1U << cluster_groups()) - 1))     \
                 : "memory")
        if (cluster_groups() > 1)
            TRD_LOAD_BOX(".multicast::cluster", ", %8");
        else
            TRD_LOAD_BOX("", "");
    }
};

INLINE Box box_at(const trd_hopper_params &params, const trd_work &work, uint32_t first)
{
    uint32_t index = threadIdx.x % WARP * cluster_groups() + modulo(blockIdx.x, cluster_groups());
    uint32_t line = index / SLABS << params.box_shift, size = 1U << params.box_shift;
    Place place = place_of(params.call, work, first + line);
    uint32_t present = place.present ? min(work.end - first - line, size) : 0;
    return {index % SLABS, line, size - present, place.token + present, work.kv_head, place.outer};
}

INLINE void load_steps(const trd_hopper_params &params, const Maps &maps)
{
    Room &r = room();
    uint32_t step = 0;
    for (uint32_t tile = 0; r.wait_for_work(tile); tile++) {
        const trd_work &work = r.work(tile);
        for (uint32_t left = steps_of(work), first = work.begin; left; left--, first += KEYS) {
            Box box = box_at(params, work, first);
            box.load(maps.of[0], r.key_ring, r.keys, step);
            __syncwarp();
            box.load(maps.of[1], r.value_ring, r.values, step++);
            __syncwarp();
        }
    }
    // The group must outlast the other groups' arrivals at its barriers, of which these are the last.
    r.value_ring.wait_until_empty(step + VALUE_PLACES - 1);
}

// Calls visit(place, address, exists) for the lane's chunks of the crew's rows of a tensor.
template <class Visit>
INLINE void each_chunk(const trd_attention_params &p, const trd_work &work, uint32_t crew,
                       const trd_queries &tensor, uint32_t columns, const Heads<ROWS> &heads,
                       Visit visit)
{
    constexpr uint32_t CHUNKS = 8 * SLABS;
    uint32_t lane = threadIdx.x % WARP, chunk = lane % CHUNKS, rows = work.rows;
#pragma unroll 1
    for (uint32_t base = 0; base < ROWS; base += WARP) {
        uint32_t first = first_row_of(crew) + base;
        uint64_t mine = trd_row_address(p.batch, work, tensor, min(first + lane, rows - 1));
#pragma unroll 4
        for (uint32_t turn = 0; turn < CHUNKS; turn++) {
            uint32_t line = turn * (WARP / CHUNKS) + lane / CHUNKS;
            visit(heads.chunk(base + line, chunk), __shfl_sync(ALL_LANES, mine, line) + 16 * chunk,
                  first + line < rows && 8 * chunk < columns);
        }
    }
}

INLINE void load_queries(const trd_attention_params &p, uint32_t crew, uint32_t tile)
{
    Room &r = room();
    r.query_ring[crew].wait_until_empty(tile);
    each_chunk(p, r.work(tile), crew, p.q, width, r.queries[crew], copy_async);
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(
                     r.query_ring[crew].full(tile))
                 : "memory");
}

// A crew that has finished a tile is the last to read its work, but for this.
INLINE void store_results(const trd_attention_params &p, uint32_t crew, uint32_t tile)
{
    Room &r = room();
    r.result_ring[crew].wait_until_full(tile);
    if (is_staged(r.work(tile)))
        each_chunk(p, r.work(tile), crew, p.result, value_width, r.results[crew],
                   [](uint32_t place, uint64_t address, bool exists) {
                       uint4 chunk = *static_cast<uint4 *>(__cvta_shared_to_generic(place));
                       if (exists)
                           at<uint4>(address) = chunk;
                   });
    barrier_arrive(r.result_ring[crew].empty(tile));
    barrier_arrive(r.work_ring.empty(tile));
}

// A crew takes a tile's queries just before it finishes the tile before.
INLINE void serve_crew(const trd_attention_params &p, uint32_t crew)
{
    for (uint32_t tile = 0, loaded = 0; tile < loaded + 2; tile++) {
        if (tile == loaded && room().wait_for_work(tile))
            load_queries(p, crew, loaded++);
        if (tile >= 2)
            store_results(p, crew, tile - 2);
    }
}
