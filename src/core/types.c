// Element types: their names and sizes, and conversion between them on the host.
#include "common/fail.h"
#include "common/numbers.h"
#include "core/half.h"

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [TRD_NONE] = {"none", 0}, [TRD_F32] = {"f32", 4},   [TRD_F16] = {"f16", 2},
    [TRD_BF16] = {"bf16", 2}, [TRD_I32] = {"i32", 4},   [TRD_I64] = {"i64", 8},
    [TRD_BOOL] = {"bool", 1}, [TRD_E4M3] = {"e4m3", 1}, [TRD_E5M2] = {"e5m2", 1},
};

const char *trd_type_name(trd_type type)
{
    return (size_t)type < TRD_COUNT(types) ? types[type].name : "unknown";
}

size_t trd_type_size(trd_type type)
{
    return (size_t)type < TRD_COUNT(types) ? types[type].size : 0;
}

// Inlined with constant types, this becomes a loop with no test of the type in it.
static inline void convert(char *to, trd_type to_type, const char *from, trd_type from_type,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        trd_store_number(to + i * types[to_type].size, to_type,
                         trd_load_number(from + i * types[from_type].size, from_type));
}

trd_status trd_convert(void *to, trd_type to_type, const void *from, trd_type from_type,
                       size_t count, trd_error *error)
{
    if (!trd_is_float(to_type) || !trd_is_float(from_type))
        return TRD_FAIL(error, TRD_INVALID, "cannot convert %s to %s: use f32, f16 or bf16",
                        trd_type_name(from_type), trd_type_name(to_type));
    if (count == 0)
        return TRD_OK;
    if (!to || !from)
        return TRD_FAIL(error, TRD_INVALID, "cannot convert %zu numbers at NULL", count);

    if (to_type == from_type)
        memmove(to, from, count * types[to_type].size);
    else if (from_type == TRD_F32 && to_type == TRD_F16)
        convert(to, TRD_F16, from, TRD_F32, count);
    else if (from_type == TRD_F32)
        convert(to, TRD_BF16, from, TRD_F32, count);
    else
        convert(to, to_type, from, from_type, count);
    return TRD_OK;
}
