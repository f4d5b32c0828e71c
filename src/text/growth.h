// A few steps that feed one another, such as turning spaces into ideographs and putting spaces
// around those, would make gigabytes of one word. Real tokenizers stay within a factor of 5.
#ifndef TRD_TEXT_GROWTH_H
#define TRD_TEXT_GROWTH_H

#include <stddef.h>

#include "common/fail.h"

// For each step of a stage: `given` is the length that the stage started from.
static inline trd_status trd_check_growth(const char *stage, size_t given, size_t made,
                                          trd_error *error)
{
    enum { MOST_FACTOR = 16 };
    if (made / MOST_FACTOR > given)
        return TRD_FAIL(
            error, TRD_UNSUPPORTED,
            "the tokenizer's %s makes %zu bytes of %zu, and the limit is %d times as many", stage,
            made, given, MOST_FACTOR);
    return TRD_OK;
}

#endif
