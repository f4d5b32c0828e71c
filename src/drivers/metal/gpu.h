// An open Metal device, and the parts of the driver that work on one.
#ifndef TRD_DRIVERS_METAL_GPU_H
#define TRD_DRIVERS_METAL_GPU_H

#include "common/array.h"
#include "drivers/driver.h"
#include "drivers/metal/api.h"

enum {
    TRD_MTL_SIMD_WIDTH = 32,
    TRD_MTL_RUNS = 32, // command buffers under way at once; a queue allows 64
};

// A command buffer that has been committed.
typedef struct trd_mtl_run {
    trd_id commands;
    double *seconds; // NULL, or where to add its time
} trd_mtl_run;

typedef struct trd_mtl_gpu {
    trd_mtl_api mtl;
    trd_id device, queue;
    // Kernels reach memory by address, so Metal cannot tell what they use. Each encoder declares
    // all of these as written. That makes them resident, and orders the command buffers.
    TRD_ARRAY(trd_id) buffers;
    // Runs are numbered from 0, and those from `retired` to `committed` are in this ring.
    trd_mtl_run runs[TRD_MTL_RUNS];
    uint64_t retired, committed;
    trd_buffer launch_params; // a block for each place in the ring
    trd_error failure;        // of the first run that failed; all later work fails with it
} trd_mtl_gpu;

static inline trd_mtl_gpu *trd_mtl_gpu_of(const trd_backend *backend)
{
    return backend->state;
}

// The Metal source that the build made from each portable kernel. A row of NULLs ends them.
typedef struct trd_mtl_source {
    const trd_code *code;
    const char *text;
} trd_mtl_source;

extern const trd_mtl_source trd_mtl_sources[];

// Makes `buffer` a view of an MTLBuffer, which it retains.
trd_status trd_mtl_hold(trd_buffer *buffer, trd_id memory, trd_error *error);

// Dispatches, and where the parameter blocks that are not pushed may go, one after another.
typedef struct trd_mtl_work {
    const trd_dispatch *dispatches;
    size_t count;
    const trd_buffer *params;
    uint64_t params_offset;
} trd_mtl_work;

// Writes the work into a compute encoder.
void trd_mtl_encode(const trd_mtl_gpu *gpu, trd_mtl_work work, trd_id encoder);
// Commits the work as one command buffer. `seconds` must last until that has been waited for.
trd_status trd_mtl_commit(trd_mtl_gpu *gpu, trd_mtl_work work, double *seconds, trd_error *error);
// Waits for the first `runs` runs. Even if it fails, none of them is under way.
trd_status trd_mtl_wait_for(trd_mtl_gpu *gpu, uint64_t runs, trd_error *error);

// All of a list.
trd_mtl_work trd_mtl_list_work(const trd_list *list);

// The functions of trd_driver.
trd_status trd_mtl_wait(trd_backend *backend, trd_error *error);
trd_status trd_mtl_allocate(trd_buffer *buffer, trd_error *error);
void trd_mtl_release(trd_buffer *buffer);
trd_status trd_mtl_write(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                         trd_error *error);
trd_status trd_mtl_read(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                        trd_error *error);
trd_status trd_mtl_load(trd_backend *backend, trd_pipeline *pipeline, trd_error *error);
void trd_mtl_unload(trd_backend *backend, trd_pipeline *pipeline);
trd_status trd_mtl_launch(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error);
trd_status trd_mtl_list_create(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                               bool time_each, trd_list **list, trd_error *error);
void trd_mtl_list_destroy(trd_list *list);
trd_status trd_mtl_list_submit(trd_list *list, trd_error *error);
trd_status trd_mtl_list_wait(trd_list *list, trd_error *error);
trd_status trd_mtl_list_seconds(trd_list *list, double *seconds, trd_error *error);

#endif
