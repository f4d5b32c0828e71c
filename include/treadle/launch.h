// Running operators: at once, from a plan, or from a command list.
//
//     trd_softmax_desc softmax;
//     trd_op_init(&softmax.op, TRD_OP_SOFTMAX, sizeof softmax);
//     softmax.x = softmax.out = scores;
//
//     trd_launch(device, NULL, &softmax.op, &error);         // once
//
//     trd_plan_create(device, &softmax.op, &plan, &error);   // often, with no allocation
//     trd_launch(device, plan, &softmax.op, &error);
//
//     trd_commands_create(device, &commands, &error);        // many operators, replayed
//     trd_record(commands, plan, &softmax.op, &error);
//     trd_commands_submit(commands, &error);
//     trd_commands_wait(commands, &error);
//
// Work on a device takes effect in the order it was given. It may still be running when the call
// that gave it returns. Descriptors are read during the call and need not outlive it.
#ifndef TREADLE_LAUNCH_H
#define TREADLE_LAUNCH_H

#include "treadle/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

// The caller passes `scratch` with each launch, so planning reserves none.
#define TRD_OP_CALLER_SCRATCH 1U

// The first member of every operator's descriptor (treadle/operators.h).
typedef struct trd_op {
    uint32_t size;  // of the whole descriptor
    uint32_t kind;  // a TRD_OP_ value
    uint64_t flags; // default 0
    // Forces a kernel variant, for tests and tuning. Default NULL: the fastest. The names are those
    // that `treadle check` prints; they may change from one release to the next.
    const char *variant;
    // Working memory of trd_plan_scratch_size() bytes, at a multiple of 256 and outside the span of
    // each tensor. Default NULL: the device's own, which all its operators share.
    trd_buffer *scratch;
    uint64_t scratch_offset;
} trd_op;

// Fills the descriptor of `size` bytes that begins with `op` with the defaults of its kind.
TRD_API void trd_op_init(trd_op *op, uint32_t kind, size_t size);

// A choice of kernels for an operator, compiled and ready.
typedef struct trd_plan trd_plan;

// Plans for the largest shapes that you will launch. The tensors' buffers may still be NULL.
TRD_API trd_status trd_plan_create(trd_device *device, const trd_op *op, trd_plan **plan,
                                   trd_error *error);

// Work that was launched or recorded with the plan does not need it any more.
TRD_API void trd_plan_destroy(trd_plan *plan);

TRD_API uint64_t trd_plan_scratch_size(const trd_plan *plan);

// The name of the kernel variant that the plan runs.
TRD_API const char *trd_plan_variant(const trd_plan *plan);

// Starts an operator.
//
// With a plan, this neither compiles, allocates nor waits, unless the device is many launches
// behind. `op` may then differ from the planned one in its buffers and weights, in offsets and
// strides that are as well aligned (up to 16 bytes), and by having fewer rows, tokens or sequences.
// Any change that the plan cannot serve is TRD_INVALID. With `plan` NULL, the call plans first.
TRD_API trd_status trd_launch(trd_device *device, const trd_plan *plan, const trd_op *op,
                              trd_error *error);

// Operators recorded once and submitted any number of times. Addresses and shapes are fixed by
// recording; what the tensors hold, lengths and positions included, is read on each submission.
typedef struct trd_commands trd_commands;

TRD_API trd_status trd_commands_create(trd_device *device, trd_commands **commands,
                                       trd_error *error);

// Waits for the list's last submission first.
TRD_API void trd_commands_destroy(trd_commands *commands);

// Appends an operator, under the rules of trd_launch. Operators that touch different memory may run
// side by side. With `plan` NULL, the kernels that the list lacks are compiled in parallel when it
// is first submitted. A failure leaves the list as it was.
TRD_API trd_status trd_record(trd_commands *commands, const trd_plan *plan, const trd_op *op,
                              trd_error *error);

// Starts the list. If its last submission is still running, this waits for that one first.
TRD_API trd_status trd_commands_submit(trd_commands *commands, trd_error *error);

// Returns when the list's last submission has finished; later work may still be running.
TRD_API trd_status trd_commands_wait(trd_commands *commands, trd_error *error);

// Waits likewise, then gives the time that the submission took, by the device's own clock.
TRD_API trd_status trd_commands_seconds(trd_commands *commands, double *seconds, trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
