// A line is a run of numbers of any floating-point type, evenly spaced in memory. Kernels read and
// write lines a vector of f32 at a time, and so need no code of their own for types, gaps or tails.
#ifndef TRD_KERNELS_SIMD_LINE_H
#define TRD_KERNELS_SIMD_LINE_H

#include <math.h>

#include "core/fp8.h"
#include "kernels/blocks.h"
#include "kernels/simd/vector.h"

typedef struct trd_line {
    uint64_t address;
    int64_t step; // in bytes
    int64_t count;
    int64_t direct; // a vector that begins before this entry lies side by side within the line
    trd_type type;
} trd_line;

TRD_INLINE trd_line trd_line_at(uint64_t address, trd_type type, uint64_t step, int64_t count)
{
    bool plain = (int64_t)step == trd_bytes_of(type) && !trd_is_fp8(type);
    int64_t direct = plain ? count - TRD_LANES + 1 : 0;
    return (trd_line){address, (int64_t)step, count, direct, type};
}

// A line with no gaps.
TRD_INLINE trd_line trd_dense_line(uint64_t address, trd_type type, int64_t count)
{
    return trd_line_at(address, type, trd_bytes_of(type), count);
}

TRD_INLINE trd_line trd_line_part(trd_line line, int64_t first, int64_t count)
{
    return trd_line_at(line.address + first * line.step, line.type, line.step, count);
}

TRD_INLINE trd_line trd_row_line(const trd_rows *rows, trd_type type, const trd_row_space *space,
                                 uint32_t row)
{
    uint64_t address = rows->address;
    for (uint32_t axis = 0; axis < space->axes; axis++) {
        address += row % space->shape[axis] * rows->strides[axis];
        row /= space->shape[axis];
    }
    return trd_line_at(address, type, rows->step, space->width);
}

// The weights of one output.
TRD_INLINE trd_line trd_matrix_line(const trd_matrix *matrix, trd_type type, uint32_t output,
                                    int64_t inputs)
{
    uint64_t size = trd_bytes_of(type);
    uint64_t first = (uint64_t)(output / matrix->panel) * matrix->stride + output % matrix->panel;
    return trd_line_at(matrix->address + first * size, type, matrix->step * size, inputs);
}

TRD_INLINE uint64_t trd_head_address(const trd_heads *heads, uint64_t token, uint64_t head)
{
    return heads->address + token * heads->token_stride + head * heads->head_stride;
}

// An entry of an i32 or i64 vector. A negative one comes out too large for any tensor.
TRD_INLINE uint64_t trd_load_index(uint64_t address, trd_type type, int64_t index)
{
    const void *vector = trd_pointer(address);
    return type == TRD_I64 ? ((const int64_t *)vector)[index] : ((const int32_t *)vector)[index];
}

// The slow ways: one number at a time, for up to `count` lanes.
trd_vec TRD_AT_LEVEL(trd_read_lanes)(uint64_t address, trd_type type, int64_t step, int64_t count);
void TRD_AT_LEVEL(trd_write_lanes)(uint64_t address, trd_type type, int64_t step, int64_t count,
                                   trd_vec value);

// The entries from `first` on, and zeros past the end.
TRD_INLINE trd_vec trd_read(trd_line line, int64_t first)
{
    uint64_t address = line.address + first * line.step;
    if (__builtin_expect(first < line.direct, 1))
        return trd_load_as(trd_pointer(address), line.type);
    return TRD_AT_LEVEL(trd_read_lanes)(address, line.type, line.step, line.count - first);
}

// Lanes past the end are dropped.
TRD_INLINE void trd_write(trd_line line, int64_t first, trd_vec value)
{
    uint64_t address = line.address + first * line.step;
    if (__builtin_expect(first < line.direct, 1))
        trd_store_as(trd_pointer(address), line.type, value);
    else
        TRD_AT_LEVEL(trd_write_lanes)(address, line.type, line.step, line.count - first, value);
}

// Starts to fetch a line that has no gaps, and is about to be written.
TRD_INLINE void trd_claim(trd_line line)
{
    for (int64_t at = 0; line.direct > 0 && at < line.count * line.step; at += TRD_CACHE_LINE)
        trd_fetch_to_write(line.address + at);
}

// Copies a line to f32, filling out the last vector with zeros.
TRD_INLINE void trd_read_all(float *to, trd_line line)
{
    int64_t i = 0;
    for (; line.type == TRD_F32 && i < line.direct; i += TRD_LANES)
        trd_store(to + i, trd_load(trd_pointer(line.address + i * sizeof *to)));
    for (; i < line.count; i += TRD_LANES)
        trd_store(to + i, trd_read(line, i));
}

// The sum of the squares of the entries, which in double precision cannot overflow.
TRD_INLINE double trd_sum_of_squares(trd_line line)
{
    trd_wide_vec sum = {0};
    for (int64_t i = 0; i < line.count; i += TRD_LANES) {
        trd_wide_vec value = trd_widen(trd_read(line, i));
        sum = trd_wide_add(sum, trd_wide_mul(value, value));
    }
    return trd_wide_total(sum);
}

// Copies between lines of one length. Within one type, which may be i32, it keeps every bit.
void TRD_AT_LEVEL(trd_copy_line)(trd_line to, trd_line from);
#define trd_copy_line TRD_AT_LEVEL(trd_copy_line)

#endif
