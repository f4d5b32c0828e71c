// A stand-in for NVIDIA's libcuda.so.1, for machines with no GPU. It keeps memory on the host and
// runs no kernel, but holds each call to the rules in CUDA's documentation. A test links it, so
// the driver finds it already loaded.
#ifndef TRD_TESTS_CUDA_STAND_IN_H
#define TRD_TESTS_CUDA_STAND_IN_H

#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(default)
#include "drivers/cuda/edges.h"

typedef struct stand_in_state {
    // For the test to set.
    int capability;    // 90 for an H100
    int version;       // of the driver, or 0 for 12040
    int units;         // or 0 for all that the card has
    CUresult failure;  // if not 0, every call that can fail gives this, as after a fault or a fork
    int shared_bytes;  // that a group may have
    int failing_call;  // counted from 1 over the calls that can fail; 0 for none
    const char *ptxas; // if not NULL, it must accept each kernel once for each capability

    atomic_int calls, objects, launches, overlaps; // the last are launches that may start early
    CUstream last_stream;                          // of a launch
} stand_in_state;

extern stand_in_state stand_in;

// Treadle asks for the version that CUDA 12.0 has.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
#pragma GCC visibility pop

// The rest is for the stand-in's own files.

// Says why on standard error and aborts, unless `rule` holds.
#define INSIST(rule) ((rule) ? (void)0 : stand_in_complain(__func__, #rule))
_Noreturn void stand_in_complain(const char *function, const char *rule);

// Opens each call that can fail. All but those that describe devices need a current context.
#define MAY_FAIL()                                                                                 \
    if (++stand_in.calls == stand_in.failing_call || stand_in.failure)                             \
    return stand_in.failure ? stand_in.failure : CUDA_ERROR_OUT_OF_MEMORY
#define IN_CONTEXT()                                                                               \
    INSIST(stand_in_is_visited());                                                                 \
    MAY_FAIL()

// Whether the thread has a context, and may allocate and wait while another thread captures.
bool stand_in_is_visited(void);

// Whether the address is in memory that the stand-in has allocated and not freed.
bool stand_in_holds(const void *address);

// The rules for a kernel, whether it is launched or in a graph.
void stand_in_check_groups(CUfunction function, unsigned groups, unsigned threads, unsigned shared);
void stand_in_check_cluster(unsigned groups, const CUlaunchAttributeValue *cluster);
void stand_in_check_overlap(CUfunction function);

// Zeroed memory that counts among `objects`.
void *stand_in_make(size_t size);
CUresult stand_in_drop(void *object);

struct CUstream_st {
    bool capturing;
};

#endif
