// A warp's weights in thin.cu: two panels of 16 lines, which are neighbours, or the same rows of W
// and of U. `copy` brings a slice of them to shared memory, and after `begin`, `fragment` gives the
// operands for each of its units. A fragment's rows g and g + 8 are lines 2g and 2g + 1.
#pragma once

#include "kernels/cuda/fragments.cuh"
#include "kernels/cuda/mma.cuh"
#include "kernels/matmul/cuda/pieces.cuh"
#include "kernels/matmul/cuda/thin.h"
#include "kernels/matmul/params.h"

// Rows of 128 bytes keep their 16-byte chunks in an order that depends on the row, so that loads
// from eight rows, or of 64 bytes from two, find different banks.
INLINE uint32_t swizzled(uint32_t chunk, uint32_t row)
{
    return 16 * (chunk ^ (row % 2 * 4 + row / 2 % 4));
}

// What weights are multiplied by, to bring them into f16's range.
INLINE float gain_of(const trd_matmul_params &p, uint32_t panel)
{
    return x_type != TRD_F16 || w_type == TRD_F16 ? 1
           : gated && panel == 1                  ? p.up_f16_scale
                                                  : p.w.f16_scale;
}

INLINE uint64_t matrix_of(const trd_matmul_params &p, uint32_t panel)
{
    return gated && panel == 1 ? p.up : p.w.address;
}

#if PACKED

class Weights
{
  public:
    static constexpr uint32_t SLICE = TRD_THIN_PACKED_SLICE, UNITS = SLICE / TRD_UNIT;

    INLINE Weights(const trd_matmul_params &p, uint32_t first_output, float *books)
        : p(p), first_output(first_output), books(books)
    {
    }

    INLINE void load_books() const
    {
        matrix(0).load_book(book(0));
        if (gated)
            matrix(1).load_book(book(1));
    }

    // Past the edge, it copies the last panel.
    INLINE void copy(uint32_t to, uint32_t slice) const
    {
        EACH (panel, 2) {
            uint32_t output = min(first_output + (gated ? 0 : 16 * panel), p.outputs - 1);
            copy_piece<UNITS>(to + panel * trd_piece_bytes(w_coding, UNITS), matrix(panel),
                              matrix(panel).panel(output / TRD_PACKED_PANEL), slice);
        }
    }

    // The four lanes that share lines each decode the scales of one unit.
    INLINE void begin(const char *slice)
    {
        EACH (panel, 2) {
            const char *piece = pieces[panel] = slice + panel * trd_piece_bytes(w_coding, UNITS);
            uint2 entries =
                decoder().load_entries(piece + trd_piece_entries(w_coding, UNITS, threadIdx.x % 4));
            uint2 supers = {};
            if (trd_has_supers(TRD_SCALES(w_coding)))
                supers = reinterpret_cast<const uint2 *>(
                    piece + trd_piece_entries(w_coding, UNITS, UNITS))[threadIdx.x % WARP / 4];
            EACH (half, 2) {
                scales[panel][0][half] = decoder().joined(
                    decoder().pair_scale(entries.x, supers.x, half, gain_of(p, panel)));
                scales[panel][1][half] = decoder().joined(
                    decoder().pair_scale(entries.y, supers.y, half, gain_of(p, panel)));
            }
        }
    }

    INLINE void fragments(uint32_t panel, uint32_t unit, uint4 (&a)[2]) const
    {
        const char *words = pieces[panel] + trd_codes_offset(w_coding, unit);
        LaneCodes codes = decoder().load_codes(
            [&](uint32_t offset) { return *reinterpret_cast<const uint2 *>(words + offset); });
        PairScale first = scale_of(scales[panel][0], unit),
                  second = scale_of(scales[panel][1], unit);
        a[0] = decoder().fragment(codes, 0, first, second, book(panel));
        a[1] = decoder().fragment(codes, 1, first, second, book(panel));
    }

    // The `b` for both fragments of a unit, from eight rows of x that begin at `rows`.
    static INLINE uint4 load_x(const char *rows, uint32_t unit)
    {
        uint32_t g = threadIdx.x % WARP / 4;
        return *reinterpret_cast<const uint4 *>(rows + 128 * g +
                                                swizzled(unit % 2 * 4 + threadIdx.x % 4, g));
    }

  private:
    const trd_matmul_params &p;
    uint32_t first_output;
    float *books;
    const char *pieces[2];
    uint32_t scales[2][2][2]; // by panel, line and half

    static INLINE Decoder<BY_EIGHTS, 0> decoder()
    {
        return {{w_coding}};
    }

    INLINE Packed matrix(uint32_t panel) const
    {
        trd_matrix matrix = p.w;
        matrix.address = matrix_of(p, panel);
        return {{w_coding}, matrix, p.outputs, p.inputs};
    }

    INLINE float *book(uint32_t panel) const
    {
        return books + (gated ? panel * TRD_BOOK_ENTRIES(w_coding) : 0);
    }

    static INLINE PairScale scale_of(const uint32_t (&halves)[2], uint32_t unit)
    {
        uint32_t word = __shfl_sync(ALL_LANES, halves[0], unit, 4);
        if (decoder().coding.in_halves()) {
            uint32_t other = __shfl_sync(ALL_LANES, halves[1], unit, 4);
            word = decoder().half_of(0) ? other : word;
        }
        return decoder().parted(word);
    }
};

#else

class Weights
{
  public:
    static constexpr uint32_t SLICE = TRD_THIN_PLAIN_SLICE, UNITS = SLICE / TRD_UNIT;

    INLINE Weights(const trd_matmul_params &p, uint32_t first_output, float *)
        : p(p), first_output(first_output)
    {
    }

    INLINE void load_books() const
    {
    }

    // Past the edges, it writes zeros.
    INLINE void copy(uint32_t to, uint32_t slice) const
    {
        uint32_t chunk = threadIdx.x % 8, pair = threadIdx.x % WARP / 8, stride = 2 * p.w.stride;
        uint32_t output = first_output + 2 * pair;
        uint64_t offset = uint64_t(output) * stride + 2 * (slice * SLICE + 8 * chunk);
        int32_t left = slice * SLICE < p.inputs ? int32_t(p.outputs - output) : 0;
        EACH (i, 8) {
            uint32_t panel = i / 4, line = i / 2 % 2 * 8 + i % 2,
                     down = line + (gated ? 0 : 16 * panel);
            copy_once(to + 256 * pair + swizzled(chunk, pair + line / 2), 128 * (16 * panel + line),
                      matrix_of(p, panel) + offset + down * stride, int32_t(down) < left);
        }
    }

    INLINE void begin(const char *slice)
    {
        lines = shared_address(slice);
    }

    INLINE void fragments(uint32_t panel, uint32_t unit, uint4 (&a)[2]) const
    {
        uint32_t pair = threadIdx.x % 8, line = 16 * panel + 2 * pair + threadIdx.x / 8 % 2;
        auto convert = [&](uint32_t bits) {
            float2 values = unpack_pair(bits, w_type);
            return pack_pair(values.x * gain_of(p, panel), values.y * gain_of(p, panel), x_type);
        };
        EACH (i, 2) {
            uint4 w = load_matrices(lines + 128 * line +
                                    swizzled(4 * unit + 2 * i + threadIdx.x / 16 % 2, pair));
            a[i] = w_type == x_type ? w
                                    : uint4{convert(w.x), convert(w.y), convert(w.z), convert(w.w)};
        }
    }

    static INLINE uint4 load_x(const char *rows, uint32_t unit)
    {
        uint32_t row = threadIdx.x % 8;
        return load_matrices(shared_address(rows) + 128 * row +
                             swizzled(4 * unit + threadIdx.x / 8 % 4, row));
    }

  private:
    const trd_matmul_params &p;
    uint32_t first_output, lines;
};

#endif
