// For kernels on NV_cooperative_matrix2, whose matrices belong to the whole group and are loaded
// through a description of the tensor. The driver stages them in shared memory and pipelines that.
#extension GL_NV_cooperative_matrix2 : require

#include "kernels/glsl/matrices.glsl"

#define GroupLeft(rows, columns) coopmat<operand, gl_ScopeWorkgroup, rows, columns, gl_MatrixUseA>
#define GroupRight(rows, columns) coopmat<operand, gl_ScopeWorkgroup, rows, columns, gl_MatrixUseB>
#define GroupSums(rows, columns)                                                                   \
    coopmat<float, gl_ScopeWorkgroup, rows, columns, gl_MatrixUseAccumulator>

// What sums become to be stored in 16 bits. A device need not have sums of that type.
#define Narrow GroupLeft

// How a function for coopMatPerElementNV begins: `float twice(ENTRY value)`.
#define ENTRY const in uint row, const in uint column, const in float

// Outside a Bounded tensor, loads give 0 and stores do nothing. An Unbounded one is faster.
#define Bounded tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV>
#define Unbounded tensorLayoutNV<2>
#define TRANSPOSED createTensorViewNV(2, false, 1, 0)

// Rows of 16-bit elements are aligned to 8 of them and f32 rows to 4. Clearing a stride's low bits
// changes nothing, but shows the compiler that it may move 16 bytes at a time.
#define aligned(count, type) ((count) & ~(16 / size_of(type) - 1))

// Rows must not overlap, so the stride of a single one, which may be 0, is raised.
Bounded bounded(uint rows, uint columns, uint stride, uint type)
{
    Bounded tensor = createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
    tensor = setTensorLayoutDimensionNV(tensor, rows, aligned(columns, type));
    return setTensorLayoutStrideNV(tensor, aligned(max(stride, columns), type), 1);
}

Unbounded unbounded(uint rows, uint columns, uint stride, uint type)
{
    Unbounded tensor = setTensorLayoutDimensionNV(createTensorLayoutNV(2), rows, columns);
    return setTensorLayoutStrideNV(tensor, aligned(stride, type), 1);
}
