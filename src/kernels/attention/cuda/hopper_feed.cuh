// The four warps of hopper.cu that do no arithmetic. They find the tiles, load queries, load keys
// and values, and store results.
#pragma once

#include "kernels/attention/cuda/heads.cuh"
#include "kernels/attention/cuda/hopper_room.cuh"

enum { KEY_MAP, VALUE_MAP, QUERY_MAP, RESULT_MAP };

// Tiles go by bands of KV heads, whose keys and values stay in L2, and within a band by sequence.
// The last sequence has its longest tiles first, the one before its shortest, and so on. So their
// cost changes gradually, and dealing them back and forth gives each cluster an equal share.
INLINE trd_work work_at(const trd_hopper_params &params, uint32_t index)
{
    trd_batch b = known_batch(params.call.batch);
    b.step_keys = KEYS;
    uint32_t line = index / params.band, band = line / b.slots, slot = b.slots - 1 - line % b.slots;
    uint32_t sequence = trd_sequence_of_slot(b, slot);
    trd_sequence s = trd_sequence_at(b, sequence);
    trd_share share = trd_share_at(b, sequence);

    uint32_t later = (b.kv_heads / params.band - 1 - band) * b.sequences + sequence;
    uint32_t count = min(trd_tiles_of(b, s.queries) * share.parts, b.slots - share.first_slot);
    if (later % 2 && slot - share.first_slot < count)
        slot = 2 * share.first_slot + count - 1 - slot;
    uint32_t kv_head = band * params.band + index % params.band;
    return trd_work_in(b, slot, kv_head, sequence, s, share);
}

// Each lane finds the tile of one round. One that sees no key still takes a step, over zeros.
INLINE void find_tiles(const trd_hopper_params &params)
{
    Room &r = room();
    const trd_batch &batch = params.call.batch;
    uint32_t clusters = quotient(gridDim.x, cluster_groups());
    uint32_t cluster = quotient(blockIdx.x, cluster_groups()), lane = threadIdx.x % WARP;
    uint32_t index = lane * clusters + (lane % 2 ? clusters - 1 - cluster : cluster);
    for (uint32_t count = 0;; index += WARP * clusters) {
        bool exists = index < batch.slots * batch.kv_heads;
        trd_work work = work_at(params, exists ? index : 0);
        Tile tile = {work, work.first_row / batch.heads_per_kv, work.rows / batch.heads_per_kv,
                     exists ? max(ceil_div(work.end - work.begin, KEYS), 1U) : 0};
        for (uint32_t left = __ballot_sync(ALL_LANES, work.rows || !exists); left;
             left &= left - 1) {
            bool mine = lane == __ffs(left) - 1;
            r.tile_ring.wait_until_empty(count);
            if (mine) {
                r.tiles[count % TILE_PLACES] = tile;
                barrier_arrive(r.tile_ring.full(count));
            }
            if (__any_sync(ALL_LANES, mine && !exists))
                return;
            count++;
        }
    }
}

// A slab of some tokens' heads. What lies past a sequence may be NaN, or another's results, so a
// box must leave it out. For that, a map's axis of tokens is only as long as a box. A box that
// starts `missing` along it has that many fall off its end: they read as zeros and are not written.
// The map's last two axes add the two halves of any offset, which makes up for the shift.
struct Box {
    uint32_t slab, head, missing, token, outer;

    // It wraps round for a box that starts before the tensor.
    INLINE uint64_t offset_in(const trd_queries &view) const
    {
        return view.sequence_stride * outer + view.token_stride * (int64_t(token) - missing);
    }

#define TRD_MOVE_BOX(text, place, barrier)                                                         \
    asm volatile("cp.async.bulk" text ";" ::"l"(&map), "r"(slab * TRD_BOX_COLUMNS), "r"(head),     \
                 "r"(missing), "r"(uint32_t(offset_in(view) / 16 % TRD_OFFSET_HALF)),              \
                 "r"(uint32_t(offset_in(view) / 16 / TRD_OFFSET_HALF)), "r"(place), "r"(barrier),  \
                 "h"(uint16_t((1U << cluster_groups()) - 1))                                       \
                 : "memory")
#define TRD_BOX "[%0, {%1, %2, %3, %4, %5}]"
#define TRD_LOAD ".tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"

    INLINE void load(const Map &map, const trd_queries &view, uint32_t to, uint32_t barrier,
                     bool for_cluster) const
    {
        if (for_cluster)
            TRD_MOVE_BOX(TRD_LOAD ".multicast::cluster [%6], " TRD_BOX ", [%7], %8", to, barrier);
        else
            TRD_MOVE_BOX(TRD_LOAD " [%6], " TRD_BOX ", [%7]", to, barrier);
    }

    INLINE void store(const Map &map, const trd_queries &view, uint32_t from) const
    {
        TRD_MOVE_BOX(".tensor.5d.global.shared::cta.bulk_group " TRD_BOX ", [%6]", from, 0);
    }
};

// A lane's box of a step is the keys from `line` on, if the step has that many.
struct StepShare {
    uint32_t slab, line, size;

    INLINE explicit StepShare(const trd_hopper_params &params) : size(1U << params.box_shift)
    {
        uint32_t index =
            threadIdx.x % WARP * cluster_groups() + modulo(blockIdx.x, cluster_groups());
        slab = index % SLABS;
        line = index / SLABS * size;
    }

    INLINE Box box_at(const trd_attention_params &p, const trd_work &work, uint32_t step) const
    {
        uint32_t first = work.begin + step * KEYS + line;
        Place place = place_of(p, work, first);
        uint32_t present = place.present ? min(work.end - first, size) : 0;
        return {slab, work.kv_head, size - present, place.token, place.present ? place.outer : 0};
    }

    template <uint32_t PLACES>
    INLINE void load(const Box &box, const Map &map, const trd_cache &cache, Ring<PLACES> &ring,
                     Heads<KEYS> *places, uint32_t use) const
    {
        ring.wait_until_empty(use);
        if (threadIdx.x % WARP == 0)
            barrier_arrive_expecting(ring.full(use), sizeof *places);
        if (line < KEYS)
            box.load(map, trd_view_of(cache), places[use % PLACES].slab(slab) + line * LINE,
                     ring.full(use), cluster_groups() > 1);
        __syncwarp();
    }
};

INLINE void load_steps(const trd_hopper_params &params, const Maps &maps)
{
    Room &r = room();
    StepShare share(params);
    uint32_t use = 0;
    for (uint32_t tile = 0, steps; (steps = r.wait_for_tile(tile)); tile++)
#pragma unroll 1
        for (uint32_t step = 0; step < steps; step++, use++) {
            Box box = share.box_at(params.call, r.tile(tile).work, step);
            share.load(box, maps.of[KEY_MAP], params.call.k, r.key_ring, r.keys, use);
            share.load(box, maps.of[VALUE_MAP], params.call.v, r.value_ring, r.values, use);
        }
    // The group must outlast the other groups' arrivals at its barriers, of which these are the
    // last.
    r.value_ring.wait_until_empty(use + VALUE_PLACES - 1);
}

// The lane's slab of a crew's queries or results.
INLINE Box crew_box(const trd_hopper_params &params, const Tile &tile, uint32_t crew)
{
    uint32_t size = params.crew_queries, first = min(rank_of(crew) * size, tile.queries);
    return {threadIdx.x % WARP, tile.work.kv_head * params.call.batch.heads_per_kv,
            size - min(tile.queries - first, size), tile.work.first_query + tile.query + first,
            tile.work.sequence};
}

INLINE void load_queries(const trd_hopper_params &params, const Maps &maps)
{
    Room &r = room();
    uint32_t bytes = params.crew_queries * params.call.batch.heads_per_kv * SLABS * LINE;
    for (uint32_t tile = 0; r.wait_for_tile(tile); tile++) {
        EACH (crew, CREWS) {
            Box box = crew_box(params, r.tile(tile), crew);
            uint32_t barrier = r.query_ring[crew].full(tile);
            __syncwarp(); // all lanes have read the tile
            r.query_ring[crew].wait_until_empty(tile);
            if (box.slab == 0)
                barrier_arrive_expecting(barrier, bytes);
            if (box.slab < SLABS)
                box.load(maps.of[QUERY_MAP], params.call.q, r.queries[crew].slab(box.slab), barrier,
                         false);
        }
    }
}

// This is the last to read a tile.
INLINE void store_results(const trd_hopper_params &params, const Maps &maps)
{
    Room &r = room();
    for (uint32_t tile = 0; r.wait_for_tile(tile); tile++) {
        EACH (crew, CREWS) {
            Box box = crew_box(params, r.tile(tile), crew);
            r.result_ring[crew].wait_until_full(tile);
            if (box.slab < SLABS && is_staged(r.tile(tile).work))
                box.store(maps.of[RESULT_MAP], params.call.result, r.results[crew].slab(box.slab));
            close_stores();
            wait_for_stores_to_read<0>();
            barrier_arrive(r.result_ring[crew].empty(tile));
        }
        barrier_arrive(r.tile_ring.empty(tile));
    }
}
