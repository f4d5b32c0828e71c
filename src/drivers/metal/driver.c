// Listing, opening and closing the Metal device. A Mac with Apple's own GPU has just that one.
#include <stdio.h>
#include <sys/utsname.h>

#include "drivers/metal/gpu.h"

// Metal does not tell how many cores a GPU has. Apple's have from 7 to 80.
enum { GUESSED_UNITS = 16 };

static trd_status survey(const trd_mtl_api *mtl, trd_id device, uint32_t without, trd_facts *facts,
                         trd_error *error)
{
    *facts = (trd_facts){"metal", .is_gpu = true, .rank = 2};
    struct utsname system = {0}; // the driver and its compiler come with the system
    uname(&system);
    snprintf(facts->driver, sizeof facts->driver, "Metal 3, on %.32s %.64s", system.sysname,
             system.release);
    snprintf(facts->description, sizeof facts->description, "%s",
             TRD_ASK(mtl, TRD_ASK(mtl, device, name), utf8));
    // The first promises groups of 1,024 threads and shared storage, and the second GPU addresses.
    if (!TRD_SEND(mtl, device, supports, TRD_MTL_FAMILY_APPLE7) ||
        !TRD_SEND(mtl, device, supports, TRD_MTL_FAMILY_METAL3))
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "Metal needs Apple's M1 or later with macOS 13 or later, and this is %s",
                        facts->description);

    facts->memory = TRD_ASK(mtl, device, working_set);
    facts->max_buffer = TRD_ASK(mtl, device, max_buffer);
    // Not TRD_HAS_NATIVE_F16: no Apple GPU has yet shown `treadle check` how it converts.
    uint32_t optional = TRD_HAS_SUBGROUPS & ~without;
    facts->caps = (trd_caps){
        .features = TRD_ON_METAL | TRD_ON_VULKAN | optional,
        .units = GUESSED_UNITS,
        .max_threads = 1024,
        .shared_bytes = (uint32_t)TRD_ASK(mtl, device, max_shared),
        .subgroup_size = optional & TRD_HAS_SUBGROUPS ? TRD_MTL_SIMD_WIDTH : 1,
        .matrix_size = 16,
        .submission_work = 4e9 * GUESSED_UNITS, // as on Vulkan
    };
    return TRD_OK;
}

// The device lasts as long as the pool. MTLCreateSystemDefaultDevice would find none in a program
// that does not link CoreGraphics.
static trd_status find_device(const trd_mtl_api *mtl, trd_id *device, trd_error *error)
{
    trd_id devices = TRD_ASK(mtl, mtl->copy_devices(), autorelease);
    if (TRD_ASK(mtl, devices, count) == 0)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "Metal has no device here");
    *device = TRD_SEND(mtl, devices, object_at, 0);
    return TRD_OK;
}

static trd_status visit(trd_facts_visitor *visitor, void *context, trd_error *error)
{
    (void)error;
    trd_mtl_api mtl;
    if (trd_mtl_api_open(&mtl, NULL) != TRD_OK)
        return TRD_OK;
    void *pool = mtl.push_pool();
    trd_id device;
    trd_facts facts;
    if (find_device(&mtl, &device, NULL) == TRD_OK &&
        survey(&mtl, device, 0, &facts, NULL) == TRD_OK)
        visitor(&facts, context);
    mtl.pop_pool(pool);
    return TRD_OK;
}

// What there is to adopt is a command queue.
static trd_status open_queue(trd_backend *backend, const trd_open_request *request,
                             trd_error *error)
{
    trd_mtl_gpu *gpu = trd_mtl_gpu_of(backend);
    const trd_mtl_api *mtl = &gpu->mtl;
    trd_id adopted = (trd_id)request->adopt, device = TRD_ASK(mtl, adopted, device);
    if (!adopted)
        TRD_TRY(find_device(mtl, &device, error));
    TRD_TRY(survey(mtl, device, request->without, &backend->facts, error));
    gpu->device = TRD_ASK(mtl, device, retain);
    gpu->queue = adopted ? TRD_ASK(mtl, adopted, retain) : TRD_ASK(mtl, device, new_queue);
    return gpu->queue ? TRD_OK : TRD_FAIL(error, TRD_OUT_OF_MEMORY, "Metal made no command queue");
}

static trd_status open_device(trd_backend *backend, const trd_open_request *request,
                              trd_error *error)
{
    if (request->index > 0)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "there is no metal:%d: Metal has one device",
                        request->index);
    if (trd_shuns(request, 0))
        return TRD_FAIL(error, TRD_UNSUPPORTED, "Metal has no other device");
    trd_mtl_api mtl;
    TRD_TRY(trd_mtl_api_open(&mtl, error));
    trd_mtl_gpu *gpu = backend->state = calloc(1, sizeof *gpu);
    if (!gpu)
        return TRD_NO_MEMORY(error);
    gpu->mtl = mtl;
    void *pool = mtl.push_pool();
    trd_status status = open_queue(backend, request, error);
    mtl.pop_pool(pool);
    TRD_TRY(status);
    gpu->launch_params = (trd_buffer){backend, .size = TRD_MTL_RUNS * TRD_MAX_PARAMS};
    return trd_mtl_allocate(&gpu->launch_params, error);
}

static void close_device(trd_backend *backend)
{
    trd_mtl_gpu *gpu = trd_mtl_gpu_of(backend);
    if (!gpu)
        return;
    trd_mtl_release(&gpu->launch_params);
    void *pool = gpu->mtl.push_pool();
    TRD_ASK(&gpu->mtl, gpu->queue, release);
    TRD_ASK(&gpu->mtl, gpu->device, release);
    gpu->mtl.pop_pool(pool);
    free(gpu->buffers.items);
    free(gpu);
}

const trd_driver trd_metal_driver = {
    .name = "metal",
    .visit = visit,
    .open = open_device,
    .close = close_device,
    .wait = trd_mtl_wait,
    .allocate = trd_mtl_allocate,
    .release = trd_mtl_release,
    .write = trd_mtl_write,
    .read = trd_mtl_read,
    .load = trd_mtl_load,
    .unload = trd_mtl_unload,
    .launch = trd_mtl_launch,
    .list_create = trd_mtl_list_create,
    .list_destroy = trd_mtl_list_destroy,
    .list_submit = trd_mtl_list_submit,
    .list_wait = trd_mtl_list_wait,
    .list_seconds = trd_mtl_list_seconds,
};
