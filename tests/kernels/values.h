// Shapes and numbers written in place, for the tests of the references.
#ifndef TRD_TESTS_KERNELS_VALUES_H
#define TRD_TESTS_KERNELS_VALUES_H

#include <math.h>

#include "support.h"

#define SHAPE(...) UNBOUND(TRD_F32, __VA_ARGS__)
#define VALUES(...) ((const double[]){__VA_ARGS__})
#define assert_values(got, ...)                                                                    \
    assert_values_at(got, VALUES(__VA_ARGS__), TRD_COUNT(VALUES(__VA_ARGS__)), __LINE__)

static inline void assert_values_at(const double *got, const double *expected, size_t count,
                                    int line)
{
    for (size_t i = 0; i < count; i++)
        if (got[i] != expected[i] && !(fabs(got[i] - expected[i]) < 1e-9))
            fail_msg("line %d: value %zu is %.12g, not %.12g", line, i, got[i], expected[i]);
}

#endif
