// Between the stand-in, which is C, and a kernel, which is Metal source compiled as C++.
#ifndef TRD_TESTS_METAL_KERNEL_H
#define TRD_TESTS_METAL_KERNEL_H

#include <stddef.h>
#include <stdint.h>

enum { SIMD_WIDTH = 32, MAX_THREADS = 1024, SHARED_BYTES = 32768, CONSTANT_IDS = 32 };

// Values by id, with a bit for each that was given.
typedef struct constant_set {
    uint32_t values[CONSTANT_IDS], given;
} constant_set;

typedef struct constants {
    constant_set macros, functions;
} constants;

typedef struct kernel {
    const char *source;        // as the driver must give it, after its macros
    size_t binding, push_size; // of its one argument
    // Sets its constants, and returns the bytes of `shared_memory` that it then takes.
    size_t (*specialize)(const constants *constants);
    void (*run)(const void *push, uint32_t group_index, uint32_t thread_index);
    struct kernel *next;
} kernel;

typedef uint32_t lane_bits __attribute__((vector_size(16)));

#ifdef __cplusplus
extern "C" {
#endif

extern unsigned char shared_memory[SHARED_BYTES];

void add_kernel(kernel *added);

// For a running kernel. `line` tells one barrier from another.
void wait_for_group(int line);
void wait_for_simd_group(int line);
lane_bits shuffle_xor(lane_bits mine, uint32_t mask);
__attribute__((noreturn)) void fault(const char *what);

#ifdef __cplusplus
}
#endif
#endif
