// For tests that make a descriptor which plans, and then spoil one field at a time.
#ifndef TRD_TESTS_KERNELS_REFUSALS_H
#define TRD_TESTS_KERNELS_REFUSALS_H

#include "support.h"

static inline trd_status plan(fixture *f, const void *desc)
{
    trd_plan *made;
    trd_status status = trd_plan_create(f->device, desc, &made, &f->error);
    assert_int_equal(made != NULL, status == TRD_OK);
    trd_plan_destroy(made);
    return status;
}

// With `field` set to `value`, launching `desc` is invalid.
#define assert_refuses(field, value, words)                                                        \
    do {                                                                                           \
        __typeof__(desc) spoiled = desc;                                                           \
        spoiled.field = value;                                                                     \
        assert_fails(f, trd_launch(f->device, NULL, (trd_op *)&spoiled, &f->error), TRD_INVALID,   \
                     words);                                                                       \
    } while (0)

// Every other entry of the last axis.
static inline trd_tensor with_gaps(trd_tensor tensor)
{
    tensor.shape[tensor.rank - 1] /= 2;
    tensor.strides[tensor.rank - 1] = 2;
    return tensor;
}

#endif
