// The formats of bitsandbytes, whose scales are apart from their codes and whose blocks take no
// notice of rows. All but the first function take a checked descriptor.
#ifndef TRD_WEIGHTS_BITSANDBYTES_H
#define TRD_WEIGHTS_BITSANDBYTES_H

#include "kernels/packed.h"
#include "weights/formats.h"

// Checks the fields from `scales` on, which any other format must leave out.
trd_status trd_bnb_check(const trd_weights_desc *desc, trd_error *error);

// Returns the coding, and gives what trd_matrix.step holds.
uint32_t trd_bnb_coding(const trd_weights_desc *desc, uint32_t *shifts);

// The scales, one for each block or row: how many there are, and one of them.
int64_t trd_bnb_scale_count(const trd_weights_desc *desc);
float trd_bnb_scale(const trd_weights_desc *desc, int64_t index);

// Gives `count` codes of the flattened matrix, from `first` on.
void trd_bnb_unpack(const trd_weights_desc *desc, int64_t first, int64_t count,
                    uint8_t *restrict codes);

// A bound on the magnitudes of the finite weights.
double trd_bnb_largest(const trd_weights_desc *desc, const void *book);

#endif
