// The parts of line.h that are not worth inlining.
#include "kernels/simd/line.h"

#include "core/half.h"

trd_vec TRD_AT_LEVEL(trd_read_lanes)(uint64_t address, trd_type type, int64_t step, int64_t count)
{
    float lanes[TRD_LANES] = {0};
    for (int64_t i = 0; i < trd_min(count, TRD_LANES); i++)
        lanes[i] = trd_load_number(trd_pointer(address + i * step), type);
    return trd_load(lanes);
}

void TRD_AT_LEVEL(trd_write_lanes)(uint64_t address, trd_type type, int64_t step, int64_t count,
                                   trd_vec value)
{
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
    } else if (trd_bytes_of(to.type) == 2) {
        move_entries(to, from, 2);
    } else {
        move_entries(to, from, 4);
    }
}
