// Opening and closing a device of a given driver.
#include "runtime/device.h"

#include <limits.h>
#include <stdio.h>

#include "common/numbers.h"
#include "common/sized.h"
#include "runtime/pipelines.h"

enum { MAX_THREADS = 1024 };

trd_device_info trd_device_info_of(const trd_facts *facts, char *features, size_t size)
{
    trd_features_print(facts->caps.features, features, size);
    bool matrices = facts->is_gpu && facts->caps.features & TRD_HAS_COOPMAT;
    return (trd_device_info){
        .name = facts->name,
        .description = facts->description,
        .driver = facts->driver,
        .features = features,
        .memory = facts->memory,
        .max_buffer = facts->max_buffer,
        .is_gpu = facts->is_gpu,
        .f16_matrices = matrices,
        .bf16_matrices = matrices && facts->caps.features & TRD_HAS_BF16_MATRICES,
        .threads = facts->caps.features & TRD_ON_CPU ? facts->caps.units : 0,
    };
}

static const trd_device_desc default_desc = {sizeof(trd_device_desc), .name = "auto"};

void trd_device_desc_init(trd_device_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &default_desc, sizeof default_desc);
}

trd_status trd_device_desc_read(const trd_device_desc *given, trd_device_desc *desc,
                                trd_error *error)
{
    *desc = default_desc;
    if (given)
        TRD_TRY(trd_sized_read(desc, sizeof *desc, TRD_SIZE_THROUGH(trd_device_desc, cache_folder),
                               given, error));
    if (desc->threads > MAX_THREADS)
        return TRD_FAIL(error, TRD_INVALID, "%u threads were asked for, and the limit is %d",
                        desc->threads, MAX_THREADS);
    return TRD_OK;
}

const char *trd_cache_folder_of(const trd_device_desc *desc, char *path, size_t size)
{
    if (desc->cache_folder)
        return *desc->cache_folder ? desc->cache_folder : NULL;
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    int length = -1;
    if (cache && *cache)
        length = snprintf(path, size, "%s/treadle", cache);
    else if (home && *home)
        length = snprintf(path, size, "%s/.cache/treadle", home);
    return length > 0 && (size_t)length < size ? path : NULL;
}

trd_status trd_device_open_with(const trd_driver *driver, trd_open_request request,
                                const trd_device_desc *desc, trd_device **device, trd_error *error)
{
    *device = NULL;
    trd_device_desc options;
    TRD_TRY(trd_device_desc_read(desc, &options, error));
    TRD_TRY(trd_features_parse(options.without, &request.without, error));
    if (driver->absent)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "%s", driver->absent);
    char folder[PATH_MAX];
    request.cache_folder = trd_cache_folder_of(&options, folder, sizeof folder);
    request.threads = options.threads;

    trd_device *opened = calloc(1, sizeof *opened);
    if (!opened)
        return TRD_NO_MEMORY(error);
    opened->backend.driver = driver;
    trd_status status = driver->open(&opened->backend, &request, error);
    if (status != TRD_OK) {
        driver->close(&opened->backend);
        free(opened);
        return status;
    }
    opened->info =
        trd_device_info_of(&opened->backend.facts, opened->features, sizeof opened->features);
    *device = opened;
    return TRD_OK;
}

void trd_device_close(trd_device *device)
{
    if (!device)
        return;
    trd_device_wait(device, NULL);
    for (size_t i = 0; i < device->scratch.count; i++)
        trd_buffer_destroy(device->scratch.items[i]);
    free(device->scratch.items);
    free(device->profile.items);
    trd_pipelines_destroy(device);
    device->backend.driver->close(&device->backend);
    free(device);
}

const trd_device_info *trd_device_get_info(const trd_device *device)
{
    return device ? &device->info : NULL;
}

uint64_t trd_device_memory_used(const trd_device *device)
{
    return device ? device->backend.memory_used : 0;
}

trd_status trd_device_wait(trd_device *device, trd_error *error)
{
    TRD_REQUIRE(device, error);
    return device->backend.driver->wait(&device->backend, error);
}
