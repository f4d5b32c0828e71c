// A kernel as a driver sees it: code, a tile and some constants, run as a row of groups.
#ifndef TRD_DRIVERS_KERNEL_H
#define TRD_DRIVERS_KERNEL_H

#include <stdalign.h>
#include <stdbool.h>

#include "drivers/caps.h"
#include "treadle/tensor.h"

enum {
    TRD_MAX_CONSTANTS = 12,
    TRD_MAX_PARAMS = 544, // bytes
    TRD_MAX_MAPS = 4,
    TRD_MAP_AXES = 5,
};

// The piece of a problem that one group owns: `m` rows by `n` columns, where 0 columns means all of
// them. A sum is taken `k` terms at a time.
typedef struct trd_tile {
    uint32_t m, n, k;
    uint32_t threads; // 0 on the CPU, where a group is one call
    // For kernels on subgroup matrices: how many subgroups divide each of the three axes.
    uint32_t parts_m, parts_n, parts_k;
} trd_tile;

// A GPU kernel, embedded by the build: SPIR-V's words, or PTX as a string.
typedef struct trd_code {
    const void *data;
    size_t size; // in bytes; 0 if the build had to leave it out
} trd_code;

// What a CPU kernel is called with, once for each group.
typedef struct trd_group {
    const void *params;
    const void *constants;
    const trd_tile *tile;
    uint32_t index;
    void *shared; // trd_caps.shared_bytes of the thread's own, 64-byte aligned, holding anything
    // A kernel may save work with these. The thread ran group `previous` of this dispatch last, and
    // `shared` is as that left it; or it is -1. Its next is most likely `threads` further on.
    int64_t previous;
    uint32_t threads;
} trd_group;

typedef void trd_host_kernel(const trd_group *group);

// All that a pipeline is compiled from. It has no padding, so two can be compared as bytes.
typedef struct trd_kernel {
    const trd_code *code;
    trd_host_kernel *host;
    trd_tile tile;
    uint32_t expects; // the properties of the problem that the kernel may count on
    uint32_t constants[TRD_MAX_CONSTANTS];
    size_t shared_bytes; // that a group takes; a CUDA kernel gets them as dynamic shared memory
} trd_kernel;

typedef struct trd_pipeline {
    trd_kernel kernel;
    const char *name;
    bool loaded;
    void *handle; // the driver's
} trd_pipeline;

// A tensor as CUDA's bulk copies see it. They move a box of it, in which entries outside the tensor
// read as zeros and are not written. Axis 0 is the fastest and has no gaps.
typedef struct trd_tensor_map {
    uint64_t address;               // a multiple of 16
    uint64_t strides[TRD_MAP_AXES]; // bytes, in multiples of 16; that of axis 0 is not read
    uint32_t shape[TRD_MAP_AXES], box[TRD_MAP_AXES];
    uint32_t rank;
    trd_type type;
    uint32_t swizzle; // in shared memory: 0, or 32, 64 or 128 bytes
} trd_tensor_map;

// What a launch may have besides its parameter block, on a device with TRD_HAS_SM90.
typedef struct trd_extras {
    uint32_t cluster; // of this many neighbouring groups, up to 8; 0 for none
    uint32_t map_count;
    trd_tensor_map maps[TRD_MAX_MAPS]; // the kernel's second argument
} trd_extras;

// One run of a pipeline over the groups from `first_group` on.
typedef struct trd_dispatch {
    trd_pipeline *pipeline;
    uint32_t first_group, groups;
    bool barrier; // all earlier dispatches must finish first
    bool cut;     // begin a new submission here
    uint32_t params_size;
    alignas(8) unsigned char params[TRD_MAX_PARAMS];
    trd_extras extras;
} trd_dispatch;

#endif
