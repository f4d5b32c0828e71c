// What the suites of dense and paged attention share: the options that shape the scores.
#ifndef TRD_CHECK_CASES_SCORES_H
#define TRD_CHECK_CASES_SCORES_H

#include "check/case.h"

// A suite's own options start at bit 16.
enum {
    TILED = TRD_METHOD_TILED,
    ONE_PASS = TRD_METHOD_ONE_PASS,
    SPLIT_KEYS = TRD_METHOD_SPLIT,
    METHOD_BITS = 3,

    SHARP = 1 << 2,    // a scale that leaves a few keys most of the weight
    FLAT = 1 << 3,     // a scale of 0
    NEGATIVE = 1 << 4, // a scale below 0
    CAPPED = 1 << 5,   // a softcap that bends most scores
    HIGH_CAP = 1 << 6, // one of 50, as models have: it magnifies the error of tanh near 0
    ALIBI = 1 << 7,
    RISING = 1 << 8,        // for half of the queries, each step of keys brings a new top score
    JUNK_STARTS = 1 << 9,   // of any size and sign, so any results will do
    JUNK_LENGTHS = 1 << 10, // likewise, but clamping settles the results
};

typedef struct trd_scoring {
    float scale, softcap;
    trd_method method;
} trd_scoring;

// The descriptor's values for `options`, which it also notes.
trd_scoring trd_case_scoring(trd_case *c, unsigned options, int64_t width);

// A mix of the options above that f32 arithmetic can meet, with no method and no junk.
unsigned trd_case_pick_scoring(trd_case *c);

void trd_case_note_lengths(trd_case *c, const char *name, const trd_packing *packing);

// These do nothing to an operand that is left out.
void trd_plant_slopes(trd_operand *slopes, int64_t longest);
void trd_plant_junk(trd_operand *integers, int64_t first);

// For RISING, a score climbs or falls with the last entry of the key, which is to be
// trd_rising_entry of how far along its sequence the key is, from 0 to 1.
void trd_plant_rising_queries(trd_operand *q);
double trd_rising_entry(const trd_operand *q, double along);

#endif
