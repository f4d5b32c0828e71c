// What every operator means, as scalar loops in double precision that share nothing with a kernel.
//
// Each function takes its options and shapes from the operator's descriptor, which it trusts. It
// ignores the descriptor's buffers, types and strides: the numbers, integers too, come as row-major
// arrays of doubles with no gaps. An optional tensor that is left out is NULL. Results are not
// rounded, and no output may be an input.
#ifndef TRD_REFERENCE_REFERENCE_H
#define TRD_REFERENCE_REFERENCE_H

#include "treadle/experimental.h"

// The number that an element's bits stand for. That of a TRD_BOOL is its byte.
double trd_reference_decode(trd_type type, uint64_t bits);

// The bits of the nearest element; a tie goes to the even one. FP8 goes by way of f32, and
// saturates.
uint64_t trd_reference_encode(trd_type type, double value);

// The value as it is after being stored in `type`.
double trd_reference_round(trd_type type, double value);

// Entry `index`, in row-major order, of the quantized matrix that `desc` describes.
float trd_reference_weight(const trd_weights_desc *desc, int64_t index);

// A tensor is `rows` rows of `width` entries, where the width is that of its last axis.
int64_t trd_reference_rows(const trd_tensor *tensor);
int64_t trd_reference_width(const trd_tensor *tensor);

// The sizes of a paged cache.
typedef struct trd_reference_cache {
    int64_t pages, page_size, kv_heads, width, value_width;
    int64_t x; // of the split layout; 0 in the token-major one
} trd_reference_cache;

trd_reference_cache trd_reference_cache_of(const trd_tensor *k_cache, const trd_tensor *v_cache);

// Where a cache's numbers hold entry `i` of a head. Slots are counted through all the pages.
int64_t trd_reference_key_index(const trd_reference_cache *cache, int64_t slot, int64_t head,
                                int64_t i);
int64_t trd_reference_value_index(const trd_reference_cache *cache, int64_t slot, int64_t head,
                                  int64_t i);

// These two leave alone the entries of their outputs that the operator does.
void trd_reference_cache_write(const trd_cache_write_desc *desc, const double *k, const double *v,
                               const double *slots, double *k_cache, double *v_cache);
void trd_reference_copy_pages(const trd_copy_pages_desc *desc, const double *from,
                              const double *pairs, double *to);

double trd_reference_activation(trd_activation activation, double a);

void trd_reference_elementwise(const trd_elementwise_desc *desc, const double *a, const double *b,
                               double *out);

void trd_reference_softmax(const trd_softmax_desc *desc, const double *x, double *out);

void trd_reference_norm(const trd_norm_desc *desc, const double *x, const double *weight,
                        const double *bias, double *out);

void trd_reference_gather(const trd_gather_desc *desc, const double *table, int64_t table_rows,
                          const double *ids, const double *residual, double *out);

void trd_reference_pool(const trd_pool_desc *desc, const double *x, const double *starts,
                        const double *skip, double *out);

// Where RoPE takes its angles from. All are optional.
typedef struct trd_reference_angles {
    const double *positions, *cos, *sin, *frequencies;
} trd_reference_angles;

void trd_reference_rope(const trd_rope_desc *desc, const double *x, trd_reference_angles angles,
                        double *out);

// This stops short of the cache: trd_reference_cache_write takes `k_out` from there.
void trd_reference_qk_norm_rope(const trd_qk_norm_rope_desc *desc, const double *q, const double *k,
                                const double *q_weight, const double *k_weight,
                                trd_reference_angles angles, double *q_out, double *k_out);

// The probability of each token of one row, or false if the row gives -1. `seen` is the row of the
// settings' slot, or NULL.
bool trd_reference_sample_odds(const trd_sample_settings *s, int64_t vocabulary,
                               const double *logits, const double *seen, double *odds);

// The token whose part of the line from 0 to 1 holds `fraction`, or is nearest to it.
int64_t trd_reference_draw(const double *odds, int64_t vocabulary, double fraction);

// With `up`, this is the gated product. Both `w` and `up` are [outputs, inputs].
void trd_reference_matmul(const trd_matmul_desc *desc, const double *x, const double *w,
                          const double *up, const double *bias, const double *residual,
                          double *out);

// Both kinds of attention clamp lengths, but trust starts. Rows in no sequence are left alone.
typedef struct trd_reference_attention_data {
    const double *q, *k, *v, *q_starts, *kv_starts, *kv_lengths, *mask, *alibi_slopes;
    double *out, *lse;
} trd_reference_attention_data;

// This does heed whether the mask's type is TRD_BOOL.
void trd_reference_attention(const trd_attention_desc *desc,
                             const trd_reference_attention_data *data);

typedef struct trd_reference_paged_data {
    const double *q, *k_cache, *v_cache, *page_tables, *kv_lengths, *q_starts, *alibi_slopes;
    double *out, *lse, *partition_max, *partition_sums, *partition_out;
} trd_reference_paged_data;

void trd_reference_paged_attention(const trd_paged_attention_desc *desc,
                                   const trd_reference_paged_data *data);

void trd_reference_merge(const trd_merge_desc *desc, const double *parts, const double *part_lse,
                         double *out, double *lse);

#endif
