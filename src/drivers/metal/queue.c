// Encoding dispatches, committing them as command buffers, and waiting for those.
#include "drivers/glsl.h"
#include "drivers/metal/gpu.h"

// A stored block is written afresh for each run, so a kernel may keep counters in it.
static void encode_one(const trd_mtl_api *mtl, const trd_dispatch *dispatch, trd_mtl_work *work,
                       trd_id encoder)
{
    unsigned char push[TRD_PUSH_BYTES] = {0};
    memcpy(push, &dispatch->first_group, sizeof dispatch->first_group);
    if (trd_is_pushed(dispatch)) {
        memcpy(push + TRD_PUSH_PARAMS_AT, dispatch->params, dispatch->params_size);
    } else {
        uint64_t address = work->params->address + work->params_offset;
        memcpy(push + TRD_PUSH_PARAMS_AT, &address, sizeof address);
        memcpy((char *)work->params->host + work->params_offset, dispatch->params,
               dispatch->params_size);
        work->params_offset += dispatch->params_size;
    }
    trd_mtl_size groups = {dispatch->groups, 1, 1};
    trd_mtl_size threads = {dispatch->pipeline->kernel.tile.threads, 1, 1};
    TRD_SEND(mtl, encoder, set_pipeline, dispatch->pipeline->handle);
    TRD_SEND(mtl, encoder, set_bytes, push, sizeof push, 0);
    TRD_SEND(mtl, encoder, dispatch, groups, threads);
}

void trd_mtl_encode(const trd_mtl_gpu *gpu, trd_mtl_work work, trd_id encoder)
{
    const trd_mtl_api *mtl = &gpu->mtl;
    TRD_SEND(mtl, encoder, use, gpu->buffers.items, gpu->buffers.count, TRD_MTL_USAGE_READ_WRITE);
    for (size_t i = 0; i < work.count; i++) {
        if (i > 0 && work.dispatches[i].barrier)
            TRD_SEND(mtl, encoder, barrier, TRD_MTL_SCOPE_BUFFERS);
        encode_one(mtl, &work.dispatches[i], &work, encoder);
    }
}

static void retire(trd_mtl_gpu *gpu, trd_mtl_run run)
{
    const trd_mtl_api *mtl = &gpu->mtl;
    void *pool = mtl->push_pool();
    TRD_ASK(mtl, run.commands, wait);
    if (run.seconds)
        *run.seconds +=
            TRD_ASK(mtl, run.commands, end_time) - TRD_ASK(mtl, run.commands, start_time);
    if (TRD_ASK(mtl, run.commands, status) != TRD_MTL_STATUS_COMPLETED &&
        gpu->failure.status == TRD_OK) {
        trd_id failure = TRD_ASK(mtl, run.commands, error);
        long code = TRD_ASK(mtl, failure, code);
        trd_error_set(&gpu->failure,
                      code == TRD_MTL_ERROR_OUT_OF_MEMORY ? TRD_OUT_OF_MEMORY : TRD_DEVICE_LOST,
                      "Metal failed a command buffer, with error %ld: %s", code,
                      trd_mtl_reason(mtl, failure));
    }
    TRD_ASK(mtl, run.commands, release);
    mtl->pop_pool(pool);
}

trd_status trd_mtl_wait_for(trd_mtl_gpu *gpu, uint64_t runs, trd_error *error)
{
    for (; gpu->retired < runs; gpu->retired++)
        retire(gpu, gpu->runs[gpu->retired % TRD_MTL_RUNS]);
    trd_status status = gpu->failure.status;
    return status == TRD_OK ? TRD_OK : TRD_FAIL(error, status, "%s", gpu->failure.message);
}

trd_status trd_mtl_wait(trd_backend *backend, trd_error *error)
{
    trd_mtl_gpu *gpu = trd_mtl_gpu_of(backend);
    return trd_mtl_wait_for(gpu, gpu->committed, error);
}

// NOLINTNEXTLINE(readability-non-const-parameter): `retire` writes it
trd_status trd_mtl_commit(trd_mtl_gpu *gpu, trd_mtl_work work, double *seconds, trd_error *error)
{
    bool full = gpu->committed - gpu->retired == TRD_MTL_RUNS;
    TRD_TRY(trd_mtl_wait_for(gpu, gpu->retired + full, error));

    const trd_mtl_api *mtl = &gpu->mtl;
    void *pool = mtl->push_pool();
    trd_id commands = TRD_ASK(mtl, gpu->queue, command_buffer);
    trd_id encoder = TRD_SEND(mtl, commands, encoder, TRD_MTL_DISPATCH_CONCURRENT);
    if (encoder) {
        trd_mtl_encode(gpu, work, encoder);
        TRD_ASK(mtl, encoder, end_encoding);
        TRD_ASK(mtl, commands, commit);
        gpu->runs[gpu->committed++ % TRD_MTL_RUNS] =
            (trd_mtl_run){TRD_ASK(mtl, commands, retain), seconds};
    }
    mtl->pop_pool(pool);
    return encoder ? TRD_OK : TRD_FAIL(error, TRD_OUT_OF_MEMORY, "Metal made no command buffer");
}

trd_status trd_mtl_launch(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error)
{
    trd_mtl_gpu *gpu = trd_mtl_gpu_of(backend);
    uint64_t offset = gpu->committed % TRD_MTL_RUNS * TRD_MAX_PARAMS;
    return trd_mtl_commit(gpu, (trd_mtl_work){dispatch, 1, &gpu->launch_params, offset}, NULL,
                          error);
}
