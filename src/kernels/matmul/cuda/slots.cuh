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

// A lane's two lines of a block. The four lanes of a group need the same scales, those of two lines
// for two units, so each works out one of them.
class Lines
{
    Decoder<IN_ORDER, 0> decoder = {{w_coding}};
    uint32_t codes_at, entry_at, super_at; // in the slots
    float gain;
    const float *book;

    template <class T> static INLINE T read(uint32_t address)
    {
        return *static_cast<const T *>(__cvta_shared_to_generic(address));
    }

    INLINE PairScale scale_of(uint32_t share, uint32_t unit, uint32_t line) const
    {
        uint32_t word = __shfl_sync(ALL_LANES, share, 2 * unit + line, 4);
        if (!decoder.coding.has_minimum())
            return {word, 0};
        return {__byte_perm(word, 0, 0x1010), __byte_perm(word, 0, 0x3232)};
    }

  public:
    INLINE Lines(uint32_t block, float gain, const float *books) : gain(gain)
    {
        uint32_t group = threadIdx.x % WARP / 4, place = output_of(block, group) % TRD_PACKED_PANEL;
        uint32_t slot = (gated ? block / 2 * 2 + group % 2 : block) * trd_slot_bytes(w_coding);
        uint32_t entries = slot + trd_codes_offset(w_coding, 2), line = place + threadIdx.x % 2;
        codes_at = slot + 4 * (place - 2 * group); // the decoder takes the place to be 2g
        entry_at =
            entries + threadIdx.x % 4 / 2 * 64 + line * trd_scale_bytes(TRD_SCALES(w_coding));
        super_at = entries + 128 + 4 * line;
        book = books + has_up(group) * TRD_BOOK_ENTRIES(w_coding);
    }

    // The lane's share of a step's scales: a word for each half of a unit.
    INLINE uint2 load_scales(uint32_t slots) const
    {
        uint32_t size = trd_scale_bytes(TRD_SCALES(w_coding));
        uint32_t entry = size == 4   ? read<uint32_t>(slots + entry_at)
                         : size == 2 ? read<uint16_t>(slots + entry_at)
                                     : read<uint8_t>(slots + entry_at);
        auto word = [&](uint32_t half) {
            PairScale scale =
                decoder.pair_scale(entry, read<uint32_t>(slots + super_at), half, gain);
            return decoder.coding.has_minimum() ? __byte_perm(scale.factor, scale.offset, 0x5410)
                                                : scale.factor;
        };
        return {word(0), word(1)};
    }

    // The operands for the slices of unit 0 or 1 of a step.
    INLINE void decode(uint4 (&operands)[UNIT_SLICES], uint32_t slots, uint32_t unit,
                       uint2 scales) const
    {
        LaneCodes codes = decoder.load_codes([&](uint32_t offset) {
            return read<uint2>(slots + codes_at + trd_codes_offset(w_coding, unit) + offset);
        });
        PairScale first = scale_of(scales.x, unit, 0), second = scale_of(scales.x, unit, 1);
        operands[0] = decoder.fragment(codes, 0, first, second, book);
        if (decoder.coding.in_halves()) {
            first = scale_of(scales.y, unit, 0);
            second = scale_of(scales.y, unit, 1);
        }
        operands[1] = decoder.fragment(codes, 1, first, second, book);
    }
};
