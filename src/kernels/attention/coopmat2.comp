// Attention on NV's workgroup matrices, with a running softmax in f32. The scores stay in matrices
// throughout. A figure for each query, such as its top score, is a matrix with that figure all
// along the query's row.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/glsl/tensors.glsl"
#include "kernels/attention/tiles.glsl"

const uint DEEP = (width + 31) / 32 * 32, WIDE = (value_width + 31) / 32 * 32;

#define Scores GroupSums(TILE_M, TILE_N)
#define Results GroupSums(TILE_M, WIDE)

float larger(const in float a, const in float b)
{
    return max(a, b);
}

float plus(const in float a, const in float b)
{
    return a + b;
}

float either(const in float a, const in float b)
{
    return a;
}

float larger_entry(ENTRY a, const in float b)
{
    return max(a, b);
}

float weight_entry(ENTRY score, const in float top)
{
    return exp2(score - origin_of(top));
}

float inverse_entry(ENTRY total)
{
    return total == 0 ? 0 : 1 / total;
}

float masked_entry(ENTRY score, const in uint keys, const in int reach)
{
    return sees(keys, reach, row, column) ? score : -INFINITY;
}

// The heads of `tokens` tokens, of which a matrix takes `rows` by `columns`.
Bounded heads_of(uint64_t stride, uint tokens, uint row_width, uint rows, uint columns)
{
    Bounded tensor = bounded(tokens, row_width, uint(stride) / 2, OPERAND_TYPE);
    return sliceTensorLayoutNV(tensor, 0, rows, 0, columns);
}

void main()
{
    Work work = find_work();
    if (work.queries == 0)
        return;
    GroupLeft(TILE_M, DEEP) q;
    coopMatLoadTensorNV(q, Operands(work.q).at, 0,
                        heads_of(p.q.token_stride, work.queries, width, TILE_M, DEEP));

    uint64_t k_stride = p.k.token_stride, v_stride = p.v.token_stride;
    float scale = p.scale * LOG2_E;
    Scores top = Scores(-INFINITY), total = Scores(0);
    Results sums = Results(0);
    [[dont_unroll]] for (uint first = 0; first < work.keys; first += TILE_N) {
        uint keys = work.keys - first;
        GroupRight(DEEP, TILE_N) k;
        coopMatLoadTensorNV(k, Operands(work.k + k_stride * first).at, 0,
                            heads_of(k_stride, keys, width, TILE_N, DEEP), TRANSPOSED);
        Scores scores = coopMatMulAdd(q, k, Scores(0)) * scale;
        if (needs_mask(work, first))
            coopMatPerElementNV(scores, scores, masked_entry, keys, work.reach - int(first));

        Scores old_top = top, weights, shrink, added;
        coopMatReduceNV(top, scores, gl_CooperativeMatrixReduceRowNV, larger);
        coopMatPerElementNV(top, top, larger_entry, old_top);
        coopMatPerElementNV(weights, scores, weight_entry, top);
        coopMatPerElementNV(shrink, old_top, weight_entry, top);
        coopMatReduceNV(added, weights, gl_CooperativeMatrixReduceRowNV, plus);
        total = total * shrink + added;

        Results wide_shrink;
        coopMatReduceNV(wide_shrink, shrink, gl_CooperativeMatrixReduceRowNV, either);
        GroupRight(TILE_N, WIDE) v;
        coopMatLoadTensorNV(v, Operands(work.v + v_stride * first).at, 0,
                            heads_of(v_stride, keys, value_width, TILE_N, WIDE));
        sums = coopMatMulAdd(GroupLeft(TILE_M, TILE_N)(weights), v, sums * wide_shrink);
    }

    Results inverse;
    coopMatPerElementNV(total, total, inverse_entry);
    coopMatReduceNV(inverse, total, gl_CooperativeMatrixReduceRowNV, either);
    coopMatStoreTensorNV(Narrow(TILE_M, WIDE)(sums * inverse), Operands(work.result).at, 0,
                         heads_of(p.result.token_stride, work.queries, value_width, TILE_M, WIDE));
}
