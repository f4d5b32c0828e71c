// The self-test of subgroups, for drivers that state one size and cannot be made to use it. Some
// run another, as MoltenVK has on AMD and Intel GPUs.
#include "drivers/vulkan/gpu.h"

extern const trd_code trd_probe_code;

enum { THREADS = 256 };

typedef struct report {
    uint32_t index, partner;
} report;

static bool all_right(const report *reports, uint32_t subgroup_size)
{
    bool seen[THREADS] = {false};
    for (const report *r = reports; r < reports + THREADS; r++) {
        if (r->index >= THREADS || seen[r->index] || r->partner != (r->index ^ subgroup_size / 2))
            return false;
        seen[r->index] = true;
    }
    return true;
}

static trd_status run(trd_vk_gpu *gpu, const trd_buffer *reports, trd_error *error)
{
    trd_pipeline pipeline = {{.code = &trd_probe_code, .tile.threads = THREADS}, .name = "probe"};
    TRD_TRY(trd_vk_load(gpu->backend, &pipeline, error));
    trd_dispatch dispatch = {&pipeline, .groups = 1, .params_size = sizeof reports->address};
    memcpy(dispatch.params, &reports->address, sizeof reports->address);
    trd_status status = trd_vk_launch(gpu->backend, &dispatch, error);
    if (status == TRD_OK)
        status = trd_vk_wait(gpu->backend, error);
    trd_vk_unload(gpu->backend, &pipeline);
    return status;
}

trd_status trd_vk_probe_subgroups(trd_vk_gpu *gpu, bool *as_stated, trd_error *error)
{
    trd_buffer reports;
    TRD_TRY(trd_vk_allocate_own(gpu, THREADS * sizeof(report), TRD_MEMORY_HOST, &reports, error));
    memset(reports.host, 0xFF, reports.size);
    trd_status status = run(gpu, &reports, error);
    *as_stated = all_right(reports.host, gpu->backend->facts.caps.subgroup_size);
    trd_vk_release(&reports);
    return status;
}
