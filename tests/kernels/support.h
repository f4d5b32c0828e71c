// What the kernel library's tests share: a device, short-lived tensors on it, and assertions.
#ifndef TRD_TESTS_KERNELS_SUPPORT_H
#define TRD_TESTS_KERNELS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/numbers.h"
#include "treadle/experimental.h"

// The state of a test. The buffers and weights made through it last until the test ends.
typedef struct fixture {
    const char *device_name;
    trd_device *device;
    trd_error error;
    trd_buffer *buffers[128];
    trd_weights *weights[16];
    size_t buffer_count, weights_count;
} fixture;

// Runs the tests on the device that the first argument names, or on the CPU. Returns the exit
// status, which is CTest's "skipped" if the device is missing.
int run_on_device(int argc, char **argv, const struct CMUnitTest *tests, size_t count);

// Destroys the buffers and weights now.
void release_memory(fixture *f);

trd_buffer *new_buffer(fixture *f, uint64_t size, trd_memory memory);

// A tensor of zeros in a buffer of just its size.
trd_tensor new_tensor(fixture *f, trd_type type, int32_t rank, const int64_t *shape);
#define TENSOR_OF(f, type, ...)                                                                    \
    new_tensor(f, type, TRD_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})
#define FLOATS(...) TENSOR_OF(f, TRD_F32, __VA_ARGS__)
#define INTEGERS(...) TENSOR_OF(f, TRD_I32, __VA_ARGS__)
#define HALVES(...) TENSOR_OF(f, TRD_F16, __VA_ARGS__)

// A tensor with no buffer, which is enough for a plan.
#define UNBOUND(type, ...)                                                                         \
    trd_tensor_of(NULL, 0, type, TRD_COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

// Weights of `type` that are all `value`.
trd_weights *new_weights(fixture *f, trd_type type, int64_t outputs, int64_t inputs, float value);

// These take a tensor with no gaps, and move its bytes as they are.
void write_bytes(fixture *f, trd_tensor tensor, const void *bytes);
void read_bytes(fixture *f, trd_tensor tensor, void *bytes);

// These take a tensor with no gaps, and convert between its type and f32.
void write_tensor(fixture *f, trd_tensor tensor, const float *values);
void fill_tensor(fixture *f, trd_tensor tensor, float value);
void read_tensor(fixture *f, trd_tensor tensor, float *values);

trd_elementwise_desc elementwise(trd_function function, trd_tensor out, trd_tensor a, trd_tensor b);
#define NO_TENSOR ((trd_tensor){0})

#define assert_ok(f, call) assert_status_at(call, &(f)->error, TRD_OK, "", __FILE__, __LINE__)

// The call fails with `status`, and its message holds each of the space-separated `words`. A number
// must stand alone: "12" is not found in "128".
#define assert_fails(f, call, status, words)                                                       \
    assert_status_at(call, &(f)->error, status, words, __FILE__, __LINE__)

// The tensor holds these f32 values, to within 1e-5 of each.
#define assert_holds(f, tensor, ...)                                                               \
    assert_holds_at(f, tensor, (const float[]){__VA_ARGS__},                                       \
                    TRD_COUNT(((const float[]){__VA_ARGS__})), __FILE__, __LINE__)

// Likewise, with one value for every element.
#define assert_all(f, tensor, value)                                                               \
    assert_holds_at(f, tensor, (const float[]){value}, 1, __FILE__, __LINE__)

void assert_status_at(trd_status got, trd_error *error, trd_status status, const char *words,
                      const char *file, int line);
void assert_holds_at(fixture *f, trd_tensor tensor, const float *values, size_t count,
                     const char *file, int line);

#endif
