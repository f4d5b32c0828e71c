// The shared memory of decode.cu, for the kernel and its table. Each warp has a ring of stages, in
// which it later leaves its rows; the group's inbox and a barrier follow.
#ifndef TRD_KERNELS_ATTENTION_CUDA_DECODE_ROOM_H
#define TRD_KERNELS_ATTENTION_CUDA_DECODE_ROOM_H

#include "kernels/attention/params.h"

enum {
    TRD_STAGE_KEYS = 16,
    TRD_MAX_STAGES = 4,
    TRD_RINGS_BYTES = 64 << 10, // in a group: enough to keep an H100's memory busy
    TRD_MAX_CLUSTER = 8,
};

// In bytes, but for `stages`.
TRD_BLOCK(trd_room)
{
    uint32_t keys, stage; // a stage has its keys and then its values
    uint32_t stages, ring;
    uint32_t row; // its sums, and then a quad that opens with its top and its total
    uint32_t inbox_at, size;
};

TRD_SHARED trd_room trd_room_for(uint32_t rows, uint32_t warps, uint32_t key_width,
                                 uint32_t result_width, uint32_t type)
{
    uint32_t wide = type < TRD_E4M3; // 1 for entries of 16 bits
    trd_room room;
    room.keys = ((key_width << wide) + 127) / 128 * 128 * TRD_STAGE_KEYS;
    room.stage = room.keys + ((result_width << wide) + 127) / 128 * 128 * TRD_STAGE_KEYS;
    uint32_t all = warps * room.stage, budget = TRD_RINGS_BYTES;
    room.stages = 1 + (2 * all <= budget) + (3 * all <= budget) + (4 * all <= budget);
    room.row = (result_width + 31) / 32 * 128 + 16;
    uint32_t staged = room.stages * room.stage, left = (rows * room.row + 127) / 128 * 128;
    room.ring = staged > left ? staged : left;
    room.inbox_at = warps * room.ring;
    room.size = room.inbox_at + (rows + TRD_MAX_CLUSTER) * room.row + 16;
    return room;
}

#endif
