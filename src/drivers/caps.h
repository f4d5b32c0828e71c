// What a device can do, as plain values: all that choosing a kernel may depend on.
#ifndef TRD_DRIVERS_CAPS_H
#define TRD_DRIVERS_CAPS_H

#include <stddef.h>
#include <stdint.h>

#include "treadle/status.h"

// Bits of trd_caps.features and of trd_variant.needs.
enum {
    TRD_ON_CPU = 1 << 0,
    TRD_ON_VULKAN = 1 << 1,
    TRD_ON_CUDA = 1 << 2,
    TRD_ON_METAL = 1 << 3, // comes with TRD_ON_VULKAN, since it runs the same rows
    TRD_BACK_ENDS = TRD_ON_CPU | TRD_ON_VULKAN | TRD_ON_CUDA | TRD_ON_METAL,

    TRD_HAS_AVX2 = 1 << 8,              // with FMA and F16C
    TRD_HAS_SUBGROUPS = 1 << 9,         // shuffles, in full subgroups of a known size
    TRD_HAS_SUBGROUP_CONTROL = 1 << 10, // a pipeline can demand that size, vote and broadcast
    TRD_HAS_NATIVE_F16 = 1 << 11,       // its f16 conversions round to even and keep subnormals
    TRD_HAS_COOPMAT = 1 << 12,          // square f16 matrices that a subgroup shares
    TRD_HAS_COOPMAT2 = 1 << 13,         // matrices that a workgroup shares, with tensor loads
    TRD_HAS_BF16_MATRICES = 1 << 14,    // those two in bf16 as well

    TRD_HAS_AVX512 = 1 << 15,      // F, BW, DQ and VL
    TRD_HAS_AVX512_VNNI = 1 << 16, // dot products of bytes
    TRD_HAS_AVX512_BF16 = 1 << 17, // and of pairs of bf16
    TRD_HAS_AMX = 1 << 18,         // tiles of bf16
    TRD_HAS_NEON = 1 << 19,
    TRD_HAS_NEON_DOT = 1 << 20, // dot products of bytes
    TRD_HAS_SM90 = 1 << 24,     // CUDA's clusters, bulk copies, FP8 casts and overlapping launches
    TRD_HAS_WGMMA = 1 << 25,    // Hopper's own matrix instructions, which later cards lack
};

typedef struct trd_caps {
    uint32_t features;
    uint32_t units;         // multiprocessors or CPU threads: groups that run at full speed at once
    uint32_t max_threads;   // in a group
    uint32_t shared_bytes;  // of fast memory for a group
    uint32_t subgroup_size; // 1 without TRD_HAS_SUBGROUPS
    uint32_t matrix_size;   // rows and columns of a TRD_HAS_COOPMAT matrix
    // The most work, in multiply-adds without matrix units, to put in one submission: far less than
    // the two seconds after which a GPU's watchdog resets it.
    double submission_work;
} trd_caps;

// Writes the names of the optional features among `features`, between commas.
void trd_features_print(uint32_t features, char *text, size_t size);

// The reverse. `text` may be NULL.
trd_status trd_features_parse(const char *text, uint32_t *features, trd_error *error);

#endif
