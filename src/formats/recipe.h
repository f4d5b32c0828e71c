// The format that a quantizer would give each tensor: llama-quantize for GGUF's formats, and
// transformers for those of bitsandbytes.
#ifndef TRD_FORMATS_RECIPE_H
#define TRD_FORMATS_RECIPE_H

#include "formats/checkpoint.h"

static inline bool trd_is_bnb_format(trd_format format)
{
    return format >= TRD_FORMAT_NF4 && format <= TRD_FORMAT_INT8;
}

// Follows the config's quantization. `name` is that of transformers, with no prefix.
trd_format trd_recipe_format(const trd_config *config, const char *name, trd_extent extent);

#endif
