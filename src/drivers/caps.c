#include "drivers/caps.h"

#include <stdio.h>
#include <string.h>

#include "common/fail.h"
#include "common/numbers.h"

static const struct {
    uint32_t bit;
    const char *name;
} names[] = {
    {TRD_HAS_AVX2, "avx2"},
    {TRD_HAS_AVX512, "avx512"},
    {TRD_HAS_AVX512_VNNI, "avx512-vnni"},
    {TRD_HAS_AVX512_BF16, "avx512-bf16"},
    {TRD_HAS_AMX, "amx"},
    {TRD_HAS_NEON, "neon"},
    {TRD_HAS_NEON_DOT, "neon-dot"},
    {TRD_HAS_SUBGROUPS, "subgroups"},
    {TRD_HAS_SUBGROUP_CONTROL, "subgroup-control"},
    {TRD_HAS_NATIVE_F16, "native-f16"},
    {TRD_HAS_COOPMAT, "coopmat"},
    {TRD_HAS_COOPMAT2, "coopmat2"},
    {TRD_HAS_BF16_MATRICES, "bf16-matrices"},
    {TRD_HAS_SM90, "sm90"},
    {TRD_HAS_WGMMA, "wgmma"},
};

void trd_features_print(uint32_t features, char *text, size_t size)
{
    size_t used = 0;
    text[0] = '\0';
    for (size_t i = 0; i < TRD_COUNT(names) && used < size; i++)
        if (features & names[i].bit)
            used += (size_t)snprintf(text + used, size - used, used ? ",%s" : "%s", names[i].name);
}

static uint32_t feature_named(const char *name, size_t length)
{
    for (size_t i = 0; i < TRD_COUNT(names); i++)
        if (strlen(names[i].name) == length && memcmp(names[i].name, name, length) == 0)
            return names[i].bit;
    return 0;
}

trd_status trd_features_parse(const char *text, uint32_t *features, trd_error *error)
{
    *features = 0;
    while (text && *text) {
        size_t length = strcspn(text, ",");
        uint32_t bit = feature_named(text, length);
        if (!bit) {
            char known[256];
            trd_features_print(UINT32_MAX, known, sizeof known);
            return TRD_FAIL(error, TRD_INVALID,
                            "there is no feature \"%.*s\" to do without: use %s", (int)length, text,
                            known);
        }
        *features |= bit;
        text += length + (text[length] == ',');
    }
    return TRD_OK;
}
