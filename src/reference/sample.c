// Sampling, by a sort of the whole row.
#include <math.h>
#include <stdlib.h>

#include "reference/reference.h"

// After the penalty, which works in f32 as it does in transformers.
static double score_of(const trd_sample_settings *s, const double *logits, const double *seen,
                       int64_t token)
{
    int64_t word = seen ? (int64_t)seen[token / 32] : 0;
    if (!((uint32_t)word >> token % 32 & 1) || !(s->penalty > 0) || isinf(s->penalty))
        return logits[token];
    return trd_reference_round(TRD_F32, logits[token] < 0 ? logits[token] * s->penalty
                                                          : logits[token] / s->penalty);
}

static int falling(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

// A probability over that of the top token.
static double share_of(const trd_sample_settings *s, double score, double top)
{
    return score == -INFINITY ? 0 : exp((score - top) / s->temperature);
}

// The least of the `sorted` scores that top-k and top-p keep.
static double least_kept(const trd_sample_settings *s, const double *sorted, int64_t count)
{
    int64_t kept = s->top_k > 0 && s->top_k < count ? s->top_k : count;
    while (kept < count && sorted[kept] == sorted[kept - 1])
        kept++;
    if (!(s->top_p >= 0 && s->top_p < 1))
        return sorted[kept - 1];
    double total = 0, larger = 1;
    for (int64_t i = 0; i < kept; i++)
        total += share_of(s, sorted[i], sorted[0]);
    int64_t next = 1;
    while (next < kept && larger < s->top_p * total)
        larger += share_of(s, sorted[next++], sorted[0]);
    return sorted[next - 1];
}

bool trd_reference_sample_odds(const trd_sample_settings *s, int64_t vocabulary,
                               const double *logits, const double *seen, double *odds)
{
    for (int64_t i = 0; i < vocabulary; i++) {
        odds[i] = score_of(s, logits, seen, i);
        if (isnan(odds[i]))
            return false;
    }
    qsort(odds, (size_t)vocabulary, sizeof *odds, falling);
    double top = odds[0], total = 0;
    if (isinf(top))
        return false;

    double least = s->temperature > 0 ? least_kept(s, odds, vocabulary) : top;
    for (int64_t i = 0; i < vocabulary; i++) {
        double score = score_of(s, logits, seen, i);
        double share = s->temperature > 0 ? share_of(s, score, top) : total == 0;
        odds[i] = score < least || (s->min_p <= 1 && share < s->min_p) ? 0 : share;
        total += odds[i];
    }
    for (int64_t i = 0; i < vocabulary; i++)
        odds[i] /= total;
    return true;
}

int64_t trd_reference_draw(const double *odds, int64_t vocabulary, double fraction)
{
    int64_t token = -1;
    double end = 0;
    for (int64_t i = 0; i < vocabulary && (token < 0 || end <= fraction); i++) {
        token = odds[i] > 0 ? i : token;
        end += odds[i];
    }
    return token;
}
