// What dense and paged attention share: their options, their job, and its passes.
#ifndef TRD_OPS_ATTEND_H
#define TRD_OPS_ATTEND_H

#include "kernels/attention/params.h"
#include "ops/operator.h"

// Properties that no variant expects, for lowering to go by.
enum { TRD_MAY_SPLIT = 1 << 8, TRD_MUST_SPLIT = 1 << 9 };

// A call as each of the two operators fills it in. `q`, `out` and `lse` have a leading axis of
// sequences if `batched`, and else of the tokens of all sequences.
typedef struct trd_attend {
    const trd_tensor *q, *k, *v, *out, *lse, *alibi_slopes;
    bool batched;
    int64_t kv_heads, width, value_width; // of `k` and `v`
    int64_t window;
    float scale, softcap, k_scale;
    trd_method method;
    bool may_split; // a sequence may have far more keys than queries
    // With what is the operator's own; the rest is zeros.
    trd_attention_constants constants;
    trd_combine_params params;
} trd_attend;

// Checks what the two have in common, once `q`, `k` and `v` are through the door.
trd_status trd_attend_check(const trd_attend *call, trd_door *door);

void trd_attend_describe(trd_attend *call, trd_job *job);

// A tensor's strides along the axes given; -1 is for an axis that it lacks.
trd_queries trd_queries_of(const trd_tensor *tensor, int32_t sequence, int32_t token, int32_t head);

// For trd_operator.
extern const char *const trd_attend_properties[];
void trd_attend_lower(const trd_job *job, const trd_caps *caps, uint64_t scratch,
                      trd_passes *passes);

#endif
