// Finding, opening and closing devices.
#include "runtime/device.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#include "common/numbers.h"
#include "common/sized.h"
#include "runtime/pipelines.h"

// The CPU is first; "auto" tries the others from the last.
static const trd_driver *const drivers[] = {&trd_cpu_driver, &trd_vulkan_driver, &trd_cuda_driver};

enum { MAX_THREADS = 1024 };

static trd_device_info info_of(const trd_facts *facts, char *features, size_t size)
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

typedef struct caller {
    trd_device_visitor *visit;
    void *context;
} caller;

static void pass_on(const trd_facts *facts, void *context)
{
    const caller *to = context;
    char features[256];
    trd_device_info info = info_of(facts, features, sizeof features);
    to->visit(&info, to->context);
}

trd_status trd_devices_visit(trd_device_visitor *visit, void *context, trd_error *error)
{
    TRD_REQUIRE(visit, error);
    for (size_t i = 0; i < TRD_COUNT(drivers); i++)
        TRD_TRY(drivers[i]->visit(pass_on, &(caller){visit, context}, error));
    return TRD_OK;
}

static const trd_device_desc default_desc = {.name = "auto"};

void trd_device_desc_init(trd_device_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &default_desc, sizeof default_desc);
}

static trd_status read_desc(const trd_device_desc *given, trd_device_desc *desc, trd_error *error)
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

// NULL if no cache is to be kept.
static const char *cache_folder_of(const trd_device_desc *desc, char *path, size_t size)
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
    TRD_TRY(read_desc(desc, &options, error));
    TRD_TRY(trd_features_parse(options.without, &request.without, error));
    char folder[PATH_MAX];
    request.cache_folder = cache_folder_of(&options, folder, sizeof folder);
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
    opened->info = info_of(&opened->backend.facts, opened->features, sizeof opened->features);
    *device = opened;
    return TRD_OK;
}

// Having no GPU is no failure, but a GPU that is there and does not open is one.
static trd_status open_best(const trd_device_desc *desc, trd_device **device, trd_error *error)
{
    trd_open_request request = {.index = TRD_BEST_REAL_DEVICE};
    for (size_t i = TRD_COUNT(drivers) - 1; i > 0; i--) {
        trd_error why;
        trd_status status = trd_device_open_with(drivers[i], request, desc, device, &why);
        if (status == TRD_OK)
            return TRD_OK;
        if (status != TRD_UNSUPPORTED)
            return TRD_FAIL(error, status, "%s", why.message);
    }
    return trd_device_open_with(drivers[0], request, desc, device, error);
}

// Reads what follows a driver's name: nothing, or ":N".
static bool read_index(const char *text, int *index)
{
    *index = TRD_BEST_DEVICE;
    if (*text == '\0')
        return true;
    if (text[0] != ':' || !isdigit((unsigned char)text[1]))
        return false;
    char *end;
    long number = strtol(text + 1, &end, 10);
    *index = (int)trd_min(number, INT_MAX);
    return *end == '\0';
}

trd_status trd_device_open(const trd_device_desc *desc, trd_device **device, trd_error *error)
{
    TRD_REQUIRE(device, error);
    *device = NULL;
    trd_device_desc options;
    TRD_TRY(read_desc(desc, &options, error));
    const char *name = options.name;
    if (!name || strcmp(name, "auto") == 0)
        return open_best(desc, device, error);

    for (size_t i = 0; i < TRD_COUNT(drivers); i++) {
        size_t length = strlen(drivers[i]->name);
        trd_open_request request = {0};
        if (strncmp(name, drivers[i]->name, length) == 0 &&
            read_index(name + length, &request.index))
            return trd_device_open_with(drivers[i], request, desc, device, error);
    }
    return TRD_FAIL(error, TRD_UNSUPPORTED,
                    "there is no device \"%s\": Treadle " TRD_VERSION
                    " has auto, cpu, cuda, cuda:N, vulkan and vulkan:N",
                    name);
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
