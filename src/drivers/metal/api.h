// The part of Metal that the driver uses, called through the Objective-C runtime. Both are opened
// at run time, so the build needs none of Apple's headers. Names and values are metal-cpp's.
#ifndef TRD_DRIVERS_METAL_API_H
#define TRD_DRIVERS_METAL_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/fail.h"

typedef struct objc_object *trd_id;
typedef struct objc_selector *trd_selector;

typedef struct trd_mtl_size {
    size_t width, height, depth;
} trd_mtl_size;

enum {
    TRD_MTL_FAMILY_APPLE7 = 1007, // the M1
    TRD_MTL_FAMILY_METAL3 = 5001,
    TRD_MTL_LANGUAGE_3_0 = 3 << 16,
    TRD_MTL_TYPE_UINT = 33,
    TRD_MTL_STORAGE_SHARED = 0, // as a storage mode, and as a buffer's options
    TRD_MTL_USAGE_READ_WRITE = 1 | 2,
    TRD_MTL_DISPATCH_CONCURRENT = 1,
    TRD_MTL_SCOPE_BUFFERS = 1,
    TRD_MTL_STATUS_COMPLETED = 4,
    TRD_MTL_ERROR_OUT_OF_MEMORY = 8,
};

// The result, our name, the selector and the parameters of each method. NSUInteger is size_t.
// clang-format off
#define TRD_SELF trd_id, trd_selector
#define TRD_MTL_METHODS(X)                                                                         \
    /* Foundation */                                                                               \
    X(trd_id, create, "new", (TRD_SELF))                                                           \
    X(trd_id, retain, "retain", (TRD_SELF))                                                        \
    X(void, release, "release", (TRD_SELF))                                                        \
    X(trd_id, autorelease, "autorelease", (TRD_SELF))                                              \
    X(trd_id, string, "stringWithUTF8String:", (TRD_SELF, const char *))                           \
    X(const char *, utf8, "UTF8String", (TRD_SELF))                                                \
    X(size_t, count, "count", (TRD_SELF))                                                          \
    X(trd_id, object_at, "objectAtIndex:", (TRD_SELF, size_t))                                     \
    X(long, code, "code", (TRD_SELF))                                                              \
    X(trd_id, description, "localizedDescription", (TRD_SELF))                                     \
    /* MTLDevice */                                                                                \
    X(trd_id, name, "name", (TRD_SELF))                                                            \
    X(bool, supports, "supportsFamily:", (TRD_SELF, long))                                         \
    X(uint64_t, working_set, "recommendedMaxWorkingSetSize", (TRD_SELF))                           \
    X(size_t, max_buffer, "maxBufferLength", (TRD_SELF))                                           \
    X(size_t, max_shared, "maxThreadgroupMemoryLength", (TRD_SELF))                                \
    X(trd_id, new_queue, "newCommandQueue", (TRD_SELF))                                            \
    X(trd_id, new_buffer, "newBufferWithLength:options:", (TRD_SELF, size_t, size_t))              \
    X(trd_id, new_library, "newLibraryWithSource:options:error:",                                  \
      (TRD_SELF, trd_id, trd_id, trd_id *))                                                        \
    X(trd_id, new_pipeline, "newComputePipelineStateWithDescriptor:options:reflection:error:",     \
      (TRD_SELF, trd_id, size_t, trd_id *, trd_id *))                                              \
    /* MTLBuffer; a queue has a device too */                                                      \
    X(trd_id, device, "device", (TRD_SELF))                                                        \
    X(size_t, length, "length", (TRD_SELF))                                                        \
    X(size_t, allocated_size, "allocatedSize", (TRD_SELF))                                         \
    X(size_t, storage_mode, "storageMode", (TRD_SELF))                                             \
    X(void *, contents, "contents", (TRD_SELF))                                                    \
    X(uint64_t, gpu_address, "gpuAddress", (TRD_SELF))                                             \
    /* From MTLCompileOptions to MTLComputePipelineState */                                        \
    X(void, set_fast_math, "setFastMathEnabled:", (TRD_SELF, bool))                                \
    X(void, set_language, "setLanguageVersion:", (TRD_SELF, size_t))                               \
    X(void, set_constant, "setConstantValue:type:atIndex:",                                        \
      (TRD_SELF, const void *, size_t, size_t))                                                    \
    X(trd_id, new_function, "newFunctionWithName:constantValues:error:",                           \
      (TRD_SELF, trd_id, trd_id, trd_id *))                                                        \
    X(void, set_function, "setComputeFunction:", (TRD_SELF, trd_id))                               \
    X(void, set_max_threads, "setMaxTotalThreadsPerThreadgroup:", (TRD_SELF, size_t))              \
    X(size_t, max_threads, "maxTotalThreadsPerThreadgroup", (TRD_SELF))                            \
    X(size_t, simd_width, "threadExecutionWidth", (TRD_SELF))                                      \
    /* MTLCommandQueue and MTLCommandBuffer */                                                     \
    X(trd_id, command_buffer, "commandBuffer", (TRD_SELF))                                         \
    X(trd_id, encoder, "computeCommandEncoderWithDispatchType:", (TRD_SELF, size_t))               \
    X(void, commit, "commit", (TRD_SELF))                                                          \
    X(void, wait, "waitUntilCompleted", (TRD_SELF))                                                \
    X(size_t, status, "status", (TRD_SELF))                                                        \
    X(trd_id, error, "error", (TRD_SELF))                                                          \
    X(double, start_time, "GPUStartTime", (TRD_SELF))                                              \
    X(double, end_time, "GPUEndTime", (TRD_SELF))                                                  \
    /* MTLComputeCommandEncoder */                                                                 \
    X(void, use, "useResources:count:usage:", (TRD_SELF, const trd_id *, size_t, size_t))          \
    X(void, set_pipeline, "setComputePipelineState:", (TRD_SELF, trd_id))                          \
    X(void, set_bytes, "setBytes:length:atIndex:", (TRD_SELF, const void *, size_t, size_t))       \
    X(void, dispatch, "dispatchThreadgroups:threadsPerThreadgroup:",                               \
      (TRD_SELF, trd_mtl_size, trd_mtl_size))                                                      \
    X(void, barrier, "memoryBarrierWithScope:", (TRD_SELF, size_t))                                \
    X(void, end_encoding, "endEncoding", (TRD_SELF))
// clang-format on

// Each `call` is objc_msgSend, which must be called with the method's own prototype.
#define TRD_MTL_MEMBER(result, name, text, parameters)                                             \
    struct {                                                                                       \
        result(*call) parameters; /* NOLINT(bugprone-macro-parentheses) */                         \
        trd_selector selector;                                                                     \
    } name; /* NOLINT(bugprone-macro-parentheses) */

typedef struct trd_mtl_api {
    trd_id (*copy_devices)(void);
    trd_id (*class_named)(const char *name);
    // Metal leaves objects to the thread's pool, so every way into the driver brings one.
    void *(*push_pool)(void);
    void (*pop_pool)(void *pool);
    TRD_MTL_METHODS(TRD_MTL_MEMBER)
} trd_mtl_api;

// [object method], and [object method:...]. A message to NULL does nothing, and gives 0.
#define TRD_ASK(mtl, object, method) (mtl)->method.call(object, (mtl)->method.selector)
#define TRD_SEND(mtl, object, method, ...)                                                         \
    (mtl)->method.call(object, (mtl)->method.selector, __VA_ARGS__)

trd_status trd_mtl_api_open(trd_mtl_api *mtl, trd_error *error);

// The words of an NSError, which may be NULL. They last as long as the pool.
const char *trd_mtl_reason(const trd_mtl_api *mtl, trd_id failure);

#endif
