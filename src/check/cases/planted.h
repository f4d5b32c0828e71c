// Inputs that several suites plant: numbers that are hard to cast, and indices out of range.
#ifndef TRD_CHECK_CASES_PLANTED_H
#define TRD_CHECK_CASES_PLANTED_H

#include "check/case.h"

// Gives a narrow input each of its values in turn. An f32 one gets those that, once divided by
// `divisor`, are the hardest to cast to `to`: 1,400 are enough for every tie of an FP8 type.
void trd_plant_casts(trd_case *c, trd_operand *input, trd_type to, double divisor);

// The numbers from 0 to count - 1 in a random order, for the caller to free. NULL if memory ran
// out.
int64_t *trd_shuffled(trd_case *c, int64_t count);

// Indices of `type` outside 0 to count - 1, by turns. Some i64 ones are `lure` in their low 32
// bits, so a kernel that drops the others touches that entry.
double trd_missing_index(int64_t turn, trd_type type, int64_t count, int64_t lure);

// Every fourth token, and any for which the cache has no room, gets a slot that is not there. The
// others get slots of their own. False if memory ran out.
bool trd_plant_slots(trd_case *c, trd_operand *slots, int64_t capacity);

#endif
