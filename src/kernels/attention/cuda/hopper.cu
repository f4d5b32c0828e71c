// Attention for many queries on Hopper, with heads of up to WIDTH columns and KEYS keys in a step.
//
// A group stays for the whole call and takes one tile after another. Its first warpgroup moves data
// (hopper_feed.cuh), and two crews do the arithmetic (hopper_crew.cuh). In a cluster of two groups,
// each loads half of the keys and values for both.
#include "kernels/attention/cuda/hopper_crew.cuh"

KERNEL((1 + CREWS) * WARPGROUP, 1) attend(PARAMS(trd_hopper_params) params, PARAMS(Maps) maps)
{
    Room &r = room();
    let_next_start();
    if (threadIdx.x - WARP < RESULT_MAP)
        prefetch_map(maps.of[threadIdx.x - WARP]);
    // No box fills the lines past a crew's last query, and what they hold can sway the others'
    // bases.
    if (ROWS % params.call.batch.heads_per_kv) {
        for (uint32_t i = threadIdx.x; i < sizeof r.queries / sizeof(uint4); i += tile_threads)
            reinterpret_cast<uint4 *>(r.queries)[i] = {};
        publish_shared();
    }
    if (threadIdx.x == 0) {
        r.tile_ring.init(1, WARP);
        r.key_ring.init(1, cluster_groups() * CREWS * CREW_WARPS);
        r.value_ring.init(1, cluster_groups() * CREWS * CREW_WARPS);
        EACH (crew, CREWS) {
            r.query_ring[crew].init(1, WARPGROUP);
            r.result_ring[crew].init(WARPGROUP, WARP);
        }
        publish_barriers();
    }
    if (cluster_groups() > 1) {
        cluster_arrive();
        cluster_wait();
    } else {
        __syncthreads();
    }
    wait_for_earlier();

    uint32_t warp = warp_index();
    if (warp >= CREW_WARPS) {
        take_registers<232>();
        Crew{params, warp / CREW_WARPS - 1, warp % CREW_WARPS * 16}.run();
    } else {
        shed_registers<40>();
        if (warp == 0)
            find_tiles(params);
        else if (warp == 1)
            load_queries(params, maps);
        else if (warp == 2)
            load_steps(params, maps);
        else
            store_results(params, maps);
    }
}
