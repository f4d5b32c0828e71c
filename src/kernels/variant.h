// A kernel variant is a table row. Planning, `treadle check` and `treadle bench` walk the same
// rows.
#ifndef TRD_KERNELS_VARIANT_H
#define TRD_KERNELS_VARIANT_H

#include "common/numbers.h"
#include "drivers/kernel.h"

typedef struct trd_pass trd_pass;

typedef struct trd_variant {
    const char *name;
    uint32_t needs;   // the back end and features that the device must have
    uint32_t expects; // the properties that the problem must have; see the operator's params.h
    const trd_code *code;
    trd_host_kernel *host;
    // A tile with `parts_m` set is given for 16x16 matrices and leaves `threads` to the device.
    trd_tile tile;
    // What the choice among rows goes by; only ratios within one back end matter, and the earlier
    // row wins a tie. `speed` is multiply-adds (or elements) a nanosecond on one busy unit, and
    // `delay` the least nanoseconds that a group takes for a step of `tile.k`.
    float speed, delay;
    // The bytes of shared memory that a group takes, if that could be more than a device has. On
    // CUDA it is also how much dynamic shared memory the kernel gets.
    uint32_t (*shared_bytes)(const trd_tile *tile, const void *constants, const trd_caps *caps);
    // Kernels that the operator may run before and after this one.
    const struct trd_variant *prelude, *postlude;
    uint32_t groups_per_unit; // that keep the device busy, for an operator that splits its sums
    bool self_sufficient;     // the kernel can do the work of its prelude and postlude
    float edge_cost;          // how many times longer a tile takes that lacks rows, if it does
    uint32_t cluster;   // the most groups that can share the sum of a tile, and join it themselves
    int64_t least_rows; // that a CPU kernel works on at a time, if that is more than 1
    // Has the last word on the kernel's pass: its groups, its arguments and its extras.
    void (*adjust)(trd_pass *pass, const trd_caps *caps);
} trd_variant;

// The rows for one back end, or for one level of CPU instructions. An operator's variants are a
// list of these tables that ends with NULL.
typedef struct trd_variant_table {
    const trd_variant *rows;
    size_t count;
} trd_variant_table;

#endif
