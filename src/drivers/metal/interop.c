// treadle/metal.h: working on an engine's own device, buffers and encoder.
#include "drivers/metal/gpu.h"
#include "runtime/commands.h"
#include "treadle/metal.h"

trd_status trd_metal_device_adopt(void *queue, const trd_device_desc *options, trd_device **device,
                                  trd_error *error)
{
    TRD_REQUIRE(device, error);
    *device = NULL;
    TRD_REQUIRE(queue, error);
    return trd_device_open_with(&trd_metal_driver, (trd_open_request){.adopt = queue}, options,
                                device, error);
}

static trd_status check_device(const trd_device *device, trd_error *error)
{
    if (device->backend.driver != &trd_metal_driver)
        return TRD_FAIL(error, TRD_INVALID, "the device, %s, is not a Metal one",
                        device->info.name);
    return TRD_OK;
}

trd_status trd_metal_buffer_adopt(trd_device *device, void *mtl_buffer, trd_buffer **buffer,
                                  trd_error *error)
{
    TRD_REQUIRE(buffer, error);
    *buffer = NULL;
    TRD_REQUIRE(device, error);
    TRD_REQUIRE(mtl_buffer, error);
    TRD_TRY(check_device(device, error));
    trd_buffer *made = malloc(sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);

    const trd_mtl_api *mtl = &trd_mtl_gpu_of(&device->backend)->mtl;
    void *pool = mtl->push_pool();
    *made = (trd_buffer){&device->backend, TRD_ASK(mtl, mtl_buffer, length), .adopted = true};
    trd_status status = trd_mtl_hold(made, mtl_buffer, error);
    mtl->pop_pool(pool);
    if (status == TRD_OK)
        *buffer = made;
    else
        free(made);
    return status;
}

trd_status trd_metal_encode(trd_commands *commands, void *encoder, trd_error *error)
{
    TRD_REQUIRE(commands, error);
    TRD_REQUIRE(encoder, error);
    TRD_TRY(check_device(commands->device, error));
    TRD_TRY(trd_commands_wait(commands, error)); // its blocks are about to be written
    TRD_TRY(trd_commands_prepare(commands, error));

    const trd_mtl_gpu *gpu = trd_mtl_gpu_of(&commands->device->backend);
    void *pool = gpu->mtl.push_pool();
    TRD_SEND(&gpu->mtl, encoder, barrier, TRD_MTL_SCOPE_BUFFERS); // a serial encoder ignores these
    trd_mtl_encode(gpu, trd_mtl_list_work(commands->list), encoder);
    TRD_SEND(&gpu->mtl, encoder, barrier, TRD_MTL_SCOPE_BUFFERS);
    gpu->mtl.pop_pool(pool);
    return TRD_OK;
}
