// Matrix products: result = activation(x W' + bias) * (x U') + residual, where U is optional.
// There is a group for each tile of `tile.m` rows of x by `tile.n` rows of W, in an order of the
// kernel's choosing. With U, a group owns `tile.n / 2` rows of each, so that it does the same work.
#ifndef TRD_KERNELS_MATMUL_PARAMS_H
#define TRD_KERNELS_MATMUL_PARAMS_H

#include "kernels/packed.h"

// Properties of a problem. TRD_QUADS covers the rows of x and of W.
#define TRD_W_PANELS (1U << 1)     // W is in the device's panels
#define TRD_W_STRIDED (1U << 2)    // W has a panel of 1
#define TRD_W_COLUMNS (1U << 3)    // and the outputs for one input lie side by side
#define TRD_W_PADDED (1U << 4)     // or it has aligned rows, padded as below
#define TRD_ALLOWS_F16 (1U << 5)   // x and W may be rounded to f16, once scaled into its range
#define TRD_ALLOWS_BF16 (1U << 6)  // they may be rounded to bf16
#define TRD_ALL_F16 (1U << 7)      // x and W are f16, and the other tensors f16 or f32
#define TRD_ALL_BF16 (1U << 8)     // the same for bf16, or x is f32 and may be rounded to it
#define TRD_OUT_ALIGNED (1U << 9)  // bias, residual and result are rows of whole, aligned 16 bytes
#define TRD_W_PACKED (1U << 10)    // W is quantized, as kernels/packed.h lays it out
#define TRD_W_BYTES (1U << 11)     // and its codes have 8 bits
#define TRD_ALLOWS_INT8 (1U << 12) // its levels are integers, and x may be rounded to 8 bits
#define TRD_FEW_INPUTS (1U << 13)  // and there are at most TRD_MOST_FEW_INPUTS
#define TRD_MOST_FEW_INPUTS 4096
#define TRD_W_F16 (1U << 16)          // W is f16
#define TRD_W_BF16 (1U << 17)         // W is bf16
#define TRD_W_WHOLE_BLOCKS (1U << 20) // W is quantized in blocks that end with their rows
#define TRD_W_LINEAR (1U << 21)       // W is quantized, with no code book
#define TRD_W_NARROW (1U << 22)       // W is f16 or bf16

// Kernels on matrix units read x and W in rows that are aligned to 16 bytes and padded with zeros
// to a multiple of TRD_PADDED_INPUTS. An x in any other form or type is first copied to scratch by
// the variant's prelude.
#define TRD_PADDED_INPUTS 64
#define TRD_MAX_PADDED_STRIDE (1 << 22) // keeps an offset within a tile in 32 bits

// What is still to be done about x.
#define TRD_X_AS_IT_IS 0U
#define TRD_X_SCALED 1U // the prelude has divided each row by its entry in `x_factors`
#define TRD_X_NORMED 2U // it is to go through RMSNorm, whose weights are `x_factors`

// The type of a tensor that is left out is TRD_NONE, and so is that of a quantized W.
#define TRD_MATMUL_CONSTANTS(X)                                                                    \
    X(0, x_type)                                                                                   \
    X(1, w_type)                                                                                   \
    X(2, bias_type)                                                                                \
    X(3, residual_type) X(4, out_type) X(5, activation) X(6, gated) X(7, x_form) X(8, w_coding)
TRD_CONSTANTS(trd_matmul_constants, TRD_MATMUL_CONSTANTS);

#define TRD_W_FIXED 1U // W is a trd_weights, which no kernel writes

// Strides and steps are in elements.
TRD_BLOCK(trd_matmul_params)
{
    trd_matrix w;
    uint64_t up; // the address of U, which is laid out like W
    uint64_t x, bias, residual, result, x_factors;
    uint32_t x_stride, x_step, residual_stride, residual_step, result_stride, result_step;
    uint32_t rows, outputs, inputs;
    float up_f16_scale, epsilon;
    uint32_t flags; // TRD_OUT_ALIGNED and TRD_W_FIXED
};

#endif
