// For kernels on matrix units, which are compiled once with OPERAND_BF16 defined and once without.
// Sums are f32.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require

#ifdef OPERAND_BF16
#extension GL_EXT_bfloat16 : require
#define operand bfloat16_t
const uint OPERAND_TYPE = TRD_BF16;
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define operand float16_t
const uint OPERAND_TYPE = TRD_F16;
#endif

// The square matrices that a subgroup holds.
#define Left coopmat<operand, gl_ScopeSubgroup, MATRIX_SIZE, MATRIX_SIZE, gl_MatrixUseA>
#define Right coopmat<operand, gl_ScopeSubgroup, MATRIX_SIZE, MATRIX_SIZE, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, MATRIX_SIZE, MATRIX_SIZE, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

// Operands move in chunks of 8, which are 16 bytes.
const uint MATRIX_CHUNKS = MATRIX_SIZE / 8;

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Operands { operand at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Floats { float at[]; };

// Reorders `count` lines of shared memory so that neighbours are four apart. With an odd pitch,
// that puts the runs of four chunks that two neighbours write in different banks.
uint spread_line(uint line, uint count)
{
    return count % 8 != 0 ? line : line / 8 * 8 + line % 2 * 4 + line / 2 % 4;
}
