// Listing the devices of all drivers, and opening one by its name or as "auto".
#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "devices/self_test.h"

// The CPU is first; "auto" tries the others from the last.
static const trd_driver *const drivers[] = {&trd_cpu_driver, &trd_vulkan_driver, &trd_metal_driver,
                                            &trd_cuda_driver};

typedef struct caller {
    trd_device_visitor *visit;
    void *context;
} caller;

static void pass_on(const trd_facts *facts, void *context)
{
    const caller *to = context;
    char features[256];
    trd_device_info info = trd_device_info_of(facts, features, sizeof features);
    to->visit(&info, to->context);
}

trd_status trd_devices_visit(trd_device_visitor *visit, void *context, trd_error *error)
{
    TRD_REQUIRE(visit, error);
    for (size_t i = 0; i < TRD_COUNT(drivers); i++)
        if (!drivers[i]->absent)
            TRD_TRY(drivers[i]->visit(pass_on, &(caller){visit, context}, error));
    return TRD_OK;
}

// What "auto" has found so far.
typedef struct search {
    const trd_device_desc *desc;
    char passed_over[sizeof((trd_device *)NULL)->passed_over];
} search;

// Opens the driver's best GPU that passes its self-test, or leaves `device` NULL. Having no GPU is
// no failure, but a GPU that is there and does not open is one.
static trd_status open_sound(const trd_driver *driver, search *s, trd_device **device,
                             trd_error *error)
{
    char path[PATH_MAX];
    const char *folder = trd_cache_folder_of(s->desc, path, sizeof path);
    for (trd_open_request request = {.index = TRD_BEST_REAL_DEVICE};;) {
        trd_error why;
        trd_status status = trd_device_open_with(driver, request, s->desc, device, &why);
        if (status != TRD_OK)
            return status == TRD_UNSUPPORTED ? TRD_OK : TRD_FAIL(error, status, "%s", why.message);
        status = trd_self_test(*device, folder, &why);
        if (status == TRD_OK)
            return TRD_OK;
        size_t used = strlen(s->passed_over);
        snprintf(s->passed_over + used, sizeof s->passed_over - used, "%s%s", used ? "; " : "",
                 why.message);
        request.shunned |= UINT64_C(1) << (*device)->backend.facts.index % 64;
        trd_device_close(*device);
        *device = NULL;
        if (status == TRD_OUT_OF_MEMORY)
            return TRD_FAIL(error, status, "%s", why.message);
    }
}

static trd_status open_best(const trd_device_desc *desc, trd_device **device, trd_error *error)
{
    search s = {.desc = desc};
    for (size_t i = TRD_COUNT(drivers) - 1; i > 0 && !*device; i--)
        TRD_TRY(open_sound(drivers[i], &s, device, error));
    if (!*device)
        TRD_TRY(trd_device_open_with(drivers[0], (trd_open_request){.index = TRD_BEST_REAL_DEVICE},
                                     desc, device, error));
    if (s.passed_over[0])
        (*device)->info.passed_over =
            memcpy((*device)->passed_over, s.passed_over, sizeof s.passed_over);
    return TRD_OK;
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
    TRD_TRY(trd_device_desc_read(desc, &options, error));
    const char *name = options.name;
    if (!name || strcmp(name, "auto") == 0)
        return open_best(&options, device, error);

    for (size_t i = 0; i < TRD_COUNT(drivers); i++) {
        size_t length = strlen(drivers[i]->name);
        trd_open_request request = {0};
        if (strncmp(name, drivers[i]->name, length) == 0 &&
            read_index(name + length, &request.index))
            return trd_device_open_with(drivers[i], request, desc, device, error);
    }
    return TRD_FAIL(error, TRD_UNSUPPORTED,
                    "there is no device \"%s\": Treadle " TRD_VERSION
                    " has auto, cpu, cuda, cuda:N, metal, vulkan and vulkan:N",
                    name);
}
