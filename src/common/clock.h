// The host's clock.
#ifndef TRD_COMMON_CLOCK_H
#define TRD_COMMON_CLOCK_H

#include <time.h>

// Seconds since some fixed moment. It never goes back.
static inline double trd_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
