#include "fuzz/descriptors/devices.h"

#include <math.h>

#include "drivers/gpus.h"
#include "fuzz/support.h"

enum { CPU_BUFFER = 2 << 20, CPU_WORK = 1 << 20, GROUP_WORK = 200, MOST_SUBMISSIONS = 20 };

#define PAPER_BUFFER (UINT64_C(1) << 39)

static trd_status open_cpu(trd_backend *backend, const trd_open_request *request, trd_error *error)
{
    TRD_TRY(trd_cpu_driver.open(backend, request, error));
    backend->facts.caps.units = *(const uint32_t *)request->adopt;
    backend->facts.max_buffer = CPU_BUFFER;
    return TRD_OK;
}

static trd_status allocate_exactly(trd_buffer *buffer, trd_error *error)
{
    if (posix_memalign(&buffer->host, 256, buffer->size) != 0)
        return TRD_NO_MEMORY(error);
    buffer->address = (uintptr_t)buffer->host;
    return TRD_OK;
}

static void release(trd_buffer *buffer)
{
    free(buffer->host);
}

static trd_status open_paper(trd_backend *backend, const trd_open_request *request,
                             trd_error *error)
{
    (void)error;
    trd_caps caps = *(const trd_caps *)request->adopt;
    caps.submission_work = caps.features & TRD_ON_CUDA ? INFINITY : 4e9 * caps.units;
    backend->facts = (trd_facts){"paper", .max_buffer = PAPER_BUFFER, .caps = caps};
    return TRD_OK;
}

static trd_status allocate_on_paper(trd_buffer *buffer, trd_error *error)
{
    (void)error;
    buffer->address = buffer->backend->memory_used += PAPER_BUFFER;
    return TRD_OK;
}

static trd_status write_nothing(trd_buffer *buffer, uint64_t offset, const void *data,
                                uint64_t size, trd_error *error)
{
    (void)buffer, (void)offset, (void)data, (void)size, (void)error;
    return TRD_OK;
}

static trd_status launch_nothing(trd_backend *backend, const trd_dispatch *dispatch,
                                 trd_error *error)
{
    (void)backend, (void)error;
    FUZZ_ASSERT(dispatch->groups > 0 && dispatch->groups <= INT32_MAX - dispatch->first_group);
    return TRD_OK;
}

static trd_status submit_nothing(trd_list *list, trd_error *error)
{
    (void)list, (void)error;
    return TRD_OK;
}

static const trd_caps *paper_caps(size_t choice)
{
    static const trd_caps *const named[] = {&h100, &khr_f16, &khr_wide, &plain, &least};
    if (choice % 2)
        return &cuda_cards[choice / 2 % 2 ? 0 : choice / 4 % TRD_COUNT(cuda_cards)];
    choice = choice / 2 % (TRD_COUNT(named) + TRD_COUNT(makers));
    return choice < TRD_COUNT(named) ? named[choice] : &makers[choice - TRD_COUNT(named)];
}

trd_device *open_device(uint8_t choice)
{
    static trd_driver cpu, paper;
    cpu = trd_cpu_driver;
    cpu.open = open_cpu;
    cpu.allocate = allocate_exactly;
    cpu.release = release;
    paper = cpu;
    paper.open = open_paper;
    paper.allocate = allocate_on_paper;
    paper.write = write_nothing;
    paper.launch = launch_nothing;
    paper.list_submit = submit_nothing;

    uint32_t units = 1 + choice / 2;
    trd_open_request request = {.adopt =
                                    choice % 2 ? (const void *)paper_caps(choice / 2) : &units};
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.threads = 1;
    trd_device *device;
    trd_error error;
    fuzz_must(trd_device_open_with(choice % 2 ? &paper : &cpu, request, &desc, &device, &error),
              &error);
    return device;
}

// The rules of cuTensorMapEncodeTiled.
static void check_map(const trd_tensor_map *map)
{
    uint64_t box_bytes = map->box[0] * trd_type_size(map->type);
    FUZZ_ASSERT(map->rank >= 1 && map->rank <= TRD_MAP_AXES);
    FUZZ_ASSERT(map->address && map->address % 16 == 0);
    FUZZ_ASSERT(box_bytes % 16 == 0 && (!map->swizzle || box_bytes <= map->swizzle));
    for (uint32_t axis = 0; axis < map->rank; axis++) {
        FUZZ_ASSERT(map->shape[axis] >= 1 && map->box[axis] >= 1 && map->box[axis] <= 256);
        FUZZ_ASSERT(axis == 0 || (map->strides[axis] % 16 == 0 && map->strides[axis] >> 40 == 0));
    }
}

static void check_pass(const trd_pass *pass, const trd_caps *caps)
{
    const trd_extras *extras = &pass->extras;
    FUZZ_ASSERT(pass->groups >= 0 && pass->groups <= INT32_MAX && pass->work >= 0);
    FUZZ_ASSERT((pass->variant->needs & ~caps->features) == 0);
    FUZZ_ASSERT(pass->tile.threads <= caps->max_threads);
    FUZZ_ASSERT(pass->shared_bytes <= caps->shared_bytes);
    if (pass->groups == 0)
        return;
    FUZZ_ASSERT(caps->features & TRD_HAS_SM90 || (!extras->cluster && !extras->map_count));
    FUZZ_ASSERT(extras->cluster <= 8 && pass->groups % trd_max(extras->cluster, 1) == 0);
    for (uint32_t i = 0; i < extras->map_count; i++)
        check_map(&extras->maps[i]);
}

void check_passes(const trd_call *call)
{
    const trd_job *job = &call->job;
    bool runs = false;
    for (size_t i = 0; i < call->passes.count; i++) {
        check_pass(&call->passes.items[i], &call->door.backend->facts.caps);
        runs |= call->passes.items[i].groups > 0;
    }
    FUZZ_ASSERT(runs || job->repeats == 0 || job->m == 0 || job->n == 0);
}

bool is_quick(const trd_call *call)
{
    const trd_caps *caps = &call->door.backend->facts.caps;
    double work = 0, groups = 0;
    for (size_t i = 0; i < call->passes.count; i++) {
        work += call->passes.items[i].work;
        groups += (double)call->passes.items[i].groups;
    }
    return caps->features & TRD_ON_CPU ? work + GROUP_WORK * groups <= CPU_WORK
                                       : work / caps->submission_work <= MOST_SUBMISSIONS;
}
