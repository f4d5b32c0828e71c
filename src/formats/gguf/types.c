#include "formats/gguf/types.h"

#include "common/numbers.h"

#define REFUSED TRD_NONE, TRD_FORMAT_PLAIN

// clang-format off
static const trd_ggml_type types[] = {
    [0] = {"F32", 1, 4, TRD_F32, TRD_FORMAT_PLAIN},
    [1] = {"F16", 1, 2, TRD_F16, TRD_FORMAT_PLAIN},
    [2] = {"Q4_0", 32, 18, TRD_NONE, TRD_FORMAT_Q4_0},
    [3] = {"Q4_1", 32, 20, TRD_NONE, TRD_FORMAT_Q4_1},
    [6] = {"Q5_0", 32, 22, TRD_NONE, TRD_FORMAT_Q5_0},
    [7] = {"Q5_1", 32, 24, TRD_NONE, TRD_FORMAT_Q5_1},
    [8] = {"Q8_0", 32, 34, TRD_NONE, TRD_FORMAT_Q8_0},
    [9] = {"Q8_1", 32, 36, REFUSED}, // as in ggml; the `gguf` package counts 40
    [10] = {"Q2_K", 256, 84, TRD_NONE, TRD_FORMAT_Q2_K},
    [11] = {"Q3_K", 256, 110, TRD_NONE, TRD_FORMAT_Q3_K},
    [12] = {"Q4_K", 256, 144, TRD_NONE, TRD_FORMAT_Q4_K},
    [13] = {"Q5_K", 256, 176, TRD_NONE, TRD_FORMAT_Q5_K},
    [14] = {"Q6_K", 256, 210, TRD_NONE, TRD_FORMAT_Q6_K},
    [15] = {"Q8_K", 256, 292, REFUSED},
    [16] = {"IQ2_XXS", 256, 66, REFUSED},
    [17] = {"IQ2_XS", 256, 74, REFUSED},
    [18] = {"IQ3_XXS", 256, 98, REFUSED},
    [19] = {"IQ1_S", 256, 50, REFUSED},
    [20] = {"IQ4_NL", 32, 18, TRD_NONE, TRD_FORMAT_IQ4_NL},
    [21] = {"IQ3_S", 256, 110, REFUSED},
    [22] = {"IQ2_S", 256, 82, REFUSED},
    [23] = {"IQ4_XS", 256, 136, TRD_NONE, TRD_FORMAT_IQ4_XS},
    [24] = {"I8", 1, 1, REFUSED},
    [25] = {"I16", 1, 2, REFUSED},
    [26] = {"I32", 1, 4, REFUSED},
    [27] = {"I64", 1, 8, REFUSED},
    [28] = {"F64", 1, 8, REFUSED},
    [29] = {"IQ1_M", 256, 56, REFUSED},
    [30] = {"BF16", 1, 2, TRD_BF16, TRD_FORMAT_PLAIN},
    [34] = {"TQ1_0", 256, 54, REFUSED},
    [35] = {"TQ2_0", 256, 66, REFUSED},
    [39] = {"MXFP4", 32, 17, TRD_NONE, TRD_FORMAT_MXFP4},
    [40] = {"NVFP4", 64, 36, REFUSED},
    [41] = {"Q1_0", 128, 18, REFUSED},
    [42] = {"Q2_0", 64, 18, REFUSED},
};
// clang-format on

const trd_ggml_type *trd_ggml_type_of(uint32_t number)
{
    return number < TRD_COUNT(types) && types[number].name ? &types[number] : NULL;
}

bool trd_ggml_type_runs(const trd_ggml_type *type)
{
    return type->type != TRD_NONE || type->format != TRD_FORMAT_PLAIN;
}
