// Timing an operator: random tensors and weights for it, and replaying it under the device's clock.
#ifndef TRD_CLI_BENCH_RIG_H
#define TRD_CLI_BENCH_RIG_H

#include "cli/bench/bench.h"
#include "common/array.h"
#include "common/random.h"
#include "treadle/launch.h"

// Start with `bench` and `error` set. After a failure, which `status` keeps, the calls do nothing.
typedef struct trd_rig {
    const trd_bench *bench;
    trd_error *error;
    trd_status status;
    trd_random random;
    TRD_ARRAY(trd_buffer *) buffers;
    TRD_ARRAY(trd_weights *) weights;
} trd_rig;

// What an operator's tensors hold, unless the case says otherwise.
trd_type trd_rig_type(const trd_bench *bench);

// How many sets of inputs of that many bytes are more than any cache holds.
size_t trd_rig_turns(double bytes);

// A tensor that holds `data`, or random numbers if that is NULL.
trd_tensor trd_rig_tensor(trd_rig *rig, trd_type type, int32_t rank, const int64_t *shape,
                          const void *data);

// Appends `copies` matrices of random numbers, in the bench's format, to `weights`.
void trd_rig_weights(trd_rig *rig, int64_t outputs, int64_t inputs, size_t copies);

// Points `op` at the inputs for its `turn`.
typedef void trd_rig_turn(const trd_rig *rig, trd_op *op, size_t turn);

// Times `op` on the variants that the bench asks for, and reports each with the counts in `result`.
// With `turn`, it goes through `turns` sets of inputs, so that no cache can hold them. Then
// releases the rig.
trd_status trd_rig_finish(trd_rig *rig, trd_op *op, trd_rig_turn *turn, size_t turns,
                          trd_bench_result result);

#endif
