#include "formats/recipe.h"

#include <stdlib.h>

#include "formats/gguf/names.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

// The first and last eighths, and every third layer between them.
static bool gets_more_bits(int64_t layer, int64_t layers)
{
    return layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
}

static trd_format wanted_for(const trd_config *config, const char *name)
{
    trd_quantization mix = config->quantization;
    if (starts_with(name, "blk.")) {
        bool sensitive = strstr(name, ".attn_v.") || strstr(name, ".ffn_down.");
        int64_t layer = strtol(name + strlen("blk."), NULL, 10);
        return sensitive && gets_more_bits(layer, config->layers) ? mix.fine : mix.usual;
    }
    if (trd_is_bnb_format(mix.usual))
        return TRD_FORMAT_PLAIN;
    if (starts_with(name, "token_embd."))
        return config->family == TRD_FAMILY_DECODER && !config->tied_output ? mix.usual : mix.fine;
    return starts_with(name, "output.") ? mix.fine : TRD_FORMAT_PLAIN;
}

// For rows that are not a whole number of the format's blocks.
static trd_format stand_in_for(trd_format format)
{
    switch (format) {
    case TRD_FORMAT_Q2_K:
    case TRD_FORMAT_Q3_K:
    case TRD_FORMAT_IQ4_XS: return TRD_FORMAT_IQ4_NL;
    case TRD_FORMAT_Q4_K: return TRD_FORMAT_Q5_0;
    case TRD_FORMAT_Q5_K: return TRD_FORMAT_Q5_1;
    case TRD_FORMAT_Q6_K: return TRD_FORMAT_Q8_0;
    default: return TRD_FORMAT_PLAIN;
    }
}

trd_format trd_recipe_format(const trd_config *config, const char *name, trd_extent extent)
{
    trd_format format =
        extent.rows ? wanted_for(config, trd_gguf_name_of(name).text) : TRD_FORMAT_PLAIN;
    uint64_t size;
    while (format != TRD_FORMAT_PLAIN &&
           trd_format_size(format, extent.rows, extent.columns, &size, NULL) != TRD_OK)
        format = stand_in_for(format);
    return format;
}
