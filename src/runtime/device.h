// An open device: its driver's state, and what the runtime keeps for every back end alike.
#ifndef TRD_RUNTIME_DEVICE_H
#define TRD_RUNTIME_DEVICE_H

#include "common/array.h"
#include "drivers/driver.h"

typedef struct trd_profile_entry {
    char label[96];
    uint64_t calls;
    double seconds;
} trd_profile_entry;

struct trd_device {
    trd_backend backend;
    trd_device_info info;
    char features[256], passed_over[1024];
    TRD_ARRAY(trd_pipeline *) pipelines;
    // The last is the largest and the one in use; recorded lists may still need the others.
    TRD_ARRAY(trd_buffer *) scratch;
    bool profiling;
    TRD_ARRAY(trd_profile_entry) profile;
};

// `features` is room for the text of that name.
trd_device_info trd_device_info_of(const trd_facts *facts, char *features, size_t size);

// Checks `given`, which may be NULL, and fills in what it lacks.
trd_status trd_device_desc_read(const trd_device_desc *given, trd_device_desc *desc,
                                trd_error *error);

// NULL if no cache is to be kept. `path` is room for the answer.
const char *trd_cache_folder_of(const trd_device_desc *desc, char *path, size_t size);

// Opens a device of `driver`. `request` comes with its index and anything to adopt, and the rest is
// filled in from `desc`, which may be NULL.
trd_status trd_device_open_with(const trd_driver *driver, trd_open_request request,
                                const trd_device_desc *desc, trd_device **device, trd_error *error);

#endif
