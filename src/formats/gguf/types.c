#include "formats/gguf/types.h"

#include "common/numbers.h"

// clang-format off
static const trd_ggml_type types[] = {
    [0] = {"F32", 1, 4, TRD_F32},
    [1] = {"F16", 1, 2, TRD_F16},
    [2] = {"Q4_0", 32, 18, TRD_NONE},
    [3] = {"Q4_1", 32, 20, TRD_NONE},
    [6] = {"Q5_0", 32, 22, TRD_NONE},
    [7] = {"Q5_1", 32, 24, TRD_NONE},
    [8] = {"Q8_0", 32, 34, TRD_NONE},
    [9] = {"Q8_1", 32, 36, TRD_NONE}, // as in ggml; the `gguf` package counts 40
    [10] = {"Q2_K", 256, 84, TRD_NONE},
    [11] = {"Q3_K", 256, 110, TRD_NONE},
    [12] = {"Q4_K", 256, 144, TRD_NONE},
    [13] = {"Q5_K", 256, 176, TRD_NONE},
    [14] = {"Q6_K", 256, 210, TRD_NONE},
    [15] = {"Q8_K", 256, 292, TRD_NONE},
    [16] = {"IQ2_XXS", 256, 66, TRD_NONE},
    [17] = {"IQ2_XS", 256, 74, TRD_NONE},
    [18] = {"IQ3_XXS", 256, 98, TRD_NONE},
    [19] = {"IQ1_S", 256, 50, TRD_NONE},
    [20] = {"IQ4_NL", 32, 18, TRD_NONE},
    [21] = {"IQ3_S", 256, 110, TRD_NONE},
    [22] = {"IQ2_S", 256, 82, TRD_NONE},
    [23] = {"IQ4_XS", 256, 136, TRD_NONE},
    [24] = {"I8", 1, 1, TRD_NONE},
    [25] = {"I16", 1, 2, TRD_NONE},
    [26] = {"I32", 1, 4, TRD_NONE},
    [27] = {"I64", 1, 8, TRD_NONE},
    [28] = {"F64", 1, 8, TRD_NONE},
    [29] = {"IQ1_M", 256, 56, TRD_NONE},
    [30] = {"BF16", 1, 2, TRD_BF16},
    [34] = {"TQ1_0", 256, 54, TRD_NONE},
    [35] = {"TQ2_0", 256, 66, TRD_NONE},
    [39] = {"MXFP4", 32, 17, TRD_NONE},
    [40] = {"NVFP4", 64, 36, TRD_NONE},
    [41] = {"Q1_0", 128, 18, TRD_NONE},
    [42] = {"Q2_0", 64, 18, TRD_NONE},
};
// clang-format on

const trd_ggml_type *trd_ggml_type_of(uint32_t number)
{
    return number < TRD_COUNT(types) && types[number].name ? &types[number] : NULL;
}
