// Finishing a kernel's PTX for one pipeline: see kernels/cuda/late.cuh.
#ifndef TRD_DRIVERS_CUDA_PTX_H
#define TRD_DRIVERS_CUDA_PTX_H

#include "drivers/kernel.h"

// The kernel's text with every marker filled in, for the caller to free. NULL if memory ran out.
char *trd_ptx_finish(const trd_kernel *kernel, bool has_sm90);

// Writes the name of the text's one entry point.
void trd_ptx_entry(const char *text, char *name, size_t size);

#endif
