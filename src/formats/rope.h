// A decoder's rotary position embedding. Each kind of scaling comes down to a divisor for the
// frequency of each pair, and a magnitude.
#ifndef TRD_FORMATS_ROPE_H
#define TRD_FORMATS_ROPE_H

#include "treadle/operators.h"

enum { TRD_MOST_HEAD_WIDTH = 256 }; // the attention operator's limit

// Pair i turns by base^(-i / count) / divisors[i] radians from one position to the next.
typedef struct trd_rope {
    trd_rope_pairs pairs;
    int64_t count; // of pairs
    double base;
    double divisors[TRD_MOST_HEAD_WIDTH / 2];
    double magnitude; // multiplies the queries and the keys
} trd_rope;

// With no scaling. A head that is too wide, which its reader refuses, is cut to the limit.
trd_rope trd_rope_of(double base, int64_t head_width);

// Llama 3's and YaRN's scaling divide the slow pairs' frequencies by `factor`, keep the fast ones
// and blend between. A pair's speed is the turns that it makes over the context first trained on.
typedef struct trd_rope_blend {
    double factor;
    double context;
    double slow, fast;
} trd_rope_blend;

void trd_rope_scale_linear(trd_rope *rope, double factor);
void trd_rope_scale_llama3(trd_rope *rope, trd_rope_blend blend);
// With `truncate`, the blend starts and ends at whole pairs. This leaves the magnitude as it is.
void trd_rope_scale_yarn(trd_rope *rope, trd_rope_blend blend, bool truncate);

// The magnitude that YaRN's paper gives a factor, where `weight` is 1.
double trd_yarn_magnitude(double factor, double weight);

// In turns from one position to the next.
double trd_rope_frequency(const trd_rope *rope, int64_t pair);

#endif
