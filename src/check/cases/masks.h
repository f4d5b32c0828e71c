// The masks of attention's cases.
#ifndef TRD_CHECK_CASES_MASKS_H
#define TRD_CHECK_CASES_MASKS_H

#include "check/case.h"

typedef enum trd_mask_pattern {
    SCATTERED, // hides a quarter of the keys, and all of them in every seventh row
    LOWEST,    // the same with the lowest finite f32, which hides nothing from a row full of it
    BLOCKS, // tiles that are hidden, open, scattered or all but hidden, and a long hidden stretch
} trd_mask_pattern;

typedef struct trd_masking {
    trd_form form; // 0 for no mask
    // A character for each axis: one of "shqk" for all the sequences, heads, queries or keys, or
    // else its length as a digit.
    const char *axes;
    trd_mask_pattern pattern;
} trd_masking;

// `sizes` are what "shqk" stand for.
trd_operand *trd_case_mask(trd_case *c, trd_tensor *field, const trd_masking *masking,
                           const int64_t sizes[4]);

void trd_plant_mask(trd_case *c, trd_operand *mask, trd_mask_pattern pattern);

#endif
