// Devices: finding, opening and waiting for them.
//
//     trd_device_desc desc;
//     trd_device_desc_init(&desc, sizeof desc);
//     desc.name = "vulkan:1";
//     trd_device *device;
//     if (trd_device_open(&desc, &device, &error) == TRD_OK)
//         puts(trd_device_get_info(device)->description);
//     trd_device_close(device);
//
// Options travel in descriptors. Always fill one with its `_init` function first: that sets the
// defaults and stamps the size, by which a newer library knows which fields your program has.
//
// Threads: a device and all that was made from it may be used by one thread at a time. Different
// devices, also two opened on one GPU, share nothing.
#ifndef TREADLE_DEVICE_H
#define TREADLE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "treadle/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trd_device trd_device;

typedef struct trd_device_desc {
    uint32_t size;
    // CPU threads to compute with. Default 0: as many as affinity and a container's quota allow.
    uint32_t threads;
    // "cpu", "cuda", "cuda:N", "vulkan", "vulkan:N", "metal" or the default, "auto": CUDA or Metal
    // if there, else the fastest real device, and never a software Vulkan driver. A device that is
    // asked for and missing is TRD_UNSUPPORTED. "auto" first gives a GPU and driver that it has not
    // seen a self-test of a few seconds, and passes over one that fails.
    const char *name;
    // Features to do without, as in "coopmat2,avx2": see trd_device_info.features. Default NULL.
    const char *without;
    // Where self-tests and Vulkan's compiled pipelines are kept between runs; "" keeps none.
    // Default NULL: $XDG_CACHE_HOME/treadle, else ~/.cache/treadle. A folder that cannot be written
    // is no error. CUDA and Metal keep their compiled kernels themselves.
    const char *cache_folder;
} trd_device_desc;

// Owned by the library. Later releases may add fields at the end.
typedef struct trd_device_info {
    const char *name;        // what trd_device_desc.name takes: "cpu", "vulkan:0"
    const char *description; // the maker's name for it
    const char *driver;      // the driver and its version
    const char *features;    // the optional features in use, between commas
    uint64_t memory;         // in bytes
    uint64_t max_buffer;     // the size of the largest buffer, in bytes
    bool is_gpu;             // false for the CPU and for a GPU interface that the CPU emulates
    bool f16_matrices;       // matrix units make f16 products faster than f32 ones
    bool bf16_matrices;      // the same for bf16
    uint32_t threads;        // that the CPU computes with; 0 for any other device
    // NULL, or why "auto" did not take a faster device. Show it to the user.
    const char *passed_over;
} trd_device_info;

// `info` is valid during the call.
typedef void trd_device_visitor(const trd_device_info *info, void *context);

// Visits each device that can be opened, the CPU first. May be called from any thread.
TRD_API trd_status trd_devices_visit(trd_device_visitor *visit, void *context, trd_error *error);

TRD_API void trd_device_desc_init(trd_device_desc *desc, size_t size);

// `desc` may be NULL for the defaults. May be called from any thread.
TRD_API trd_status trd_device_open(const trd_device_desc *desc, trd_device **device,
                                   trd_error *error);

// Waits for the device's work and closes it. Destroy all that was made from it first. Like every
// function here that destroys something, it accepts NULL.
TRD_API void trd_device_close(trd_device *device);

// Valid until the device is closed.
TRD_API const trd_device_info *trd_device_get_info(const trd_device *device);

// Bytes that the library now holds on the device, spare room in its allocations included.
TRD_API uint64_t trd_device_memory_used(const trd_device *device);

// Returns when all that was launched or submitted has finished.
TRD_API trd_status trd_device_wait(trd_device *device, trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
