// A GGUF file's keys become a JSON object, so that they are read and checked as other settings are.
#include <math.h>

#include "formats/gguf/header.h"

enum {
    MOST_KEYS = 1 << 16, // a model has under a hundred
    LONGEST_KEY = 255,
    LEAST_KEY_SIZE = 8 + 1 + 4 + 1, // a name of one byte, with a value of one
};

static const struct {
    const char *name;
    size_t size; // of a string or a list: the least
} kinds[TRD_GGUF_KINDS] = {
    [TRD_GGUF_U8] = {"u8", 1},         [TRD_GGUF_I8] = {"i8", 1},
    [TRD_GGUF_U16] = {"u16", 2},       [TRD_GGUF_I16] = {"i16", 2},
    [TRD_GGUF_U32] = {"u32", 4},       [TRD_GGUF_I32] = {"i32", 4},
    [TRD_GGUF_U64] = {"u64", 8},       [TRD_GGUF_I64] = {"i64", 8},
    [TRD_GGUF_F32] = {"f32", 4},       [TRD_GGUF_F64] = {"f64", 8},
    [TRD_GGUF_STRING] = {"string", 8}, [TRD_GGUF_LIST] = {"list", 12},
    [TRD_GGUF_BOOL] = {"bool", 1},
};

static trd_status read_kind(trd_cursor *cursor, trd_gguf_kind *kind, trd_error *error)
{
    uint64_t number = trd_cursor_number(cursor, 4);
    if (number >= TRD_GGUF_KINDS)
        return TRD_FAIL(error, TRD_BAD_FILE, "%llu is no type of value" TRD_DAMAGED,
                        (unsigned long long)number);
    *kind = (trd_gguf_kind)number;
    return TRD_OK;
}

static double number_of(trd_gguf_kind kind, uint64_t bits)
{
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    switch (kind) {
    case TRD_GGUF_I8: return (int8_t)bits;
    case TRD_GGUF_I16: return (int16_t)bits;
    case TRD_GGUF_I32: return (int32_t)bits;
    case TRD_GGUF_I64: return (double)(int64_t)bits;
    case TRD_GGUF_F32: return narrow.value;
    case TRD_GGUF_F64: return wide.value;
    default: return (double)bits;
    }
}

// NULL if memory ran out.
static json_t *take_scalar(trd_cursor *cursor, trd_gguf_kind kind)
{
    if (kind == TRD_GGUF_STRING) {
        size_t length;
        const char *text = trd_cursor_string(cursor, &length);
        return json_stringn_nocheck(text, length);
    }
    uint64_t bits = trd_cursor_number(cursor, kinds[kind].size);
    if (kind == TRD_GGUF_BOOL)
        return json_boolean(bits);
    double number = number_of(kind, bits);
    return isfinite(number) ? json_real(number) : json_string("not finite"); // which JSON lacks
}

static trd_status read_list(const trd_gguf *file, trd_cursor *cursor, json_t **value,
                            trd_error *error)
{
    trd_gguf_kind kind;
    TRD_TRY(read_kind(cursor, &kind, error));
    if (kind == TRD_GGUF_LIST)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "Treadle does not read lists of lists");
    uint64_t count = trd_cursor_number(cursor, 8);
    size_t place = file->mapping.size - cursor->left, length;
    if (kind == TRD_GGUF_STRING)
        for (uint64_t i = 0; i < count && !cursor->overrun; i++)
            trd_cursor_string(cursor, &length);
    else
        trd_cursor_skip(cursor, count, kinds[kind].size);
    *value = json_pack("{sssIsI}", "list of", kinds[kind].name, "count", (json_int_t)count, "at",
                       (json_int_t)place);
    return TRD_OK;
}

static trd_status read_value(trd_gguf *file, trd_cursor *cursor, const char *key, trd_error *error)
{
    if (json_object_get(file->keys, key))
        return TRD_FAIL(error, TRD_BAD_FILE, "the key comes twice" TRD_DAMAGED);
    trd_gguf_kind kind;
    TRD_TRY(read_kind(cursor, &kind, error));
    json_t *value;
    if (kind == TRD_GGUF_LIST)
        TRD_TRY(read_list(file, cursor, &value, error));
    else
        value = take_scalar(cursor, kind);
    if (json_object_set_new(file->keys, key, value) != 0)
        return TRD_NO_MEMORY(error);
    return trd_cursor_check(cursor, "its value", error);
}

trd_status trd_gguf_read_keys(trd_gguf *file, trd_cursor *cursor, uint64_t count, trd_error *error)
{
    if (!trd_cursor_holds(cursor, count, LEAST_KEY_SIZE))
        return TRD_FAIL(error, TRD_BAD_FILE, "it claims %llu keys, in %zu bytes" TRD_DAMAGED,
                        (unsigned long long)count, file->mapping.size);
    if (count > MOST_KEYS)
        return TRD_FAIL(error, TRD_BAD_FILE, "it claims %llu keys, and the limit is %d" TRD_DAMAGED,
                        (unsigned long long)count, MOST_KEYS);
    file->keys = json_object();
    if (!file->keys)
        return TRD_NO_MEMORY(error);
    for (uint64_t i = 0; i < count; i++) {
        char key[LONGEST_KEY + 1];
        TRD_TRY(trd_gguf_read_name(cursor, "key", i, key, sizeof key, error));
        TRD_TRY(trd_within(key, read_value(file, cursor, key, error), error));
    }
    return TRD_OK;
}

trd_gguf_list trd_gguf_field_list(const trd_gguf *file, trd_fields *fields, const char *key,
                                  trd_gguf_kind kind)
{
    const json_t *list = trd_field(fields, key);
    const char *found = json_string_value(json_object_get(list, "list of"));
    if (!found || strcmp(found, kinds[kind].name) != 0) {
        trd_fields_fail(fields, TRD_BAD_FILE,
                        "\"%s\" must be a list of type %s, but is %s" TRD_DAMAGED, key,
                        kinds[kind].name, list ? "not" : "missing");
        return (trd_gguf_list){0};
    }
    size_t place = (size_t)json_integer_value(json_object_get(list, "at"));
    return (trd_gguf_list){(size_t)json_integer_value(json_object_get(list, "count")),
                           {file->mapping.bytes + place, file->mapping.size - place, false}};
}
