// How a warp of decode.cu copies a step to a stage, in chunks of 16 bytes. What does not exist
// becomes zeros. In a stage, heads lie like this:
//
//     token-major    [128 bytes of a head][key][chunk ^ key % 8]
//     split keys     [chunk of a head][key]
//     split values   [column][8 keys], and in 16 bits the two halves exchanged if column & 4
#pragma once

#include "kernels/attention/cuda/decode_stream.cuh"
#include "kernels/cuda/streams.cuh"

constexpr uint32_t LINE = 128, BLOCK = LINE * TRD_STAGE_KEYS;
constexpr uint32_t SPAN = 32; // columns that are read back at once

// The address of a key's chunk in a token-major stage.
INLINE uint32_t in_lines(uint32_t stage, uint32_t key, uint32_t chunk)
{
    return stage + chunk / 8 * BLOCK + key * LINE + (chunk ^ key) % 8 * 16;
}

// FP8 may be aligned to only half a chunk.
INLINE bool is_askew(const trd_cache &cache, uint32_t entries)
{
    uint32_t offsets = cache.address | cache.outer_stride | cache.token_stride | cache.head_stride |
                       cache.column_stride | entries;
    return in_bytes() && offsets % 16;
}

// A chunk of such a cache, of which `bytes` exist.
INLINE void copy_halves(uint32_t to, uint64_t from, int32_t bytes)
{
    copy_half_async(to, from, bytes > 0);
    copy_half_async(to + 8, from + 8, bytes > 8);
}

// Where the lane's chunk of the first line of its key i lies.
INLINE uint64_t line_of(const trd_cache &cache, const uint64_t (&halves)[2], uint32_t i)
{
    return (i < 2 ? halves[0] : halves[1]) + i % 2 * 4 * uint64_t(uint32_t(cache.token_stride));
}

INLINE void fetch_lines(const trd_cache &cache, const uint64_t (&halves)[2], uint32_t present,
                        uint32_t entries, uint32_t stage)
{
    uint32_t bytes = bytes_of(entries), chunk = lane() % 8;
    auto to = [&](uint32_t i) { return in_lines(stage, lane() / 8 + i % 2 * 4, chunk); };
    if (is_askew(cache, entries)) {
#pragma unroll 1
        for (uint32_t i = 0; i / 4 * LINE < bytes; i++)
            copy_halves(to(i) + i / 4 * BLOCK + i / 2 % 2 * 8 * LINE,
                        line_of(cache, halves, i % 4) + i / 4 * LINE,
                        present >> i % 4 & 1 ? bytes - i / 4 * LINE - 16 * chunk : 0);
        return;
    }
#pragma unroll
    for (uint32_t line = 0; line < 2 * TRD_MAX_HEAD_WIDTH / LINE && line * LINE < bytes; line++) {
        bool within = (line + 1) * LINE <= bytes || line * LINE + 16 * chunk < bytes;
        EACH (i, 4)
            copy_once(to(i), line * BLOCK + i / 2 * 8 * LINE,
                      line_of(cache, halves, i) + line * LINE, present >> i & 1 && within);
    }
}

INLINE void fetch_runs(const trd_cache &cache, const Step &step, uint32_t stage)
{
    uint32_t chunks = bytes_of(width) / 16, padded = bytes_of(ceil_div(width, SPAN) * SPAN) / 16;
    auto from = [&](uint32_t i) {
        return step.keys[0] + uint64_t(uint32_t(cache.column_stride)) * (i + lane() / 16);
    };
    auto wanted = [&](uint32_t i) {
        return step.present & 1 && (i + 2 <= chunks || i + lane() / 16 < chunks);
    };
    if (is_askew(cache, width)) {
#pragma unroll 1
        for (uint32_t i = 0; i < padded; i += 2)
            copy_halves(stage + 16 * lane() + 256 * i, from(i), wanted(i) ? 16 : 0);
        return;
    }
#pragma unroll
    for (uint32_t i = 0; i < TRD_MAX_HEAD_WIDTH / 8 && i < padded; i += 2)
        copy_once(stage + 16 * lane(), 256 * i, from(i), wanted(i));
}

// Keys that the work lacks come along. Columns past the last are left: they reach no result.
INLINE void fetch_columns(const trd_cache &cache, const Step &step, uint32_t stage)
{
    uint32_t stride = cache.column_stride, columns = value_width;
    bool halves = in_bytes();
#pragma unroll
    for (uint32_t i = 0; i < TRD_MAX_HEAD_WIDTH && i < columns; i += 16) {
        uint32_t column = i + lane() / 2;
        uint64_t from = step.values[0] + uint64_t(stride) * column;
        bool wanted = step.present & 2 && (i + 16 <= columns || column < columns);
        if (halves)
            copy_half_async(stage + 8 * lane() + 16 * i, from, wanted);
        else
            copy_once(stage + 16 * (lane() ^ lane() / 8 % 2), 32 * i, from, wanted);
    }
}

INLINE void fetch_keys(const trd_attention_params &p, const Step &step, uint32_t stage)
{
    if (step.exists && is_split())
        fetch_runs(p.k, step, stage);
    else if (step.exists)
        fetch_lines(p.k, step.keys, step.present, width, stage);
}

// This ends the step's batch of copies.
INLINE void fetch_values(const trd_attention_params &p, const Step &step, uint32_t stage)
{
    if (step.exists && is_split())
        fetch_columns(p.v, step, stage + room().keys);
    else if (step.exists)
        fetch_lines(p.v, step.values, step.present, value_width, stage + room().keys);
    close_batch();
}

// Has a token-major step brought to L2. A lane takes every other line of one of its keys.
INLINE void hint(const trd_attention_params &p, const Step &step)
{
    uint32_t i = lane() % 4, chunk = lane() % 8 * 16;
    if (is_split() || !(step.present >> i & 1))
        return;
    EACH (turn, 2) {
        uint32_t byte = (2 * turn + lane() / 4 % 2) * LINE;
        if (byte < bytes_of(width))
            prefetch(line_of(p.k, step.keys, i) - chunk + byte);
        if (byte < bytes_of(value_width))
            prefetch(line_of(p.v, step.values, i) - chunk + byte);
    }
}

// As many as keep memory busy between two kernels. All the warps of an H100 then fill half its L2.
INLINE void hint_first_steps(const trd_attention_params &p, const Stream &stream)
{
    constexpr uint32_t BYTES = 24 << 10;
#pragma unroll 1
    for (uint32_t i = 0; i * room().stage < BYTES && stream.first_key(i) < stream.work.end; i++)
        hint(p, stream.step_at(i));
}
