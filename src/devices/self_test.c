// A verdict is a cache file in self-tests/, named by a hash of what it stands for. It holds a
// string: what went wrong, or nothing.
#include "devices/self_test.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "common/fail.h"
#include "common/hash.h"
#include "common/numbers.h"
#include "drivers/cache_file.h"
#include "treadle/check.h"

// Their first cases sum across subgroups and use the matrix units, with many rows and with few.
static const char *const operators[] = {"norm", "matmul", "attention", "paged-attention"};
enum { CASES = 3 };

typedef struct verdict {
    char fault[128];
} verdict;

static void note_fault(const trd_check_report *report, void *context)
{
    verdict *found = context;
    if (report->failed)
        snprintf(found->fault, sizeof found->fault, "%s gave wrong results", report->op);
}

static trd_status judge(trd_device *device, verdict *found, trd_error *why)
{
    trd_check_desc desc;
    trd_check_desc_init(&desc, sizeof desc);
    desc.quick = true;
    desc.variant = "default";
    desc.limit = CASES;
    for (size_t i = 0; i < TRD_COUNT(operators) && !found->fault[0]; i++) {
        desc.op = operators[i];
        trd_error error;
        trd_status status = trd_check(device, &desc, note_fault, found, &error);
        if (status == TRD_OUT_OF_MEMORY)
            return TRD_FAIL(why, status, "%s", error.message);
        if (status != TRD_OK)
            snprintf(found->fault, sizeof found->fault, "%.127s", error.message);
    }
    return TRD_OK;
}

static bool find_path(const trd_device *device, const char *folder, char path[PATH_MAX])
{
    const trd_device_info *info = &device->info;
    const char *parts[] = {TRD_VERSION, device->backend.driver->name, info->description,
                           info->driver, info->features};
    uint64_t hash = TRD_HASH_START;
    for (size_t i = 0; i < TRD_COUNT(parts); i++)
        hash = trd_hash_on(hash, parts[i], strlen(parts[i]) + 1);
    return folder && snprintf(path, PATH_MAX, "%s/self-tests/%016" PRIx64, folder, hash) < PATH_MAX;
}

static bool recall(const char *path, verdict *found)
{
    size_t size;
    char *kept = trd_cache_file_read(path, &size);
    bool whole = kept && size <= sizeof found->fault && kept[size - 1] == '\0';
    if (whole)
        memcpy(found->fault, kept, size);
    free(kept);
    return whole;
}

trd_status trd_self_test(trd_device *device, const char *cache_folder, trd_error *why)
{
    char path[PATH_MAX];
    bool keeps = find_path(device, cache_folder, path);
    verdict found = {""};
    if (!keeps || !recall(path, &found)) {
        TRD_TRY(trd_within(device->info.name, judge(device, &found, why), why));
        if (keeps)
            trd_cache_file_write(path, found.fault, strlen(found.fault) + 1);
    }
    if (!found.fault[0])
        return TRD_OK;
    return TRD_FAIL(why, TRD_UNSUPPORTED,
                    "%s (%s) was passed over, as it failed its self-test: %s%s%s",
                    device->info.name, device->info.description, found.fault,
                    keeps ? ". To test it again, delete " : "", keeps ? path : "");
}
