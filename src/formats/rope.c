#include "formats/rope.h"

#include <math.h>

#include "common/numbers.h"

#define TURN 6.283185307179586

trd_rope trd_rope_of(double base, int64_t head_width)
{
    trd_rope rope = {
        .pairs = TRD_ROPE_HALVES,
        .count = trd_min(head_width, TRD_MOST_HEAD_WIDTH) / 2,
        .base = base,
        .magnitude = 1,
    };
    for (int64_t i = 0; i < rope.count; i++)
        rope.divisors[i] = 1;
    return rope;
}

double trd_rope_frequency(const trd_rope *rope, int64_t pair)
{
    return pow(rope->base, -(double)pair / (double)rope->count) / rope->divisors[pair] / TURN;
}

void trd_rope_scale_linear(trd_rope *rope, double factor)
{
    for (int64_t i = 0; i < rope->count; i++)
        rope->divisors[i] *= factor;
}

// `kept` is the share of the frequency that is not divided, and is clamped to 0 and 1.
static void blend_pair(trd_rope *rope, int64_t pair, double factor, double kept)
{
    kept = fmin(fmax(kept, 0), 1);
    rope->divisors[pair] /= kept + (1 - kept) / factor;
}

void trd_rope_scale_llama3(trd_rope *rope, trd_rope_blend blend)
{
    for (int64_t i = 0; i < rope->count; i++) {
        double turns = blend.context * trd_rope_frequency(rope, i);
        blend_pair(rope, i, blend.factor, (turns - blend.slow) / (blend.fast - blend.slow));
    }
}

// The index, not a whole one, of the pair that makes so many turns over the context.
static double pair_that_turns(const trd_rope *rope, double turns, double context)
{
    return (double)rope->count * log(context / (turns * TURN)) / log(rope->base);
}

// YaRN blends by the index of a pair, where Llama 3 does by its turns. The bound of twice the
// pairs, and the 0.001 that keeps the ends apart, are what the models were trained with.
void trd_rope_scale_yarn(trd_rope *rope, trd_rope_blend blend, bool truncate)
{
    double first = pair_that_turns(rope, blend.fast, blend.context);
    double last = pair_that_turns(rope, blend.slow, blend.context);
    first = fmax(truncate ? floor(first) : first, 0);
    last = fmin(truncate ? ceil(last) : last, (double)(2 * rope->count - 1));
    double span = last == first ? 0.001 : last - first;
    for (int64_t i = 0; i < rope->count; i++)
        blend_pair(rope, i, blend.factor, 1 - ((double)i - first) / span);
}

double trd_yarn_magnitude(double factor, double weight)
{
    return factor > 1 ? 1 + 0.1 * weight * log(factor) : 1;
}
