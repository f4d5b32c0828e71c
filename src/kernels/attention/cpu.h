// What attention's CPU kernels share: a group's work, reading its heads, biases, and storing.
#ifndef TRD_KERNELS_ATTENTION_CPU_H
#define TRD_KERNELS_ATTENTION_CPU_H

#include "kernels/simd/functions.h"
#include "kernels/simd/line.h"

TRD_INLINE int32_t trd_int_at(uint64_t address, uint32_t index, int32_t otherwise)
{
    return address ? ((const int32_t *)trd_pointer(address))[index] : otherwise;
}

#include "kernels/attention/work.h"

enum { TRD_TILED_ROWS = 128, TRD_TILED_KEYS = 96, TRD_DECODE_ROWS = 8, TRD_DECODE_KEYS = 32 };

typedef struct trd_task {
    const trd_attention_params *p;
    const trd_attention_constants *c;
    trd_work work;
} trd_task;

TRD_INLINE trd_task trd_task_of(const trd_group *group)
{
    const trd_attention_params *p = group->params;
    return (trd_task){p, group->constants, trd_find_work(p->batch, group->index)};
}

// Some of a group's rows, or of its keys.
typedef struct trd_span {
    uint32_t first, count;
} trd_span;

// The floats that a head takes in a kernel's own memory.
TRD_INLINE int64_t trd_padded(int64_t width)
{
    return trd_round_up(width, TRD_LANES);
}

// The floats from one key, or value, to the next there: an odd number of cache lines, which spreads
// them over the sets.
enum { TRD_HEAD_STRIDE = TRD_MAX_HEAD_WIDTH + 16 };

TRD_INLINE bool trd_has_biases(const trd_task *t)
{
    return t->c->mask_type || t->c->sparse || t->p->slopes;
}

// clang-format off
#define trd_query_line       TRD_AT_LEVEL(trd_query_line)
#define trd_result_line      TRD_AT_LEVEL(trd_result_line)
#define trd_store_totals     TRD_AT_LEVEL(trd_store_totals)
#define trd_fetch_heads      TRD_AT_LEVEL(trd_fetch_heads)
#define trd_find_places      TRD_AT_LEVEL(trd_find_places)
#define trd_read_heads       TRD_AT_LEVEL(trd_read_heads)
#define trd_is_plain         TRD_AT_LEVEL(trd_is_plain)
#define trd_find_bias        TRD_AT_LEVEL(trd_find_bias)
#define trd_attend_tiled     TRD_AT_LEVEL(trd_attend_tiled)
#define trd_attend_decode    TRD_AT_LEVEL(trd_attend_decode)
// clang-format on

trd_line trd_query_line(const trd_task *t, uint32_t row);

// Among the partial results, or the caller's.
trd_line trd_result_line(const trd_task *t, uint32_t row);

// `total` is the sum of the row's weights, each of which is exp(score - top).
void trd_store_totals(const trd_task *t, uint32_t row, float top, float total);

// Starts to bring keys and values into the cache.
void trd_fetch_heads(const trd_task *t, trd_span keys);

typedef struct trd_places {
    uint64_t k[TRD_DECODE_KEYS], v[TRD_DECODE_KEYS];
} trd_places;

// Returns whether there are keys, and all their heads can be loaded as they lie, in whole vectors.
// If so it gives their addresses, and repeats the last to fill `places`.
bool trd_find_places(const trd_task *t, trd_span keys, trd_places *places);

// Copies keys and values as f32, TRD_HEAD_STRIDE apart, each filled out to a trd_padded width.
void trd_read_heads(const trd_task *t, trd_span keys, float *k, float *v);

// Whether each of the rows sees each of the keys, with no bias.
bool trd_is_plain(const trd_task *t, trd_span rows, trd_span keys);

// Writes what is added to the row's score with each key, `step` floats apart: -inf for a hidden
// one. Returns whether it sees any.
bool trd_find_bias(const trd_task *t, uint32_t row, trd_span keys, float *bias, int64_t step);

// A hidden key stays hidden whatever its score.
TRD_INLINE trd_vec trd_biased(trd_vec scores, trd_vec bias)
{
    return trd_select(bias == -INFINITY, bias, scores + bias);
}

TRD_INLINE trd_vec trd_capped(trd_vec scores, float softcap)
{
    return trd_tanh(scores / softcap) * softcap;
}

trd_host_kernel trd_attend_tiled, trd_attend_decode;
trd_host_kernel trd_attend_amx; // at the AVX-512 level alone

#endif
