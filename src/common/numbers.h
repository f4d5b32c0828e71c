// Small integer arithmetic.
#ifndef TRD_COMMON_NUMBERS_H
#define TRD_COMMON_NUMBERS_H

#include <stdint.h>

#define TRD_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t trd_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t trd_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t trd_clamp(int64_t value, int64_t low, int64_t high)
{
    return trd_min(trd_max(value, low), high);
}

static inline int64_t trd_ceil_div(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline int64_t trd_round_up(int64_t value, int64_t multiple)
{
    return trd_ceil_div(value, multiple) * multiple;
}

#endif
