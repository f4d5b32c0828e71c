// Quantized weights in a turned product: copying a step of them to the slots of a stage as they
// are, and decoding that into a matrix unit's operand. In a gated product, slots of W and of U
// alternate. Blocks must end with their rows.
#pragma once

#include "kernels/cuda/copies.cuh"
#include "kernels/cuda/fragments.cuh"
#include "kernels/matmul/cuda/turned.cuh"

constexpr uint32_t SLOT_THREADS = 8, UNIT_SLICES = TRD_UNIT / SLICE;

INLINE Packed packed_matrix(const trd_matmul_params &p, bool up)
{
    Packed w = {{w_coding}, p.w, p.outputs, p.inputs};
    w.matrix.address = up ? p.up : p.w.address;
    return w;
}

// The group copies the book of W, if there is one, and then that of U. A barrier must follow.
INLINE void load_books(const trd_matmul_params &p, float *books)
{
#pragma unroll 1
    for (uint32_t up = 0; up <= gated; up++)
        packed_matrix(p, up).load_book(books + up * TRD_BOOK_ENTRIES(w_coding));
}

// Thread `mover` of SLOT_THREADS for each slot copies its share of the step from `input` on. A unit
// past the last gets zeros.
INLINE void copy_slots(const trd_matmul_params &p, uint32_t slots, uint32_t first_output,
                       uint32_t input, uint32_t mover)
{
    uint32_t slot = mover / SLOT_THREADS, part = mover % SLOT_THREADS, unit = input / TRD_UNIT;
    Packed w = packed_matrix(p, has_up(slot));
    uint64_t panel = w.panel(min(first_output / TRD_PACKED_PANEL + (gated ? slot / 2 : slot),
                                 (p.outputs - 1) / TRD_PACKED_PANEL));
    uint32_t to = slots + slot * trd_slot_bytes(w_coding) + 16 * part;
    bool both = input + TRD_UNIT < p.inputs;
#pragma unroll
    for (uint32_t i = 0; i < 8; i++)
        if (i < TRD_CODE_BITS(w_coding))
            copy_async(to + 128 * i, panel + w.codes_offset(unit) + 16 * part + 128 * i,
                       both || 16 * part + 128 * i < w.codes_offset(1));
    to += w.codes_offset(2);
    if (part % 4 < trd_scale_bytes(w.coding.scales()))
        copy_async(to, panel + w.entries_offset(unit + part / 4) + part % 4 * 16, both || part < 4);
    if (trd_has_supers(w.coding.scales()) && part < 4)
        copy_async(to + 128, panel + w.supers_offset(unit) + 16 * part);
}

// The operands for the slices of unit 0 or 1 of a step, for one block of lines.
INLINE void decode(uint4 (&operands)[UNIT_SLICES], uint32_t slots, uint32_t block, uint32_t unit,
                   float gain, const float *books)
{
    Decoder<IN_ORDER, 0> decoder = {{w_coding}};
    uint32_t group = threadIdx.x % WARP / 4, end = trd_codes_offset(w_coding, 2);
    slots += (gated ? block / 2 * 2 + group % 2 : block) * trd_slot_bytes(w_coding);
    // The decoder takes group g to have the rows from 2g on.
    int32_t skew = output_of(block, group) % TRD_PACKED_PANEL - 2 * group;
    auto run = [&](uint32_t offset, uint32_t size = 4) {
        return static_cast<const uint2 *>(__cvta_shared_to_generic(slots + offset + skew * size));
    };
    LaneCodes codes = decoder.load_codes(
        [&](uint32_t offset) { return *run(trd_codes_offset(w_coding, unit) + offset); });
    uint2 entries =
        decoder.load_entries(run(end + 64 * unit, trd_scale_bytes(TRD_SCALES(w_coding))));
    uint2 supers = run(end + 128)[group];
#pragma unroll
    for (uint32_t i = 0; i < UNIT_SLICES; i++)
        operands[i] = decoder.fragment(codes, i, entries, supers, gain,
                                       books + has_up(group) * TRD_BOOK_ENTRIES(w_coding));
}
