// Checked tensors, in the forms that parameter blocks hold. A tensor that is left out has address 0
// and is aligned to anything.
#ifndef TRD_OPS_VIEWS_H
#define TRD_OPS_VIEWS_H

#include "drivers/driver.h"
#include "kernels/blocks.h"

uint64_t trd_address(const trd_tensor *tensor);

int64_t trd_elements(const trd_tensor *tensor);

// In elements. An axis with one entry is never stepped along: it gives 0, or 1 if it is the last.
int64_t trd_stride(const trd_tensor *tensor, int32_t axis);
uint64_t trd_byte_stride(const trd_tensor *tensor, int32_t axis);

// Whether every row is whole, aligned runs of `run` elements with no gaps.
bool trd_aligned_to(const trd_tensor *tensor, int64_t run);

// The same for runs of 16 bytes.
bool trd_aligned_to_16_bytes(const trd_tensor *tensor);

// `tensor` has rank 3.
trd_heads trd_heads_of(const trd_tensor *tensor);

// Takes `count` tensors, which have the shape of the first or are left out, as rows along their
// last axis, and merges the other axes where it can. With `merge_width`, the rows themselves may
// grow. Returns TRD_QUADS if all the rows have that property, and else 0.
uint32_t trd_rows_of(size_t count, const trd_tensor *const *tensors, bool merge_width,
                     trd_row_space *space, trd_rows *const *rows);

#endif
