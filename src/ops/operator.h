// An operator, written once for every back end. It turns a descriptor into a job, and a job, once a
// variant is chosen for it, into passes. Nothing here touches a device.
#ifndef TRD_OPS_OPERATOR_H
#define TRD_OPS_OPERATOR_H

#include "kernels/operators.h"
#include "kernels/pass.h"
#include "ops/door.h"
#include "treadle/experimental.h"

// A checked call, before any variant is chosen.
typedef struct trd_job {
    // Its size, for choosing and for counting groups: `repeats` results of `m` rows and `n`
    // columns, each entry costing `k` steps. With no entry, there is nothing to run.
    int64_t repeats, m, n, k;
    bool divisible;      // groups can share out `k`, so few tiles still keep the device busy
    uint32_t properties; // see the operator's params.h
    trd_arguments arguments;
} trd_job;

enum { TRD_MAX_PASSES = 3 };

typedef struct trd_passes {
    trd_pass items[TRD_MAX_PASSES];
    size_t count;
    uint64_t scratch_size;
    bool uses_scratch; // a call may not, where a smaller one of the same plan would
} trd_passes;

typedef struct trd_operator {
    uint32_t kind;
    const char *name;
    const void *defaults;
    size_t size, first_size; // of the descriptor: now, and in the release that brought it
    const trd_variant_table *const *tables;
    // For each property bit after TRD_QUADS, what a variant that expects it needs.
    const char *const *properties;
    // Checks the descriptor, which has every field of today's, and describes the job.
    trd_status (*describe)(const void *desc, trd_door *door, trd_job *job);
    // Optional. `passes` comes as one pass with a group for each tile; this changes that.
    void (*lower)(const trd_job *job, const trd_caps *caps, uint64_t scratch, trd_passes *passes);
} trd_operator;

#define TRD_DECLARE_OPERATOR(name) extern const trd_operator trd_##name##_operator;
TRD_OPERATORS(TRD_DECLARE_OPERATOR)

// Finds the operator of `op`, and describes its job.
trd_status trd_describe(const trd_op *op, trd_door *door, const trd_operator **operation,
                        trd_job *job);

// NULL if there is none of that kind.
const trd_operator *trd_operator_of(uint32_t kind);

#endif
