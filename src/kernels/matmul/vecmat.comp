// One row of x times weights that lie as [inputs, outputs], in plain f32 arithmetic. A group owns
// TILE_N outputs. Its threads form SLICES rows of a quad each; a slice takes every SLICES-th input,
// and shared memory adds up the slices. Only a tensor lies that way, so the product is not gated.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/glsl/kernel.glsl"
#include "kernels/glsl/memory.glsl"
#include "kernels/matmul/product.glsl"

const uint LANES = TILE_N / 4;
const uint SLICES = THREADS / LANES;

shared vec4 partial[THREADS];

// The weights of four outputs for one input.
vec4 weights_at(uint index, uint first)
{
    uint64_t address = element(p.w.address, w_type, uint64_t(index) * p.w.step);
    bool quads = address % (4 * size_of(w_type)) == 0 && first + 4 <= p.outputs;
    return load(dense_row(address, p.outputs, w_type, quads), first);
}

void main()
{
    uvec2 corner = tile_corner();
    uint first = corner.y + thread_index() % LANES * 4;
    Row x = x_row(corner.x);
    vec4 sums = vec4(0);
    for (uint i = thread_index() / LANES; first < p.outputs && i < p.inputs; i += SLICES)
        sums += load_one(x.address + x.step * i, x_type) * weights_at(i, first);
    partial[thread_index()] = sums;
    barrier(); // every slice has its sums
    if (thread_index() >= LANES)
        return;
    for (uint slice = 1; slice < SLICES; slice++)
        sums += partial[slice * LANES + thread_index()];
    finish(corner.x, first, sums, vec4(0));
}
