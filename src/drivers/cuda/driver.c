// Listing, opening and closing CUDA devices.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/numbers.h"
#include "drivers/cuda/gpu.h"

// A cluster may have 8 groups only where there are that many units. MIG and MPS can leave fewer.
enum { UNITS_FOR_CLUSTERS = 8 };

typedef struct attributes {
    int major, minor, units, max_threads, shared_bytes;
} attributes;

static trd_status read_attributes(const trd_cu_api *cu, CUdevice device, attributes *found,
                                  trd_error *error)
{
    const struct {
        CUdevice_attribute which;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &found->major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &found->minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &found->units},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &found->max_threads},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &found->shared_bytes},
    };
    for (size_t i = 0; i < TRD_COUNT(wanted); i++)
        TRD_CU_TRY(cu, DeviceGetAttribute(wanted[i].value, wanted[i].which, device),
                   "describing a device", error);
    return TRD_OK;
}

static uint32_t features_of(int capability, uint32_t without)
{
    uint32_t features = TRD_ON_CUDA | TRD_HAS_COOPMAT | TRD_HAS_BF16_MATRICES;
    features |= (capability >= 90 ? TRD_HAS_SM90 : 0) | (capability == 90 ? TRD_HAS_WGMMA : 0);
    features &= ~without;
    if (!(features & TRD_HAS_COOPMAT))
        features &= ~(uint32_t)(TRD_HAS_BF16_MATRICES | TRD_HAS_WGMMA);
    return features & TRD_HAS_SM90 ? features : features & ~(uint32_t)TRD_HAS_WGMMA;
}

static trd_status survey(const trd_cu_api *cu, int index, uint32_t without, trd_facts *facts,
                         trd_error *error)
{
    *facts = (trd_facts){.is_gpu = true, .index = index, .rank = 2};
    CUdevice device;
    size_t memory;
    const char *doing = "describing a device";
    TRD_CU_TRY(cu, DeviceGet(&device, index), doing, error);
    TRD_CU_TRY(cu, DeviceGetName(facts->description, sizeof facts->description, device), doing,
               error);
    TRD_CU_TRY(cu, DeviceTotalMem(&memory, device), doing, error);
    facts->memory = facts->max_buffer = memory;
    snprintf(facts->name, sizeof facts->name, "cuda:%d", index);
    snprintf(facts->driver, sizeof facts->driver, "CUDA %d.%d", cu->version / 1000,
             cu->version % 1000 / 10);

    attributes card = {0};
    TRD_TRY(read_attributes(cu, device, &card, error));
    if (card.major < 8)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "%s, %s, has compute capability %d.%d, and 8.0 is needed: use Vulkan",
                        facts->name, facts->description, card.major, card.minor);
    without |= card.units < UNITS_FOR_CLUSTERS ? TRD_HAS_SM90 : 0;
    facts->caps = (trd_caps){
        .features = features_of(10 * card.major + card.minor, without),
        .units = (uint32_t)card.units,
        .max_threads = (uint32_t)card.max_threads,
        .shared_bytes = (uint32_t)card.shared_bytes,
        .subgroup_size = 32,
        .matrix_size = 16,
        .submission_work = INFINITY, // these cards interrupt a long kernel to serve a display
    };
    return TRD_OK;
}

static trd_status count_devices(trd_cu_api *cu, int *count, trd_error *error)
{
    TRD_TRY(trd_cu_api_open(cu, error));
    TRD_CU_TRY(cu, DeviceGetCount(count), "listing devices", error);
    return *count ? TRD_OK : TRD_FAIL(error, TRD_UNSUPPORTED, "CUDA has no device here");
}

static trd_status visit(trd_facts_visitor *visitor, void *context, trd_error *error)
{
    trd_cu_api cu;
    int count;
    trd_error why;
    trd_status status = count_devices(&cu, &count, &why);
    for (int i = 0; status == TRD_OK && i < count; i++) {
        trd_facts facts;
        if (survey(&cu, i, 0, &facts, NULL) == TRD_OK)
            visitor(&facts, context);
    }
    if (status == TRD_OK || status == TRD_UNSUPPORTED)
        return TRD_OK;
    return TRD_FAIL(error, status, "%s", why.message);
}

// CUDA lists the fastest first.
static trd_status pick(trd_cu_api *cu, const trd_open_request *request, trd_facts *facts,
                       trd_error *error)
{
    int count;
    TRD_TRY(count_devices(cu, &count, error));
    if (request->index >= count)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "there is no cuda:%d: the last is cuda:%d",
                        request->index, count - 1);
    if (request->index >= 0)
        return survey(cu, request->index, request->without, facts, error);
    trd_error why = {TRD_UNSUPPORTED, "CUDA has no other device here"};
    for (int i = 0; i < count && why.status == TRD_UNSUPPORTED; i++)
        if (!trd_shuns(request, i) && survey(cu, i, request->without, facts, &why) == TRD_OK)
            return TRD_OK;
    return TRD_FAIL(error, why.status, "%s", why.message);
}

trd_cu_visit trd_cu_enter(const trd_cu_gpu *gpu)
{
    trd_cu_visit visit = {&gpu->cu, .mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    // If the context is broken, so that this fails, the next call says so.
    visit.pushed = gpu->cu.CtxPushCurrent(gpu->context) == CUDA_SUCCESS;
    gpu->cu.ThreadExchangeStreamCaptureMode(&visit.mode);
    return visit;
}

trd_status trd_cu_leave(trd_cu_visit visit, trd_status status)
{
    CUcontext ours;
    visit.cu->ThreadExchangeStreamCaptureMode(&visit.mode);
    if (visit.pushed)
        visit.cu->CtxPopCurrent(&ours);
    return status;
}

static trd_status open_device(trd_backend *backend, const trd_open_request *request,
                              trd_error *error)
{
    trd_cu_gpu *gpu = backend->state = calloc(1, sizeof *gpu);
    if (!gpu)
        return TRD_NO_MEMORY(error);
    trd_cu_api *cu = &gpu->cu;
    TRD_TRY(pick(cu, request, &backend->facts, error));
    gpu->overlaps = backend->facts.caps.features & TRD_HAS_SM90 && cu->add_edges;

    const char *doing = "opening the device";
    CUcontext context;
    TRD_CU_TRY(cu, DeviceGet(&gpu->device, backend->facts.index), doing, error);
    TRD_CU_TRY(cu, DevicePrimaryCtxRetain(&context, gpu->device), doing, error);
    gpu->context = context;
    trd_cu_visit visit = trd_cu_enter(gpu);
    CUresult result = cu->StreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING);
    gpu->own_stream = result == CUDA_SUCCESS ? gpu->stream : NULL;
    return trd_cu_leave(visit, trd_cu_check(cu, result, doing, error));
}

static void close_device(trd_backend *backend)
{
    trd_cu_gpu *gpu = trd_cu_gpu_of(backend);
    if (!gpu)
        return;
    if (gpu->own_stream) {
        trd_cu_visit visit = trd_cu_enter(gpu);
        gpu->cu.StreamDestroy(gpu->own_stream);
        trd_cu_leave(visit, TRD_OK);
    }
    if (gpu->context)
        gpu->cu.DevicePrimaryCtxRelease(gpu->device);
    free(gpu);
}

const trd_driver trd_cuda_driver = {
    .name = "cuda",
    .visit = visit,
    .open = open_device,
    .close = close_device,
    .wait = trd_cu_wait,
    .allocate = trd_cu_allocate,
    .release = trd_cu_release,
    .write = trd_cu_write,
    .read = trd_cu_read,
    .load = trd_cu_load,
    .unload = trd_cu_unload,
    .launch = trd_cu_launch,
    .list_create = trd_cu_list_create,
    .list_destroy = trd_cu_list_destroy,
    .list_submit = trd_cu_list_submit,
    .list_wait = trd_cu_list_wait,
    .list_seconds = trd_cu_list_seconds,
};
