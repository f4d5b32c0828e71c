#include "formats/bitsandbytes.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "common/numbers.h"
#include "formats/fields.h"

enum { LONGEST_STATE = 4096, LEAST_BLOCK = 32, MOST_BLOCK = 4096 };

typedef struct full_name {
    char text[256];
} full_name;

typedef struct reader {
    const trd_shards *shards;
    const char *name; // ends with ".weight"
    trd_extent extent;
    trd_error *error;
} reader;

// The name of another tensor of the same module.
static full_name beside(const char *name, const char *field)
{
    full_name other;
    snprintf(other.text, sizeof other.text, "%.*s.%s", (int)(strrchr(name, '.') - name), name,
             field);
    return other;
}

static const char *state_field(trd_format format)
{
    return format == TRD_FORMAT_NF4 ? "weight.quant_state.bitsandbytes__nf4"
                                    : "weight.quant_state.bitsandbytes__fp4";
}

trd_format trd_bnb_format_of(const trd_shards *shards, const char *name)
{
    const char *field = strrchr(name, '.');
    if (!field || strcmp(field, ".weight") != 0)
        return TRD_FORMAT_PLAIN;
    if (trd_shards_have(shards, beside(name, state_field(TRD_FORMAT_FP4)).text))
        return TRD_FORMAT_FP4;
    // With scales but no state, it is the state that should be missed.
    if (trd_shards_have(shards, beside(name, state_field(TRD_FORMAT_NF4)).text) ||
        trd_shards_have(shards, beside(name, "weight.absmax").text))
        return TRD_FORMAT_NF4;
    return trd_shards_have(shards, beside(name, "SCB").text) ? TRD_FORMAT_INT8 : TRD_FORMAT_PLAIN;
}

// `type` and `extent` are as for trd_safetensors_bytes.
static trd_status read_field(const reader *r, const char *field, const char *type,
                             const trd_extent *extent, trd_region *bytes)
{
    full_name name = beside(r->name, field);
    const trd_safetensors *file;
    TRD_TRY(trd_shards_find(r->shards, name.text, &file, r->error));
    return trd_safetensors_bytes(file, name.text, type, extent, bytes, r->error);
}

static trd_status read_array(const reader *r, const char *field, const char *type, int64_t count,
                             trd_region *bytes)
{
    return read_field(r, field, type, &(trd_extent){0, count}, bytes);
}

// Starts a message about the content of a field.
static trd_path place_of(const reader *r, const char *field)
{
    full_name name = beside(r->name, field);
    const trd_safetensors *file;
    trd_path place = {0};
    if (trd_shards_find(r->shards, name.text, &file, NULL) == TRD_OK)
        snprintf(place.text, sizeof place.text, "%.2048s: \"%s\"", file->path.text, name.text);
    return place;
}

static int64_t read_block_size(trd_fields *fields, const char *key)
{
    int64_t size = trd_field_count(fields, key, INT32_MAX, TRD_FIELD_REQUIRED);
    if (size < LEAST_BLOCK || size > MOST_BLOCK || (size & (size - 1)) != 0)
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "\"%s\" is %lld, and must be a power of two from %d to %d" TRD_DAMAGED, key,
                        (long long)size, LEAST_BLOCK, MOST_BLOCK);
    return size;
}

static void check_shape(trd_fields *fields, trd_extent extent)
{
    const json_t *shape = trd_field(fields, "shape");
    double rows = json_number_value(json_array_get(shape, 0));
    double columns = json_number_value(json_array_get(shape, 1));
    if (json_array_size(shape) != 2)
        trd_fields_fail(fields, TRD_BAD_FILE, "\"shape\" is not that of a matrix" TRD_DAMAGED);
    if (rows != (double)extent.rows || columns != (double)extent.columns)
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "\"shape\" is [%.15g, %.15g], but config.json implies [%lld, %lld]; take "
                        "both files from the same model",
                        rows, columns, (long long)extent.rows, (long long)extent.columns);
}

static void read_nesting(trd_fields *fields, trd_bnb_state *state)
{
    state->nested_block_size = read_block_size(fields, "nested_blocksize");
    const json_t *offset = trd_field(fields, "nested_offset");
    if (json_is_number(offset) && fabs(json_number_value(offset)) <= FLT_MAX)
        state->nested_offset = (float)json_number_value(offset);
    else
        trd_fields_fail(fields, TRD_BAD_FILE, "\"nested_offset\" is not an f32" TRD_DAMAGED);
}

static trd_status read_state(const reader *r, trd_format format, trd_bnb_state *state)
{
    trd_region bytes;
    TRD_TRY(read_field(r, state_field(format), "U8", NULL, &bytes));
    char text[LONGEST_STATE + 1] = "";
    trd_path place = place_of(r, state_field(format));
    if (bytes.size > LONGEST_STATE)
        return TRD_FAIL(r->error, TRD_BAD_FILE, "%s has %zu bytes, and the most is %d" TRD_DAMAGED,
                        place.text, bytes.size, LONGEST_STATE);
    memcpy(text, bytes.data, bytes.size);

    trd_fields fields;
    trd_fields_parse(&fields, place.text, text, r->error);
    trd_field_only(&fields, "quant_type", trd_format_name(format));
    check_shape(&fields, r->extent);
    state->block_size = read_block_size(&fields, "blocksize");
    if (trd_field(&fields, "nested_blocksize"))
        read_nesting(&fields, state);
    return trd_fields_close(&fields);
}

static trd_status read_four_bits(const reader *r, trd_format format, trd_region *codes,
                                 trd_bnb_state *state)
{
    TRD_TRY(read_state(r, format, state));
    uint64_t size;
    TRD_TRY(trd_format_size(format, r->extent.rows, r->extent.columns, &size, r->error));
    TRD_TRY(read_field(r, "weight", NULL, NULL, codes));
    if (codes->size != size)
        return TRD_FAIL(r->error, TRD_BAD_FILE,
                        "%s has %zu bytes, but its shape needs %llu" TRD_DAMAGED,
                        place_of(r, "weight").text, codes->size, (unsigned long long)size);

    int64_t blocks = trd_ceil_div(r->extent.rows * r->extent.columns, state->block_size);
    bool nested = state->nested_block_size != 0;
    TRD_TRY(read_array(r, "weight.absmax", nested ? "U8" : "F32", blocks, &state->scales));
    TRD_TRY(read_array(r, "weight.quant_map", "F32", 16, &state->code_book));
    if (!nested)
        return TRD_OK;
    TRD_TRY(read_array(r, "weight.nested_absmax", "F32",
                       trd_ceil_div(blocks, state->nested_block_size), &state->nested_scales));
    return read_array(r, "weight.nested_quant_map", "F32", 256, &state->nested_code_book);
}

// Early releases could save the tiles that CUDA's int8 products read.
static trd_status check_row_major(const reader *r)
{
    static const char field[] = "weight_format";
    if (!trd_shards_have(r->shards, beside(r->name, field).text))
        return TRD_OK;
    trd_region number;
    TRD_TRY(read_field(r, field, "U8", NULL, &number));
    if (number.size != 1 || *(const unsigned char *)number.data != 0)
        return TRD_FAIL(r->error, TRD_UNSUPPORTED,
                        "%s is not 0, so the weights are not in rows; quantize the model again",
                        place_of(r, field).text);
    return TRD_OK;
}

static trd_status read_int8(const reader *r, trd_region *codes, trd_bnb_state *state)
{
    TRD_TRY(check_row_major(r));
    TRD_TRY(read_field(r, "weight", "I8", &r->extent, codes));
    return read_array(r, "SCB", "F32", r->extent.rows, &state->scales);
}

trd_status trd_bnb_read(const trd_shards *shards, const char *name, trd_format format,
                        trd_extent extent, trd_stored *stored, trd_error *error)
{
    const reader r = {shards, name, {trd_max(extent.rows, 1), extent.columns}, error};
    trd_region codes;
    trd_bnb_state state = {0};
    TRD_TRY(format == TRD_FORMAT_INT8 ? read_int8(&r, &codes, &state)
                                      : read_four_bits(&r, format, &codes, &state));
    *stored = (trd_stored){codes.data, codes.size, TRD_NONE, format, state};
    return TRD_OK;
}
