// What tensors and weights hold. `filler` picks the kind of contents, and 0 gives plausible ones.
#ifndef TRD_TESTS_FUZZ_DESCRIPTORS_CONTENTS_H
#define TRD_TESTS_FUZZ_DESCRIPTORS_CONTENTS_H

#include "treadle/tensor.h"

// The memory need not be aligned.
void fill(void *memory, size_t size, trd_type type, uint8_t filler);

// Sets the element that `index` falls on, if there is one.
void poke_element(void *memory, size_t size, trd_type type, size_t index, int64_t bits);

#endif
