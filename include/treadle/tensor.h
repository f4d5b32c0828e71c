// Memory: buffers, the tensors that view them, and weights.
//
//     trd_buffer *buffer;
//     trd_buffer_create(device, sizeof values, TRD_MEMORY_DEVICE, &buffer, &error);
//     trd_buffer_write(buffer, 0, values, sizeof values, &error);
//     trd_tensor matrix = trd_tensor_of(buffer, 0, TRD_F32, 2, (int64_t[]){rows, columns});
//     trd_tensor left = trd_tensor_slice(matrix, 1, 0, columns / 2);
//
// The functions on types and tensors compute on values alone and may be called from any thread.
#ifndef TREADLE_TENSOR_H
#define TREADLE_TENSOR_H

#include "treadle/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum trd_type {
    TRD_NONE = 0, // marks an optional tensor that is left out
    TRD_F32 = 1,
    TRD_F16 = 2,
    TRD_BF16 = 3,
    TRD_I32 = 4,
    TRD_I64 = 5,
    TRD_BOOL = 6, // a byte, which is true unless it is 0
    // FP8, for caches. A number is first computed in f32. Storing it rounds to nearest even, makes
    // NaN 0x7F, and turns what is too large, infinities included, into the largest finite value.
    TRD_E4M3 = 7, // up to 448, with no infinity: PyTorch's float8_e4m3fn
    TRD_E5M2 = 8, // up to 57,344
} trd_type;

// "f32", "bf16" and so on.
TRD_API const char *trd_type_name(trd_type type);

// Bytes in an element; 0 for TRD_NONE and for a value that is no type.
TRD_API size_t trd_type_size(trd_type type);

// Converts `count` numbers in host memory between f32, f16 and bf16, rounding to nearest even.
// Neither pointer needs to be aligned.
TRD_API trd_status trd_convert(void *to, trd_type to_type, const void *from, trd_type from_type,
                               size_t count, trd_error *error);

typedef struct trd_buffer trd_buffer;

typedef enum trd_memory {
    TRD_MEMORY_DEVICE = 0, // the fastest for kernels
    TRD_MEMORY_HOST = 1,   // reached by both sides with no copy: for small inputs and results
} trd_memory;

// The content of a new buffer is undefined.
TRD_API trd_status trd_buffer_create(trd_device *device, uint64_t size, trd_memory memory,
                                     trd_buffer **buffer, trd_error *error);

// Waits for the work in flight first. A command list that uses the buffer must not be submitted
// again.
TRD_API void trd_buffer_destroy(trd_buffer *buffer);

// Both copy after all earlier work on the device, and return when the copy is done.
TRD_API trd_status trd_buffer_write(trd_buffer *buffer, uint64_t offset, const void *data,
                                    uint64_t size, trd_error *error);
TRD_API trd_status trd_buffer_read(const trd_buffer *buffer, uint64_t offset, void *data,
                                   uint64_t size, trd_error *error);

// The bytes of a TRD_MEMORY_HOST buffer, and NULL for any other. Work sees what was written before
// it was submitted; the host sees results once it has waited for them.
TRD_API void *trd_buffer_host(const trd_buffer *buffer);

#define TRD_MAX_RANK 6

// A view of a buffer. Element (i, j, ...) lies at `offset` bytes plus i * strides[0] +
// j * strides[1] + ... elements. The offset is a multiple of the element size. No stride is
// negative, and one of 0 repeats an input along its axis. An axis may be empty.
typedef struct trd_tensor {
    trd_buffer *buffer;
    uint64_t offset;
    trd_type type;
    int32_t rank; // 1 to TRD_MAX_RANK
    int64_t shape[TRD_MAX_RANK];
    int64_t strides[TRD_MAX_RANK];
} trd_tensor;

// These three return views. Given a rank, axis or range that is wrong, they return a view that
// every operator refuses.

// A row-major view with no gaps.
TRD_API trd_tensor trd_tensor_of(trd_buffer *buffer, uint64_t offset, trd_type type, int32_t rank,
                                 const int64_t *shape);
// `count` entries of one axis, from `first` on.
TRD_API trd_tensor trd_tensor_slice(trd_tensor tensor, int32_t axis, int64_t first, int64_t count);
// The view with two axes exchanged.
TRD_API trd_tensor trd_tensor_transpose(trd_tensor tensor, int32_t axis_a, int32_t axis_b);

// How a file stores a matrix: docs/formats.md has the layouts.
typedef enum trd_format {
    TRD_FORMAT_PLAIN = 0, // numbers of a trd_type
    // GGUF's blocks. A row is a whole number of them: of 32 weights, or of 256 from Q2_K on.
    TRD_FORMAT_Q4_0 = 1,
    TRD_FORMAT_Q4_1 = 2,
    TRD_FORMAT_Q5_0 = 3,
    TRD_FORMAT_Q5_1 = 4,
    TRD_FORMAT_Q8_0 = 5,
    TRD_FORMAT_IQ4_NL = 6,
    TRD_FORMAT_MXFP4 = 7,
    TRD_FORMAT_Q2_K = 8,
    TRD_FORMAT_Q3_K = 9,
    TRD_FORMAT_Q4_K = 10,
    TRD_FORMAT_Q5_K = 11,
    TRD_FORMAT_Q6_K = 12,
    TRD_FORMAT_IQ4_XS = 13,
    // Those of bitsandbytes, for any shape. Their scales are apart from their codes.
    TRD_FORMAT_NF4 = 14,
    TRD_FORMAT_FP4 = 15,
    TRD_FORMAT_BLOCKWISE8 = 16, // a byte for each weight, which indexes a code book
    TRD_FORMAT_INT8 = 17,       // LLM.int8: an i8 for each weight, and a scale for each row
} trd_format;

// "q4_k", "nf4" and so on; NULL for a value that is no format.
TRD_API const char *trd_format_name(trd_format format);

// Gives the bytes in the `data` of a quantized matrix. A shape that the format cannot have is
// TRD_INVALID.
TRD_API trd_status trd_format_size(trd_format format, int64_t outputs, int64_t inputs,
                                   uint64_t *size, trd_error *error);

// A constant matrix [outputs, inputs], held in whatever layout the device multiplies fastest.
// Quantized weights stay quantized.
typedef struct trd_weights trd_weights;

typedef struct trd_weights_desc {
    uint32_t size;
    trd_type type;    // of `data`: f32, f16 or bf16
    const void *data; // in host memory, row-major with no gaps; it need not be aligned
    int64_t outputs;
    int64_t inputs;
    // The type to keep on the device. Default TRD_NONE: the same as `type`.
    trd_type stored_type;
    // `data` is [inputs, outputs]. Default false: it is [outputs, inputs].
    bool transposed;
    // The matrix is meant for row gathers, so it is not worth laying out for products, though they
    // still work. Default false.
    bool lookup_table;
    // `data` will outlive the weights unchanged, so a device may read it in place. Default false.
    bool borrow;
    // Default TRD_FORMAT_PLAIN. With any other, `type` and `stored_type` are not used, and the
    // matrix cannot be `transposed`.
    trd_format format;

    // For the formats of bitsandbytes. The arrays are f32 in host memory, and need not be aligned.
    // Blocks run over the whole matrix, from row to row, and the last may be short.
    const void *scales;    // one for each block (absmax), or with TRD_FORMAT_INT8 each row (SCB)
    const void *code_book; // 16 or 256 entries. Default NULL: that of NF4 or FP4
    int64_t block_size;    // a power of two from 32 to 4,096; default 64
    // Optional. With these, `scales` holds a byte for each block, and block k's scale is
    // nested_code_book[scales[k]] * nested_scales[k / nested_block_size] + nested_offset.
    const void *nested_scales;
    const void *nested_code_book; // 256 entries
    int64_t nested_block_size;    // a power of two from 32 to 4,096; default 256
    float nested_offset;          // default 0
} trd_weights_desc;

TRD_API void trd_weights_desc_init(trd_weights_desc *desc, size_t size);

// A finite value that `stored_type` cannot hold is TRD_INVALID.
TRD_API trd_status trd_weights_create(trd_device *device, const trd_weights_desc *desc,
                                      trd_weights **weights, trd_error *error);

// As for trd_buffer_destroy.
TRD_API void trd_weights_destroy(trd_weights *weights);

#ifdef __cplusplus
}
#endif
#endif
