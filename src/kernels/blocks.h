// What the parameter blocks are made of. This file and each operator's params.h are C, GLSL and
// CUDA at once, so a block is defined once. Blocks hold only scalars and arrays of them, widest
// first, which the languages lay out alike.
#ifndef TRD_KERNELS_BLOCKS_H
#define TRD_KERNELS_BLOCKS_H

// A kernel's constants are fixed when its pipeline is compiled: specialization constants in GLSL,
// late values in CUDA, a struct in C. They follow from types and options, never from a size that a
// launch may lower. List them as `#define X_CONSTANTS(X) X(0, first) X(1, second)`.
#ifdef VULKAN
#define TRD_CONSTANT(id, name) layout(constant_id = id) const uint name = 1;
#define TRD_CONSTANTS(type, list) list(TRD_CONSTANT) const uint type = 0
#define TRD_BLOCK(type) struct type
#define TRD_MIRROR(name, value) const uint name = value
#define TRD_SHARED
#define TRD_AS(type, value) type(value)
#elif defined(__CUDACC__)
#include "kernels/cuda/late.cuh"
#include "treadle/treadle.h"
#define TRD_CONSTANT(id, name) TRD_LATE(id, name);
#define TRD_CONSTANTS(type, list) list(TRD_CONSTANT) struct type
#define TRD_BLOCK(type) struct type
#define TRD_MIRROR(name, value) static_assert((name) == (value))
#define TRD_SHARED INLINE
#define TRD_AS(type, value) type(value)
#else
#include "treadle/treadle.h"
#define TRD_CONSTANT(id, name) uint32_t name;
#define TRD_CONSTANTS(type, list)                                                                  \
    TRD_BLOCK(type)                                                                                \
    {                                                                                              \
        list(TRD_CONSTANT)                                                                         \
    }
#define TRD_BLOCK(type)                                                                            \
    typedef struct type type;                                                                      \
    struct type // NOLINT(bugprone-macro-parentheses)
// Gives GLSL a value from the public headers, and has C check it.
#define TRD_MIRROR(name, value) _Static_assert((name) == (value), #name " has moved")
// For functions that are written in what the languages have in common.
#define TRD_SHARED static inline
#define TRD_AS(type, value) ((type)(value))
#endif

TRD_MIRROR(TRD_NONE, 0);
TRD_MIRROR(TRD_F32, 1);
TRD_MIRROR(TRD_F16, 2);
TRD_MIRROR(TRD_BF16, 3);
TRD_MIRROR(TRD_I32, 4);
TRD_MIRROR(TRD_I64, 5);
TRD_MIRROR(TRD_BOOL, 6);
TRD_MIRROR(TRD_E4M3, 7);
TRD_MIRROR(TRD_E5M2, 8);

TRD_MIRROR(TRD_ACTIVATION_NONE, 0);
TRD_MIRROR(TRD_ACTIVATION_SILU, 1);
TRD_MIRROR(TRD_ACTIVATION_GELU, 2);
TRD_MIRROR(TRD_ACTIVATION_GELU_TANH, 3);
TRD_MIRROR(TRD_ACTIVATION_RELU, 4);

// A property that a problem can have and a variant can expect; an operator may add its own. Every
// row that the kernel touches is a whole number of quads: four elements side by side, aligned to
// their joint size.
#define TRD_QUADS 1U

// Tensors of one shape, taken as `count` rows of `width` elements. A row's number is split over the
// first `axes` entries of `shape`, the fastest first.
#define TRD_ROW_AXES 5
TRD_BLOCK(trd_row_space)
{
    uint32_t count, width, axes;
    uint32_t shape[TRD_ROW_AXES];
};

// Where one of those tensors lies. Strides, and the step from one element to the next, are bytes.
TRD_BLOCK(trd_rows)
{
    uint64_t address;
    uint64_t step;
    uint64_t strides[TRD_ROW_AXES];
};

// A tensor [tokens, heads, width], with strides in bytes.
TRD_BLOCK(trd_heads)
{
    uint64_t address;
    uint64_t token_stride, head_stride;
};

// The keys or the values of many sequences, with strides in bytes. The outer axis is a batch's
// sequences or a cache's pages. A head's entries lie side by side, unless the cache is split: then
// keys are in runs of 16 bytes and values are single entries, `column_stride` apart.
TRD_BLOCK(trd_cache)
{
    uint64_t address;
    uint64_t outer_stride, token_stride, head_stride, column_stride;
};

TRD_SHARED uint64_t trd_cache_address(trd_cache cache, uint32_t outer, uint32_t token,
                                      uint32_t head)
{
    return cache.address + cache.outer_stride * outer + cache.token_stride * token +
           cache.head_stride * head;
}

// How a trd_cache is laid out.
#define TRD_LAYOUT_DENSE 0
#define TRD_LAYOUT_PAGED 1 // token-major
#define TRD_LAYOUT_SPLIT 2

// A matrix of weights [outputs, inputs]. Outputs go in panels of `panel`, which lie side by side
// for each input. Counted in elements, entry (o, i) is at
//
//     (o / panel) * stride + i * step + o % panel
//
// With a panel of 1 that is any strided matrix. Panels wider than 1 have `step` equal to `panel`,
// and are filled out with zeros.
TRD_BLOCK(trd_matrix)
{
    uint64_t address;
    uint32_t stride, step, panel;
    // A power of two that brings the largest entry near the top of f16's range; 0 if not known.
    float f16_scale;
};

#endif
