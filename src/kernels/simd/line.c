// The parts of line.h that are not worth inlining.
#include "kernels/simd/line.h"

// In an f16's fields, an E4M3's bits stand for 1/256 of its value, subnormal or not. Only its NaN
// carries into the top of the exponent.
TRD_INLINE trd_vec load_fp8(const uint8_t *bytes, trd_type type)
{
    uint16_t halves[TRD_LANES];
    for (int i = 0; i < TRD_LANES; i++) {
        uint16_t size = (uint16_t)((bytes[i] & 0x7F) << 7), nan = (size + 0x80) & 0x4000;
        halves[i] =
            (uint16_t)(type == TRD_E5M2 ? bytes[i] << 8 : (bytes[i] & 0x80) << 8 | nan | size);
    }
    return trd_load_f16(halves) * (type == TRD_E4M3 ? 256.0F : 1.0F);
}

// Gives each lane's byte in its low bits.
TRD_INLINE trd_bits narrow_to_fp8(trd_vec value, trd_type type)
{
    uint32_t dropped = type == TRD_E4M3 ? 20 : 21, bias = type == TRD_E4M3 ? 7 : 15;
    trd_vec size = trd_at_most(trd_abs(value), trd_splat(type == TRD_E4M3 ? 448 : 57344));
    trd_bits bits = (trd_bits)size;
    trd_bits up = (1U << (dropped - 1)) - 1 + (bits >> dropped & 1);
    trd_bits normal = (bits - ((127 - bias) << 23) + up) >> dropped;
    uint32_t rounder = (128 - bias + dropped) << 23; // a float whose last place is a subnormal step
    trd_bits subnormal = (trd_bits)(size + trd_float_of(rounder)) - rounder;
    trd_ints is_small = size < trd_float_of((128 - bias) << 23);
    trd_bits narrow = (trd_bits)trd_select(is_small, (trd_vec)subnormal, (trd_vec)normal);
    trd_bits is_nan = (trd_bits)((trd_ints)trd_abs(value) > 0x7F800000);
    return (is_nan & 0x7F) | (~is_nan & (narrow | ((trd_bits)value >> 24 & 0x80)));
}

trd_vec TRD_AT_LEVEL(trd_read_lanes)(uint64_t address, trd_type type, int64_t step, int64_t count)
{
    if (trd_is_fp8(type)) {
        uint8_t bytes[TRD_LANES] = {0};
        if (step == 1 && count >= TRD_LANES)
            memcpy(bytes, trd_pointer(address), TRD_LANES);
        else
            for (int i = 0; i < TRD_LANES && i < count; i++)
                bytes[i] = (uint8_t)*trd_pointer(address + i * step);
        return type == TRD_E4M3 ? load_fp8(bytes, TRD_E4M3) : load_fp8(bytes, TRD_E5M2);
    }
    float lanes[TRD_LANES] = {0};
    for (int64_t i = 0; i < trd_min(count, TRD_LANES); i++)
        lanes[i] = trd_load_number(trd_pointer(address + i * step), type);
    return trd_load(lanes);
}

void TRD_AT_LEVEL(trd_write_lanes)(uint64_t address, trd_type type, int64_t step, int64_t count,
                                   trd_vec value)
{
    if (trd_is_fp8(type)) {
        trd_bits bytes =
            type == TRD_E4M3 ? narrow_to_fp8(value, TRD_E4M3) : narrow_to_fp8(value, TRD_E5M2);
        for (int i = 0; i < TRD_LANES && i < count; i++)
            *(uint8_t *)trd_pointer(address + i * step) = (uint8_t)bytes[i];
        return;
    }
    for (int64_t i = 0; i < trd_min(count, TRD_LANES); i++)
        trd_store_number(trd_pointer(address + i * step), type, value[i]);
}

TRD_INLINE void move_entries(trd_line to, trd_line from, int64_t size)
{
    if (to.step == size && from.step == size) {
        memmove(trd_pointer(to.address), trd_pointer(from.address), to.count * size);
        return;
    }
    for (int64_t i = 0; i < to.count; i++)
        memmove(trd_pointer(to.address + i * to.step), trd_pointer(from.address + i * from.step),
                size);
}

void trd_copy_line(trd_line to, trd_line from)
{
    if (to.type != from.type) {
        for (int64_t i = 0; i < to.count; i += TRD_LANES)
            trd_write(to, i, trd_read(from, i));
    } else if (trd_bytes_of(to.type) == 1) {
        move_entries(to, from, 1);
    } else if (trd_bytes_of(to.type) == 2) {
        move_entries(to, from, 2);
    } else {
        move_entries(to, from, 4);
    }
}
