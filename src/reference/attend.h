// What the references of attention share: a score, and the mean that a softmax of scores weighs.
#ifndef TRD_REFERENCE_ATTEND_H
#define TRD_REFERENCE_ATTEND_H

#include <math.h>
#include <stdint.h>

// The score of a query and a key, before any bias.
static inline double trd_score(const double *query, const double *key, int64_t width, double scale,
                               double softcap)
{
    double dot = 0;
    for (int64_t i = 0; i < width; i++)
        dot += query[i] * key[i];
    double score = isnan(scale) ? dot / sqrt((double)width) : dot * scale;
    return softcap > 0 ? softcap * tanh(score / softcap) : score;
}

typedef struct trd_mean {
    double *values; // the mean of the rows so far; zeros if there is none
    int64_t width;
    double top; // their largest score
    double sum; // of exp(score - top)
} trd_mean;

static inline trd_mean trd_mean_start(double *values, int64_t width)
{
    for (int64_t i = 0; i < width; i++)
        values[i] = 0;
    return (trd_mean){values, width, -INFINITY, 0};
}

// A row whose score is -inf adds nothing, whatever it holds.
static inline void trd_mean_add(trd_mean *mean, double score, const double *row)
{
    if (score == -INFINITY)
        return;
    double top = fmax(mean->top, score), weight = exp(score - top);
    mean->sum = mean->sum * exp(mean->top - top) + weight;
    mean->top = top;
    double share = weight / mean->sum;
    for (int64_t i = 0; i < mean->width; i++)
        mean->values[i] += share * (row[i] - mean->values[i]);
}

static inline double trd_mean_lse(const trd_mean *mean)
{
    return mean->top + log(mean->sum);
}

#endif
