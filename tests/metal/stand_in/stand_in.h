// A stand-in for Metal and the Objective-C runtime, for x86-64 Linux. It runs the generated Metal
// source on the CPU, and takes the liberties that Metal may take:
//
// - Work does not run until it is waited for.
// - A concurrent encoder's dispatches run backwards between barriers, and so do groups.
// - A SIMD group runs as far as it can before the next one starts.
// - A buffer's GPU address is not its host address, and faults unless the encoder declares its use.
// - Threadgroup memory starts as NaNs, and f32 arithmetic flushes subnormals.
//
// What a kernel or a dispatch does wrong fails its command buffer. Misusing an object aborts.
#ifndef TRD_TESTS_METAL_STAND_IN_H
#define TRD_TESTS_METAL_STAND_IN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct stand_in_state {
    // For tests to set.
    bool before_metal_3;
    long next_error;     // the MTLCommandBufferError of the next command buffer to run, if not 0
    atomic_long refusal; // with N > 0, the Nth request for one of the GPU's objects gives nil
    // For tests to read.
    atomic_size_t objects; // alive
    size_t commits;
} stand_in_state;

extern stand_in_state stand_in;

#endif
