// Checking a call's tensors, once, at the door. Everything below trusts them.
#ifndef TRD_OPS_DOOR_H
#define TRD_OPS_DOOR_H

#include <inttypes.h>
#include <string.h>

#include "common/fail.h"
#include "drivers/driver.h"
#include "kernels/blocks.h"

#define TRD_REFUSE(door, ...) TRD_FAIL((door)->error, TRD_INVALID, __VA_ARGS__)

// How an operator uses a tensor.
enum {
    TRD_READS = 0,
    TRD_WRITES = 1 << 0,
    TRD_IN_PLACE = 1 << 1, // an input that an output may be the very same view as
    TRD_OPTIONAL = 1 << 2,
    TRD_INTEGERS = 1 << 3,   // i32, where the rule is f32, f16 or bf16
    TRD_DENSE_ROWS = 1 << 4, // no gaps along the last axis
    TRD_INDICES = TRD_INTEGERS | TRD_DENSE_ROWS,
    TRD_OR_I64 = 1 << 5, // these allow more types
    TRD_OR_FP8 = 1 << 6,
    TRD_OR_BOOL = 1 << 7,
    TRD_ONLY_F32 = 1 << 8,
    TRD_ANY_TYPE = 1 << 9,
};

enum { TRD_ANY_RANK = 0, TRD_MAX_TENSORS = 14 };

typedef struct trd_access {
    const char *name;
    const trd_tensor *tensor; // valid only while the call is being described
    unsigned use;
    uint64_t begin, end; // device addresses
} trd_access;

typedef struct trd_door {
    const trd_backend *backend;
    trd_error *error;
    bool planning; // buffers may be NULL
    trd_access accesses[TRD_MAX_TENSORS];
    size_t count;
} trd_door;

// Checks a tensor's type, rank, shape, strides and bounds, and notes the memory that it covers.
trd_status trd_door_tensor(trd_door *door, const char *name, const trd_tensor *tensor, int32_t rank,
                           unsigned use);

// The same for a tensor whose shape is known.
trd_status trd_door_shaped(trd_door *door, const char *name, const trd_tensor *tensor, int32_t rank,
                           const int64_t *shape, unsigned use);

// The same for a vector of `length` entries with no gaps.
trd_status trd_door_vector(trd_door *door, const char *name, const trd_tensor *tensor,
                           int64_t length, unsigned use);

// Refuses an output that is sure to overlap another of the tensors that came through the door.
trd_status trd_door_check_overlaps(const trd_door *door);

// Notes the call's scratch, after its tensors, and refuses it if it is within the span of one.
trd_status trd_door_scratch(trd_door *door, uint64_t address, uint64_t size);

// Refuses an enumeration's value outside 0 to `last`.
trd_status trd_door_choice(const trd_door *door, const char *name, int value, int last);

trd_status trd_door_epsilon(const trd_door *door, float epsilon);

trd_status trd_door_same_type(const trd_door *door, const char *name, const trd_tensor *tensor,
                              const char *other_name, const trd_tensor *other);

// Checks the vector that says where packed sequences begin.
trd_status trd_door_starts(trd_door *door, const char *name, const trd_tensor *starts,
                           unsigned use);

typedef struct trd_shape_text {
    char text[TRD_MAX_RANK * 22 + 2];
} trd_shape_text;

// For messages: "[2, 3]".
trd_shape_text trd_shape_string(int32_t rank, const int64_t *shape);
#define TRD_SHAPE(tensor) (trd_shape_string((tensor)->rank, (tensor)->shape).text)

#endif
