// Matrices that bitsandbytes quantized, as transformers saves them. Each is several tensors, which
// may lie in different shards. For a module M of n weights in b blocks:
//
//     4 bits   M.weight                   (n + 1) / 2 bytes, of any type and shape
//              M.weight.absmax            F32 [b], or U8 [b] if it is nested
//              M.weight.quant_map         F32 [16]
//              M.weight.nested_absmax     F32, one for each nested block
//              M.weight.nested_quant_map  F32 [256]
//              M.weight.quant_state.bitsandbytes__nf4 (or __fp4)   U8: JSON, with the sizes
//
//     int8     M.weight                   I8 [outputs, inputs]
//              M.SCB                      F32 [outputs]
//              M.weight_format            optional: 0 for rows
#ifndef TRD_FORMATS_BITSANDBYTES_H
#define TRD_FORMATS_BITSANDBYTES_H

#include "formats/shards.h"

// TRD_FORMAT_PLAIN for a tensor that was left as it was.
trd_format trd_bnb_format_of(const trd_shards *shards, const char *name);

// Checks the type and size of every tensor against the extent.
trd_status trd_bnb_read(const trd_shards *shards, const char *name, trd_format format,
                        trd_extent extent, trd_stored *stored, trd_error *error);

#endif
